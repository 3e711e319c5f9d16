"""iRobot's Create 2, and the Roombas that have its Open Interface."""

import math
import struct
from typing import ClassVar

from alight.robots.ground import Robot
from alight_hardware.bases.base import Base, Report
from alight_hardware.framing import Framer

START, SAFE, DRIVE_DIRECT, STREAM, PAUSE, STOP = 128, 131, 145, 148, 150, 173
_BUMPS, _CLIFFS, _MILLIVOLTS, _CHARGE, _CAPACITY = 7, (9, 10, 11, 12), 22, 25, 26
_CHARGERS, _MODE, _LEFT, _RIGHT = 34, 35, 43, 44
_SIZES = {
    **dict.fromkeys((_BUMPS, *_CLIFFS, _CHARGERS, _MODE), 1),
    **dict.fromkeys((_MILLIVOLTS, _CHARGE, _CAPACITY, _LEFT, _RIGHT), 2),
}
_LENGTH = len(_SIZES) + sum(_SIZES.values())
_FRAME_SECONDS, _FRAME_BYTES = 0.015, _LENGTH + 3
_RADIUS, _TOP_SPEED, _SPEED_STEP = 36.0, 500, 28.5  # Millimetres.
_SETTLING_SECONDS, _STARTING_SECONDS, _REPEAT_SECONDS = 0.2, 0.9, 0.5


def values_of(frame: bytes, sizes: dict[int, int]) -> dict[int, int]:
    """By packet id; nothing, unless it is a sound frame of a stream of just those packets."""
    values, at = {}, 2
    for name, size in sizes.items():
        if frame[at] != name:
            return {}
        values[name] = int.from_bytes(frame[at + 1 : (at := at + 1 + size)], "big")
    return {} if sum(frame) % 256 else values


def _drive(left: float, right: float) -> bytes:
    """From whole steps of speed."""
    speeds = (
        math.copysign(min(math.ceil(abs(x) * _SPEED_STEP), _TOP_SPEED), x) for x in (right, left)
    )
    return struct.pack(">B2h", DRIVE_DIRECT, *map(int, speeds))


class _Dither:
    """A wheel's speed only comes in steps, so it alternates between the two nearest."""

    def __init__(self, now: float) -> None:
        self._owed, self._excess, self._at = 0.0, 0.0, now

    def steps(self, now: float, rate: float) -> int:
        wanted = rate * _RADIUS / _SPEED_STEP
        self._owed = min(max(self._owed - self._excess * (now - self._at), -0.05), 0.05)
        steps = math.ceil(wanted) if self._owed > 0 else math.floor(wanted)
        self._excess, self._at = steps - wanted, now
        return steps


class Create2(Base):
    """Its firmware has no timeout: left alone, it drives on until Safe mode stops it at a cliff or
    when it is lifted."""

    bauds = (115200, 19200)
    advice = "Press Clean to wake it"
    sensors = frozenset({"battery_state", "contact"})
    stock: ClassVar = {"drive": {"wheel_radius": _RADIUS / 1000, "track": 0.235}, "gyro": False}
    times_out = False
    counter_bits, radians_per_count = 16, math.tau / 508.8
    top_rate = _TOP_SPEED / _RADIUS

    def __init__(self, robot: Robot, now: float) -> None:
        super().__init__(robot, now)
        marker = bytes([19, _LENGTH])
        self._framer = Framer(marker, lambda frame: bool(values_of(frame, _SIZES)), _FRAME_BYTES)
        self._started_at = self._armed_at = -math.inf
        self._passive, self._received = math.inf, 0
        self._dithers = _Dither(now), _Dither(now)

    def exchange(self, now: float, received: bytes) -> bytes:
        frames = [values_of(frame, _SIZES) for frame in self._framer.feed(received)]
        self._received += len(received)
        waited = now - self._started_at
        if not self.is_ready and waited > _STARTING_SECONDS:
            self._started_at = now
            return bytes([START, STREAM, len(_SIZES), *_SIZES])
        # What still streams for an earlier program shows the mode that it left.
        if not self.is_ready and (waited < _SETTLING_SECONDS or not frames):
            return b""
        for age, values in zip(range(len(frames), 0, -1), frames, strict=True):
            # Frames have no stamp, and damaged ones are lost, but the bytes keep time.
            self.report(now, _report_of(self._received // _FRAME_BYTES - age, values))
        commands = self._arming(now, frames[-1]) if frames else b""
        if frames or self.is_command_due(now):
            pairs = zip(self._dithers, self.wanted, strict=True)
            commands += _drive(*(dither.steps(now, rate) for dither, rate in pairs))
        return commands

    def halt(self) -> bytes:
        return _drive(0, 0)

    def farewell(self) -> bytes:
        """In Safe mode it would never charge or sleep. In Passive mode, another device's bytes on
        a mistaken port could press its buttons."""
        return self.halt() + bytes([PAUSE, 0, START, STOP])

    def _arming(self, now: float, values: dict[int, int]) -> bytes:
        """A cliff, a lifted wheel or the charger silently ends Safe mode. Some units report every
        mode one too high, so Passive is whatever they report after START."""
        self._passive = min(self._passive, values[_MODE])
        is_passive = values[_MODE] == self._passive
        is_docked = bool(values[_CHARGERS])
        self.problem = "it is on its charger. Lift it off" if is_docked else ""
        if not is_passive or is_docked or now - self._armed_at < _REPEAT_SECONDS:
            return b""
        self._armed_at = now
        return bytes([SAFE])


def _report_of(frame_number: int, values: dict[int, int]) -> Report:
    return Report(
        time=frame_number * _FRAME_SECONDS,
        counts=(values[_LEFT], values[_RIGHT]),
        is_bumped=bool(values[_BUMPS] & 0b0011),
        is_at_cliff=any(values[each] for each in _CLIFFS),
        is_lifted=bool(values[_BUMPS] & 0b1100),
        volts=values[_MILLIVOLTS] / 1000,
        charge=values[_CHARGE] / values[_CAPACITY] if values[_CAPACITY] else None,
    )
