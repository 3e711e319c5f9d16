"""When a drone's flight has succeeded: by alight's strict rule, and by the papers' lenient one."""

import numpy as np

from alight.flight.states import SwarmTruth
from alight.geometry import Array
from alight.quadrotor.airspace import WALLS, Airspace
from alight.tasks.swarm.scenarios import Flight

SUCCESS_RADIUS = 0.3
_PUBLISHED_RADIUS, _PUBLISHED_SHARED_RADIUS, _PUBLISHED_GRACE = 0.5, 1.0, 1.5
_SKIN = 0.01  # A simulator keeps bodies apart, so a drone that touched is found just outside.


class Scorer:
    """Watches one flight. Each result is (drones,) bool."""

    def __init__(self, flight: Flight, radius: float) -> None:
        count = len(flight.starts)
        self.touched, self.is_at_goal = np.zeros(count, bool), np.zeros(count, bool)
        self._came_near, self._hit = np.zeros(count, bool), np.zeros(count, bool)
        self._radius, self._airspace = radius, Airspace.of(flight.room)
        self._near = _PUBLISHED_SHARED_RADIUS if flight.shares_goal else _PUBLISHED_RADIUS

    def watch(self, seconds: float, truth: SwarmTruth, goals: Array) -> None:
        positions = truth.states.positions
        misses = np.linalg.norm(goals - positions, axis=1)
        self.is_at_goal = misses <= SUCCESS_RADIUS
        self._came_near |= misses <= self._near
        self.touched |= truth.touched
        if seconds > _PUBLISHED_GRACE and truth.touched.any():
            self._hit |= truth.touched & ~self._only_touches_the_room(positions)

    @property
    def success(self) -> Array:
        """It touched nothing, and is within SUCCESS_RADIUS of its goal now."""
        return self.is_at_goal & ~self.touched

    @property
    def published_success(self) -> Array:
        """It was near its goal at some time, and hit no drone or obstacle after the first 1.5 s."""
        return self._came_near & ~self._hit

    def _only_touches_the_room(self, positions: Array) -> Array:
        """A contact that cannot be put down to a wall, the floor or the ceiling counts as a hit."""
        distances, z = self._airspace.around(positions).distances, positions[:, 2]
        to_room = np.column_stack([distances[:, :WALLS], z, self._airspace.ceiling - z]).min(axis=1)
        between = np.linalg.norm(positions - positions[:, None], axis=2)
        np.fill_diagonal(between, np.inf)
        to_others = np.column_stack([distances[:, WALLS:], between - self._radius]).min(axis=1)
        return to_room < np.minimum(to_others - _SKIN, 2 * self._radius)
