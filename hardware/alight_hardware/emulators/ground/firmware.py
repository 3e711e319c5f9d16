"""What the emulators of all serial devices have in common."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from alight.geometry import Array
from alight_hardware.emulators.ground.chassis import Chassis


class Firmware(ABC):
    baud: int | None
    """None for USB, where it does not matter."""

    def __init__(self, chassis: Chassis) -> None:
        self.chassis = chassis
        self._beats = 0

    def notice_opening(self, now: float) -> None:  # noqa: B027
        """A client has opened the port."""

    def hear(self, now: float, data: bytes) -> bytes:
        """Returns its answers."""
        return b""

    @abstractmethod
    def run(self, now: float) -> bytes:
        """Lets time pass. Returns what it sends unasked."""

    def beats(self, now: float, period: float) -> Iterator[float]:
        """The multiples of `period` that have passed since the last call."""
        while (self._beats + 1) * period <= now + 1e-9:
            self._beats += 1
            yield self._beats * period


class SpinningFirmware(Firmware):
    """A lidar that spins clockwise at the robot file's rate."""

    points_per_second: float
    points_per_frame = 1
    blind_metres: float

    def __init__(self, chassis: Chassis) -> None:
        super().__init__(chassis)
        self._frames = 0

    def bearings(self, now: float) -> Array:
        """(frames, points) of the frames that are due, in unwrapped degrees clockwise."""
        first, size = self._frames, self.points_per_frame
        self._frames = math.floor(now * self.points_per_second / size + 1e-6)
        step = 360 * self.chassis.robot.lidar.rate / self.points_per_second
        return (np.arange(first * size, self._frames * size) * step).reshape(-1, size)

    def millimetres(self, clockwise_degrees: Array) -> Array:
        """0 wherever it measures nothing, be that too near or too far."""
        metres = self.chassis.ranges(np.radians(-clockwise_degrees))
        return np.where((metres >= self.blind_metres) & (metres < 16), 1000 * metres, 0.0)
