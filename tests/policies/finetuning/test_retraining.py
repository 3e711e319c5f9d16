"""Retraining begins where a policy file stands, and gives one that a running pilot can take."""

import numpy as np
import pytest

from alight.robots import load_robot
from alight.tasks.nav.task import NavTask
from alight.tasks.swarm.rewards import RewardWeights
from alight_families.ground import training as ground
from alight_families.quadrotor import training as quadrotor
from alight_policies.finetuning import retraining
from alight_policies.finetuning.retraining import Retrainer, can_retrain
from alight_policies.runtime.policy import load_policy
from alight_policies.training.weights import read_weights, with_weights
from alight_sim.nav.environment import NavEnvironment
from lineage import child_of
from support import ROOT, altered, room

GAPS, JACKAL = ROOT / "benchmarks/gaps", load_policy("nav-jackal")
LOADED = load_robot(GAPS / "loaded.yaml")


@pytest.fixture
def briefly(monkeypatch):
    """Few robots and worlds, and one update for the critic alone."""
    monkeypatch.setattr(retraining, "_CRITIC_ONLY_UPDATES", 1)
    monkeypatch.setattr(ground, "_RETRAINING_WORLDS", 2)
    monkeypatch.setattr(ground, "_PATCHES_OF_THE_PLACE", 1)
    monkeypatch.setattr(quadrotor, "_RETRAINING_FLIGHTS", 4)
    small = {"n_envs": 256, "n_steps": 4, "num_mini_batches": 2}
    for training in (ground.GroundTraining, quadrotor.QuadrotorTraining):
        monkeypatch.setattr(training, "retraining_ppo", small)


def actions_of(policy):
    seen = np.float32([each.observation for each in policy.metadata.samples])
    return policy.act(seen, policy.states_before(seen))


@pytest.mark.parametrize(
    ("start", "gap", "keeps_its_graph"),
    [
        (JACKAL, "loaded", True),
        (load_policy("swarm-velocity"), "caged", True),
        (child_of(JACKAL, 0.1), "askew", False),
        (load_policy(ROOT / "tests/samples/policy/1/adaptive.onnx"), None, False),
    ],
    ids=["ground", "swarm", "tuned", "recurrent"],
)
def test_it_begins_as_its_start_and_keeps_its_task(briefly, start, gap, keeps_its_graph):
    robot = load_robot(GAPS / f"{gap}.yaml") if gap else start.metadata.robot
    retrainer = Retrainer(start, robot, 500)
    assert can_retrain(start)
    assert retrainer.policy() is start
    retrainer.work(0)
    assert actions_of(retrainer.policy()) == pytest.approx(actions_of(start), abs=1e-5)
    retrainer.work(0)
    retrainer.close()
    result, same = retrainer.policy(), {"task_settings", "inputs", "outputs", "state", "robot"}
    assert 0 < np.abs(actions_of(result) - actions_of(start)).max() < 0.1
    assert result.metadata.model_dump(include=same) == start.metadata.model_dump(include=same)
    assert result.metadata.lineage[-1].steps == retrainer.steps == 2 * 256 * 4
    assert (len(read_weights(result)) == len(read_weights(start))) == keeps_its_graph
    result.task_on(start.metadata.robot)


def test_a_newer_fit_and_the_place_come_with_the_next_worlds(briefly, monkeypatch):
    monkeypatch.setattr(retraining, "_UPDATES_IN_ONE_ENVIRONMENT", 1)
    retrainer = Retrainer(JACKAL, LOADED, 500, room(half=0.5))  # Too small, so it is left out.
    retrainer.work(0)
    assert len(retrainer._ppo._environment.worlds) == 2
    retrainer.use_robot(altered(LOADED, dynamics={"delay": 0.4}), place := room())
    retrainer.work(0)
    environment = retrainer._ppo._environment
    assert environment.worlds[-1].name == place.name
    assert environment._config.robot_params["delay_ticks"].mean() == pytest.approx(20, abs=0.5)


def test_only_a_large_drone_pays_less_for_crowding(briefly):
    start, usual = load_policy("swarm-velocity"), RewardWeights().crowding
    weights = []
    for gap in ("distant", "caged"):
        retrainer = Retrainer(start, load_robot(GAPS / f"{gap}.yaml"), 500)
        weights.append(RewardWeights(*retrainer._environment(0, None).config.weights).crowding)
    assert weights[0] == usual < -2 < weights[1] < -0.5


def test_a_task_without_an_environment_cannot_be_retrained():
    unknown = JACKAL.metadata.model_copy(update={"task": "not-installed"})
    assert not can_retrain(with_weights(JACKAL, read_weights(JACKAL), unknown))


@pytest.mark.slow
def test_it_serves_a_family_of_the_users_own(reach_policy):
    start = load_policy(reach_policy)
    retrainer = Retrainer(start, start.metadata.robot, 500)
    for _ in range(12):
        retrainer.work(0)
    assert 0 < np.abs(read_weights(retrainer.policy()) - read_weights(start)).max() < 0.1


@pytest.mark.slow
def test_a_robot_that_brakes_late_collides_less_after_it():
    def collisions(policy):
        environment = NavEnvironment(NavTask(JACKAL.metadata.robot), LOADED, 256, 501)
        environment.state()["level"][:] = 1
        for _ in range(300):
            environment.step(policy.act(environment.current.observation))
        return environment.statistics()["collision"]

    retrainer = Retrainer(JACKAL, LOADED, 500)
    for _ in range(80):
        retrainer.work(0)
    assert collisions(retrainer.policy()) < 0.8 * collisions(JACKAL)
