"""Each drone's goal: given, part of a formation, or picked."""

import math
from collections.abc import Sequence

import numpy as np

from alight.errors import AlightError
from alight.flight.airspace import Airspace
from alight.geometry import Array
from alight.tasks.swarm.places import CLEARANCE, STACKING, flying_heights
from alight.tasks.swarm.scenarios import FASTEST_GOAL, FLIGHT_SECONDS
from alight.worlds.room import Room

_MARGIN = 0.25  # A goal nearer than this to anything is moved out.
_LONGEST_GAP = 0.6  # Seconds between two goals that are still one moving goal.
_ARRIVAL_RADIUS, _RESTING_SECONDS = 0.2, 1.0
_CANDIDATES = 32


class Goals:
    def __init__(self, count: int, room: Room, seed: Sequence[int]) -> None:
        self.positions = np.full((count, 3), math.nan)
        """In the map frame; NaN until there is one."""
        self.numbers = np.zeros(count, int)
        """Each counts up with a drone's new goals."""
        self.picks = np.zeros(count, bool)
        """The drones that fly to goals of their own."""
        self._room, self._random = room, np.random.default_rng(seed)
        self._given, self._velocities = self.positions.copy(), np.zeros((count, 3))
        self._given_at, self._gaps = np.full(count, -math.inf), np.zeros(count)
        self._arrived_at = np.full(count, math.inf)

    def give(self, now: float, drones: Array, goals: Array, airspace: Airspace) -> None:
        """Goals (drones, 3) that follow each other closely are one goal that moves."""
        gaps, moves = now - self._given_at[drones], goals - self._given[drones]
        if (moves == 0).all():
            self._velocities[drones], self._given_at[drones], self.picks[drones] = 0, now, False
            return
        self.check(goals, airspace)
        lengths = np.sqrt(np.square(moves).sum(axis=1))
        glides = (gaps > 0) & (gaps < _LONGEST_GAP) & (lengths <= FASTEST_GOAL * gaps)
        self._velocities[drones] = np.where(
            glides[:, None], moves / np.maximum(gaps, 1e-3)[:, None], 0
        )
        self._given[drones], self._given_at[drones], self._gaps[drones] = goals, now, gaps
        self.positions[drones], self.picks[drones] = airspace.nearest_free(goals, _MARGIN), False
        self.numbers[drones] += ~glides
        self._arrived_at[drones[~glides]] = math.inf

    def at(self, now: float) -> tuple[Array, Array]:
        """Positions and velocities (n, 3). A moving goal glides on until its next is overdue."""
        ages = now - self._given_at
        is_gliding = (ages < np.minimum(1.5 * self._gaps, _LONGEST_GAP))[:, None]
        velocities = self._velocities * is_gliding
        return self.positions + velocities * np.minimum(ages, _LONGEST_GAP)[:, None], velocities

    def hold(self, drones: Array, positions: Array, airspace: Airspace) -> None:
        """Those of the drones (n,) bool that have no goal stay where they are."""
        if (idle := drones & np.isnan(self.positions[:, 0])).any():
            self.positions[idle] = airspace.nearest_free(positions[idle], _MARGIN)

    def confine(self, airspace: Airspace) -> None:
        has_goal = ~np.isnan(self.positions[:, 0])
        if has_goal.any():
            self.positions[has_goal] = airspace.nearest_free(self.positions[has_goal], _MARGIN)

    def arrivals(self, now: float, positions: Array) -> Array:
        """(n,) bool: those that have just reached their goal."""
        is_there = np.square(self.positions - positions).sum(axis=1) < _ARRIVAL_RADIUS**2
        arrivals = is_there & np.isinf(self._arrived_at) & (self.numbers > 0)
        self._arrived_at[arrivals] = now
        return np.asarray(arrivals)

    def pick(self, now: float, drones: Array, airspace: Airspace) -> None:
        """A new goal for those of the drones (n,) bool that pick theirs and are done with one."""
        is_done = (now - self._arrived_at > _RESTING_SECONDS) | (
            now - self._given_at > FLIGHT_SECONDS
        )
        low, high = flying_heights(self._room)
        corners = (*self._room.bounds[:2], low), (*self._room.bounds[2:], high)
        for drone in np.flatnonzero(drones & self.picks & is_done)[:2]:  # Control must not wait.
            places = self._random.uniform(*corners, (_CANDIDATES, 3))
            is_taken = (np.linalg.norm(places[:, None] - self.positions, axis=2) < STACKING).any(
                axis=1
            )
            if len(places := places[(airspace.around(places).nearest > CLEARANCE) & ~is_taken]):
                self.give(now, np.array([drone]), places[:1], airspace)
                self.picks[drone] = True

    def check(self, goals: Array, airspace: Airspace) -> None:
        if not np.isfinite(goals).all():
            raise AlightError("a goal is not finite")
        left, near, right, far = self._room.bounds
        is_in_room = ((goals >= (left, near, 0)) & (goals <= (right, far, self._room.height))).all(
            1
        )
        for is_inside, what in ((is_in_room, "room"), (airspace.is_fenced_in(goals), "geofence")):
            if not is_inside.all():
                x, y, z = goals[is_inside.argmin()]
                raise AlightError(f"({x:.2f}, {y:.2f}, {z:.2f}) lies outside the {what}")
