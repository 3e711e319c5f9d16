"""What the vendors' own drivers and bases do, as their sources have it."""

import math
from dataclasses import replace

import numpy as np
import pytest

from alight.core import messages
from alight.geometry import Pose, wrap_angle
from alight.piloting import OperatorInput
from alight.readings import STOP, Command, Odometry
from alight.recording import cdr
from alight.robots import load_robot
from alight.worlds import Box, World
from alight_policies.runtime.takeover import BYPASSED
from support import Drive, room, speeds, touches
from trusting import TURTLEBOT, changed


def charge_in(**fields):
    return messages.charge_of(
        cdr.deserialise(messages.BATTERY, cdr.serialise(messages.BATTERY, fields))
    )


def assert_arrives_calmly(moments):
    assert (moments[-1].decision.event, touches(moments)) == ("reached", False)
    assert {(x.decision.warning, x.decision.help) for x in moments} == {("", "")}


@pytest.mark.parametrize(
    ("volts", "percentage", "charge"),
    [
        (12.5, 111.11, 1.0),
        (11.4, 50.0, 0.5),
        (10.51, 1.1, 0.011),
        (10.5, 0.5, 0.005),
        (10.2, 0.9, 0.001),  # Stuck where it last was.
        (10.2, 35.0, 0.001),
        (10.2, 0.0, 0.001),
    ],
)
def test_a_turtlebot3s_battery(volts, percentage, charge):
    sent = {"voltage": volts, "percentage": percentage, "design_capacity": 1.8, "present": True}
    assert charge_in(**sent) == pytest.approx(charge)


@pytest.mark.parametrize(
    "sent",
    [
        {"voltage": 14.4, "design_capacity": 1.8},
        {"voltage": 7.6, "design_capacity": 1.8},
        {"voltage": 9.9, "design_capacity": 1.8, "current": math.nan},
        {"voltage": 9.9, "design_capacity": 5.0},
        {"voltage": 10.5},
    ],
)
def test_other_batteries_count_from_zero_to_one(sent):
    charges = [charge_in(**sent, percentage=each) for each in (0.05, 0.5, 1.0, 1.02)]
    assert charges == pytest.approx([0.05, 0.5, 1.0, 1.0])


class RobotisOdometry:
    """It does not wrap the difference of two of the IMU's headings. Where they wrap, the turn rate
    is a full turn in 50 ms, and the step is reckoned backwards."""

    def __init__(self, imu_heading):
        self._offset, self._last, self._pose, self.wraps = imu_heading, None, None, 0

    def __call__(self, odom):
        last, self._last = self._last or odom, odom
        x, y, yaw = self._pose or odom.pose
        before, after = (wrap_angle(each.pose.yaw + self._offset) for each in (last, odom))
        turned, metres = after - before, last.pose.inverse().compose(odom.pose).x
        has_wrapped = abs(turned) > math.pi
        self.wraps += has_wrapped
        way, metres = yaw + turned / 2, metres * (1 - has_wrapped)  # Of two steps, one is back.
        self._pose = Pose(x + metres * math.cos(way), y + metres * math.sin(way), yaw + turned)
        turn_rate = turned / 0.05 if has_wrapped else odom.velocity.turn
        return Odometry.planar(odom.stamp, self._pose, odom.velocity.forward, turn_rate)


@pytest.mark.parametrize(("name", "start"), [("turtlebot3", 0.02), ("turtlebot3_waffle", 1.0)])
def test_a_heading_that_wraps_reaches_neither_the_policy_nor_an_alarm(name, start):
    """The way to the goal lies just where the IMU's heading wraps."""
    drive = Drive(room(half=2), load_robot(name), (-1, 0, start), pose=False)
    drive.pilot.go_to(np.array([1.0, 0.0]), "odom")
    odometry = RobotisOdometry(math.pi - 0.01)
    moments = drive.run(25, spoil=changed("odom", odometry))
    assert_arrives_calmly(moments)
    seen = np.array([x.decision.observation[-6:-4] for x in moments[:-1]])
    true = np.array([x.truth.state.velocity[:2] for x in moments[:-1]])
    assert odometry.wraps
    assert (np.abs(seen - true).max(axis=0) < (0.11, 0.7)).all()


def test_a_heading_that_dithers_where_it_wraps_raises_no_alarm():
    def dithers(odom):
        turn_rate = (-1) ** round(odom.stamp * 10) * math.tau / 0.05
        return replace(odom, angular=(0.0, 0.0, turn_rate))

    moments = Drive(room(half=2), TURTLEBOT).run(4, spoil=changed("odom", dithers))
    assert {x.decision.warning for x in moments} == {""}


def as_ld08_driver(scan):
    """From 0 to a full turn, cropped to the first and the last return, with NaN for none."""
    ranges = np.roll(scan.ranges, len(scan.ranges) // 2)
    ranges[~np.isfinite(ranges)] = np.nan
    first, *_, last = np.flatnonzero(~np.isnan(ranges))
    pattern = {"angle_min": first * scan.angle_increment, "range_min": 0.0, "range_max": 100.0}
    return replace(scan, ranges=ranges[first:last], **pattern)


@pytest.mark.parametrize("walls", [[(-1, 0, 0.1, 3)], [(1, 1, 9, 0.1), (-1, 0, 0.1, 2)]])
def test_scans_that_are_cropped_to_their_returns_raise_no_alarm(walls):
    hall = World("hall", (-20, -20, 20, 20), tuple(Box(x, y, 0, *size) for x, y, *size in walls))
    drive = Drive(hall, TURTLEBOT)
    drive.pilot.go_to(np.array([1.8, 0.0]), "map")
    moments = drive.run(29, spoil=changed("scan", as_ld08_driver))
    assert_arrives_calmly(moments)
    assert speeds(moments).max() > 0.2


def test_a_turtlebot4_reaches_a_goal_behind_it_without_reversing():
    drive = Drive(room(half=2), load_robot("turtlebot4"), (1.7, 0, 0))
    drive.pilot.go_to(np.array([0.0, 0.0]), "map")
    moments = drive.run(20)
    assert_arrives_calmly(moments)
    assert min(x.decision.command.forward for x in moments) >= 0


class Says:
    def __init__(self, **said):
        self.said = said

    def react(self, truth, status):
        return OperatorInput(**self.said)


def test_a_command_that_went_straight_to_the_base_is_recorded_as_it_was():
    drive = Drive(room(half=2), load_robot("turtlebot4"))
    drive.pilot.go_to(np.array([1.5, 0.0]), "map")
    drive.run(0.5)
    for command in (STOP, Command(-0.5, 0.25)):
        last = drive.run(0.3, Says(teleop=command, is_direct=True))[-1].decision
        assert (last.driver, last.reason, last.command) == ("operator", BYPASSED, command)
        assert (last.action is None, last.counts["takeovers"]) == (command == STOP, 1)
    assert drive.run(0.3, Says(release=True, is_direct=True))[-1].decision.driver == "policy"


def test_a_touch_of_the_robots_own_gamepad_answers_no_call_for_help():
    drive = Drive(room(half=2), TURTLEBOT)
    drive.pilot.behaviour.arbiters[0].wait_for_help("stuck")
    drive.run(0.3, Says(teleop=STOP, is_direct=True))
    assert drive.run(0.3, Says(release=True, is_direct=True))[-1].decision.reason == "stuck"
