"""An Arduino Uno with ros_arduino_bridge."""

import math
import re

import numpy as np

from alight_hardware.emulators.ground.chassis import Chassis
from alight_hardware.emulators.ground.firmware import Firmware
from alight_hardware.framing import wrapped

_BOOT_SECONDS, _AUTO_STOP_SECONDS, _FRAME_SECONDS = 2.0, 2.0, 0.033
_NUMBER = re.compile(rb"[-+]?\d+")


def _atoi(text: bytes) -> int:
    match = _NUMBER.match(text[:15])
    return wrapped(int(match[0]), 16) if match else 0


class ArduinoEmulator(Firmware):
    """Its PID is taken to be perfect: the simulator has the wheels' lag."""

    def __init__(self, chassis: Chassis) -> None:
        super().__init__(chassis)
        self.baud = chassis.robot.drivers.base_baud or 57600
        self._counts_per_radian = chassis.robot.drivers.counts_per_turn / math.tau
        self.zero = np.zeros(2)
        """The counts of the wheels' angles that it reports as zero."""
        self._line, self._boots_until, self._stops_at = b"", 0.0, math.inf

    def notice_opening(self, now: float) -> None:
        self._line, self._boots_until, self._stops_at = b"", now + _BOOT_SECONDS, now
        self.zero = self._counts(now)

    def hear(self, now: float, data: bytes) -> bytes:
        if now < self._boots_until:
            return b""
        *lines, self._line = (self._line + data).split(b"\r")
        return b"".join(self._obey(now, *line.split(b" ")[:3]) + b"\r\n" for line in lines)

    def run(self, now: float) -> bytes:
        if now >= self._stops_at:
            self.chassis.wanted[:] = 0
        return b""

    def _counts(self, now: float) -> np.ndarray:
        return np.floor(self.chassis.angles(now) * self._counts_per_radian)

    def _obey(self, now: float, word: bytes, left: bytes = b"", right: bytes = b"") -> bytes:
        command, numbers = word[-1:], np.array([_atoi(left), _atoi(right)])
        if command == b"e":
            return b"%d %d" % tuple(wrapped(int(x), 32) for x in self._counts(now) - self.zero)
        if command == b"b":
            return b"%d" % (self.baud or 0)
        if command == b"p":  # Not the PID's gains, as its README says, but a sonar.
            return b"0"
        if command == b"m":
            self.chassis.wanted[:] = numbers / (_FRAME_SECONDS * self._counts_per_radian)
        elif command == b"o":
            robot = self.chassis.robot
            full = robot.top_wheel_speed / robot.drive.wheel_radius
            self.chassis.wanted[:] = numbers.clip(-255, 255) / 255 * full
        elif command == b"r":
            self.zero = self._counts(now)
        elif command != b"u":
            return b"Invalid Command"
        if command in b"mo":
            self._stops_at = now + _AUTO_STOP_SECONDS
        return b"OK"
