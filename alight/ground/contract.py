"""What every plant of a ground robot must do. The checks use only commands and readings, with
the walls of a known room as their ruler, so they serve for emulated hardware too."""

import math
from collections.abc import Callable

import numpy as np

from alight.core.checks import BreachError, Check, expect, run_checks
from alight.geometry import Array, Pose, wrap_angle
from alight.ground.scan import ScanAdapter
from alight.plant import COMMAND_TIMEOUT, TICK, Plant
from alight.readings import ODOM_FRAME, STOP, Command, Odometry, Scan
from alight.robots.ground import Robot
from alight.worlds.world import Box, World

# Lopsided, so that a mirrored or turned scan cannot fit. The robot starts at the origin, facing x.
_WALLS = np.array([-2.0, -1.6, 2.8, 2.2])
_ROOM_TO_TURN = 1.4  # The largest outer radius that those walls allow for.
_SETTLING = 1.0
_RAMP = 0.6  # Seconds in which a robot must be able to reach the speeds that it is tried at.


def contract_room(robot: Robot | None = None) -> World:
    """It grows for a robot that could not turn in it."""
    behind, right, ahead, left = _walls_for(robot).tolist()
    x, y, side = (behind + ahead) / 2, (right + left) / 2, 1.25 * (ahead - behind)
    walls = (
        Box(ahead + 0.1, y, 0, 0.2, side),
        Box(behind - 0.1, y, 0, 0.2, side),
        Box(x, left + 0.1, 0, side, 0.2),
        Box(x, right - 0.1, 0, side, 0.2),
    )
    return World("contract room", (behind, right, ahead, left), walls)


def _walls_for(robot: Robot | None) -> Array:
    """Behind, right, ahead and left."""
    return _WALLS * max(robot.footprint.outer_radius / _ROOM_TO_TURN if robot else 0.0, 1.0)


class _Trial:
    def __init__(self, plant: Plant, robot: Robot) -> None:
        self.plant, self.robot = plant, robot
        self.odoms: list[Odometry] = []
        self.scans: list[Scan] = []
        limits = robot.limits
        self.speed = min(0.7 * min(limits.speed, 0.6), _RAMP * limits.acceleration)
        self.turn_rate = min(0.7 * min(limits.turn_rate, 1.2), _RAMP * limits.turn_acceleration)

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
        allowed = tolerance + 2.5 * self.robot.lidar.noise
        misfit = self._misfit(pose, self._returns())
        expect("the scan's distance from the walls", misfit, 0, allowed)

    def expect_skid_of(self, told: float, tolerance: float) -> None:
        """After a left turn of `told` radians on the spot. Its tyres decide how far it gets, so
        its heading is taken from the walls. `tolerance` is a share of the turn."""
        points, robot, position = self._returns(), self.robot, self.odom.pose[:2]
        poses = [Pose(*position, yaw) for yaw in np.arange(0.02, 2 * told, 0.01).tolist()]
        pose = min(poses, key=lambda each: self._misfit(each, points))
        self.expect_walls_at(pose, 0.1)
        if robot.gyro:
            expect("the gyroscope's heading", wrap_angle(self.odom.pose.yaw - pose.yaw), 0, 0.05)
        if abs((width := told / pose.yaw / robot.dynamics.track_scale) - 1) > tolerance:
            raise BreachError(
                f"it turned {pose.yaw:.2f} rad, not {told:.2f}, as its tyres skid. Write "
                f"drive.track_factor: {robot.drive.track_factor * width:.2f} in its file"
            )

    def _returns(self) -> Array:
        """(n, 2) of the last scan, in base_link."""
        if not self.scans:
            raise BreachError("no scan came")
        points = ScanAdapter(self.robot).adapt(self.scans[-1]).obstacles(within=100.0)
        if len(points) < len(self.scans[-1].ranges) / 4:
            raise BreachError("the scan has hardly any returns")
        return points

    def _misfit(self, pose: Pose, points: Array) -> float:
        """How far from the walls most of the points lie, if they were seen from `pose`."""
        errors = np.abs(np.tile(pose.to_parent(points), 2) - _walls_for(self.robot)).min(axis=1)
        return float(np.quantile(errors, 0.9))


