"""What a drone knows of the others: only positions, as the radio delivers them."""

import math
from collections.abc import Sequence

import numpy as np

from alight.flight.states import Broadcast
from alight.geometry import Array
from alight.readings import hangs
from alight.worlds import Cylinder

LOST_AFTER = 0.5
"""Seconds without news, after which a drone is an obstacle."""
_NOWHERE = 1e3
_COLUMN_RADIUS, _COLUMN_HEADROOM, _BRAKING_SECONDS = 0.2, 0.3, 0.6


class Neighbours:
    """The pilot's own drones come first; any others are added as they are heard of."""

    def __init__(self, own_names: Sequence[str]) -> None:
        self.names = list(own_names)
        self._own = len(own_names)
        self.positions = np.full((self._own, 3), _NOWHERE)
        self.velocities = np.zeros((self._own, 3))
        self._stamps = np.full(self._own, math.nan)
        self._heard_at = np.full(self._own, -math.inf)
        self._rows: tuple[tuple[str, ...], Array] = (), np.zeros(0, int)

    def hear(self, now: float, broadcast: Broadcast) -> None:
        """Velocities are differenced: peers on board hear of nothing but positions."""
        rows, positions = self._rows_of(broadcast.names), broadcast.states.positions
        # A stream that repeats its stamp is frozen, and no news.
        is_news = np.isfinite(positions).all(axis=1) & (self._stamps[rows] != broadcast.stamp)
        # So is one that has a drone fly, and stay exactly where it was.
        is_news &= ~hangs(positions, self.positions[rows], broadcast.states.velocities)
        rows, positions = rows[is_news], positions[is_news]
        seconds = broadcast.stamp - self._stamps[rows]
        seconds[~((seconds > 0) & (seconds < LOST_AFTER))] = math.inf
        self.velocities[rows] = (positions - self.positions[rows]) / seconds[:, None]
        self.positions[rows], self._stamps[rows] = positions, broadcast.stamp
        self._heard_at[rows] = now

    def is_lost(self, now: float) -> Array:
        """(all,) bool, also of those never heard of."""
        return np.asarray(now - self._heard_at > LOST_AFTER)

    def columns(self, now: float) -> dict[int, Cylinder]:
        """By row. A lost drone brakes, holds and lands: it may be anywhere below where it stops."""
        lost = np.flatnonzero(self.is_lost(now) & np.isfinite(self._stamps)).tolist()
        if not lost:
            return {}
        stops = self.positions[lost] + _BRAKING_SECONDS * self.velocities[lost]
        slides = _BRAKING_SECONDS * np.hypot(*self.velocities[lost, :2].T)
        tops = np.maximum(stops[:, 2], self.positions[lost, 2]) + _COLUMN_HEADROOM
        return {
            row: Cylinder(x, y, _COLUMN_RADIUS + min(slide / 2, 0.4), 0.0, top)
            for row, (x, y, _), slide, top in zip(lost, stops.tolist(), slides, tops, strict=True)
        }

    def offsets(self, now: float, own_positions: Array) -> Array:
        """(own, all, 3) to each drone that is heard of; far away for the rest, and for itself."""
        offsets = self.positions - own_positions[:, None]
        offsets[:, self.is_lost(now)] = _NOWHERE
        offsets[np.diag_indices(self._own)] = _NOWHERE
        return offsets

    def _rows_of(self, names: tuple[str, ...]) -> Array:
        if names != self._rows[0]:
            for name in names:
                if name not in self.names:
                    self.names.append(name)
                    self.positions = np.vstack([self.positions, [_NOWHERE] * 3])
                    self.velocities = np.vstack([self.velocities, [0.0] * 3])
                    self._stamps = np.append(self._stamps, math.nan)
                    self._heard_at = np.append(self._heard_at, -math.inf)
            self._rows = names, np.array([self.names.index(name) for name in names], int)
        return self._rows[1]
