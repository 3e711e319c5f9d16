"""A policy heads for gaps that are too narrow for a slow drone, or for one with late readings.
When the safety filter holds a drone up there, it is led round by a wider way. All in the map frame.
"""

import math

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from alight.geometry import Array
from alight.quadrotor.planes import nearest_faces

NO_WAY = "it finds no way that is wide enough: fly it past, or move its goal, then call start"
_HEADWAY, _NEARER, _LEAD = 0.3, 0.5, 0.45  # Metres.
_PERIOD, _BARRED_SECONDS, _LEADING_SECONDS, _PATIENCE = 0.12, 1.5, 10.0, 12.0
_WIDER, _MOST_THINGS = 0.1, 32  # Metres of room, beyond what it has where it is held up.
# In metres of flight: for a metre of way that lacks a metre of room, and for a metre left to go.
_NARROW_COST, _LEFT_COST = 500.0, 6.0
_SIDE, _CELL = 41, 0.125
_GRID = np.indices((_SIDE, _SIDE, 1)).reshape(3, -1).T - (_SIDE // 2, _SIDE // 2, 0)
_MIDDLE = len(_GRID) // 2


def _steps() -> tuple[Array, Array, Array]:
    """From each cell of the grid to its eight neighbours: both cells, and the metres between."""
    moves = _GRID[np.abs(_GRID).max(axis=1) == 1]
    starts, kinds = np.nonzero(np.abs(_GRID[:, None] + moves).max(axis=2) <= _SIDE // 2)
    return starts, starts + moves[kinds] @ (_SIDE, 1, 0), _CELL * np.hypot(*moves[kinds].T[:2])


_STARTS, _ENDS, _LENGTHS = _steps()


def wider_way(prisms: Array, start: Array, aim: Array) -> Array:
    """Places (k, 3) on a level way of a few metres towards `aim`, with more room than `start` has.
    Where there is no such way, it ends close by."""
    nearest = nearest_faces(prisms, start).gaps.argsort()[:_MOST_THINGS]
    places = start + _CELL * _GRID
    rooms = nearest_faces(prisms[nearest], places).gaps.min(axis=1)
    costs = 1 + _NARROW_COST * np.maximum(rooms[_MIDDLE] + _WIDER - rooms, 0)
    graph = csr_array((_LENGTHS * costs[_ENDS], (_STARTS, _ENDS)))
    lengths, before = dijkstra(graph, indices=_MIDDLE, return_predecessors=True)
    way = [int((lengths + _LEFT_COST * np.hypot(*(aim - places).T[:2])).argmin())]
    while way[-1] != _MIDDLE:
        way.append(before[way[-1]])
    return np.asarray(places[way[::-1]])


class Bypass:
    """Of one drone."""

    def __init__(self) -> None:
        self._way, self._aim = np.zeros((0, 3)), np.zeros(3)
        self._from, self._barred_for = np.zeros(3), 0.0
        self._tried_at, self._since, self._least_left = -math.inf, 0.0, 0.0

    def lead(self, now: float, position: Array, aim: Array) -> Array | None:
        """Where to head for, while it is being led round."""
        if now - self._tried_at > _LEADING_SECONDS or math.dist(aim, self._aim) > 2 * _NEARER:
            self._way = self._way[:0]
        while len(self._way) and math.dist(position[:2], self._way[0, :2]) < _LEAD:
            self._way = self._way[1:]
        return self._way[0] if len(self._way) else None

    def is_needed(self, position: Array, aim: Array) -> bool:
        """After each period in which a thing has kept it from obeying its policy."""
        if math.dist(position[:2], self._from[:2]) > _HEADWAY:
            self._from, self._barred_for = position, 0.0
        self._barred_for += _PERIOD * (math.dist(position, aim) > _HEADWAY)
        return self._barred_for > _BARRED_SECONDS

    def begin(self, now: float, position: Array, aim: Array, prisms: Array) -> bool:
        """False if such tries have long brought it no nearer."""
        left, is_same = math.dist(position, aim), math.dist(aim, self._aim) < 2 * _NEARER
        if not is_same or now - self._tried_at > 2 * _PATIENCE or left < self._least_left - _NEARER:
            self._since, self._least_left = now, left
        self._barred_for, self._aim, self._tried_at = 0.0, aim, now
        if now - self._since > _PATIENCE:
            self._tried_at = -math.inf
            return False
        self._way = wider_way(prisms, position, aim)
        return True


class Bypasses:
    """Arrays have one row a drone."""

    def __init__(self, count: int) -> None:
        self.leads: dict[int, Array] = {}
        """Where each drone that is being led round is to head for."""
        self.given_up: list[int] = []
        """The drones for which it has just found that there is no way."""
        self._each, self._due_at = [Bypass() for _ in range(count)], -math.inf

    def is_due(self, now: float) -> bool:
        """Once a step: whether to call `watch`."""
        self.given_up = []
        return now >= self._due_at

    def watch(
        self, now: float, positions: Array, aims: Array, is_barred: Array, prisms: Array
    ) -> None:
        """A drone `is_barred` (n,) if a thing keeps it from obeying its policy."""
        self._due_at, led = now + _PERIOD - 1e-3, list(self.leads)
        for drone in np.flatnonzero(is_barred).tolist():
            each, ends = self._each[drone], (positions[drone].copy(), aims[drone].copy())
            if each.is_needed(*ends):
                (led if each.begin(now, *ends, prisms) else self.given_up).append(drone)
                break  # Control must not wait for more than one plan.
        leads = ((x, self._each[x].lead(now, positions[x], aims[x])) for x in led)
        self.leads = {drone: place for drone, place in leads if place is not None}
