"""Training observes and rewards as a task's settings say, with users' functions too."""

import math

import numpy as np
import pytest

from alight.core import registry
from alight.errors import AlightError
from alight.geometry import Pose
from alight.piloting import OperatorInput
from alight.readings import Command
from alight.tasks.nav.task import NavTask
from alight.tasks.nav.terms import library
from alight_policies.runtime.pilot import NavPilot
from alight_policies.runtime.policy import load_policy
from alight_sim.nav.environment import NavEnvironment
from alight_sim.nav.signals import arguments_of
from support import readings_at, room

FORWARDS = np.tile(np.float32([0.8, 0.3]), (16, 1))


def widest(ranges):
    return np.sort(ranges)[-2:]


def roomy(state):
    return widest(state.ranges), state.speed > 0


def haste(step):
    return abs(step.speed)


def beyond(state):
    return state.ranges[int(1000 * state.turn_rate) if state.goal_y != 1 else 0]


def shrinking(state):
    return state.ranges[: 2 if state.goal_y == 1 else 1]


def foreign(state):
    return math.fsum(state.ranges)


def dividing(state):
    return 1 / float(state.speed)


@pytest.fixture(autouse=True)
def _as_if_installed(monkeypatch):
    own = {x.__name__: x for x in (roomy, haste, beyond, shrinking, foreign, dividing)}
    names, load = registry.names, registry.load
    monkeypatch.setattr(
        registry, "names", lambda x: set(own) if x in ("term", "reward") else names(x)
    )
    monkeypatch.setattr(registry, "load", lambda kind, x: own[x] if x in own else load(kind, x))


def begin(robot, **settings):
    return NavEnvironment(task := NavTask(robot, settings), robot, 16, 0, [room()]), task


@pytest.mark.thorough
def test_every_term_is_compiled_as_the_pilot_calls_it(jackal):
    names = [each for each in library(NavTask(jackal).settings) if each != "ranges"]
    scan = {"term": "ranges", "sectors": 9, "from": 1, "to": -2, "clip": [0.5, 4], "scale": -2}
    environment, task = begin(jackal, observation=[*names, scan, "roomy"], frame_stack=2)
    for _ in range(5):
        before, step = environment.current.observation.copy(), environment.step(FORWARDS)
        older, newer = np.hsplit(step.observation, 2)
        called = [task.observe(*arguments_of(task, environment._signals, i)) for i in range(16)]
        assert newer == pytest.approx(np.array(called), abs=1e-4)
        ended = (step.terminated | step.truncated)[:, None]
        np.testing.assert_array_equal(older, np.where(ended, newer, np.hsplit(before, 2)[1]))
    older, newer = np.hsplit(environment.restart(np.random.default_rng(1)).observation, 2)
    np.testing.assert_array_equal(older, newer)


def test_the_goal_that_training_tells_of_is_where_the_route_ends(jackal):
    environment, _ = begin(jackal, lookaheads=[1, 2, 50])
    environment.step(FORWARDS)
    assert environment._signals.goal == pytest.approx(environment._signals.route[:, 2])
    environment, _ = begin(jackal, lookaheads=[1, 2, 50], goal_lookahead=1)
    assert environment._signals.goal == pytest.approx(environment._signals.route[:, 0])


def test_swapped_actions_drive_as_the_pilot_would(jackal):
    action = [{"term": "turn", "low": 1, "high": -1}, {"term": "forward", "low": 0, "high": 0.4}]
    environment, task = begin(jackal, action=action, accelerations=[50, 50])
    environment.step(FORWARDS)
    asked = task.command_of(FORWARDS[0], Command())[:2]
    assert asked == pytest.approx((0.26, -0.8))
    assert environment._signals.commands[:, 0] == pytest.approx(np.tile(asked, (16, 1)))


@pytest.mark.parametrize("name", ["time", pytest.param("haste", marks=pytest.mark.slow)])
def test_a_weight_changes_the_reward_by_its_own_term(jackal, name):
    (usual, _), (changed, _) = begin(jackal), begin(jackal, reward={name: -3})
    for _ in range(5):
        difference = changed.step(FORWARDS).reward - usual.step(FORWARDS).reward
    value = np.ones(16) if name == "time" else abs(usual._signals.transitions["speed"])
    assert value.any() and difference == pytest.approx(-3 * value, abs=1e-5)


def test_training_refuses_what_no_pilot_would_take(jackal):
    with pytest.raises(AlightError, match="did you mean 'collision'"):
        begin(jackal, reward={"colision": -1})
    with pytest.raises(AlightError, match=r"its top speed is 2 m/s, and the policy needs 4\.5"):
        begin(jackal, action=[{"term": "forward", "high": 9}, "turn"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("beyond", "index is out of bounds"),
        ("shrinking", "did not give 2 finite values"),
        ("dividing", "did not give 1 finite value"),
        ("foreign", "cannot run compiled: .*fsum"),
    ],
)
def test_a_faulty_term_ends_training_and_is_named(jackal, name, cause):
    with pytest.raises(AlightError, match=f"{name} .*{cause}"):
        environment, _ = begin(jackal, observation=["speed", name])
        for _ in range(9):
            environment.step(FORWARDS)


def test_a_pilot_stands_and_names_a_term_that_fails(monkeypatch):
    policy = load_policy("nav-turtlebot3")
    robot = policy.metadata.robot
    task = NavTask(robot, {"observation": ["dividing"]})
    monkeypatch.setattr(policy, "task_on", lambda _: task)
    pilot = NavPilot(policy, robot)
    pilot.go_to(Pose(2, 0, 0).position, "odom")
    pilot.start()
    decisions = [pilot.step(k / 10, readings_at(k / 10), OperatorInput()) for k in range(5)]
    assert "term dividing failed: ZeroDivisionError" in decisions[-1].help
    assert all(each.command == Command() for each in decisions)
