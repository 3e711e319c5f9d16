"""The `hardware` plant of a ground robot: any base with any lidar, or either alone."""

import math
from collections.abc import Sequence
from contextlib import ExitStack

from alight.core.messages import LEAST_CHARGE
from alight.geometry import Pose
from alight.plant import COMMAND_TIMEOUT, TICK
from alight.readings import STOP, Command, Odometry, Readings
from alight.robots.ground import Robot
from alight_hardware.bases.base import Base, Report
from alight_hardware.clock import Clock
from alight_hardware.ground.link import Link
from alight_hardware.ground.sweep import Sweep
from alight_hardware.ground.wheels import Odometer, wheel_rates
from alight_hardware.lidars.lidar import Lidar


class HardwarePlant:
    """Making one waits until each device answers, and raises AlightError if one does not. Nothing
    happens between calls, so call `advance` at least every TICK; `advance(0)` does not wait.
    Unless it has a `clock` of its own, a watchdog stops the base when the calls cease."""

    def __init__(self, robot: Robot, clock: Clock | None = None, start: Pose = Pose()) -> None:
        drivers = robot.drivers
        drivers.check_complete(robot.name)
        self._robot, self._clock = robot, clock or Clock()
        self._base = Link[Base]("base", robot, clock is None) if drivers.base else None
        self._lidar = Link[Lidar]("lidar", robot) if drivers.lidar else None
        self._links = [link for link in (self._base, self._lidar) if link is not None]
        self._odometer, self._sweep = Odometer(robot, start), Sweep(robot.lidar)
        self._command, self._commanded_at = STOP, -math.inf
        self._report, self._readings = Report(0.0, (0, 0)), Readings()
        self._due_at = self._clock.now()
        with ExitStack() as stack:
            stack.callback(self.close)
            while not all(link.has_been_ready for link in self._links):
                self.advance(TICK)
            stack.pop_all()

    @property
    def topics(self) -> set[str]:
        """Of the readings that it gives."""
        topics = {"scan"} if self._lidar else set()
        if self._base is not None:
            topics |= {"odom", *self._base.kind.sensors, *["contact"] * self._robot.bumper}
        return topics

    @property
    def problems(self) -> list[str]:
        lifted = ["the robot is lifted, so its wheels are held"] * self._report.is_lifted
        return [link.problem for link in self._links if link.problem] + lifted

    @property
    def time(self) -> float:
        return self._clock.stamp()

    def send(self, command: Command) -> None:
        self._command = command if command.is_finite else STOP
        self._commanded_at = self._clock.now()
        if self._base is not None:
            self._tend_base(self._base, self._commanded_at)

    def advance(self, seconds: float) -> Sequence[Readings]:
        """The seconds count from the end of the last call, so that a loop keeps its rate."""
        for _ in range(max(round(seconds / TICK), 1)):
            now = self._clock.now()
            self._due_at = max(self._due_at + min(seconds, TICK), now)
            if self._due_at > now:
                self._clock.sleep(self._due_at - now)
            if self._base is not None:
                self._tend_base(self._base, self._clock.now())
            if self._lidar is not None:
                self._tend_lidar(self._lidar, self._clock.now())
        readings, self._readings = self._readings, Readings()
        return [readings]

    def close(self) -> None:
        for link in self._links:
            link.close()

    def _wanted(self, now: float) -> Command:
        if now - self._commanded_at > COMMAND_TIMEOUT - 1e-6 or self._report.is_lifted:
            return STOP
        return STOP if self._report.is_at_cliff and self._command.forward > 0 else self._command

    def _tend_base(self, link: Link[Base], now: float) -> None:
        if (base := link.device) is not None:
            base.wanted = wheel_rates(self._robot, self._wanted(now), base.top_rate)
        link.poll(now)
        for report in base.take() if base else ():
            if base and self._odometer.add(base, report):
                self._take(report)

    def _take(self, report: Report) -> None:
        readings, odometer, self._report = self._readings, self._odometer, report
        readings.odom = Odometry.planar(self.time, odometer.pose, *odometer.velocity[:2])
        readings.imu, readings.volts = report.imu, report.volts
        if report.charge is not None:
            readings.charge = min(max(report.charge, LEAST_CHARGE), 1.0)
        if self._robot.bumper or (self._base and "contact" in self._base.kind.sensors):
            readings.contact = bool(readings.contact or report.is_bumped or report.is_at_cliff)

    def _tend_lidar(self, link: Link[Lidar], now: float) -> None:
        link.poll(now)
        if (lidar := link.device) and self._sweep.add(now, lidar.take(), self._odometer.pose):
            self._readings.scan = self._sweep.scan(self.time, lidar.reach)
