"""Each drone's goal: given, part of a formation, or picked."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from alight.core.failure_sites import CHOICES, favour_failure_sites
from alight.core.status import GoalEvent
from alight.errors import AlightError
from alight.geometry import Array
from alight.quadrotor.airspace import Airspace, oversize
from alight.quadrotor.vectors import lengths
from alight.tasks.swarm.places import CLEARANCE, STACKING, flying_heights
from alight.tasks.swarm.scenarios import FASTEST_GOAL, FLIGHT_SECONDS
from alight.worlds.room import Room

_MARGIN = 0.25  # A goal nearer than this to anything is moved out.
_LONGEST_GAP = 0.6  # Seconds between two goals that are still one moving goal.
# Goals are timed by the pilot's steps, so two may seem to come at once. A velocity is therefore
# differenced over a longer time.
_TIMING_SLACK, _BASELINE_SECONDS = 0.05, 0.11
_ARRIVAL_RADIUS, _RESTING_SECONDS = 0.2, 1.0
_CANDIDATES, _SEARCHING_SECONDS = 32, 5.0
_CRUISING_SECONDS = FLIGHT_SECONDS / 2
NO_PLACE = "it finds no room for a goal: widen the geofence, or land others, then call start"


class Goals:
    def __init__(self, count: int, room: Room, rng: Generator, radius: float) -> None:
        self.positions = np.full((count, 3), math.nan)
        """In the map frame; NaN until there is one."""
        self.numbers = np.zeros(count, int)
        """Each counts up with a drone's new goals."""
        self.picks = np.zeros(count, bool)
        """The drones that fly to goals of their own."""
        self.radius, self.speed = radius, math.inf
        """Of the drones. Slow ones pick goals that they can reach in time."""
        self._room, self._random = room, rng
        self._given, self._given_at = self.positions.copy(), np.full(count, -math.inf)
        self._earlier, self._earlier_at = self._given.copy(), self._given_at.copy()
        self._velocities, self._gaps = np.zeros((count, 3)), np.zeros(count)
        self._ended_at, self._sought_since = np.full((2, count), math.inf)

    def give(self, now: float, drones: Array, goals: Array, airspace: Airspace) -> None:
        """Goals (drones, 3) that follow each other closely are one goal that moves."""
        gaps, moves = now - self._given_at[drones], goals - self._given[drones]
        if (moves == 0).all() and not self._velocities[drones].any():
            self._given_at[drones], self.picks[drones] = now, False
            self._earlier[drones], self._earlier_at[drones] = goals, now
            return
        self.check(goals, airspace)
        glides = (gaps < _LONGEST_GAP) & (lengths(moves) <= FASTEST_GOAL * (gaps + _TIMING_SLACK))
        self._given[drones], self._given_at[drones] = goals, now
        self.positions[drones], self.picks[drones] = self._moved_out(goals, airspace), False
        new, due = drones[~glides], glides & (now - self._earlier_at[drones] >= _BASELINE_SECONDS)
        self.numbers[new] += 1
        self._velocities[new], self._ended_at[new] = 0, math.inf
        timed = drones[due]
        self._gaps[timed] = now - self._earlier_at[timed]
        self._velocities[timed] = (goals[due] - self._earlier[timed]) / self._gaps[timed, None]
        marked = drones[due | ~glides]
        self._earlier[marked], self._earlier_at[marked] = self._given[marked], now

    def at(self, now: float) -> tuple[Array, Array]:
        """Positions and velocities (n, 3). A moving goal glides on until its next is overdue."""
        ages = now - self._given_at
        is_gliding = (ages < np.minimum(1.5 * self._gaps, _LONGEST_GAP))[:, None]
        velocities = self._velocities * is_gliding
        return self.positions + velocities * np.minimum(ages, _LONGEST_GAP)[:, None], velocities

    def hold(self, drones: Array, positions: Array, airspace: Airspace) -> None:
        """Those of the drones (n,) bool that were given no goal stay where they were left."""
        self.positions[~drones & (self.numbers == 0)] = math.nan
        if (idle := drones & np.isnan(self.positions[:, 0])).any():
            self.positions[idle] = self._moved_out(positions[idle], airspace)

    def confine(self, airspace: Airspace) -> None:
        self._given[:] = math.nan  # The same goal, sent again, is now another.
        has_goal = ~np.isnan(self.positions[:, 0])
        if has_goal.any():
            self.positions[has_goal] = self._moved_out(self.positions[has_goal], airspace)

    def events(self, now: float, positions: Array, is_flown: Array) -> dict[int, GoalEvent]:
        """By drone, how its goal has just ended. Only a picked one is ever abandoned."""
        is_open = np.isinf(self._ended_at) & (self.numbers > 0)
        is_there = np.square(self.positions - positions).sum(axis=1) < _ARRIVAL_RADIUS**2
        self._given_at[self.picks & ~is_flown] = now
        is_late = self.picks & (now - self._given_at > FLIGHT_SECONDS)
        ended = np.flatnonzero(is_open & (is_there | is_late)).tolist()
        self._ended_at[ended] = now
        return {drone: "reached" if is_there[drone] else "abandoned" for drone in ended}

    def pick(
        self,
        now: float,
        drones: Array,
        positions: Array,
        airspace: Airspace,
        failure_sites: Sequence[list[float]],
    ) -> None:
        """A new goal for those of the drones (n,) bool that pick theirs and are done with one."""
        is_done = (now - self._ended_at > _RESTING_SECONDS) | (self.numbers == 0)
        seeks = drones & self.picks & is_done
        self._sought_since = np.where(seeks, np.minimum(self._sought_since, now), math.inf)
        for drone in np.flatnonzero(seeks)[:2]:  # Control must not wait.
            if len(places := self._in_reach(self._free_places(airspace), positions[drone])):
                routes = np.linspace(positions[drone], places, 20, axis=1)
                chosen = favour_failure_sites(list(routes), np.array(failure_sites), self._random)
                self._given[drone] = math.nan
                self.give(now, np.array([drone]), places[[chosen]], airspace)
                self.picks[drone], self._sought_since[drone] = True, math.inf

    def without_place(self, now: float) -> list[int]:
        """The drones for which `pick` has long found nothing."""
        return [int(x) for x in np.flatnonzero(now - self._sought_since > _SEARCHING_SECONDS)]

    def check(self, goals: Array, airspace: Airspace) -> None:
        if not np.isfinite(goals).all():
            raise AlightError("a goal is not finite")
        left, near, right, far = self._room.bounds
        is_in_room = (goals >= (left, near, 0)) & (goals <= (right, far, self._room.height))
        for is_inside, what in (is_in_room.all(1), "room"), (airspace.holds(goals), "geofence"):
            if not is_inside.all():
                x, y, z = goals[is_inside.argmin()]
                raise AlightError(f"({x:.2f}, {y:.2f}, {z:.2f}) lies outside the {what}")

    def _moved_out(self, places: Array, airspace: Airspace) -> Array:
        return airspace.nearest_free(places, _MARGIN + oversize(self.radius))

    def _in_reach(self, places: Array, position: Array) -> Array:
        """A few of them, or else the nearest."""
        distances = lengths(places - position)
        reach = max(self.speed * _CRUISING_SECONDS, distances.min(initial=math.inf))
        return np.asarray(places[distances <= reach][:CHOICES])

    def _free_places(self, airspace: Airspace) -> Array:
        (low, high), grown = flying_heights(self._room), oversize(self.radius)
        high = min(high, airspace.ceiling - CLEARANCE - grown)
        floor = np.reshape(self._room.bounds, (2, 2))
        corners = floor if airspace.fence is None else airspace.fence
        least, most = (*corners.min(axis=0), min(low, high - 0.05)), (*corners.max(axis=0), high)
        places = self._random.uniform(least, most, (_CANDIDATES, 3))
        is_taken = np.linalg.norm(places[:, None] - self.positions, axis=2) < STACKING + 2 * grown
        has_room = airspace.around(places).nearest > CLEARANCE + grown
        return np.asarray(places[has_room & ~is_taken.any(1)])
