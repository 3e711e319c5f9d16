"""Motion that no command explains. An estimate that has lost its source runs off with a position
and a velocity that agree with each other, and only this shows it."""

import numpy as np

from alight.flight.states import States
from alight.geometry import GRAVITY, Array
from alight.quadrotor.motion import Motion
from alight.quadrotor.rotations import up_of
from alight.quadrotor.scalars import clamp
from alight.quadrotor.vectors import components, lengths
from alight_policies.runtime.swarm.lags import SLOTS, STEP
from alight_policies.runtime.swarm.shadows import Shadows

_LEVEL = np.array([1, 1, 0])
_TRYING, _LACKING = 0.5, 0.2  # In m/s^2 and m/s.
_WEAKEST_SOUND, _KEPT = 1.6, 0.998  # One that has lately leaned for so many m/s^2 is not weak.
# In m/s^2, and the second for each m/s: a softer controller lets both take a drone further.
_GUSTS, _OVERSHOOT = 0.14, 0.15
_MEMORY_SECONDS = 2.5
# Of the way that it takes to stop from _BRISK, in m/s: a slow drone strays further.
_FARTHEST = 0.5
_BRISK = np.array([1.5, 0, 0])
_AROUND = np.arange(-6, 3)[:, None]  # Slots by which a drone may answer sooner or later.
_USUAL = 4  # Which of those fits a drone that is not the slowest of its kind.
_BOBBING = 0.3  # In m/s, upwards, after downwash has pressed a drone down.


class Straying:
    """Arrays have one row a drone."""

    def __init__(self, count: int) -> None:
        self.is_weak = np.zeros(count, bool)
        """It leans towards its command, so it has heard that, but less than its model would."""
        self.is_astray = np.zeros(count, bool)
        """A weak one may only have been blown away, and recovers. Any other has to land."""
        self._motion: Motion | None = None
        self._ways, self._steepest = np.zeros((count, 3)), np.zeros(count)
        self._since_weak, self.shadows = np.full(count, np.inf), Shadows(count)

    @property
    def was_weak(self) -> Array:
        """(n,) bool: lately."""
        return self._since_weak < _MEMORY_SECONDS

    @property
    def metres(self) -> Array:
        return np.maximum(lengths(self._ways) - self.shadows.excused, 0)

    def watch(
        self,
        motion: Motion,
        own: States,
        expected: Array,
        lags: Array,
        is_news: Array,
        is_washed: Array,
    ) -> None:
        """Once a STEP. `expected` is a Trail of the velocities that they follow after `lags`.
        A drone that `is_washed` (n,) by another's downwash may sink, but not climb."""
        if motion is not self._motion:
            self._motion = motion
            self._farthest = _FARTHEST * _BRISK[0] * motion.stopping_seconds(_BRISK)[0]
        leans = GRAVITY * np.array(up_of(components(own.orientations))).T * _LEVEL
        lacking = (expected[round(motion.delay / STEP) - 1] - own.velocities) * _LEVEL
        sizes, efforts = lengths(lacking), np.abs(leans).max(axis=1)
        self._steepest = np.maximum(self._steepest * _KEPT, efforts)
        tries = (leans * lacking).sum(axis=1) > _TRYING * np.maximum(sizes, _LACKING)
        self.is_weak = tries & (self._steepest < _WEAKEST_SOUND)

        slots = clamp(np.rint(lags / STEP).astype(int) + _AROUND, 0, SLOTS - 1)
        recent = expected[slots, np.arange(len(lags))]
        low, high = recent.min(axis=0), recent.max(axis=0)
        fastest = np.maximum(high, -low).max(axis=1, keepdims=True)
        slack = (_GUSTS + _OVERSHOOT * fastest + efforts[:, None] * _LEVEL / 2) / motion.gains
        excess = own.velocities - clamp(own.velocities, low - slack, high + slack)
        excess[self.is_weak, :2] = 0
        if is_washed.any():
            excess[is_washed, 2] = np.maximum(excess[is_washed, 2] - _BOBBING, 0)
            self._ways[is_washed, 2] = np.maximum(self._ways[is_washed, 2], 0)
        seconds = STEP * is_news[:, None]
        self._ways += seconds * (excess - self._ways / _MEMORY_SECONDS)
        self.shadows.watch(motion, own.velocities - recent[_USUAL], seconds)
        self._since_weak = np.where(self.is_weak, 0, self._since_weak + STEP)
        self.is_astray &= self._since_weak > _MEMORY_SECONDS
        self.is_astray |= self.metres > self._farthest

    def forget(self, axes: Array) -> None:
        """`axes` (n, 3) bool."""
        self._ways[axes] = 0
        self.shadows.forget(axes)
        self.is_astray &= ~axes.all(axis=1)
