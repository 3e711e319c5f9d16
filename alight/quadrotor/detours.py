"""Ways round what is too large for a policy that only sees its surroundings: partitions,
cupboards, and the inner corners of a geofence."""

import math

import numpy as np
from scipy.sparse.csgraph import shortest_path

from alight.geometry import Array
from alight.quadrotor.airspace import WALLS, Airspace, oversize

_LARGE = 0.45  # Half the length of the largest obstacle in training, and a little.
_MOST_OBSTACLES = 24
_GRAZE, _BERTH = 0.12, 0.3  # A way may pass so closely; corners are rounded this widely.
_BRIM = 0.2
_SECONDS_BETWEEN_PLANS, _PLANS_IN_A_STEP = 0.2, 8
_CORNERS = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])


class Detours:
    """Shortest ways over the visibility graph of the large obstacles' corners."""

    def __init__(self, airspace: Airspace, drones: int, radius: float = 0.0) -> None:
        prisms, grown = airspace.prisms[WALLS:], oversize(radius)
        halves = prisms[:, 4:6] + prisms[:, 6:7] + grown
        chosen = np.argsort(-halves.max(axis=1))[:_MOST_OBSTACLES]
        chosen = chosen[halves[chosen].max(axis=1) > _LARGE]
        self._prisms, self._halves = prisms[chosen], halves[chosen]
        self._planned_at, self._via = np.full(drones, -math.inf), np.full((drones, 2), math.nan)
        self._graphs: dict[bytes, Array] = {}
        x, y = np.moveaxis(_CORNERS * (self._halves + _BERTH)[:, None], 2, 0)
        cos, sin = self._prisms[:, 2:3], self._prisms[:, 3:4]
        turned = np.stack([cos * x - sin * y, sin * x + cos * y], axis=2)
        corners = (turned + self._prisms[:, None, :2]).reshape(-1, 2)
        points = np.column_stack([corners, np.zeros(len(corners))])
        is_inside = airspace.around(points).distances[:, :WALLS].min(axis=1) > _GRAZE + grown
        self._corners = corners[is_inside & airspace.is_fenced_in(points)]

    def aims(self, now: float, positions: Array, goals: Array) -> Array:
        """Where (n, 3) to head for: the goal, or as far off in the direction of the next corner."""
        if not len(self._corners):
            return goals
        for drone in np.argsort(self._planned_at)[:_PLANS_IN_A_STEP]:
            if now - self._planned_at[drone] >= _SECONDS_BETWEEN_PLANS:
                self._planned_at[drone] = now
                self._via[drone] = self._next_corner(positions[drone], goals[drone])
        ways = self._via - positions[:, :2]
        lengths = np.maximum(np.hypot(*(goals - positions)[:, :2].T), 1.5)
        aims = positions[:, :2] + ways * (lengths / (np.hypot(*ways.T) + 1e-9))[:, None]
        return np.where(np.isnan(aims[:, :1]), goals, np.column_stack([aims, goals[:, 2]]))

    def _next_corner(self, position: Array, goal: Array) -> Array | float:
        """NaN where the way is clear, or there is none."""
        low, high = sorted([position[2], goal[2]])
        in_way = (self._prisms[:, 7] < high + _BRIM) & (self._prisms[:, 8] > low - _BRIM)
        start, end, corners = position[None, :2], goal[None, :2], self._corners
        if math.isfinite(self._lengths(start, end, in_way).item()):
            return math.nan
        if (key := in_way.tobytes()) not in self._graphs:
            self._graphs[key] = shortest_path(
                self._lengths(corners, corners, in_way, strictly=True)
            )
        onward = (self._graphs[key] + self._lengths(end, corners, in_way)).min(axis=1)
        first = self._lengths(start, corners, in_way)[0]
        totals = np.where(first < _BERTH / 2, math.inf, first + onward)
        return corners[totals.argmin()] if math.isfinite(totals.min()) else math.nan

    def _lengths(self, starts: Array, ends: Array, in_way: Array, strictly: bool = False) -> Array:
        """(starts, ends) of straight ways; infinite where one crosses an obstacle. From a start
        that is already nearer than _GRAZE, the way may pass that near, unless `strictly`."""
        prisms, halves = self._prisms[in_way], self._halves[in_way]

        def local(points: Array) -> Array:
            x, y = points[:, :1] - prisms[:, 0], points[:, 1:] - prisms[:, 1]
            cos, sin = prisms[:, 2], prisms[:, 3]
            return np.stack([cos * x + sin * y, cos * y - sin * x], axis=2)

        a, b = local(starts)[:, None], local(ends)[None]
        outside = (np.abs(a) - halves).max(axis=3, keepdims=True)
        grown = halves + np.clip(outside - 0.01, strictly * _GRAZE, _GRAZE)
        step = np.where(a == b, 1e-9, b - a)
        one, other = (-grown - a) / step, (grown - a) / step
        enters = np.maximum(np.minimum(one, other).max(axis=3), 0)
        leaves = np.minimum(np.maximum(one, other).min(axis=3), 1)
        lengths = np.linalg.norm(starts[:, None] - ends, axis=2)
        return np.where((enters <= leaves).any(axis=2), math.inf, lengths)
