"""What every plant of a ground robot must do. The checks use only commands and readings, with
the walls of a known room as their ruler, so they serve for emulated hardware too."""

import math
from collections.abc import Callable

import numpy as np

from alight.core.checks import BreachError, Check, expect, run_checks
from alight.geometry import Pose, wrap_angle
from alight.ground.scan import ScanAdapter
from alight.plant import COMMAND_TIMEOUT, TICK, Plant
from alight.readings import ODOM_FRAME, STOP, Command, Odometry, Scan
from alight.robots.ground import Robot
from alight.worlds.world import Box, World

# Lopsided, so that a mirrored or turned scan cannot fit. The robot starts at the origin, facing x.
_BEHIND, _RIGHT, _AHEAD, _LEFT = -2.0, -1.6, 2.8, 2.2
_SETTLING = 1.0


def contract_room() -> World:
    x, y, side = (_BEHIND + _AHEAD) / 2, (_RIGHT + _LEFT) / 2, 6.0
    walls = (
        Box(_AHEAD + 0.1, y, 0, 0.2, side),
        Box(_BEHIND - 0.1, y, 0, 0.2, side),
        Box(x, _LEFT + 0.1, 0, side, 0.2),
        Box(x, _RIGHT - 0.1, 0, side, 0.2),
    )
    return World("contract room", (_BEHIND, _RIGHT, _AHEAD, _LEFT), walls)


class _Trial:
    def __init__(self, plant: Plant, robot: Robot) -> None:
        self.plant, self.robot = plant, robot
        self.odoms: list[Odometry] = []
        self.scans: list[Scan] = []
        self.speed = min(robot.limits.speed, 0.6) * 0.7
        self.turn_rate = min(robot.limits.turn_rate, 1.2) * 0.7

    @property
    def odom(self) -> Odometry:
        if not self.odoms:
            raise BreachError("no odom came")
        return self.odoms[-1]

    def drive(self, command: Command | None, seconds: float) -> None:
        """None sends nothing."""
        for _ in range(round(seconds / TICK)):
            if command is not None:
                self.plant.send(command)
            readings = self.plant.advance(TICK)[0]
            self.odoms += [readings.odom] if readings.odom else []
            self.scans += [readings.scan] if readings.scan else []

    def expect_walls_at(self, pose: Pose, tolerance: float) -> None:
        """Seen from `pose`, the last scan must lie on the room's walls."""
        if not self.scans:
            raise BreachError("no scan came")
        points = ScanAdapter(self.robot).adapt(self.scans[-1]).obstacles(within=100.0)
        if len(points) < len(self.scans[-1].ranges) / 4:
            raise BreachError("the scan has hardly any returns")
        x, y = pose.to_parent(points).T
        errors = np.abs([x - _AHEAD, x - _BEHIND, y - _LEFT, y - _RIGHT]).min(axis=0)
        allowed = tolerance + 2.5 * self.robot.lidar.noise
        expect("the scan's distance from the walls", float(np.quantile(errors, 0.9)), 0, allowed)


def _stands_still_unless_told(trial: _Trial) -> None:
    trial.drive(None, 1.0)
    expect("the distance travelled", math.hypot(*trial.odom.pose[:2]), 0, 0.005)
    expect("the heading", trial.odom.pose.yaw, 0, 0.01)
    if trial.odom.frame != ODOM_FRAME:
        raise BreachError(f"odom is in frame '{trial.odom.frame}'")


def _scans_the_room_in_metres_counter_clockwise(trial: _Trial) -> None:
    trial.drive(STOP, 1.0)
    trial.expect_walls_at(Pose(), 0.01)
    scan = trial.scans[-1]
    finite = scan.ranges[np.isfinite(scan.ranges)]
    if scan.angle_increment <= 0 or finite.min() < scan.range_min or finite.max() > scan.range_max:
        raise BreachError("the scan runs clockwise, or breaks REP 117")


def _keeps_its_rates(trial: _Trial) -> None:
    trial.drive(STOP, 4.0)
    for name, readings in (("scan", trial.scans), ("odom", trial.odoms)):
        gaps = np.diff([each.stamp for each in readings])
        if not len(gaps) or gaps.min() <= 0:
            raise BreachError(f"the stamps of {name} do not rise")
        expect(f"the age of the last {name}", trial.plant.time - readings[-1].stamp, 0, 0.55)
    rate = min(trial.robot.lidar.rate, 1 / TICK)
    expect("the scan rate", len(trial.scans) / 4.0, rate, 0.1 * rate + 0.5)
    expect("the longest gap in odom", float(gaps.max()), 0, 0.1)


