"""What a base's driver takes and gives. Wheels are left and right as the base believes them to be;
the plant applies the robot file's sizes and wiring."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

from alight.readings import Imu
from alight.robots.ground import Robot
from alight_hardware.ground.device import Device

Pair = tuple[float, float]
_REPEAT_SECONDS = 0.1


@dataclass(frozen=True)
class Report:
    time: float
    """When it was measured, on any clock that runs at the right rate."""
    counts: tuple[int, int]
    """Of the encoders, as they came."""
    rates: Pair | None = None
    """In rad/s, from a base that measures them."""
    heading: float | None = None
    """By a gyroscope."""
    imu: Imu | None = None
    is_bumped: bool = False
    is_at_cliff: bool = False
    is_lifted: bool = False
    volts: float | None = None
    charge: float | None = None


class Base(Device[Report]):
    """A subclass sends `wanted` when `is_command_due`, and hands what it decodes to `report`."""

    sensors: ClassVar[frozenset[str]] = frozenset()
    """Which of the topics `contact`, `battery_state` and `imu` it has."""
    stock: ClassVar[dict[str, Any]] = {}
    """The values of a robot file that come with it."""
    times_out: ClassVar[bool | None] = None
    """Whether it can be relied on to stop when `cmd_vel` falls silent, under a ROS driver that is
    not alight's. None if that is not known."""
    counter_bits: ClassVar[int]
    radians_per_count: float
    top_rate = math.inf
    """Of a wheel, in rad/s."""

    def __init__(self, robot: Robot, now: float) -> None:
        super().__init__(robot, now)
        self.wanted: Pair = 0.0, 0.0
        """The wheels' rates, in rad/s."""
        self._sent: Pair | None = None
        self._sent_at = now

    def is_command_due(self, now: float) -> bool:
        """A command is repeated, since a lost one may have been the one to stop."""
        if self.wanted == self._sent and now - self._sent_at < _REPEAT_SECONDS - 1e-6:
            return False
        self._sent, self._sent_at = self.wanted, now
        return True

    def halt(self) -> bytes:
        """What stops the wheels of a device that is still to be used."""
        return self.farewell()

    def report(self, now: float, report: Report) -> None:
        self._decoded.append(report)
        self.heard_at, self.is_ready = now, True
