"""Motion that no command explains. An estimate that has lost its source runs off with a position
and a velocity that agree with each other, and only this shows it."""

import numpy as np

from alight.flight.motion import Motion
from alight.flight.states import States
from alight.flight.vectors import components, up_of
from alight.geometry import Array
from alight.robots.quadrotor import GRAVITY
from alight_policies.runtime.swarm.lags import SLOTS, STEP

_LEVEL = np.array([1, 1, 0])
_TRYING, _LACKING = 0.5, 0.2  # In m/s^2 and m/s.
_WEAKEST_SOUND, _KEPT = 1.6, 0.998  # One that has lately leaned for so many m/s^2 is not weak.
# In m/s^2, and the second for each m/s: a softer controller lets both take a drone further.
_GUSTS, _OVERSHOOT = 0.14, np.array([0.4, 0.4, 0.3])
_MEMORY_SECONDS = 2.5
_SPARE_SLOTS = 6  # A drone may answer so much later than it is thought to, and not stray.


class Straying:
    """Arrays have one row a drone."""

    def __init__(self, count: int) -> None:
        self.is_weak = np.zeros(count, bool)
        """It leans towards its command, so it has heard that, but less than its model would."""
        self._ways, self._steepest = np.zeros((count, 3)), np.zeros(count)

    @property
    def metres(self) -> Array:
        return np.asarray(np.sqrt(np.square(self._ways).sum(axis=1)))

    def watch(
        self, motion: Motion, own: States, expected: Array, lags: Array, is_news: Array
    ) -> None:
        """Once a STEP. `expected` is a Trail of the velocities that they follow after `lags`."""
        leans = GRAVITY * np.array(up_of(components(own.orientations))).T * _LEVEL
        lacking = (expected[round(motion.delay / STEP) - 1] - own.velocities) * _LEVEL
        sizes, efforts = np.sqrt(np.square(lacking).sum(axis=1)), np.abs(leans).max(axis=1)
        self._steepest = np.maximum(self._steepest * _KEPT, efforts)
        tries = (leans * lacking).sum(axis=1) > _TRYING * np.maximum(sizes, _LACKING)
        self.is_weak = tries & (self._steepest < _WEAKEST_SOUND)

        is_recent = np.arange(SLOTS)[:, None] <= lags / STEP + _SPARE_SLOTS
        recent = np.where(is_recent[..., None], expected, expected[0])
        low, high = recent.min(axis=0), recent.max(axis=0)
        fastest = np.maximum(high, -low).max(axis=1, keepdims=True)
        slack = (_GUSTS + _OVERSHOOT * fastest + efforts[:, None] * _LEVEL / 2) / motion.gains
        excess = own.velocities - np.minimum(np.maximum(own.velocities, low - slack), high + slack)
        excess[self.is_weak, :2] = 0
        self._ways += STEP * is_news[:, None] * (excess - self._ways / _MEMORY_SECONDS)

    def forget(self, axes: Array) -> None:
        """`axes` (n, 3) bool."""
        self._ways[axes] = 0
