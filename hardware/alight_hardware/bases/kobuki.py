"""Yujin's Kobuki, the base of TurtleBot2."""

import math
import struct
from collections.abc import Iterator
from typing import ClassVar

from alight.robots.ground import Robot
from alight_hardware.bases.base import Base, Report
from alight_hardware.framing import Framer, wrapped, xor

_MARKER = b"\xaa\x55"
_DRIVE, _CORE, _INERTIA = 0x01, 0x01, 0x04
_CORE_DATA, _INERTIA_DATA = struct.Struct("<H3B2H4xBx"), struct.Struct("<h5x")
_RADIUS, _TRACK = 35.0, 230.0  # Millimetres.
_WIDEST_ARC = 32767
_EMPTY_VOLTS, _FULL_VOLTS = 13.2, 16.5


def packet(*parts: tuple[int, bytes]) -> bytes:
    payload = b"".join(bytes([name, len(data)]) + data for name, data in parts)
    body = bytes([len(payload)]) + payload
    return _MARKER + body + bytes([xor(body)])


def parts_of(frame: bytes) -> Iterator[tuple[int, bytes]]:
    """Each sub-payload's id and data."""
    at = 3
    while at + 2 < len(frame):
        yield frame[at], frame[at + 2 : (at := at + 2 + frame[at + 1])]


def _is_sound(frame: bytes) -> bool:
    """An XOR is easily met by chance, so the parts must also fill the frame exactly."""
    return not xor(frame[2:]) and sum(2 + len(data) for _, data in parts_of(frame)) == frame[2] > 0


def packet_framer() -> Framer:
    return Framer(_MARKER, _is_sound, 4, lambda head: head[2])


def drive(left: float, right: float) -> bytes:
    """It takes the radius of an arc, and the speed of the outer wheel."""
    speed, turn = _RADIUS * (left + right) / 2, _RADIUS * (right - left) / _TRACK
    if abs(speed) >= _WIDEST_ARC * abs(turn):
        radius = 0
    elif abs(radius := round(speed / turn)) <= 1:
        speed, radius = turn * _TRACK / 2, 1
    else:
        speed = (radius + math.copysign(_TRACK / 2, radius)) * turn
    return packet((_DRIVE, struct.pack("<2h", round(speed), radius)))


class Kobuki(Base):
    bauds = (115200,)
    advice = "Check that it is switched on, and that its switch is not set to download"
    sensors = frozenset({"battery_state", "contact"})
    stock: ClassVar = {
        "drive": {"wheel_radius": _RADIUS / 1000, "track": _TRACK / 1000},
        "gyro": True,
    }
    counter_bits, radians_per_count = 16, 0.0024369169
    top_rate = 700 / _RADIUS

    def __init__(self, robot: Robot, now: float) -> None:
        super().__init__(robot, now)
        self._framer, self._millis = packet_framer(), 0

    def exchange(self, now: float, received: bytes) -> bytes:
        for frame in self._framer.feed(received):
            parts = dict(parts_of(frame))
            if len(parts.get(_CORE, b"")) == _CORE_DATA.size:
                self.report(now, self.decode(parts))
        return drive(*self.wanted) if self.is_ready and self.is_command_due(now) else b""

    def farewell(self) -> bytes:
        return drive(0, 0)

    def decode(self, parts: dict[int, bytes]) -> Report:
        millis, bumps, drops, cliffs, left, right, decivolts = _CORE_DATA.unpack(parts[_CORE])
        self._millis += wrapped(millis - self._millis, 16)
        heading = None
        if len(parts.get(_INERTIA, b"")) == _INERTIA_DATA.size:
            heading = math.radians(_INERTIA_DATA.unpack(parts[_INERTIA])[0] / 100)
        return Report(
            time=self._millis / 1000,
            counts=(left, right),
            heading=heading,
            is_bumped=bool(bumps),
            is_at_cliff=bool(cliffs),
            is_lifted=bool(drops),
            volts=decivolts / 10,
            charge=(decivolts / 10 - _EMPTY_VOLTS) / (_FULL_VOLTS - _EMPTY_VOLTS),
        )
