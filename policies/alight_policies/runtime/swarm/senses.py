"""Each drone's newest sound state, and what it has around it."""

import math
from collections.abc import Sequence

import numpy as np

from alight.flight.airspace import Airspace, Surroundings
from alight.flight.states import States, SwarmReadings
from alight.geometry import Array
from alight.readings import hangs
from alight_policies.runtime.swarm.neighbours import Neighbours

_FAR = 1e3


class SwarmSenses:
    def __init__(self, names: Sequence[str], stale_after: float) -> None:
        self.own, self.neighbours = States.at_rest(len(names)), Neighbours(names)
        self.charges = np.ones(len(names))
        self.is_stale = np.ones(len(names), bool)
        self._read_at, self._stale_after = np.full(len(names), -math.inf), stale_after

    def take(self, now: float, readings: SwarmReadings) -> list[str]:
        """For each drone, the reading that it lacks; empty if none."""
        is_unit = np.abs(np.square(readings.own.orientations).sum(axis=1) - 1) < 0.01
        states = np.hstack(readings.own)
        is_sound = readings.fresh & is_unit & np.isfinite(states).all(axis=1)
        is_sound &= ~hangs(states, np.hstack(self.own), readings.own.velocities)
        parts = zip(readings.own, self.own, strict=True)
        self.own = States(*(np.where(is_sound[:, None], new, old) for new, old in parts))
        self._read_at[is_sound] = now
        if readings.broadcast is not None:
            self.neighbours.hear(now, readings.broadcast)
        if readings.charges is not None:
            np.copyto(self.charges, readings.charges, where=readings.charges >= 0)
        self.is_stale = now - self._read_at > self._stale_after
        is_unheard = self.neighbours.is_lost(now)[: len(self.charges)]
        return [
            "odom is stale" if stale else "it is not in swarm/states" if unheard else ""
            for stale, unheard in zip(self.is_stale.tolist(), is_unheard.tolist(), strict=True)
        ]

    def surroundings(self, now: float, airspace: Airspace) -> tuple[Surroundings, Surroundings]:
        """Without the lost drones, and with them as obstacles to all but themselves."""
        near, columns = airspace.around(self.own.positions), self.neighbours.columns(now)
        if not columns:
            return near, near
        crowded = airspace.including(list(columns.values())).around(self.own.positions)
        for prism, drone in enumerate(columns, start=len(airspace.prisms)):
            crowded.distances[drone : drone + 1, prism] = _FAR
        return near, crowded

    def last_known(self) -> Array:
        """Positions (all, 3): of the pilot's own drones by their odometry."""
        return np.vstack([self.own.positions, self.neighbours.positions[len(self.charges) :]])
