import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from alight.errors import AlightError
from alight.piloting import OperatorInput
from alight.readings import STOP, Command, Readings
from alight.robots import load_robot
from alight.worlds import Box
from alight_policies.runtime.pilot import NavPilot
from alight_policies.runtime.policy import load_policy
from support import Drive, Holds, altered, readings_at, room


class Bench:
    """A pilot with a goal straight ahead, stepped every 0.1 s on made-up readings."""

    def __init__(self, started=True):
        self.pilot = NavPilot(load_policy("nav-turtlebot3"), load_robot("turtlebot3"))
        self.pilot.go_to(np.array([2.0, 0.0]), "odom")
        self.now = 100.0
        if started:
            self.pilot.start()

    def step(self, times=1, readings=readings_at, **said):
        for _ in range(times):
            self.now += 0.1
            decision = self.pilot.step(self.now, readings(self.now), OperatorInput(**said))
        return decision


def test_a_release_hands_back_and_never_starts():
    bench = Bench()
    assert bench.step(teleop=Command(0.1)).driver == "operator"
    assert bench.step(release=True).driver == "policy"
    bench.pilot.stop()
    assert bench.step(2, release=True).command == STOP


def test_repositioning_halts_the_robot_teaches_nothing_and_lasts_until_start():
    bench = Bench()
    assert bench.step(2).driver == "policy"
    assert bench.step(mark="repositioning").driver == "stopped"
    moved = bench.step(2, teleop=Command(0.1))
    assert (moved.command, moved.action) == (Command(0.1), None)
    assert bench.step(5, release=True).driver == "stopped"
    bench.pilot.start()
    assert bench.step(teleop=Command(0.1)).action is not None


def test_nothing_moves_before_start_or_after_stop():
    bench = Bench(started=False)
    assert bench.step(3, teleop=Command(0.1)).command == STOP
    bench.pilot.start()
    assert bench.step().command.forward > 0
    bench.pilot.stop()
    assert bench.step(teleop=Command(0.1)).command == STOP


def test_idle_zeros_take_nothing_over():
    assert Bench().step(5, teleop=STOP).driver == "policy"


def test_one_message_takes_over_and_silence_does_not_hand_back():
    bench = Bench()
    taken = bench.step(teleop=Command(-0.1, 0.5))
    assert (taken.driver, taken.command) == ("operator", Command(-0.1, 0.5))
    assert taken.proposed.forward > 0
    assert bench.step(2).command == Command(-0.1, 0.5)
    assert bench.step(2).command == STOP
    assert bench.step(100).command == STOP
    assert bench.step(release=True).driver == "policy"


def test_an_operators_idle_zeros_are_no_demonstrations():
    bench = Bench()
    assert bench.step(teleop=Command(0.22)).action == pytest.approx([1, 0])
    idle = bench.step(teleop=STOP)
    assert (idle.driver, idle.command, idle.action) == ("operator", STOP, None)


def test_the_operator_is_held_to_the_limits(turtlebot):
    moments = Drive(room(half=2), turtlebot).run(6, Holds(9, -9, 1, 1))
    assert moments[-1].decision.command == Command(0.22, -2.84)
    assert Bench().step(teleop=Command(math.nan)).command == STOP


def test_the_emergency_stop_latches():
    bench = Bench()
    assert bench.step(estop=True).command == STOP
    with pytest.raises(AlightError, match="emergency stop is held"):
        bench.pilot.start()
    assert bench.step(3, estop=False, teleop=Command(0.1), release=True).reason == "emergency stop"
    bench.pilot.start()
    assert bench.step().driver == "policy"


def blind(now, value=np.nan):
    readings = readings_at(now)
    return replace(readings, scan=replace(readings.scan, ranges=np.full(360, value)))


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (lambda now: Readings(odom=readings_at(now).odom), "no fresh scan"),
        (lambda now: Readings(scan=readings_at(now).scan), "no fresh odom"),
        (
            lambda now: Readings(readings_at(now).odom, readings_at(100.3, ahead=1.0).scan),
            "no fresh scan",
        ),
        (lambda now: readings_at(now, (math.nan, 0, 0)), "no fresh odom"),
        (lambda now: readings_at(now, (1e30, 0, 0)), "no fresh odom"),
        (blind, "no fresh scan"),
        (lambda now: blind(now, 0.0), "no fresh scan"),
    ],
    ids=["no scan", "no odom", "frozen scan", "NaN odom", "huge odom", "NaN scan", "zero scan"],
)
def test_unsound_readings_stop_the_robot_until_they_recover(fault, reason):
    bench = Bench()
    bench.step(2)
    assert bench.step(readings=lambda _: readings_at(100.3, ahead=1.0)).driver == "policy"
    stopped = bench.step(4, fault)
    assert (stopped.command, stopped.reason) == (STOP, reason)
    assert bench.step().driver == "policy"


