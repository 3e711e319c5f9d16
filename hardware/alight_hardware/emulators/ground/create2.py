"""The Create 2."""

import math
import struct

import numpy as np

from alight_hardware.emulators.ground.chassis import Chassis
from alight_hardware.emulators.ground.firmware import Firmware

_OFF, _PASSIVE, _SAFE, _FULL = range(4)
_MODE_AFTER = {7: _OFF, 128: _PASSIVE, 130: _SAFE, 131: _SAFE, 132: _FULL, 133: _OFF, 173: _OFF}
_ARGUMENTS = {129: 1, 137: 4, 138: 1, 139: 3, 141: 1, 142: 1, 144: 3, 145: 4, 146: 4, 150: 1}
_ARGUMENTS |= {162: 2, 163: 4, 164: 4, 165: 1, 167: 15, 168: 3}
_WORDS = {19, 20, 22, 23, *range(25, 32), 33, *range(39, 45), *range(46, 52), *range(54, 58)}
_PACKETS = range(7, 59)
_RADIUS, _HALF_TRACK, _SPEED_STEP, _CAPACITY = 36.0, 117.5, 28.5, 2696
_SLEEPS_AFTER = 300.0


class Create2Emulator(Firmware):
    """It never stops by itself, and falls back to Passive without a word."""

    def __init__(self, chassis: Chassis) -> None:
        super().__init__(chassis)
        self.baud = chassis.robot.drivers.base_baud or 115200
        self.mode, self.mode_error = _OFF, 0
        """Some units report the mode one too high."""
        self._inbox, self._stream, self._is_streaming = b"", b"", False
        self._counts, self._angles = np.array([65000.0, 300.0]), chassis.angles(0.0)
        self._sensors, self._active_at = np.ones(2), 0.0

    def hear(self, now: float, data: bytes) -> bytes:
        self._inbox, answers = self._inbox + data, b""
        while self._inbox and len(self._inbox) >= (size := self._size_of_command()):
            command, self._inbox = self._inbox[:size], self._inbox[size:]
            if self.mode != _OFF or command[0] == 128:
                answers += self._obey(now, command[0], command[1:])
        return answers

    def run(self, now: float) -> bytes:
        chassis, frames = self.chassis, b""
        is_falling = chassis.is_lifted or (chassis.is_at_cliff and chassis.wanted.sum() > 0)
        if self.mode == _SAFE and is_falling:
            self._enter(now, _PASSIVE)
        if self.mode == _PASSIVE and now - self._active_at > _SLEEPS_AFTER:
            self._enter(now, _OFF)
        for time in self.beats(now, 0.015):
            # Its encoders have one channel, and count in the direction that was commanded.
            angles = chassis.angles(time)
            self._counts += np.abs(angles - self._angles) * self._sensors * 508.8 / math.tau
            self._angles = angles
            if self._is_streaming:
                body = b"".join(bytes([name]) + self._packet(name) for name in self._stream)
                frame = bytes([19, len(body) % 256]) + body
                frames += frame + bytes([-sum(frame) % 256])
        return frames

    def _size_of_command(self) -> int:
        opcode, *rest = self._inbox[:3].ljust(3, b"\xff")
        variable = {140: 3 + 2 * rest[1], 148: 2 + rest[0], 149: 2 + rest[0]}
        return variable.get(opcode, 1 + _ARGUMENTS.get(opcode, 0))

    def _enter(self, now: float, mode: int) -> None:
        self.mode, self._active_at = mode, now
        self._is_streaming &= mode != _OFF
        if mode < _SAFE:
            self.chassis.wanted[:] = 0

    def _obey(self, now: float, opcode: int, arguments: bytes) -> bytes:
        if opcode in _MODE_AFTER:
            self._enter(now, _MODE_AFTER[opcode])
        elif opcode == 145:
            self._drive(*struct.unpack(">2h", arguments)[::-1])
        elif opcode == 137:
            speed, radius = struct.unpack(">2h", arguments)
            if radius in (-1, 1):
                self._drive(-radius * speed, radius * speed)
            else:
                bend = 0 if radius in (0, 32767, -32768) else _HALF_TRACK / radius
                self._drive(speed * (1 - bend), speed * (1 + bend))
        elif opcode == 148:
            self._stream, self._is_streaming = arguments[1:], len(arguments) > 1
        elif opcode == 150:
            self._is_streaming = bool(arguments[0] and self._stream)
        elif opcode in (142, 149):
            return b"".join(map(self._packet, arguments[opcode == 149 :]))
        return b""

    def _drive(self, left: float, right: float) -> None:
        if self.mode >= _SAFE:
            steps = np.rint(np.clip([left, right], -500, 500) / _SPEED_STEP)
            self.chassis.wanted[:] = steps * _SPEED_STEP / _RADIUS
            self._sensors = np.where(steps, np.sign(steps), self._sensors)

    def _packet(self, name: int) -> bytes:
        if name == 100:
            return b"".join(map(self._packet, _PACKETS))
        chassis = self.chassis
        value = {
            7: 0b0011 * chassis.is_touching | 0b1100 * chassis.is_lifted,
            10: chassis.is_at_cliff,
            22: round(13000 + 3500 * chassis.charge),
            25: round(_CAPACITY * chassis.charge),
            26: _CAPACITY,
            35: self.mode + self.mode_error,
            43: math.floor(self._counts[0]) % 65536,
            44: math.floor(self._counts[1]) % 65536,
        }.get(name, 0)
        return int(value).to_bytes(2 if name in _WORDS else 1, "big") * (name in _PACKETS)
