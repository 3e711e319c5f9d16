"""Fine-tuning a policy that was trained elsewhere, on an observation of its own."""

import math
from contextlib import closing
from itertools import islice

import numpy as np
import pytest

from alight.errors import AlightError
from alight.geometry import Pose
from alight.loop import drive
from alight.piloting import OperatorInput
from alight.plant import PlantSetup, make_simulator
from alight.readings import Command
from alight.recording.steps import step_messages
from alight.tasks.nav.task import NavTask
from alight_policies.export import first_policy
from alight_policies.finetuning.experience import Experience
from alight_policies.finetuning.perturbations import PerturbedBaseActions
from alight_policies.finetuning.recipes import RECIPES
from alight_policies.finetuning.settings import Recipe, recipe_for
from alight_policies.finetuning.trainer import ResidualTrainer
from alight_policies.networks import make_actor
from alight_policies.runtime.metadata import Stage
from alight_policies.runtime.pilot import NavPilot, PilotOptions
from alight_policies.runtime.policy import load_policy
from alight_policies.runtime.practice import Practice
from steering import SETTINGS, imported
from support import ROOT, record, room

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
CORRECTION = Command(0.055, 0.5)


class CorrectsNowAndThen:
    def react(self, truth, status):
        is_correcting = truth.state.stamp % 4 > 3
        return OperatorInput(teleop=CORRECTION) if is_correcting else OperatorInput(release=True)


def moments_of(pilot, robot, steps, operator=None):
    with closing(make_simulator("fast", PlantSetup(robot, room(), True))) as simulator:
        simulator.reset([Pose()], 0)
        pilot.start()
        return list(islice(drive(simulator, pilot, operator), steps))


@pytest.fixture(scope="module")
def practised(tmp_path_factory, turtlebot):
    """A recurrent policy, a recording of its practice, and the moments of that."""
    base = imported(tmp_path_factory.mktemp("model"), is_recurrent=True)
    pilot = NavPilot(base, turtlebot, PilotOptions(picks_goals=True, practice=Practice(base)))
    moments = moments_of(pilot, turtlebot, 200, CorrectsNowAndThen())
    folder = tmp_path_factory.mktemp("recording")
    record(folder, turtlebot, pilot.task, ((x.time, step_messages(*x[:-1])) for x in moments))
    return base, folder, moments


def transitions_in(folder, task, base=None, recipe=Recipe()):  # noqa: B008
    return [x for batch in Experience(folder, recipe, task, base).read_all() for x in batch]


def untrained(robot, **settings):
    task = NavTask(robot, settings)
    seen = np.ones((4, sum(each.size for each in task.inputs)), np.float32)
    actor = make_actor(task.inputs, [8, 2], 0, attends=False)
    return first_policy(actor, task, robot, seen, seen[:2], Stage(method="test", steps=0))


def shown_to(policy, observation, monkeypatch):
    """What the base is given besides the observation itself: nearer, and turned each way."""
    perturbed, shown = PerturbedBaseActions(policy), []
    monkeypatch.setattr(policy, "act", lambda seen, _: shown.append(seen[0]) or np.zeros((1, 2)))
    perturbed.with_action(np.array([observation], np.float32), np.zeros((1, 0)))
    return shown[1:]


def test_the_pilot_closes_in_on_a_goal_that_the_policy_stands_short_of(practised, turtlebot):
    pilot = NavPilot(practised[0], turtlebot)
    pilot.go_to(goal := np.array([1.0, 0.3]), "map")
    moments = moments_of(pilot, turtlebot, 70)
    last = next(each for each in moments if each.decision.event)
    assert last.decision.event == "reached"
    assert math.dist(last.truth.state.position[:2], goal) < 0.2
    closing_in = [x.decision for x in moments if x.decision.reason == "closing in on the goal"]
    assert closing_in and all(each.action is None for each in closing_in)
    assert "recovery" not in {each.decision.driver for each in moments}


def test_headway_is_rewarded_without_a_route_in_the_observation(practised, turtlebot):
    base, folder, _ = practised
    recipe = Recipe(return_seconds=0.2)
    rewards = [x.reward for x in transitions_in(folder, base.task_on(turtlebot), base, recipe)]
    assert max(rewards) == pytest.approx(0.2 * recipe.headway_reward, rel=0.15)


def test_corrections_are_stored_in_the_policys_own_order_and_sense(practised, turtlebot):
    base, folder, _ = practised
    shown = [x.action for x in transitions_in(folder, base.task_on(turtlebot), base) if x.is_human]
    assert len(shown) > 30
    assert np.array(shown) == pytest.approx(np.tile([-0.5, -0.5], (len(shown), 1)))


def test_the_learner_sees_the_base_act_as_it_did_in_the_pilot(practised, turtlebot):
    base, folder, moments = practised
    seen = [x.decision.observation for x in moments if x.decision.observation is not None]
    first = np.array([x.observation for x in transitions_in(folder, base.task_on(turtlebot), base)])
    states = ResidualTrainer(base, Recipe(capacity=10), 0).replay.states_of(first[:20])
    in_turn = np.array(seen[:20])
    assert states[:, -2:].numpy() == pytest.approx(base.act(in_turn, base.states_before(in_turn)))


