"""LDROBOT's LD19 and LD06. They spin and send as soon as they have power."""

import struct
from typing import ClassVar

from alight.robots.ground import Robot
from alight_hardware.framing import Framer, crc
from alight_hardware.lidars.lidar import Lidar, Return

crc8 = crc(8, 0x4D)
_POINTS = 12
_FRAME = struct.Struct("<4xH" + "Hx" * _POINTS + "H3x")
_TURN, _WIDEST_FRAME = 36000, 4500  # Hundredths of a degree.


def _is_sound(frame: bytes) -> bool:
    """One damaged frame in 256 has the right CRC, so its angles must be possible too."""
    start, *_, end = _FRAME.unpack(frame)
    is_possible = max(start, end) <= _TURN and (end - start) % _TURN < _WIDEST_FRAME
    return is_possible and crc8(frame[:-1]) == frame[-1]


def returns_of(frame: bytes) -> list[Return]:
    start, *distances, end = _FRAME.unpack(frame)
    step = (end - start) % _TURN / (_POINTS - 1)
    return [(-(start + index * step) / 100, each) for index, each in enumerate(distances)]


class Ld19(Lidar):
    bauds: ClassVar[tuple[int, ...]] = (230400,)
    reach = (0.02, 12.0)
    patience = 4.0

    def __init__(self, robot: Robot, now: float) -> None:
        super().__init__(robot, now)
        self._framer = Framer(b"\x54\x2c", _is_sound, _FRAME.size)

    def exchange(self, now: float, received: bytes) -> bytes:
        for frame in self._framer.feed(received):
            self.report(now, map(self.corrected, returns_of(frame)))
        return b""

    @staticmethod
    def corrected(measured: Return) -> Return:
        """As seen from the axis."""
        return measured
