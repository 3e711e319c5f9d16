"""The LD19 and the LDS-02."""

import struct

import numpy as np

from alight.geometry import Array
from alight_hardware.emulators.ground.firmware import SpinningFirmware
from alight_hardware.lidars.ld19 import crc8

_INTENSITY = 200  # Real units give one even where the distance is zero.


class Ld19Emulator(SpinningFirmware):
    baud = 230400
    points_per_second, points_per_frame, blind_metres = 4500, 12, 0.02

    def run(self, now: float) -> bytes:
        bearings, frames = self.bearings(now), []
        speed, millis = round(360 * self.chassis.robot.lidar.rate), round(now * 1000) % 30000
        angles = (np.rint(bearings * 100) % 36000).astype(int).tolist()
        for each, distances in zip(angles, self._measure(bearings).round().tolist(), strict=True):
            points = b"".join(struct.pack("<HB", int(x), _INTENSITY) for x in distances)
            frame = b"\x54\x2c" + struct.pack("<HH36sHH", speed, each[0], points, each[-1], millis)
            frames.append(frame + bytes([crc8(frame)]))
        return b"".join(frames)

    def _measure(self, bearings: Array) -> Array:
        return self.millimetres(bearings)


class Lds02Emulator(Ld19Emulator):
    baud = 115200
    points_per_second, blind_metres = 2300, 0.16

    def _measure(self, bearings: Array) -> Array:
        """Its beam leaves at (5.9, -20.14) mm and rises by 0.11923, so where a point lies from the
        axis depends on how far it is. Two rounds find that."""
        along = np.full(bearings.shape, 1000.0)
        for _ in range(2):
            aside = np.degrees(np.arctan2(0.11923 * along - 20.14, along + 5.9))
            ranges = self.millimetres(bearings - aside)
            along = np.where(ranges > 0, ranges * np.cos(np.radians(aside)) - 5.9, along)
        return np.where(ranges > 0, along, 0.0)