@pytest.mark.parametrize("name", RECIPES)
def test_each_recipe_begins_as_the_import_and_writes_what_it_has_learned(practised, name):
    base, folder, moments = practised
    recipe = recipe_for(name).model_copy(update={"critic_only_updates": 0, "batch": 16})
    trainer = ResidualTrainer(base, recipe, 0, [folder])
    assert trainer.replay.perturbed.size == 6
    seen = np.array([x.decision.observation for x in moments[5:10]])
    assert trainer.export(base).act(seen) == pytest.approx(base.act(seen), abs=1e-6)
    for _ in range(6):
        trainer.update()
    states = trainer.replay.states_of(np.hstack([seen, base.first_state(len(seen))]))
    learned = trainer.agent.act(states).numpy()
    assert np.abs(learned - base.act(seen)).max() > 1e-3
    assert trainer.export(base).act(seen) == pytest.approx(learned, abs=1e-5)


def test_corrections_that_it_cannot_foresee_change_little_where_it_drove_alone(practised):
    departures = []
    for changes in ({}, {"routeless_anchor_weight": 0.0}):
        usual = recipe_for("hg-dagger", practised[0].training)
        recipe = usual.model_copy(update={"batch": 32, "linear_rate": 0.01} | changes)
        trainer = ResidualTrainer(practised[0], recipe, 0, [practised[1]])
        for _ in range(200):
            trainer.update()
        batch = trainer.replay.sample(500, 0)
        own = batch.states[batch.is_human == 0]
        departures.append(float((trainer.agent.act(own) - own[:, -2:]).abs().mean()))
    assert departures[0] < departures[1] / 2


def test_a_correction_does_not_grow_for_goals_farther_than_any_in_practice(practised):
    base, folder, moments = practised
    trainer = ResidualTrainer(base, Recipe(), 0, [folder])
    trainer.agent.averaged.linear[0].weight[:, -10] = -0.05  # On the goal's distance.
    seen = np.array([moments[10].decision.observation] * 3)
    seen[:, -2:] = [(0.5, 0.0), (20.0, 0.0), (200.0, 0.0)]
    near, far, farthest = trainer.export(base).act(seen)[:, 0]
    assert near > far == farthest


def test_raw_ranges_shrink_and_turn_in_each_period_whatever_their_scale(turtlebot, monkeypatch):
    policy = untrained(turtlebot, **{key: SETTINGS[key] for key in ("observation", "action")})
    metres = np.linspace(0.3, 2.6, 24).reshape(2, 12)  # They run from left to right.
    shown = shown_to(policy, [*(3 - metres.ravel()), 4.0, 0.5], monkeypatch)
    assert all(each[24:].tolist() == [4.0, 0.5] for each in shown)
    nearer, leftwards, rightwards = (3 - each[:24].reshape(2, 12) for each in shown)
    assert nearer == pytest.approx(metres / 1.5, abs=1e-5)
    assert leftwards == pytest.approx(metres[:, [*range(1, 12), 11]], abs=1e-5)
    assert rightwards == pytest.approx(metres[:, [0, *range(11)]], abs=1e-5)


def test_a_stack_of_scans_with_a_factor_for_each_beam_changes_as_one(turtlebot, monkeypatch):
    scales, offsets = np.linspace(1, 2, 24), np.linspace(-1, 1, 24)
    term = {"term": "ranges", "beams": 24, "from": 0, "to": math.tau * 23 / 24}
    term |= {"scale": scales.tolist(), "offset": offsets.tolist()}
    policy = untrained(turtlebot, observation=[term], frame_stack=3)
    metres = np.linspace(0.3, 3, 72).reshape(3, 24)
    shown = shown_to(policy, (metres * scales + offsets).ravel(), monkeypatch)
    wanted = metres / 1.5, np.roll(metres, 1, axis=1), np.roll(metres, -1, axis=1)
    for each, raw in zip(shown, wanted, strict=True):
        assert (each.reshape(3, 24) - offsets) / scales == pytest.approx(raw, abs=1e-5)


def test_thousands_of_beams_neither_enter_the_linear_map_nor_fill_the_memory(turtlebot):
    term = {"term": "ranges", "beams": 1024, "history": 3}
    trainer = ResidualTrainer(untrained(turtlebot, observation=[term, "goal_bearing"]), Recipe(), 0)
    assert trainer.agent.averaged.linear_mask.sum() == 1 + 6 + 2
    assert sum(each.nbytes for each in trainer.replay._rows) < 1.1 * 2**30


def test_a_recording_serves_whatever_its_rewards_and_however_its_settings_are_written():
    policy = load_policy(ROOT / "tests/samples/policy/1/nav.onnx")
    folder, robot = ROOT / "tests/samples/recording/1/nav", policy.metadata.robot
    settings = policy.task_on(robot).settings.spelt_out()
    assert transitions_in(folder, NavTask(robot, settings | {"reward": {"collision": -1}}))
    with pytest.raises(AlightError, match="observes differently"):
        transitions_in(folder, NavTask(robot, settings | {"action": settings["action"][::-1]}))
