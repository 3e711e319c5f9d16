"""A Crazyflie's firmware, but for its controller: setpoints, the supervisor and the estimator."""

import math
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np

from alight.flight.plant import FLIGHT_TICK
from alight.flight.states import States
from alight.quadrotor.onboard import Build
from alight.quadrotor.rotations import up_of
from alight_hardware.emulators.quadrotor import crtp

_MELLINGER, _OUT_OF_TREE = 2, 6
_PARAMETERS = {
    **dict.fromkeys(("stabilizer.estimator", "stabilizer.controller"), "B"),
    **dict.fromkeys(("kalman.resetEstimation", "commander.enHighLevel"), "B"),
    **{f"kalman.initial{axis}": "f" for axis in "XYZ"},
}
_OF_A_BUILD = {
    "alight.controller": "B",
    "alight.enable": "B",
    "alight.policy": "I",
    "alight.room": "I",
}
_PACKED = ("x", "y", "z", "vx", "vy", "vz", "rateRoll", "ratePitch", "rateYaw")
_VARIANCES = [f"kalman.var{kind}{axis}" for kind in ("", "P") for axis in "XYZ"]
_VARIABLES = {
    **{f"stateEstimateZ.{name}": "h" for name in _PACKED},
    **{f"stateEstimate.{name}": "f" for name in _PACKED[:6]},
    **dict.fromkeys(_VARIANCES, "f"),
    "stateEstimateZ.quat": "I",
    "supervisor.info": "H",
    "stabilizer.thrust": "f",
    "pm.vbat": "f",
}
_LEVELS_AFTER, _LOCKS_AFTER, _FLYING_SECONDS, _FIX_SECONDS = 0.5, 2.0, 2.0, 0.2
_SETTLED_VARIANCE, _SPIN_UP_SECONDS = 1e-4, 0.3


class Setpoint(NamedTuple):
    mode: Literal["stop", "attitude", "velocity", "position", "level"] = "stop"
    values: Sequence[float] = (0.0, 0.0, 0.0)
    """In the world's axes; or roll, pitch (radians) and a share of full thrust."""
    turn_rate: float = 0.0


def _packed(quaternion: Sequence[float]) -> int:
    largest = int(np.abs(quaternion).argmax())
    packed, is_flipped = largest, quaternion[largest] < 0
    for value in (each for index, each in enumerate(quaternion) if index != largest):
        packed = packed << 10 | ((value < 0) != is_flipped) << 9 | round(abs(value) * 511 * 2**0.5)
    return int(packed)


