"""The learner, its recipes, and learning offline."""

import shutil
from contextlib import closing
from itertools import islice

import numpy as np
import pytest
import torch

from alight.core.family import family_named
from alight.errors import AlightError
from alight.flight.piloting import fly
from alight.piloting import OperatorInput
from alight.readings import Command
from alight.recording.steps import step_messages
from alight.util.files import partial_name
from alight.worlds import Box
from alight_policies.finetuning.learner import Learner
from alight_policies.finetuning.recipes import RECIPES
from alight_policies.finetuning.settings import recipe_for
from alight_policies.finetuning.trainer import ResidualTrainer
from alight_policies.runtime.pilot import NavPilot, PilotOptions
from alight_policies.runtime.policy import load_policy
from alight_policies.runtime.practice import Practice
from alight_policies.runtime.promotion_store import PromotionStore
from alight_policies.runtime.versions import Versions
from alight_sim.ground.operator import ScriptedOperator
from flying import Swarm
from support import Drive, alight, figures, record, record_drive, room

BASE = load_policy("nav-turtlebot3")


def quick(name="residual", family="ground", **changes):
    hurry = {"warm_up_seconds": 10, "critic_only_updates": 100, "updates_per_version": 400}
    hurry |= {"actor_rate": 1e-3, "updates_per_second": 15}
    return recipe_for(name, family_named(family).training()).model_copy(
        update=hurry | {"identifies": False} | changes
    )


class VeersLeft:
    """Corrects the policy half of the time, always in the same way."""

    def __init__(self):
        self.count = 0

    def react(self, truth, status):
        self.count += 1
        if self.count % 20 < 10:
            return OperatorInput(teleop=Command(0.1, 1.0))
        return OperatorInput(release=True)


def learn(folder, recipe=None, prior=()):
    with closing(Learner(folder, recipe or quick(), prior=prior)) as learner:
        while learner.work(1.0):
            pass
    return learner


@pytest.fixture(scope="module")
def corrected(tmp_path_factory, turtlebot):
    """A recording, and the observations and action of the operator's steps."""
    folder = tmp_path_factory.mktemp("recording")
    drive = Drive(room(), turtlebot, picks_goals=True, practice=Practice(BASE))
    record_drive(folder, turtlebot, moments := drive.run(80, VeersLeft(), until_event=False))
    human = [each.decision for each in moments if each.decision.driver == "operator"]
    human = [each for each in human if each.action is not None]
    return folder, np.array([each.observation for each in human]), human[0].action


def copy_of(recording, folder, base=BASE):
    Versions(folder).keep(base)
    shutil.copy(recording / "part_0.mcap", folder)
    return folder


@pytest.fixture(scope="module")
def tuned(tmp_path_factory, corrected):
    folder = copy_of(corrected[0], tmp_path_factory.mktemp("tuned"))
    return folder, learn(folder)


def pull(policy, seen, done, base=BASE):
    """The share of the way from the base's actions to the operator's."""
    return 1 - np.abs(policy.act(seen) - done).mean() / np.abs(base.act(seen) - done).mean()


def test_corrections_pull_the_policy_their_way_within_bounds(corrected, tuned):
    (_, seen, done), policy = corrected, tuned[1].latest
    assert pull(policy, seen, done) > 0.3
    assert np.abs(policy.act(seen) - BASE.act(seen)).max() <= quick().residual_scale + 1e-6


@pytest.mark.parametrize("name", sorted(RECIPES.keys() - {"residual"}))
def test_every_recipe_gives_a_version(corrected, tmp_path, name):
    recipe = quick(name, updates_per_second=2, updates_per_version=120)
    policy = learn(copy_of(corrected[0], tmp_path), recipe).latest
    assert policy.metadata.lineage[1].method == name
    assert np.abs(policy.act(corrected[1]) - BASE.act(corrected[1])).mean() > 0.01
    assert name != "hg-dagger" or pull(policy, *corrected[1:]) > 0.2


