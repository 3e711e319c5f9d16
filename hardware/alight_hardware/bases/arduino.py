"""An Arduino that runs ros_arduino_bridge, as diffdrive_arduino uses it."""

import math
import re
from typing import ClassVar

from alight.robots.ground import Robot
from alight_hardware.bases.base import Base, Report

_FRAME_SECONDS = 0.033  # The firmware divides 1000 ms by 30 in integers.
_LARGEST_ARGUMENT = 32767
_ANSWER_SECONDS, _LONGEST_LINE = 0.3, 40
# Opening the port resets most boards, and a Mega that hears anything stays in its bootloader.
_BOOT_SECONDS = 2.0
_COUNTS = re.compile(rb"(-?\d{1,10}) (-?\d{1,10})\r?")


class Arduino(Base):
    """Replies carry no tag, but only the one to `e` is two numbers. They have no checksum either,
    so odometry must doubt them."""

    bauds = (57600, 115200)
    advice = "Check that it runs ros_arduino_bridge with USE_BASE defined"
    stock: ClassVar = {"gyro": False}
    counter_bits = 32
    patience = 4.0

    def __init__(self, robot: Robot, now: float) -> None:
        super().__init__(robot, now)
        self.radians_per_count = math.tau / robot.drivers.counts_per_turn
        self.top_rate = _LARGEST_ARGUMENT * self.radians_per_count / _FRAME_SECONDS
        self._line, self._asked_at, self._is_answered = b"", now + _BOOT_SECONDS, True

    def exchange(self, now: float, received: bytes) -> bytes:
        *lines, rest = (self._line + received).split(b"\n")
        self._line = rest[-_LONGEST_LINE:]
        for match in filter(None, map(_COUNTS.fullmatch, lines)):
            self.report(now, Report(self._asked_at, (int(match[1]), int(match[2]))))
            self._is_answered = True
        requests = b""
        if self.is_ready and self.is_command_due(now):
            counts = (round(x * _FRAME_SECONDS / self.radians_per_count) for x in self.wanted)
            requests += b"m %d %d\r" % tuple(counts)
        if now - self._asked_at > (0.015 if self._is_answered else _ANSWER_SECONDS):
            self._asked_at, self._is_answered = now, False
            requests += b"e\r"
        return requests

    def farewell(self) -> bytes:
        return b"m 0 0\r" if self.is_ready else b""
