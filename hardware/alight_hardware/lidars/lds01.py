"""TurtleBot3's LDS-01."""

import math
import struct

from alight.robots.ground import Robot
from alight_hardware.framing import Framer
from alight_hardware.lidars.lidar import Lidar

_START, _STOP = b"b", b"e"
_MARKER, _FIRST_INDEX, _PACKETS, _POINTS = b"\xfa", 0xA0, 60, 6
_PACKET = struct.Struct("<xB2x" + "2xH2x" * _POINTS + "H")
_PROOF = 20  # Packets in a row whose checksum must fit before it is believed.
_REPEAT_SECONDS = 1.0


def checksum(packet: bytes) -> int:
    value = 0
    for word in struct.unpack_from("<20H", packet):
        value = (value << 1) + word
    return ((value & 0x7FFF) + (value >> 15)) & 0x7FFF


def _is_followed_in_order(data: bytes) -> bool:
    index, marker, following = data[1] - _FIRST_INDEX, data[-2:-1], data[-1] - _FIRST_INDEX
    return 0 <= index < _PACKETS and marker == _MARKER and following == (index + 1) % _PACKETS


class Lds01(Lidar):
    """The vendor's driver ignores the checksum, so not every unit can be trusted to have this one.
    Packets are known by their numbers, and the checksum counts once it has proved itself."""

    bauds = (230400,)
    reach = (0.12, 3.5)
    patience = 5.0

    def __init__(self, robot: Robot, now: float) -> None:
        super().__init__(robot, now)
        self._framer = Framer(_MARKER, _is_followed_in_order, _PACKET.size, peek=2)
        self._asked_at, self._fitting = -math.inf, 0

    def exchange(self, now: float, received: bytes) -> bytes:
        for packet in self._framer.feed(received):
            index, *distances, check = _PACKET.unpack(packet)
            if check == checksum(packet):
                self._fitting += 1
            elif self._fitting >= _PROOF:
                continue
            else:
                self._fitting = 0
            first = 359 - _POINTS * (index - _FIRST_INDEX)
            self.report(now, ((first - step, each) for step, each in enumerate(distances)))
        if self.is_ready or now - self._asked_at < _REPEAT_SECONDS:
            return b""
        self._asked_at = now
        return _START

    def farewell(self) -> bytes:
        return _STOP
