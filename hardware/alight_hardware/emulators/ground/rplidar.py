"""The RPLIDAR A1, A2 or C1, by the robot file's baud rate."""

import math
import struct

import numpy as np

from alight_hardware.emulators.ground.chassis import Chassis
from alight_hardware.emulators.ground.firmware import SpinningFirmware
from alight_hardware.framing import xor

_MODELS = {115200: (0x18, 2000, 0.15), 256000: (0x2C, 4000, 0.15), 460800: (0x41, 5000, 0.05)}
"""The model's number, its points a second in the standard scan, and its least range."""
_A2, _SPIN_UP_SECONDS = 0x2C, 1.0
_BANNER = b"RP LIDAR System.\r\nFirmware Ver 1.29 - rc9, HW Ver 7\r\nModel: 18\r\n"
_NODE = np.dtype([("flags", "u1"), ("angle", "<u2"), ("distance", "<u2")])
_VOID_LAG = 3.0  # Degrees. A node without a return lacks the optical correction of its angle.


def _reply(kind: int, data: bytes) -> bytes:
    return b"\xa5\x5a" + struct.pack("<IB", len(data), kind) + data


class RplidarEmulator(SpinningFirmware):
    """It scans on after its client has gone. A pty has no DTR, so the A1's motor always runs."""

    def __init__(self, chassis: Chassis) -> None:
        super().__init__(chassis)
        self.baud = baud = chassis.robot.drivers.lidar_baud or 115200
        self._model, self.points_per_second, self.blind_metres = _MODELS.get(baud, _MODELS[115200])
        self.health = 0
        self._inbox, self._scans_from, self._turn = b"", math.inf, 0
        self._spins = self._model != _A2

    def hear(self, now: float, data: bytes) -> bytes:
        self._inbox, answers = self._inbox + data, b""
        while len(inbox := b"".join(self._inbox.partition(b"\xa5")[1:])) >= 2:
            has_payload = inbox[1] >= 0x80
            size = 4 + inbox[2] if has_payload and len(inbox) > 2 else 4 if has_payload else 2
            if len(inbox) < size:
                break
            if not has_payload or not xor(inbox[:size]):
                answers += self._obey(now, inbox[1], inbox[3 : size - 1] if has_payload else b"")
            self._inbox = inbox[size:]
        return answers

    def _obey(self, now: float, command: int, payload: bytes) -> bytes:
        if command == 0xF0:
            self._spins = self._model != _A2 or any(payload)
            return b""
        self._scans_from = math.inf
        if command in (0x20, 0x21):
            self._scans_from = now + _SPIN_UP_SECONDS
            return b"\xa5\x5a\x05\x00\x00\x40\x81"
        return {
            0x40: _BANNER,
            0x50: _reply(0x04, bytes([self._model, 29, 1, 7, *range(16)])),
            0x52: _reply(0x06, struct.pack("<BH", self.health, 0x8002 * bool(self.health))),
            0x59: _reply(0x15, struct.pack("<2H", *[round(1e6 / self.points_per_second)] * 2)),
            0xFF: _reply(0xFF, struct.pack("<I", self._model == _A2)),
        }.get(command, b"")

    def run(self, now: float) -> bytes:
        bearings = self.bearings(now)[:, 0]
        if now < self._scans_from or not self._spins or not len(bearings):
            return b""
        turns, distances = (bearings // 360).astype(int), self.millimetres(bearings)
        is_first, self._turn = np.diff(turns, prepend=self._turn) > 0, turns[-1]
        nodes = np.zeros(len(bearings), _NODE)
        nodes["flags"] = np.where(is_first, 1, 2) | np.where(distances > 0, 15 << 2, 0)
        nodes["angle"] = 2 * ((bearings - _VOID_LAG * (distances == 0)) % 360 * 64).astype(int) + 1
        nodes["distance"] = np.rint(4 * distances)
        return nodes.tobytes()
