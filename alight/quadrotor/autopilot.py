"""What a plant's drones do by themselves: take off, hold when commands stop, and land."""

import math

import numpy as np

from alight.errors import AlightError
from alight.flight.states import GOAL, OFF, ROTORS, SILENT, VELOCITY, Commands, States
from alight.geometry import Array
from alight.plant import COMMAND_TIMEOUT
from alight.quadrotor.rotations import up_of
from alight.quadrotor.vectors import components
from alight.robots.quadrotor import Quadrotor

TAKEOFF_HEIGHT = 0.5
HOLD_SECONDS = 2.0
"""A drone holds its position so long before it lands."""
_ROTOR_TIMEOUT = 0.05  # Held any longer, four thrusts would turn a drone over.
_EMPTY = 0.03
_RISING_SPEED, _SINKING_SPEED, _TOUCHDOWN_SPEED = 0.6, 0.5, 0.12
_RESTING_SECONDS = 0.5
_LANDED, _RISING, _FLYING, _LANDING = range(4)


class Autopilot:
    """Turns commands and requests into what each drone's controller follows. While a drone rises
    or lands, the level part of a velocity command still counts, so that it can be steered clear."""

    def __init__(
        self, robot: Quadrotor, own: States, is_flying: Array, also_takes: int = ROTORS
    ) -> None:
        """Beside velocities, one kind of command passes, unchanged. Any other means hold."""
        count, self._passed = len(is_flying), also_takes
        self._robot, self._own, self.now = robot, own, 0.0
        self._phases = np.where(is_flying, _FLYING, _LANDED)
        self._commands, self._charges = Commands.silent(count), np.ones(count)
        self._heard_at = np.full(count, math.nan)  # Until a first command, it may hover on.
        self._pad_heights, self._sank_at = np.zeros(count), np.zeros(count)

    @property
    def is_landed(self) -> Array:
        return np.asarray(self._phases == _LANDED)

    def hear(self, commands: Commands) -> None:
        """A command that is not finite means hold."""
        is_sent, is_finite = commands.is_sent, np.isfinite(commands.values).all(axis=1)
        np.copyto(self._commands.kinds, np.where(is_finite, commands.kinds, SILENT), where=is_sent)
        np.copyto(self._commands.values, commands.values, where=(is_sent & is_finite)[:, None])
        self._heard_at[is_sent] = self.now

    def takeoff(self, drone: int) -> None:
        """It also breaks off a landing."""
        if self._phases[drone] in (_RISING, _FLYING):
            return
        if self._charges[drone] < 2 * _EMPTY:
            raise AlightError("its battery is empty: change it")
        if self._phases[drone] == _LANDED:
            if up_of(tuple(self._own.orientations[drone]))[2] < 0.5:
                raise AlightError("it lies on its side or its back: set it upright")
            self._pad_heights[drone] = self._own.positions[drone, 2]
        self._phases[drone] = _RISING
        if self.now - self._heard_at[drone] > COMMAND_TIMEOUT:  # No sender is there to fall silent.
            self._heard_at[drone] = math.nan

    def land(self, drones: int | Array) -> None:
        starts = np.zeros(len(self._phases), bool)
        starts[drones] = True
        starts &= (self._phases == _RISING) | (self._phases == _FLYING)
        self._phases[starts], self._sank_at[starts] = _LANDING, self.now

    def emergency(self, drone: int) -> None:
        self._phases[drone] = _LANDED

    def follow(self, now: float, own: States, charges: Array) -> Commands:
        """What the controllers are to follow from `now` on; a kind may be OFF."""
        self.now, self._own, self._charges = now, own, charges
        silence, (kinds, values) = now - self._heard_at, self._commands
        if (must_land := (silence > COMMAND_TIMEOUT + HOLD_SECONDS) | (charges < _EMPTY)).any():
            self.land(must_land)
        timeout = {ROTORS: _ROTOR_TIMEOUT, GOAL: COMMAND_TIMEOUT}.get(self._passed, -math.inf)
        is_passed = (kinds == self._passed) & (silence < timeout) & (self._phases == _FLYING)
        if is_passed.all():
            return Commands(kinds, values)
        is_velocity = (kinds == VELOCITY) & (silence < COMMAND_TIMEOUT - 1e-6)
        velocities = self._within_limits(values * is_velocity[:, None])
        if (self._phases != _FLYING).any() or own.positions[:, 2].min() < 3 * self._robot.radius:
            self._rise_or_sink(velocities[:, 2])
        kinds = np.where(is_passed, self._passed, np.where(self.is_landed, OFF, VELOCITY))
        return Commands(kinds, np.where(is_passed[:, None], values, velocities))

    def _within_limits(self, velocities: Array) -> Array:
        limits = self._robot.limits
        speeds = np.hypot(velocities[:, 0], velocities[:, 1])
        velocities[:, :2] *= (limits.speed / np.maximum(speeds, limits.speed))[:, None]
        most = limits.speed, limits.speed, limits.climb_speed, limits.turn_rate
        return np.asarray(np.clip(velocities, np.negative(most), most))

    def _rise_or_sink(self, climbs: Array) -> None:
        phases, heights, radius = self._phases, self._own.positions[:, 2], self._robot.radius
        left = self._pad_heights + TAKEOFF_HEIGHT - heights
        phases[(phases == _RISING) & (left < 0.03)] = _FLYING
        np.copyto(climbs, np.minimum(2 * left + 0.05, _RISING_SPEED), where=phases == _RISING)
        sinking = np.clip(1.2 * (heights - 1.5 * radius), _TOUCHDOWN_SPEED, _SINKING_SPEED)
        np.copyto(climbs, -sinking, where=phases == _LANDING)
        # What it has come down on need not be the floor.
        self._sank_at[np.abs(self._own.velocities[:, 2]) > _TOUCHDOWN_SPEED / 2] = self.now
        is_down = (heights < radius + 0.01) | (self.now - self._sank_at > _RESTING_SECONDS)
        has_tumbled = (heights < 3 * radius) & (up_of(components(self._own.orientations))[2] < 0)
        phases[((phases == _LANDING) & is_down) | has_tumbled] = _LANDED


class NoAutopilot(Autopilot):
    """Motors follow the last thrusts, and stop on any other command."""

    @property
    def is_landed(self) -> Array:
        return np.asarray(self._commands.kinds != ROTORS)

    def hear(self, commands: Commands) -> None:
        self._commands = commands

    def follow(self, now: float, own: States, charges: Array) -> Commands:
        return Commands(np.where(self.is_landed, OFF, ROTORS), self._commands.values)
