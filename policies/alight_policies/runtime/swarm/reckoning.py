"""Whether each drone's estimate goes where its own velocity and turn rate take it."""

import math

import numpy as np

from alight.flight.states import States
from alight.geometry import Array
from alight.quadrotor.rotations import up_of
from alight.quadrotor.scalars import clamp
from alight.quadrotor.vectors import components, lengths
from alight.robots.quadrotor import Sensors

_LEAP, _NOISES, _TURN = 0.1, 4.0, 0.3  # Metres, deviations of the noise, and radians.
_JITTER_SECONDS = 0.04  # A driver stamps a state when it passes it on, not when it was true.
_PULL_SECONDS, _DOUBT_SECONDS = 1.5, 20.0
_DOUBT_SHARE = 1.7  # The noise and the pull hide a part of a leap that is spread over a second.
_SUDDEN_SPEED, _GREATEST_ACCELERATION = 0.3, 12.0
_UNSEEN_ACCELERATION = 6.0


class Reckoning:
    """Dead reckoning, which is drawn slowly towards an estimate that agrees with it, and carries
    on alone while the estimate does not. Arrays have one row a drone."""

    def __init__(self, count: int) -> None:
        self.positions = np.zeros((count, 3))
        self.is_off, self.has_leapt, self.is_turned = np.zeros((3, count), bool)
        """Its estimate disagrees; it came to do so at once; and it does so in its heading."""
        self.doubts = np.zeros(count)
        """Metres by which an estimate that is still believed has lately been out."""
        self._yaws, self._misses = np.zeros((2, count))

    def follow(
        self, last: States, new: States, seconds: Array, is_new: Array, sensors: Sensors
    ) -> Array:
        """`seconds` (2, n) have passed since `last`, by two clocks of which either may be wrong.
        Returns (n,) bool: the rows of `new` that count, which have no spike in their velocity."""
        longest = seconds.max(axis=0)
        change = lengths(new.velocities - last.velocities) - _NOISES * sensors.velocity_noise
        is_new = is_new & (change < _SUDDEN_SPEED + _GREATEST_ACCELERATION * longest)
        velocities = (last.velocities + new.velocities) / 2
        reckoned = self.positions + seconds[..., None] * velocities
        clock = lengths(new.positions - reckoned).argmin(axis=0), np.arange(len(longest))
        reckoned, passed = reckoned[clock], seconds[clock]
        errors = new.positions - reckoned
        jitter = (errors * velocities).sum(axis=1) / (np.square(velocities).sum(axis=1) + 1e-9)
        jitter = clamp(jitter, -_JITTER_SECONDS, _JITTER_SECONDS)
        misses = lengths(errors - velocities * jitter[:, None])
        unseen = _UNSEEN_ACCELERATION / 4 * np.square(np.maximum(longest - _JITTER_SECONDS, 0))
        unseen += np.maximum(change - _SUDDEN_SPEED, 0) * longest / 2  # As in an impact.
        excess = misses - _NOISES * sensors.position_noise - unseen
        is_turned = self._turn(last, new, passed, is_new)
        is_off = np.where(is_new, (excess > _LEAP) | is_turned, self.is_off)
        # A spike passes. What has crept away is not believed again, wherever it goes.
        is_off |= self.is_off & ~self.has_leapt
        np.copyto(self.is_turned, is_turned, where=is_new)
        is_sudden = (misses - self._misses > _LEAP / 2) | is_turned
        self.has_leapt = np.where(self.is_off, self.has_leapt, is_sudden)
        pull = np.minimum(passed / _PULL_SECONDS + unseen / (misses + 1e-9), 1) * ~is_off
        np.copyto(self.positions, reckoned + errors * pull[:, None], where=is_new[:, None])
        doubts = self.doubts * np.exp(-passed / _DOUBT_SECONDS)
        doubts = np.maximum(doubts, _DOUBT_SHARE * excess * ~is_off)
        np.copyto(self.doubts, doubts, where=is_new)
        np.copyto(self._misses, misses, where=is_new)
        self.is_off = is_off
        return is_new

    def steer(self, drones: Array, by: Array) -> None:
        """Moves the drones (n,) bool `by` (n, 3) further than their own velocity has."""
        self.positions[drones] += by[drones]

    def believe(self, drones: Array, states: States) -> None:
        """Starts anew from the estimates of the drones (n,) bool."""
        self.positions[drones], self._yaws[drones] = states.positions[drones], _yaws(states)[drones]
        self.is_off[drones], self.doubts[drones], self._misses[drones] = False, 0, 0

    def _turn(self, last: States, new: States, seconds: Array, is_new: Array) -> Array:
        """The same for the heading, which a drone on its side has not. True where that is off."""
        yaws = self._yaws + seconds * (_turn_rates(last) + _turn_rates(new)) / 2
        errors = (_yaws(new) - yaws + math.pi) % math.tau - math.pi
        is_upright = up_of(components(new.orientations))[2] > 0.6
        is_judged = is_upright & (seconds < 5 * _JITTER_SECONDS)
        is_turned = is_judged & (np.abs(errors) > _TURN)
        pull = np.where(is_judged, 4 * seconds / _PULL_SECONDS, 1) * ~is_turned
        np.copyto(self._yaws, yaws + errors * pull, where=is_new)
        return np.asarray(is_turned)


def _yaws(states: States) -> Array:
    return np.asarray(2 * np.arctan2(states.orientations[:, 2], states.orientations[:, 3]))


def _turn_rates(states: States) -> Array:
    """Of those yaws. A drone that wobbles turns without any rate about its own z."""
    (x, y, z, w), (roll, pitch, yaw) = states.orientations.T, states.rates.T
    wobble = (z * x - w * y) * roll + (w * x + z * y) * pitch
    return np.asarray(yaw + wobble / np.maximum(w * w + z * z, 0.1))
