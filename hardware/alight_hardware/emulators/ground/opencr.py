"""TurtleBot3's OpenCR board."""

import math
import struct

import numpy as np

from alight.geometry import GRAVITY
from alight_hardware.bases import opencr
from alight_hardware.emulators.ground.chassis import Chassis
from alight_hardware.emulators.ground.firmware import Firmware
from alight_hardware.framing import wrapped

_MODEL, _TABLE_BYTES, _EVERYONE = 0x5000, 344, 0xFE
_WRITABLE = {19, *range(20, 24), 50, 59, *range(149, 182)}
_UNKNOWN_INSTRUCTION, _WRONG_LENGTH, _NO_ACCESS = 2, 5, 7
_HEARTBEAT_SECONDS = 0.5


class OpenCrEmulator(Firmware):
    """While the heartbeat changes, it drives on with its last command for ever."""

    baud = None

    def __init__(self, chassis: Chassis) -> None:
        super().__init__(chassis)
        self.table = bytearray(struct.pack("<H", _MODEL).ljust(_TABLE_BYTES, b"\0"))
        self.table[7], self.table[149] = opencr.BOARD, 1
        self.first_counts = 2**31 - 3000, 123_456  # One is about to wrap.
        is_waffle = chassis.robot.drive.track > 0.22
        self._track, self._top_speed = (0.287, 0.266) if is_waffle else (0.160, 0.211)
        self._framer, self._beat_at = opencr.packet_framer(), -math.inf

    def hear(self, now: float, data: bytes) -> bytes:
        answers = b""
        for target, instruction, parameters in map(opencr.contents_of, self._framer.feed(data)):
            if target in (opencr.BOARD, _EVERYONE):
                answer = self._obey(now, instruction, parameters)
                answers += opencr.packet(opencr.BOARD, opencr.STATUS, answer)
        self._drive(now)
        return answers

    def run(self, now: float) -> bytes:
        chassis, table = self.chassis, self.table
        struct.pack_into("<I", table, 10, round(now * 1000) % 2**32)
        table[28] = table[29] = chassis.is_touching
        struct.pack_into("<i", table, 42, round(100 * (10.5 + 1.8 * chassis.charge)))
        if chassis.charge >= 0:  # Below 10.5 V the firmware leaves the last percentage.
            struct.pack_into("<i", table, 46, round(10_000 * chassis.charge))
        x, y, z, w = chassis.odom.orientation
        struct.pack_into("<6f", table, 60, *chassis.odom.angular, 0, 0, GRAVITY)
        struct.pack_into("<4f", table, 96, w, x, y, z)
        rates = np.rint(chassis.rates * 60 / math.tau / 0.229).astype(int)
        counts = np.floor(chassis.angles(now) * 4096 / math.tau) + self.first_counts
        struct.pack_into("<4i", table, 128, *rates, *(wrapped(int(each), 32) for each in counts))
        self._drive(now)
        return b""

    def _drive(self, now: float) -> None:
        if now - self._beat_at > _HEARTBEAT_SECONDS:
            self.table[150:174] = bytes(24)
        speed, turn = (each / 100 for each in struct.unpack_from("<i16xi", self.table, 150))
        rims = speed + turn * self._track / 2 * np.array([-1, 1])
        has_torque = bool(self.table[149])
        self.chassis.wanted[:] = rims.clip(-self._top_speed, self._top_speed) / 0.033 * has_torque

    def _obey(self, now: float, instruction: int, parameters: bytes) -> bytes:
        """The error byte, and any data."""
        if instruction == opencr.PING:
            return struct.pack("<BHB", 0, _MODEL, 5)
        if instruction not in (opencr.READ, opencr.WRITE):
            return bytes([_UNKNOWN_INSTRUCTION])
        first, data = int.from_bytes(parameters[:2], "little"), parameters[2:]
        if instruction == opencr.READ:
            end = first + int.from_bytes(data, "little")
            is_sound = len(data) == 2 and end <= _TABLE_BYTES
            return b"\0" + self.table[first:end] if is_sound else bytes([_WRONG_LENGTH])
        if not data or not _WRITABLE.issuperset(range(first, first + len(data))):
            return bytes([_NO_ACCESS])
        if first == 19 and data[0] != self.table[19]:
            self._beat_at = now
        self.table[first : first + len(data)] = data
        return b"\0"
