"""Slamtec's RPLIDAR A1, A2 and C1, in their standard scan."""

import math
import struct
from collections.abc import Generator

from alight.robots.ground import Robot
from alight_hardware.framing import xor
from alight_hardware.lidars.lidar import Lidar, Return

STOP, RESET, SCAN, INFO, HEALTH, PWM, ACCESSORY = 0x25, 0x40, 0x20, 0x50, 0x52, 0xF0, 0xFF
_INFO_REPLY, _HEALTH_REPLY, _ACCESSORY_REPLY, _SCAN_REPLY = (
    b"\xa5\x5a" + struct.pack("<IB", *length_and_type)
    for length_and_type in ((20, 0x04), (3, 0x06), (4, 0xFF), (5 | 1 << 30, 0x81))
)
_A2_SERIES, _C_SERIES, _FAULTY = 2, 4, 2
_USUAL_PWM = 600
_STOPPING_SECONDS, _ANSWER_SECONDS, _RESET_SECONDS, _SPIN_UP_SECONDS = 0.1, 0.6, 1.5, 5.0
_NODE = struct.Struct("<BHH")
_TURN, _BACKWARDS, _FORWARDS = 360 * 64, 12 * 64, 20 * 64
_NODES_TO_LOCK = 12
Script = Generator[bytes, None, bytes]
"""Yields what to send, once in each exchange."""


def request(command: int, payload: bytes = b"") -> bytes:
    if not payload:
        return bytes([0xA5, command])
    body = bytes([0xA5, command, len(payload)]) + payload
    return body + bytes([xor(body)])


class NodeParser:
    """Nodes have no checksum, and a wrong offset passes their two check bits one time in four. So
    a run of nodes must also have neighbouring angles before any is believed."""

    def __init__(self) -> None:
        self._waiting = b""
        self._last_angle: int | None = None

    def feed(self, received: bytes) -> list[Return]:
        data, done, returns = self._waiting + received, 0, []
        while len(data) - done >= _NODE.size * (_NODES_TO_LOCK if self._last_angle is None else 1):
            is_locked, run = self._last_angle is not None, self._run_at(data, done)
            if is_locked or len(run) >= _NODES_TO_LOCK:
                returns += run
                done += _NODE.size * len(run)
            else:
                done += 1
        self._waiting = data[done:]
        return returns

    def _run_at(self, data: bytes, start: int) -> list[Return]:
        """Up to the first impossible node, which ends the lock."""
        run, last = [], self._last_angle
        whole = memoryview(data)[start : len(data) - (len(data) - start) % _NODE.size]
        for flags, word, distance in _NODE.iter_unpack(whole):
            angle = word >> 1
            is_near = last is None or (angle - last + _BACKWARDS) % _TURN < _BACKWARDS + _FORWARDS
            if not (flags & 3 in (1, 2) and word & 1 and angle <= _TURN and is_near):
                last = None
                break
            run.append((-angle / 64, distance / 4))
            last = angle
        self._last_angle = last
        return run


class Rplidar(Lidar):
    bauds = (115200, 256000, 460800, 1000000)
    reach = (0.15, 12.0)
    patience = 1.0

    def __init__(self, robot: Robot, now: float) -> None:
        super().__init__(robot, now)
        self._now, self._inbox, self._has_pwm = now, b"", False
        self._script = self._start_and_scan()

    def exchange(self, now: float, received: bytes) -> bytes:
        self._now, self._inbox = now, self._inbox + received
        return next(self._script, b"")

    def farewell(self) -> bytes:
        self.dtr = True
        return request(PWM, bytes(2)) * self._has_pwm + request(STOP)

    def _start_and_scan(self) -> Generator[bytes, None, None]:
        yield request(STOP)  # A program that crashed has left it scanning.
        yield from self._wait(_STOPPING_SECONDS)
        while not (info := (yield from self._ask(request(INFO), _INFO_REPLY, 20))):
            pass
        self.patience, series = _SPIN_UP_SECONDS, info[0] >> 4
        if not (yield from self._is_healthy()):
            return
        if series == _C_SERIES:
            self.reach = 0.05, 12.0
        if series >= _A2_SERIES:
            flags = yield from self._ask(request(ACCESSORY, bytes(4)), _ACCESSORY_REPLY, 4)
            self._has_pwm = bool(flags and flags[0] & 1)
        self.dtr = False  # That starts an A1's motor.
        if self._has_pwm:
            yield request(PWM, struct.pack("<H", _USUAL_PWM))
        yield request(SCAN)
        parser = NodeParser()
        while True:
            if returns := parser.feed(self._inbox.removeprefix(_SCAN_REPLY)):
                self.report(self._now, returns)
            is_stalled = not self.is_ready and self.is_silent(self._now)
            self.problem = f"it answers, but does not scan. {self.advice}" * is_stalled
            self._inbox = b""
            yield b""

    def _is_healthy(self) -> Generator[bytes, None, bool]:
        """A reset ends a protective stop, unless its cause remains."""
        for is_last in (False, True):
            health = yield from self._ask(request(HEALTH), _HEALTH_REPLY, 3)
            if not health or health[0] != _FAULTY:
                return True
            if not is_last:
                yield request(RESET)
                yield from self._wait(_RESET_SECONDS)
        code = int.from_bytes(health[1:], "little")
        self.problem = f"it reports fault {code:#06x}. See that it turns freely, and replug it"
        self.patience = -math.inf
        return False

    def _wait(self, seconds: float) -> Generator[bytes, None, None]:
        until = self._now + seconds
        while self._now < until:
            yield b""

    def _ask(self, question: bytes, descriptor: bytes, size: int) -> Script:
        """Returns the answer's data, or nothing."""
        self._inbox, until = b"", self._now + _ANSWER_SECONDS
        yield question
        while len(answer := self._inbox.partition(descriptor)[2]) < size:
            if self._now > until:
                return b""
            yield b""
        self.heard_at = self._now
        return answer[:size]