class CrazyflieEmulator:
    """It needs arming, as a brushless build does. It begins as Crazyswarm2 leaves it: with the
    Mellinger controller, which takes a velocity for a place at height zero."""

    def __init__(self, needs_mocap: bool, build: Build | None, booted_at: float = 0.0) -> None:
        formats = _PARAMETERS | (_OF_A_BUILD if build else {})
        self.parameters = crtp.Parameters(formats, self._written)
        values = self.parameters.values
        values |= {"stabilizer.estimator": 1, "stabilizer.controller": _MELLINGER}
        if build is not None:
            values |= dict(zip(_OF_A_BUILD, (_OUT_OF_TREE, 1, *build), strict=True))
        self.is_locked = self.is_crashed = self.refuses_arming = False
        self.sees_base_stations = not needs_mocap
        self.resets, self._booted_at = 0, booted_at
        self.app_packets: list[bytes] = []
        self._log, self._setpoint = crtp.Log(_VARIABLES), Setpoint()
        self._now = self.set_at = booted_at
        self._fixed_at = self._flew_at = -math.inf
        self._armed_at, self._variance, self._thrust_is_locked = math.inf, 1.0, True
        self._is_tumbled = False

    @property
    def has_own_controller(self) -> bool:
        return self.parameters.values["stabilizer.controller"] == _OUT_OF_TREE

    @property
    def setpoint(self) -> Setpoint:
        """As the supervisor and the chosen controller take it."""
        setpoint = self._setpoint
        if not self._can_fly:
            return Setpoint()
        is_mellinger = self.parameters.values["stabilizer.controller"] == _MELLINGER
        if setpoint.mode == "velocity" and is_mellinger:
            return Setpoint("position")
        if self._now - self.set_at > _LEVELS_AFTER and setpoint.mode != "stop":
            if setpoint.mode == "attitude":
                return Setpoint("attitude", (0, 0, setpoint.values[2]))
            return Setpoint("level", (0, 0, setpoint.values[2] * (setpoint.mode == "velocity")))
        return setpoint

    @property
    def _tick(self) -> int:
        return round((self._now - self._booted_at) / FLIGHT_TICK)

    @property
    def _can_fly(self) -> bool:
        is_armed = self._now - self._armed_at >= _SPIN_UP_SECONDS
        return is_armed and not (self.is_locked or self.is_crashed)

    @property
    def _is_flying(self) -> bool:
        return self._now - self._flew_at < _FLYING_SECONDS

    @property
    def _info(self) -> int:
        is_armed = math.isfinite(self._armed_at)
        flags = [not is_armed, is_armed, False, self._can_fly, self._is_flying]
        flags += [self._is_tumbled, self.is_locked, self.is_crashed]
        return sum(bool(flag) << bit for bit, flag in enumerate(flags))

    def hear(self, datagram: bytes) -> bytes:
        """Returns its answer, if any. What makes no sense is ignored."""
        with suppress(struct.error, IndexError, KeyError):
            port, channel = datagram[0] >> 4, datagram[0] & 3
            if (answer := self._answer(port, channel, datagram[1:])) is not None:
                return crtp.packet(port, channel, answer)
        return b""

    def run(self, now: float, state: States, charge: float, thrust: float) -> Iterator[bytes]:
        """One tick, with one row of each state, and its motors' mean share. Yields what it logs."""
        self._now, self._is_tumbled = now, up_of(tuple(state.orientations.tolist()))[2] < -0.5
        self._flew_at = now if thrust > 0 else self._flew_at
        if self._is_flying and now - self.set_at > _LEVELS_AFTER:
            self._flew_at = now  # From levelling there is no way to having landed.
        if self._is_flying:
            self.is_locked |= now - self.set_at > _LOCKS_AFTER
            self.is_crashed |= self._is_tumbled
        if self.sees_base_stations or now - self._fixed_at < _FIX_SECONDS:
            self._variance += 0.15 * (_SETTLED_VARIANCE - self._variance)
        else:
            self._variance = min(self._variance + 0.2 * FLIGHT_TICK, 100.0)
        return self._log.due(self._tick, lambda: self._read(state, charge, thrust))

    def _read(self, state: States, charge: float, thrust: float) -> dict[str, float]:
        motion = [*state.positions, *state.velocities, *(state.rates * (1, -1, 1))]
        is_learned = self.has_own_controller and self._setpoint.mode == "position"
        return {
            **{f"stateEstimateZ.{name}": 1000 * x for name, x in zip(_PACKED, motion, strict=True)},
            **{f"stateEstimate.{name}": x for name, x in zip(_PACKED, motion, strict=True)},
            **dict.fromkeys(_VARIANCES, self._variance),
            "stateEstimateZ.quat": _packed(state.orientations.tolist()),
            "supervisor.info": self._info,
            "stabilizer.thrust": 0 if is_learned else 65535 * thrust,
            "pm.vbat": 3.5 + 0.7 * charge - 0.4 * (thrust > 0),
        }

    def _written(self, name: str) -> None:
        if name == "kalman.resetEstimation" and self.parameters.values[name]:
            self._variance, self.parameters.values[name] = 1.0, 0
            self.resets += 1

    def _answer(self, port: int, channel: int, data: bytes) -> bytes | None:
        match port, channel:
            case crtp.LINK, 1:
                return b"Bitcraze Crazyflie".ljust(30, b"\0")
            case crtp.LINK, _:
                return data
            case crtp.PLATFORM, 1:
                return data[:1] + bytes([crtp.PROTOCOL])
            case crtp.PLATFORM, 2:
                self.app_packets = [*self.app_packets[-9:], data]
            case crtp.MEMORY, 0:
                return data[:1] + b"\0"
            case crtp.PARAMETERS, _:
                return self.parameters.answer(channel, data)
            case crtp.LOG, _:
                return self._log.answer(self._tick, channel, data)
            case crtp.LOCALISATION, _ if channel == 0 or data[0] == 8:
                self._fixed_at = self._now
            case crtp.SUPERVISOR, 0:
                return struct.pack("<BH", data[0] | 0x80, self._info)
            case crtp.SUPERVISOR, 1:
                return self._supervise(data)
            case crtp.SETPOINT, 0:
                roll, pitch, turn, thrust = struct.unpack("<fffH", data)
                self._thrust_is_locked &= thrust != 0
                share = 0 if self._thrust_is_locked or thrust < 1000 else min(thrust, 60000) / 65535
                angles = math.radians(roll), -math.radians(pitch)
                self._follow(Setpoint("attitude", (*angles, share), -math.radians(turn)))
            case crtp.COMMANDER, 0 if data[0] == 0:
                self._follow(Setpoint())
            case crtp.COMMANDER, 0 if data[0] in (7, 8):
                *values, turn = struct.unpack("<4f", data[1:])
                is_velocity = data[0] == 8
                turn_rate = math.radians(turn) * is_velocity
                self._follow(Setpoint("velocity" if is_velocity else "position", values, turn_rate))
        return None

    def _follow(self, setpoint: Setpoint) -> None:
        self._setpoint, self.set_at = setpoint, self._now

    def _supervise(self, data: bytes) -> bytes | None:
        if data[0] == 1:
            arms = data[1] and not self.refuses_arming
            self._armed_at = min(self._armed_at, self._now) if arms else math.inf
            return bytes([0x81, 1, data[1]])
        if data[0] == 2:
            self.is_crashed &= self._is_tumbled
            return bytes([0x82, 1, not self.is_crashed])
        self.is_locked |= data[0] == 3
        return None