@pytest.mark.parametrize("family", ["ground", "quadrotor"])
def test_a_recipe_without_headway_has_none_in_either_family(family):
    rewards = [
        recipe_for(name, family_named(family).training()).headway_reward
        for name in ("rlif", "sparse", "residual")
    ]
    assert rewards[0] == rewards[1] == 0 < rewards[2]


def test_a_conservative_critic_doubts_what_nobody_tried_but_not_what_was_earned(corrected):
    doubts = []
    for conservatism in (1e-9, 1.0):
        trainer = ResidualTrainer(
            BASE, quick("cal-ql", conservatism=conservatism), 0, [corrected[0]]
        )
        for _ in range(100):
            trainer.update()
        batch = trainer.replay.sample(500, 0)
        with torch.no_grad():
            tried = trainer.agent.values(batch.states, batch.actions)
            own = trainer.agent.values(batch.states, trainer.agent.act(batch.states))
        doubts.append(float((tried - own)[:, batch.is_human > 0].mean()))
    assert doubts[1] > doubts[0] + 0.05
    assert own.mean() > batch.returns.mean() - 0.1


def test_critics_of_departures_do_not_blame_an_action_for_the_danger_that_called_for_it(corrected):
    blames = []
    for name in ("residual", "unassisted"):
        trainer = ResidualTrainer(BASE, quick(name, critic_only_updates=1000), 0, [corrected[0]])
        random = torch.Generator().manual_seed(0)
        for _ in range(300):
            batch = trainer.replay.sample(192, 0)
            of_base = batch.states[:, -2:]
            actions = of_base + 0.1 * torch.randn(of_base.shape, generator=random)
            ends = torch.zeros(len(actions))
            trainer.agent.update(
                batch._replace(actions=actions, rewards=of_base[:, 1], discounts=ends)
            )
        trainer.agent.values(batch.states, actions.requires_grad_()).mean(0).sum().backward()
        blames.append(abs(float(actions.grad[:, 1].mean())))
    assert blames[1] < 0.03 < blames[0]


def test_versions_keep_their_lineage_and_can_be_tuned_again(tuned, tmp_path):
    folder, learner = tuned
    first, second = map(Versions(folder).load, (1, 2))
    assert [stage.parent for stage in second.metadata.lineage] == [None, BASE.digest, first.digest]
    again = learn(copy_of(folder, tmp_path, learner.latest), quick(updates_per_second=7))
    assert again.latest.version == learner.latest.version + 1


def test_a_restarted_learner_carries_on_and_counts_nothing_twice(tuned):
    folder, learner = tuned
    assert learn(folder).status() == learner.status()
    with pytest.raises(AlightError, match="is of recipe residual"):
        Learner(folder, "rlif")
    with pytest.raises(AlightError, match="networks of another shape"):
        Learner(folder, quick(hidden=(8,)))
    with pytest.raises(AlightError, match="fine-tuning of another policy"):
        PromotionStore(folder, load_policy("nav-jackal"))


def test_a_learner_outlasts_a_full_disk_and_a_damaged_version(corrected, tmp_path):
    versions = Versions(copy_of(corrected[0], tmp_path))
    with closing(Learner(tmp_path, quick(updates_per_version=20))) as learner:
        versions.path(1).write_bytes(b"cut off")
        (full := partial_name(versions.folder / "learner.npz")).symlink_to("/dev/full")
        while not learner.problem:
            assert learner.work(0.01)
        assert "No space left" in learner.problem
        full.unlink(missing_ok=True)
        while not learner.latest.version:
            assert learner.work(0.01)
    assert (learner.problem, versions.load_tuned(1, BASE).version) == ("", 1)
    assert [x.read_bytes() for x in versions.folder.glob("refused-*")] == [b"cut off"]


def test_without_its_checkpoint_a_learner_relearns_before_it_adds_a_version(tuned, tmp_path):
    folder, learner = tuned
    shutil.copytree(folder, tmp_path / "copy", ignore=shutil.ignore_patterns("*.npz"))
    anew = learn(tmp_path / "copy", quick(updates_per_second=7), prior=[tmp_path / "copy"])
    assert anew.latest.digest == learner.latest.digest
    assert anew.status()["steps"] == learner.status()["steps"]


