"""The Kobuki."""

import math
import struct

from alight_hardware.bases import kobuki
from alight_hardware.emulators.ground.chassis import Chassis
from alight_hardware.emulators.ground.firmware import Firmware

_HALF_TRACK, _RADIUS, _TOP_SPEED = 115.0, 35.0, 700
_FIRST_COUNTS, _FIRST_MILLIS = (65000, 200), 62000  # All are about to wrap.


class KobukiEmulator(Firmware):
    """It never stops by itself."""

    baud = 115200

    def __init__(self, chassis: Chassis) -> None:
        super().__init__(chassis)
        self._framer = kobuki.packet_framer()
        self._extras: list[tuple[int, bytes]] = []

    def hear(self, now: float, data: bytes) -> bytes:
        for name, part in (x for frame in self._framer.feed(data) for x in kobuki.parts_of(frame)):
            if name == 0x01 and len(part) == 4:
                self._drive(*struct.unpack("<2h", part))
            elif name == 0x09 and part:
                versions = {1: (0x0A, b"\4\0\1\0"), 2: (0x0B, b"\0\2\1\0"), 8: (0x13, bytes(12))}
                self._extras = [each for flag, each in versions.items() if part[0] & flag]
        return b""

    def run(self, now: float) -> bytes:
        return b"".join(self._feedback(time) for time in self.beats(now, 0.02))

    def _drive(self, speed: int, radius: int) -> None:
        outer = min(max(speed, -_TOP_SPEED), _TOP_SPEED) / _RADIUS
        if radius in (0, 1):
            self.chassis.wanted[:] = -outer if radius else outer, outer
        else:
            inner = outer * (abs(radius) - _HALF_TRACK) / (abs(radius) + _HALF_TRACK)
            self.chassis.wanted[:] = (inner, outer) if radius > 0 else (outer, inner)

    def _feedback(self, time: float) -> bytes:
        chassis = self.chassis
        counts = chassis.angles(time) / 0.0024369169 + _FIRST_COUNTS
        core = struct.pack(
            "<H3B2H4xBx",
            (round(time * 1000) + _FIRST_MILLIS) % 65536,
            *(2 * chassis.is_touching, 3 * chassis.is_lifted, 2 * chassis.is_at_cliff),
            *(math.floor(each) % 65536 for each in counts),
            round(132 + 33 * chassis.charge),
        )
        turning = chassis.odom.pose.yaw, min(max(chassis.odom.velocity.turn, -5.7), 5.7)
        inertia = struct.pack("<2h3x", *(round(100 * math.degrees(each)) for each in turning))
        # The dock's infrared, cliff levels, currents, the raw gyroscope and the general inputs.
        unused = {name: bytes(size) for name, size in ((3, 3), (5, 6), (6, 2), (13, 14), (16, 16))}
        extras, self._extras = self._extras, []
        return kobuki.packet(*sorted({1: core, 4: inertia, **unused}.items()), *extras)