class _Contract(_Trial):
    """Each method is one check."""

    def stands_still_unless_told(self) -> None:
        self.drive(None, 1.0)
        expect("the distance travelled", math.hypot(*self.odom.pose[:2]), 0, 0.005)
        expect("the heading", self.odom.pose.yaw, 0, 0.01)
        if self.odom.frame != ODOM_FRAME:
            raise BreachError(f"odom is in frame '{self.odom.frame}'")

    def scans_the_room_in_metres_counter_clockwise(self) -> None:
        self.drive(STOP, 1.0)
        self.expect_walls_at(Pose(), 0.01)
        scan = self.scans[-1]
        finite = scan.ranges[np.isfinite(scan.ranges)]
        if (
            scan.angle_increment <= 0
            or finite.min() < scan.range_min
            or finite.max() > scan.range_max
        ):
            raise BreachError("the scan runs clockwise, or breaks REP 117")

    def keeps_its_rates(self) -> None:
        self.drive(STOP, 4.0)
        for name, readings in (("scan", self.scans), ("odom", self.odoms)):
            gaps = np.diff([each.stamp for each in readings])
            if not len(gaps) or gaps.min() <= 0:
                raise BreachError(f"the stamps of {name} do not rise")
            expect(f"the age of the last {name}", self.plant.time - readings[-1].stamp, 0, 0.55)
        rate = min(self.robot.lidar.rate, 1 / TICK)
        expect("the scan rate", len(self.scans) / 4.0, rate, 0.1 * rate + 0.5)
        expect("the longest gap in odom", float(gaps.max()), 0, 0.1)

    def drives_in_metres_a_second(self) -> None:
        for speed in (self.speed, -min(self.speed, self.robot.limits.reverse_speed)):
            self.drive(Command(speed), _SETTLING)
            before = self.odom.pose.x
            self.drive(Command(speed), 1.0)
            expect("the speed", self.odom.velocity.forward, speed, 0.1 * self.speed)
            expect("a second's travel", self.odom.pose.x - before, speed, 0.05 * self.speed)
            self.drive(STOP, _SETTLING)
            self.expect_walls_at(self.odom.pose, 0.04)

    def turns_left_in_radians_a_second(self) -> None:
        # Skidding wheels turn a robot less surely, which its file states as doubt about its track.
        doubt, skids = max(0.1, self.robot.randomise.track), self.robot.drive.kind == "skid_steer"
        # An engine's friction may vary with the heading, which a quarter of a turn evens out.
        first = max(_SETTLING, round(skids * math.pi / 2 / self.turn_rate - 1.0, 1))
        self.drive(Command(turn=self.turn_rate), first)
        before = self.odom.pose.yaw
        self.drive(Command(turn=self.turn_rate), 1.0)
        rate, turned = self.odom.velocity.turn, wrap_angle(self.odom.pose.yaw - before)
        self.drive(STOP, _SETTLING)
        if skids and turned > 0:
            self.expect_skid_of((first + 1.0) * self.turn_rate, doubt)
        tolerance = max(doubt, 0.2 * (skids and self.robot.gyro)) * self.turn_rate
        expect("the turn rate", rate, self.turn_rate, 1.5 * tolerance)
        expect("a second's turn", turned, self.turn_rate, tolerance)
        if not skids:
            self.expect_walls_at(self.odom.pose, 0.1)

    def reports_velocity_in_the_body_frame(self) -> None:
        self.drive(Command(turn=self.turn_rate), math.pi / 2 / self.turn_rate)
        self.drive(Command(self.speed), 1.5)
        expect("the speed", self.odom.velocity.forward, self.speed, 0.1 * self.speed)
        expect("the sideways speed", self.odom.velocity.left, 0, 0.1 * self.speed)
        expect("the bearing of its travel", math.atan2(*self.odom.pose[1::-1]), math.pi / 2, 0.4)

    def stops_on_silence(self) -> None:
        self.drive(Command(self.speed), _SETTLING)
        self.drive(None, COMMAND_TIMEOUT - 0.1)
        speed = self.odom.velocity.forward
        expect("the speed before the timeout", speed, self.speed, 0.2 * self.speed)
        dynamics = self.robot.dynamics
        braking = dynamics.delay + 3 * dynamics.lag + self.speed / self.robot.limits.acceleration
        self.drive(None, 0.1 + braking)
        expect("the speed after the timeout", self.odom.velocity.forward, 0, 0.07 * self.speed)

    def keeps_its_limits(self) -> None:
        top = self.robot.limits.turn_rate
        self.drive(Command(turn=100.0), max(2.0, 1.5 * top / self.robot.limits.turn_acceleration))
        expect("the top turn rate", self.odom.velocity.turn, 0.85 * top, 0.25 * top)

    def stops_on_a_command_that_is_not_finite(self) -> None:
        self.drive(Command(self.speed), _SETTLING)
        self.drive(Command(math.nan, math.inf), 2 * _SETTLING)
        expect("the speed", self.odom.velocity.forward, 0, 0.05 * self.speed)
        self.expect_walls_at(self.odom.pose, 0.04)


def check_contract(fresh_plant: Callable[[], Plant], robot: Robot) -> list[Check]:
    """`fresh_plant` gives a plant whose robot rests at the origin of `contract_room(robot)`; each
    is closed after one check."""
    checks = [each for each in vars(_Contract).values() if callable(each)]
    return run_checks(checks, fresh_plant, lambda plant: _Contract(plant, robot))