@pytest.mark.parametrize(("kept", "timeout"), [("scan", 0.25), ("odom", 0.35)])
def test_readings_go_stale_between_steps(kept, timeout):
    bench = Bench()
    bench.step(3)
    lost_at = bench.now
    bench.step(2, lambda now: Readings(**{kept: getattr(readings_at(now), kept)}))
    assert not bench.pilot.behaviour.has_stale_readings(lost_at + timeout - 0.01)
    assert bench.pilot.behaviour.has_stale_readings(lost_at + timeout + 0.01)


def test_odometry_that_begins_anew_stops_the_robot_and_drops_its_goal():
    bench = Bench()
    assert bench.step(3, lambda now: readings_at(now, (1.0, 0, 0))).driver == "policy"
    bench.step(80, lambda now: Readings())
    stopped = bench.step(3)
    assert (stopped.started, stopped.goal, stopped.command) == (False, None, STOP)
    assert "odom began anew" in stopped.reason


def test_a_simulator_that_restarts_away_from_the_origin_stops_the_robot():
    bench = Bench()
    assert bench.step(3, lambda now: readings_at(now, (1.0, 0, 0))).driver == "policy"
    bench.step(80, lambda now: Readings())
    assert not bench.step(3, lambda now: readings_at(now - 108, (0.3, 0.2, 1))).started


@pytest.mark.parametrize("topic", ["scan", "odom"])
def test_a_frozen_reading_that_is_stamped_anew_is_stale(topic):
    def driving(now):
        x = 0.2 * (now - 100)
        readings = readings_at(now, (x, 0, 0), ahead=3 - x)
        return replace(readings, odom=replace(readings.odom, linear=(0.2, 0.0, 0.0)))

    def frozen(now):
        return replace(driving(now), **{topic: replace(last, stamp=now)})

    bench = Bench()
    assert bench.step(5, driving).driver == "policy"
    last = getattr(driving(bench.now), topic)
    stopped = bench.step(4, frozen)
    assert (stopped.command, stopped.reason) == (STOP, f"no fresh {topic}")
    assert bench.step(1, driving).driver == "policy"


def test_an_action_that_is_not_finite_stops_the_robot(monkeypatch):
    bench = Bench()
    bench.step(3)
    monkeypatch.setattr(bench.pilot.policy, "act", lambda *_: np.full((1, 2), np.nan))
    stopped = bench.step()
    assert (stopped.command, stopped.reason) == (STOP, "the policy's action is not finite")


def test_a_fast_lidar_does_not_hurry_the_policy():
    bench = Bench()
    times = 100 + np.arange(400) / 40
    decisions = [bench.pilot.step(now, readings_at(now), OperatorInput()) for now in times]
    assert 95 <= sum(decision.observation is not None for decision in decisions) <= 105


def test_commands_are_smooth(jackal):
    moments = Drive(room(Box(0, 0, 0, 1, 1)), jackal, (2, 2, 0), picks_goals=True).run(
        30, None, False
    )
    decisions = [moment.decision for moment in moments]
    changes = [
        np.subtract(after.command, before.command)[:2]
        for before, after in pairwise(decisions)
        if after.driver == "policy" and not after.reason
    ]
    assert len(changes) > 200
    assert (np.abs(changes).max(axis=0) <= (0.3 + 1e-6, 0.8 + 1e-6)).all()


def test_a_stuck_robot_backs_out_and_in_the_end_gives_up(turtlebot):
    kerb = Box(0.5, 0, 0, 0.1, 6, 0, 0.1)  # Below the lidar.
    drive = Drive(room(kerb), altered(turtlebot, bumper=True))
    drive.pilot.go_to(np.array([2.0, 0.0]), "map")
    decisions = [moment.decision for moment in drive.run(120)]
    assert "recovery" in {decision.driver for decision in decisions}
    assert (decisions[-1].event, decisions[-1].command) == ("abandoned", STOP)
