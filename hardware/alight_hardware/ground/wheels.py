"""Between a robot's motion and its wheels, by the sizes and the wiring in its file."""

import math
from collections import deque

from alight.geometry import Pose, wrap_angle
from alight.readings import STOP, Command
from alight.robots.ground import Robot
from alight_hardware.bases.base import Base, Pair, Report
from alight_hardware.framing import wrapped

_SPEED_WINDOW = 0.055  # Seconds. Over less, the counts are too few and their times too rough.
_SLACK_SECONDS, _SPEED_MARGIN = 0.05, 2.5
_DOUBTS = 3  # After so many impossible reports in a row, the counters have begun anew.


def wheel_rates(robot: Robot, command: Command, top_rate: float) -> Pair:
    """For the base, in rad/s. What is too fast for a wheel is slowed along its own arc."""
    limits, drive = robot.limits, robot.drive
    speed = min(max(command.forward, -limits.reverse_speed), limits.speed)
    turn = min(max(command.turn, -limits.turn_rate), limits.turn_rate) * drive.effective_track / 2
    top = min(robot.top_wheel_speed, top_rate * drive.wheel_radius)
    gain = top / max(abs(speed) + abs(turn), top) / drive.wheel_radius
    left, right = _signed(robot, (gain * (speed - turn), gain * (speed + turn)))
    return (right, left) if robot.drivers.swap_wheels else (left, right)


def _signed(robot: Robot, pair: Pair) -> Pair:
    (left, right), drivers = pair, robot.drivers
    return -left if drivers.reverse_left else left, -right if drivers.reverse_right else right


def _motion_of(robot: Robot, radians: Pair) -> Pair:
    """Metres forward and radians to the left, from what the base's wheels turned."""
    left, right = _signed(robot, (radians[1], radians[0]) if robot.drivers.swap_wheels else radians)
    radius = robot.drive.wheel_radius
    return radius * (left + right) / 2, radius * (right - left) / robot.drive.effective_track


class Odometer:
    """It carries on from where it was when the counters wrap or reset, or the base reconnects."""

    def __init__(self, robot: Robot, pose: Pose) -> None:
        self.pose, self.velocity = pose, STOP
        self._robot = robot
        self._base: Base | None = None
        self._last: Report | None = None
        self._doubts = 0
        self._trail: deque[tuple[float, float, float]] = deque()
        """Recent times, with the metres driven and the radians turned until each."""

    def add(self, base: Base, report: Report) -> bool:
        """Returns whether the report was believed."""
        last = self._last
        if last is None or base is not self._base or self._doubts >= _DOUBTS:
            self._base, self._last, self._doubts, self.velocity = base, report, 0, STOP
            self._trail = deque([(report.time, 0.0, 0.0)])
            return True
        left, right = (
            wrapped(new - old, base.counter_bits) * base.radians_per_count
            for new, old in zip(report.counts, last.counts, strict=True)
        )
        robot, seconds = self._robot, report.time - last.time
        farthest = _SPEED_MARGIN * robot.top_wheel_speed * (seconds + _SLACK_SECONDS)
        if seconds < 0 or max(abs(left), abs(right)) * robot.drive.wheel_radius > farthest:
            self._doubts += 1
            return False
        metres, turned = _motion_of(robot, (left, right))
        has_gyro = robot.gyro and report.heading is not None and last.heading is not None
        if has_gyro:
            turned = wrap_angle((report.heading or 0.0) - (last.heading or 0.0))
        step = Pose(metres * math.cos(turned / 2), metres * math.sin(turned / 2), turned)
        self.pose, self._last, self._doubts = self.pose.compose(step), report, 0
        self.velocity = self._differenced(report.time, metres, turned)
        if report.rates is not None:
            speed, turn_rate = _motion_of(robot, report.rates)
            turn_rate = report.imu.rates[2] if has_gyro and report.imu else turn_rate
            self.velocity = Command(speed, turn_rate)
        return True

    def _differenced(self, time: float, metres: float, turned: float) -> Command:
        trail = self._trail
        trail.append((time, trail[-1][1] + metres, trail[-1][2] + turned))
        while len(trail) > 2 and time - trail[1][0] >= _SPEED_WINDOW:
            trail.popleft()
        seconds, metres, turned = (new - old for new, old in zip(trail[-1], trail[0], strict=True))
        return Command(metres / seconds, turned / seconds) if seconds > 0 else self.velocity
