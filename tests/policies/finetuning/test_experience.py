"""From recorded steps to transitions and their rewards."""

from collections import Counter

import numpy as np
import pytest

from alight.core import messages
from alight.piloting import AWAITS_SUCCESS
from alight.recording import cdr
from alight.recording.mcap_file import Entry
from alight.recording.reader import RecordedStep
from alight.recording.robot_steps import robot_steps
from alight.robots import load_robot
from alight.tasks.nav.task import NavTask
from alight_policies.finetuning.experience import RobotExperience
from alight_policies.finetuning.settings import Recipe, recipe_for
from support import readings_at

HALVING = Recipe(
    discount_per_second=0.5**10, headway_reward=0, collision_reward=-1, takeover_reward=-0.5
)


def step(tick, driver="policy", acts=True, speed=0.2, mark=None, **status):
    """Its observation is filled with its tick."""
    fields = {
        "odom": (messages.READING_TYPES["odom"], messages.odometry_fields(readings_at(0).odom))
    }
    fields["odom"][1]["twist"]["twist"]["linear"]["x"] = speed
    if "event" not in status:
        fields["observation"] = messages.FLOATS, {"data": np.full(84, tick)}
        if acts:
            fields["action"] = messages.FLOATS, {"data": np.zeros(2)}
    if mark:
        fields["mark"] = messages.STRING, {"data": mark}
    entries = {
        topic: Entry(topic, name, 0, cdr.serialise(name, each))
        for topic, (name, each) in fields.items()
    }
    usual = {
        "goal_number": 1,
        "event": None,
        "clearance": 0.5,
        "command": (0.2, 0),
        "pose_jumped": False,
    }
    return RecordedStep(0, tick / 10, usual | status | {"driver": driver}, entries)


def experience_of(steps, recipe):
    experience = RobotExperience(recipe, NavTask(load_robot("turtlebot3")), Counter())
    return [each for one in steps for each in experience.add(robot_steps(one)[""])]


def transitions(*steps):
    """Tick, reward, the following tick or None, and whether a person drove."""
    return [
        (
            each.observation[0],
            pytest.approx(each.reward),
            each.next_observation[0] if each.discount else None,
            each.is_human,
        )
        for each in experience_of(steps, HALVING)
    ]


def test_returns_span_three_steps_and_end_at_a_collision():
    assert transitions(*map(step, range(4)), step(4, clearance=0)) == [
        (0, 0, 3, False),
        (1, -0.25, None, False),
        (2, -0.5, None, False),
        (3, -1, None, False),
    ]


def test_arriving_earns_nothing_and_ends_nothing():
    steps = step(0), step(1), step(2, "stopped", event="reached")
    assert transitions(*steps) == [(0, 0, 1, False), (1, 0, 1, False)]


def test_a_takeover_costs_the_policy_and_cuts_its_return():
    steps = step(0), step(1), step(2, "operator"), step(3, "operator", acts=False), step(4)
    assert transitions(*steps) == [(0, -0.25, 2, False), (1, -0.5, 2, False), (2, 0, 3, True)]


def test_no_return_spans_a_gap_or_a_new_goal():
    assert transitions(step(0), step(1), step(9)) == [(0, 0, 1, False)]
    assert transitions(step(0), step(1), step(2, goal_number=2)) == [(0, 0, 1, False)]


@pytest.mark.parametrize("sign", [{"clearance": 0}, {"mark": "collision"}])
def test_a_collision_is_inferred_without_a_bumper(sign):
    assert transitions(step(0), step(1, **sign)) == [(0, -1, None, False)]


def test_a_jump_of_the_pose_onto_the_goal_earns_nothing():
    assert transitions(step(0), step(1, "stopped", event="reached", pose_jumped=True)) == []


def test_a_stall_is_one_collision():
    rewards = [each[1] for each in transitions(*(step(tick, speed=0.0) for tick in range(30)))]
    assert rewards.count(-1) == 1


def test_for_rlif_a_takeover_is_the_only_reward():
    steps = [step(0), step(1, clearance=0), step(2), step(3, "operator"), step(4)]
    steps += [step(5, "recovery", acts=False), step(6), step(7, "stopped", event="reached")]
    recipe = recipe_for("rlif").model_copy(update={"return_seconds": 0.1})
    assert [each.reward for each in experience_of(steps, recipe)] == [0, 0, -1, 0, 0, 0]


def test_a_conservative_recipe_also_gets_each_steps_whole_outcome():
    steps = [*map(step, range(6)), step(6, clearance=0)]
    plain = experience_of(steps, HALVING)
    careful = experience_of(steps, HALVING.model_copy(update={"conservatism": 1}))
    assert [each.monte_carlo_return for each in careful] == pytest.approx(
        -(0.5 ** np.arange(5, -1, -1))
    )
    for one, other in zip(plain, careful, strict=True):
        assert (one.reward, one.discount) == (other.reward, other.discount)
        assert one.next_observation[0] == other.next_observation[0]


@pytest.mark.parametrize(("event", "reward"), [("reached", 1.0), ("abandoned", 0.0)])
def test_the_sparse_recipe_rewards_the_verdict_that_the_robot_waited_for(event, reward):
    waits = [step(tick, "stopped", acts=False, reason=AWAITS_SUCCESS) for tick in range(2, 12)]
    steps = step(0), step(1), *waits, step(12, "stopped", event=event)
    first, last = experience_of(steps, recipe_for("sparse"))
    assert (first.reward, last.reward) == pytest.approx((reward * 0.7**0.1, reward))
    assert last.discount == 0


def test_the_sparse_recipe_rewards_an_operator_who_lets_go_and_then_marks():
    pause = step(2, "operator", acts=False), step(3, "stopped", acts=False)
    steps = step(0, "operator"), step(1, "operator"), *pause, step(4, "stopped", event="reached")
    assert experience_of(steps, recipe_for("sparse"))[-1].reward == 1