def _drives_in_metres_a_second(trial: _Trial) -> None:
    for speed in (trial.speed, -min(trial.speed, trial.robot.limits.reverse_speed)):
        trial.drive(Command(speed), _SETTLING)
        before = trial.odom.pose.x
        trial.drive(Command(speed), 1.0)
        expect("the speed", trial.odom.velocity.forward, speed, 0.1 * trial.speed)
        expect("a second's travel", trial.odom.pose.x - before, speed, 0.05 * trial.speed)
        trial.drive(STOP, _SETTLING)
        trial.expect_walls_at(trial.odom.pose, 0.04)


def _turns_left_in_radians_a_second(trial: _Trial) -> None:
    # Skidding wheels turn a robot less surely, which its file states as doubt about its track.
    tolerance = max(0.1, trial.robot.randomise.track) * trial.turn_rate
    trial.drive(Command(turn=trial.turn_rate), _SETTLING)
    before = trial.odom.pose.yaw
    trial.drive(Command(turn=trial.turn_rate), 1.0)
    expect("the turn rate", trial.odom.velocity.turn, trial.turn_rate, 1.5 * tolerance)
    turned = wrap_angle(trial.odom.pose.yaw - before)
    expect("a second's turn", turned, trial.turn_rate, tolerance)
    trial.drive(STOP, _SETTLING)
    trial.expect_walls_at(trial.odom.pose, 0.1)


def _reports_velocity_in_the_body_frame(trial: _Trial) -> None:
    trial.drive(Command(turn=trial.turn_rate), math.pi / 2 / trial.turn_rate)
    trial.drive(Command(trial.speed), 1.5)
    expect("the speed", trial.odom.velocity.forward, trial.speed, 0.1 * trial.speed)
    expect("the sideways speed", trial.odom.velocity.left, 0, 0.1 * trial.speed)
    expect("the bearing of its travel", math.atan2(*trial.odom.pose[1::-1]), math.pi / 2, 0.4)


def _stops_on_silence(trial: _Trial) -> None:
    trial.drive(Command(trial.speed), _SETTLING)
    trial.drive(None, COMMAND_TIMEOUT - 0.1)
    expect(
        "the speed before the timeout", trial.odom.velocity.forward, trial.speed, 0.2 * trial.speed
    )
    dynamics = trial.robot.dynamics
    braking = dynamics.delay + 3 * dynamics.lag + trial.speed / trial.robot.limits.acceleration
    trial.drive(None, 0.1 + braking)
    expect("the speed after the timeout", trial.odom.velocity.forward, 0, 0.07 * trial.speed)


def _keeps_its_limits(trial: _Trial) -> None:
    trial.drive(Command(turn=100.0), 2.0)
    top = trial.robot.limits.turn_rate
    expect("the top turn rate", trial.odom.velocity.turn, 0.85 * top, 0.25 * top)


def _stops_on_a_command_that_is_not_finite(trial: _Trial) -> None:
    trial.drive(Command(trial.speed), _SETTLING)
    trial.drive(Command(math.nan, math.inf), 2 * _SETTLING)
    expect("the speed", trial.odom.velocity.forward, 0, 0.05 * trial.speed)
    trial.expect_walls_at(trial.odom.pose, 0.04)


_CHECKS = (
    _stands_still_unless_told,
    _scans_the_room_in_metres_counter_clockwise,
    _keeps_its_rates,
    _drives_in_metres_a_second,
    _turns_left_in_radians_a_second,
    _reports_velocity_in_the_body_frame,
    _stops_on_silence,
    _keeps_its_limits,
    _stops_on_a_command_that_is_not_finite,
)


def check_contract(fresh_plant: Callable[[], Plant], robot: Robot) -> list[Check]:
    """`fresh_plant` gives a plant whose robot rests at the origin of `contract_room()`; each is
    closed after one check."""
    return run_checks(_CHECKS, fresh_plant, lambda plant: _Trial(plant, robot))
