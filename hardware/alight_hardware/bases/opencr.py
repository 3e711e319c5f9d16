"""TurtleBot3's OpenCR board with its ROS 2 firmware, which speaks Dynamixel Protocol 2.0."""

import math
import struct
from typing import ClassVar

from alight.core.messages import OPENCR_EMPTY_VOLTS
from alight.geometry import yaw_of
from alight.readings import Imu
from alight.robots.ground import Robot
from alight_hardware.bases.base import Base, Report
from alight_hardware.framing import Framer, crc

PING, READ, WRITE, STATUS, BOARD = 0x01, 0x02, 0x03, 0x55, 200
crc16 = crc(16, 0x8005)
_MARKER, _STUFFED = b"\xff\xff\xfd\x00", (b"\xff\xff\xfd", b"\xff\xff\xfd\xfd")
_FIRST, _COUNT = 10, 172
_MILLIS, _MOTORS, _HEARTBEAT, _BUMPERS, _BATTERY, _IMU = 10, 18, 19, 28, 42, 60
_ORIENTATION, _WHEELS, _TORQUE, _VELOCITY = 96, 128, 149, 150
_RADIUS, _RATE_UNIT = 0.033, 0.229 * math.tau / 60
_BURGER, _WAFFLE = (0.160, 61), (0.287, 77)  # The firmware's track, and a wheel's top rpm.
_HEARTBEAT_SECONDS, _ANSWER_SECONDS = 0.1, 0.1


def packet(target: int, instruction: int, parameters: bytes = b"") -> bytes:
    body = (bytes([instruction]) + parameters).replace(*_STUFFED)
    head = _MARKER + struct.pack("<BH", target, len(body) + 2) + body
    return head + struct.pack("<H", crc16(head))


def packet_framer() -> Framer:
    return Framer(
        _MARKER,
        lambda frame: len(frame) > 9 and struct.pack("<H", crc16(frame[:-2])) == frame[-2:],
        7,
        lambda head: int.from_bytes(head[5:], "little"),
    )


def contents_of(frame: bytes) -> tuple[int, int, bytes]:
    """The id, the instruction and its parameters."""
    body = frame[7:-2].replace(*_STUFFED[::-1])
    return frame[4], body[0], body[1:]


def _write(address: int, data: bytes) -> bytes:
    return packet(BOARD, WRITE, struct.pack("<H", address) + data)


class OpenCr(Base):
    """The firmware's watchdog only watches the heartbeat, which stops with this process."""

    bauds = (1000000,)
    advice = "Check that it runs the turtlebot3_ros2 firmware, and press its reset button"
    sensors = frozenset({"battery_state", "imu"})
    stock: ClassVar = {"drive": {"wheel_radius": _RADIUS, "track": _BURGER[0]}, "gyro": True}
    times_out = False  # ROBOTIS's driver keeps up the heartbeat, and so the last command.
    counter_bits, radians_per_count = 32, 0.001533981
    patience = 8.0  # After power-up it calibrates its gyroscope.

    def __init__(self, robot: Robot, now: float) -> None:
        super().__init__(robot, now)
        self._track, rpm = min(_BURGER, _WAFFLE, key=lambda x: abs(x[0] - robot.drive.track))
        self.top_rate = rpm * math.tau / 60
        self._framer, self._beats = packet_framer(), 0
        self._beat_at = self._asked_at = -math.inf
        self._is_answered = self._has_torque = True

    def exchange(self, now: float, received: bytes) -> bytes:
        for source, instruction, data in map(contents_of, self._framer.feed(received)):
            if (source, instruction, len(data)) == (BOARD, STATUS, 1 + _COUNT):
                self._is_answered = True
                self.report(now, self._decode(bytes(_FIRST) + data[1:]))
        requests = b""
        if now - self._beat_at >= _HEARTBEAT_SECONDS - 1e-6:
            self._beat_at, self._beats = now, (self._beats + 1) % 256
            requests += _write(_HEARTBEAT, bytes([self._beats]))
            requests += b"" if self._has_torque else _write(_TORQUE, b"\x01")
        if self.is_ready and self.is_command_due(now):
            requests += self._velocity(*self.wanted)
        if now - self._asked_at > (0.015 if self._is_answered else _ANSWER_SECONDS):
            self._asked_at, self._is_answered = now, False
            requests += packet(BOARD, READ, struct.pack("<HH", _FIRST, _COUNT))
        return requests

    def farewell(self) -> bytes:
        return self._velocity(0, 0)

    def _velocity(self, left: float, right: float) -> bytes:
        """Rounded here, because the vendor's way, to truncate, loses up to 0.01 m/s."""
        speed, turn = _RADIUS * (left + right) / 2, _RADIUS * (right - left) / self._track
        return _write(_VELOCITY, struct.pack("<i16xi", round(100 * speed), round(100 * turn)))

    def _decode(self, table: bytes) -> Report:
        has_motors, self._has_torque = table[_MOTORS] != 0xFF, bool(table[_TORQUE])
        self.problem = (
            "" if has_motors else "it finds no motors. Switch the battery on, then press reset"
        )
        *rates, left, right = struct.unpack_from("<4i", table, _WHEELS)
        volts, percentage = struct.unpack_from("<2i", table, _BATTERY)
        motion = struct.unpack_from("<6f", table, _IMU)
        w, x, y, z = struct.unpack_from("<4f", table, _ORIENTATION)
        has_imu = abs(math.hypot(w, x, y, z) - 1) < 0.1 and math.isfinite(sum(motion))
        return Report(
            time=struct.unpack_from("<I", table, _MILLIS)[0] / 1000,
            counts=(left, right),
            rates=(rates[0] * _RATE_UNIT, rates[1] * _RATE_UNIT),
            heading=yaw_of((x, y, z, w)) if has_imu else None,
            imu=Imu((x, y, z, w), motion[:3], motion[3:]) if has_imu else None,
            is_bumped=self.robot.bumper and any(table[_BUMPERS : _BUMPERS + 2]),
            volts=volts / 100,
            charge=percentage / 10_000 if volts / 100 >= OPENCR_EMPTY_VOLTS else 0.0,
        )
