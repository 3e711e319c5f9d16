"""Training observes and rewards as a task's settings say, with users' functions too."""

import math
import sys
from functools import partial
from itertools import islice

import numpy as np
import pytest

from alight.core import registry
from alight.errors import AlightError
from alight.geometry import Pose
from alight.loop import drive
from alight.piloting import OperatorInput
from alight.readings import Command
from alight.tasks.config import TaskConfig
from alight.tasks.nav.observer import Extras
from alight.tasks.nav.task import NavTask
from alight.tasks.nav.terms import library
from alight_policies.runtime.pilot import NavPilot
from alight_policies.runtime.policy import load_policy
from alight_sim.nav.environment import NavEnvironment
from alight_sim.nav.signals import arguments_of
from support import altered, readings_at, room

HELPERS = sys.modules[__name__]
FORWARDS = np.tile(np.float32([0.8, 0.3]), (16, 1))


def widest(ranges):
    return np.sort(ranges)[-2:]


def roomy(state):
    return HELPERS.widest(state.ranges), state.speed > 0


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


def patient(state):
    return min(state.goal_x / state.speed, 9.0)


def scaling(state):
    ranges = state.ranges
    ranges /= 3.5
    return ranges


def capping(state):
    if state.ranges[0] > 1.5:
        state.ranges[0] = 1.5
    return state.ranges[0]


@pytest.fixture(autouse=True)
def _as_if_installed(monkeypatch):
    own = {x.__name__: x for x in (roomy, haste, beyond, shrinking, foreign, dividing)}
    own |= {x.__name__: x for x in (patient, scaling, capping)}
    own |= {"bound": partial(roomy), "goal_x": roomy, "turning": haste}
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
    with pytest.raises(AlightError, match="its argument has no 'goal_x'"):
        begin(jackal, reward={"patient": 1})
    with pytest.raises(AlightError, match=r"its top speed is 2 m/s, and the policy needs 4\.5"):
        begin(jackal, action=[{"term": "forward", "high": 9}, "turn"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("beyond", "index is out of bounds"),
        ("shrinking", "did not give 2 finite values"),
        ("dividing", "did not give 1 finite value"),
        ("capping", "cannot run compiled: .*Leave its argument unchanged"),
        ("foreign", "cannot run compiled: .*fsum"),
    ],
)
def test_a_faulty_term_ends_training_and_is_named(jackal, name, cause):
    with pytest.raises(AlightError, match=f"{name} .*{cause}"):
        environment, _ = begin(jackal, observation=["speed", name])
        for _ in range(9):
            environment.step(FORWARDS)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"observation": ["scaling"]}, "read-only.*leave it unchanged"),
        ({"observation": ["bound"]}, "bound is a partial. Write it as a plain function"),
        ({"observation": ["goal_x"]}, "both alight and a package have a term 'goal_x'"),
        ({"reward": {"Turning": -1}}, "both alight and a package have a reward 'turning'"),
    ],
)
def test_a_function_that_would_not_run_as_written_is_refused(jackal, settings, cause):
    with pytest.raises(AlightError, match=cause):
        TaskConfig(settings=settings).task_on(jackal)


def test_a_pilot_divides_by_zero_as_training_does(jackal):
    task, extras = NavTask(jackal, {"observation": ["patient"]}), Extras(*np.ones((3, 2)))
    assert task.observe(np.ones(2), np.ones((3, 2)), Command(), [Command()], extras) == [9]


def test_a_task_whose_observe_cannot_give_a_term_is_refused(jackal):
    class Mirrored(NavTask):
        def observe(self, nearness, route, velocity, sent):
            return super().observe(nearness, route * (1, -1), velocity, sent)

    assert len(Mirrored(jackal, {"observation": ["route"]}).inputs) == 1
    with pytest.raises(AlightError, match="takes no `extras`"):
        Mirrored(jackal, {"observation": ["goal_y"]})


def test_training_remembers_commands_within_the_robots_limits_as_a_pilot_does(jackal):
    robot = altered(jackal, limits={"reverse_speed": 0.1, "turn_rate": 1.0})
    action = [{"term": "forward", "low": -2}, {"term": "turn", "low": -2, "high": 2}]
    environment, _ = begin(robot, action=action, accelerations=[50, 50])
    environment.step(np.tile(np.float32([-1, 1]), (16, 1)))
    assert environment._signals.commands[:, 0] == pytest.approx(np.tile([-0.1, 1.0], (16, 1)))


def test_training_has_a_beam_for_each_fine_sector(jackal):
    environment, _ = begin(altered(jackal, lidar={"beams": 1440}), sectors=1024)
    ahead = environment._config.sectors[:, :, None] == np.arange(100)
    assert ahead.any(axis=1).all()


@pytest.mark.parametrize("rate", [8, 20, 30])
def test_a_period_that_is_no_whole_number_of_ticks_is_kept(rate, simulate, monkeypatch):
    policy = load_policy("nav-turtlebot3")
    robot = policy.metadata.robot
    environment, task = begin(robot, control_rate=rate)
    began = environment._bodies["tick"].copy()
    for _ in range(rate):
        environment.step(np.tile(task.action_of(Command()), (16, 1)))
    assert np.median(environment._bodies["tick"] - began) == pytest.approx(50, abs=1)

    monkeypatch.setattr(policy, "task_on", lambda _: task)
    pilot = NavPilot(policy, robot)
    pilot.go_to(Pose(1, 0, 0).position, "odom")
    pilot.start()
    moments = list(islice(drive(simulate("fast", robot, room()), pilot), rate))
    assert moments[-1].time == pytest.approx(1.0)
    assert all(each.decision.observations is not None for each in moments[3:])
    assert moments[-1].decision.driver == "policy"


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