def test_prior_data_is_added_and_must_be_of_the_same_task(tuned, tmp_path):
    folder, learner = tuned
    recipe = quick(warm_up_seconds=1e6)
    both = learn(copy_of(folder, tmp_path / "both"), recipe, prior=[folder])
    assert both.status()["steps"] == pytest.approx(2 * learner.status()["steps"], abs=3)
    with pytest.raises(AlightError, match="observes differently"):
        learn(copy_of(folder, tmp_path / "jackal", load_policy("nav-jackal")))


@pytest.mark.slow
def test_the_command_fine_tunes_offline_from_several_recordings(corrected, tmp_path):
    folder, seen, done = corrected
    arguments = "--from", folder, copy_of(folder, tmp_path / "more"), "--out", tmp_path / "out"
    result = figures("finetune", "nav-turtlebot3", *arguments, "--updates", 600)
    policy = load_policy(result["policy"])
    assert (policy.metadata.lineage[-1].method, policy.version) == ("cal-ql", 1)
    assert result["steps"] > 1400
    assert pull(policy, seen, done) > 0.15
    assert "already exists" in alight("finetune", "nav-turtlebot3", *arguments).stderr


@pytest.mark.slow
def test_a_first_policy_is_cloned_from_demonstrations_alone(tmp_path, turtlebot):
    world = room(Box(1, 0, 0, 0.3, 0.8), Box(-1, 1, 0.5, 0.4, 0.4), half=2.0)
    drive = Drive(world, turtlebot)
    drive.pilot = NavPilot(None, turtlebot, PilotOptions(picks_goals=True))
    drive.pilot.start()
    assert {each.decision.driver for each in drive.run(8, until_event=False)} == {"stopped"}
    record_drive(tmp_path, turtlebot, drive.run(200, ScriptedOperator(world, turtlebot), False))
    result = figures("finetune", "none", "--from", tmp_path, "--updates", 1500, "--out", tmp_path)

    drive = Drive(world, turtlebot, start=(-1, -1, 2))
    drive.pilot = NavPilot(load_policy(result["policy"]), turtlebot)
    drive.pilot.go_to(np.array([1.2, 1.2]), "map")
    drive.pilot.start()
    moments = drive.run(60)
    assert moments[-1].decision.event == "reached"
    assert not any(moment.truth.touched for moment in moments)


class LiftsOneDrone:
    def react(self, now, truth, status):
        said = (
            OperatorInput(teleop=Command(up=0.5)) if now % 2 > 1.5 else OperatorInput(release=True)
        )
        return {1: said}


@pytest.mark.thorough
def test_a_swarm_learns_from_the_corrections_of_one_drone(tmp_path, crazyflie):
    base = load_policy("swarm-velocity")
    store = PromotionStore(tmp_path, base, 3)
    starts = [(0, 0, 1), (1, 0, 1), (2, 0, 1)]
    swarm = Swarm("swarm-velocity", starts, picks_goals=True, practice=store.practice)
    moments = list(islice(fly(swarm.simulator, swarm.pilot, LiftsOneDrone()), 1000))
    record(
        tmp_path, crazyflie, swarm.pilot.task, ((x.time, step_messages(*x[:-1])) for x in moments)
    )
    learner = learn(tmp_path, quick(family="quadrotor", updates_per_second=30))
    assert learner.status()["takeovers"] == 20
    assert 2900 < learner.status()["steps"] < 3000
    corrected = [x.decision for x in moments if x.decision.statuses[1].driver == "operator"]
    seen = np.array([each.observations[1] for each in corrected])
    assert pull(learner.latest, seen, np.array([0, 0, 0.5]), base) > 0.3

    store.keep_up()
    swarm.pilot.start()
    swarm.run(20)  # Chance gives the candidate every other goal.
    told = [[(x.policy_version, x.goal_number) for x in each.statuses] for each in swarm.decisions]
    has_new_version, has_new_goal = np.diff(told, axis=0).T > 0
    assert has_new_version.any() and has_new_goal[has_new_version].all()
