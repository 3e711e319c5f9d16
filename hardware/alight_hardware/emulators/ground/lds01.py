"""The LDS-01."""

import struct

from alight_hardware.emulators.ground.chassis import Chassis
from alight_hardware.emulators.ground.firmware import SpinningFirmware
from alight_hardware.lidars.lds01 import checksum


class Lds01Emulator(SpinningFirmware):
    baud = 230400
    points_per_frame, blind_metres = 6, 0.12

    def __init__(self, chassis: Chassis) -> None:
        super().__init__(chassis)
        self.points_per_second, self._spins = 360 * chassis.robot.lidar.rate, False

    def hear(self, now: float, data: bytes) -> bytes:
        if orders := [byte for byte in data if byte in b"be"]:
            self._spins = orders[-1] == ord("b")
        return b""

    def run(self, now: float) -> bytes:
        bearings, packets = self.bearings(now), []
        tenths_of_rpm = round(600 * self.chassis.robot.lidar.rate)
        # Its point 359 looks straight ahead.
        for first, distances in zip(bearings[:, 0], self.millimetres(bearings + 1), strict=True):
            packet = struct.pack("<BBH", 0xFA, 0xA0 + round(first / 6) % 60, tenths_of_rpm)
            packet += b"".join(struct.pack("<HH2x", 900, round(each)) for each in distances)
            packets.append(packet + struct.pack("<H", checksum(packet)))
        return b"".join(packets) * self._spins
