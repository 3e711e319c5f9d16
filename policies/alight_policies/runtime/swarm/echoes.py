"""Each drone finds itself in `swarm/states`, and so learns how old that news of the others is."""

import numpy as np

from alight.geometry import Array
from alight.quadrotor.vectors import lengths
from alight_policies.runtime.swarm.estimates import Estimates
from alight_policies.runtime.swarm.lags import LONGEST, LagFinder, Trail
from alight_policies.runtime.swarm.neighbours import Neighbours

_NOTICEABLE, _ALL_AXES = 0.0005, np.ones(3)
_APART, _NOISES, _JITTER_SECONDS = 0.15, 6.0, 0.1


class Echoes:
    """Arrays have one row a drone."""

    def __init__(self, count: int) -> None:
        self.is_misplaced = np.zeros(count, bool)
        """The others are told of a place where its odometry has not lately been."""
        self._trail, self.finder = Trail(count), LagFinder(count, _NOTICEABLE)
        self._by_stamps, self._is_known = np.zeros(count), np.zeros(count, bool)

    @property
    def found(self) -> Array:
        """Seconds by which `swarm/states` is seen to trail its odometry."""
        return self.finder.lags

    @property
    def lags(self) -> Array:
        """The same, or what the stamps say if that is more: a drone that hovers shows nothing."""
        return np.maximum(self.found, self._by_stamps)

    def watch(
        self, now: float, estimates: Estimates, neighbours: Neighbours, late: Array, noise: float
    ) -> None:
        """Once a step. The odometry is itself `late` (n,) by so many seconds."""
        count, positions = len(late), estimates.own.positions
        has_aged, trail = self._trail.advance(now), self._trail.values
        trail[0] = positions
        if not self._is_known.all():
            trail[:, ~self._is_known] = positions[~self._is_known]
            self._is_known |= estimates.is_news
        if not has_aged:
            return
        is_news = (neighbours.silences(now)[:count] < 0.03) & (now - estimates.read_at < 0.03)
        errors = np.square(trail - neighbours.positions[:count]) @ _ALL_AXES
        speeds = lengths(neighbours.steady_velocities[:count])
        apart = _APART + _NOISES * noise + speeds * (late + _JITTER_SECONDS)
        np.copyto(self.is_misplaced, errors.min(axis=0) > apart * apart, where=is_news)
        self.finder.compare(errors, is_news & ~self.is_misplaced, 0.0)
        lags = estimates.stamps - neighbours.stamps[:count]
        # Any more is another clock's.
        np.copyto(self._by_stamps, np.where(lags < LONGEST, lags, 0), where=is_news)
