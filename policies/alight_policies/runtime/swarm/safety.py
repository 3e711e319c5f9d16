"""The last stage before a swarm's plant: barriers, recoveries, and landing clear of things."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from alight.flight import avoidance
from alight.flight.airspace import Airspace
from alight.flight.detours import Detours
from alight.flight.states import SILENT, VELOCITY, Commands, Sight, States
from alight.flight.vectors import components, from_heading, heading_of
from alight.geometry import Array
from alight.piloting import Driver
from alight.readings import Command
from alight.robots import Quadrotor
from alight_policies.runtime.swarm.flyers import as_command

_RUNAWAY_FACTOR, _RUNAWAY_SPEED = 1.3, 0.15  # So far beyond the limit, the controller takes over.
_WELL_INSIDE = 0.4


class Situation(NamedTuple):
    """Arrays and lists have one row a drone."""

    now: float
    own: States
    sight: Sight
    airspace: Airspace
    """With the geofence, and without lost drones."""
    last_known: Array
    """(all, 3) positions, of lost drones too."""
    phases: list[str]
    is_blind: Array
    """Its own state is stale."""
    humans: Mapping[int, Command | None]


class FlightSafety:
    def __init__(self, robot: Quadrotor, room: Airspace, kind: int, drones: int) -> None:
        self._robot, self._room, self._kind = robot, room, kind
        self._ways_back = Detours(room, drones)

    def commands(
        self, at: Situation, proposed: Array, drivers: list[Driver], reasons: list[str]
    ) -> Commands:
        """Where it overrules the policy, it says so in `drivers` and `reasons`."""
        own, sight = at.own, at.sight
        kinds, values = np.full(len(drivers), self._kind), proposed.astype(float)
        is_sound = np.isfinite(values).all(axis=1)
        values[~is_sound] = 0
        if self._kind == VELOCITY:
            wanted = _in_map(own, values)
            safe = avoidance.restrain(self._robot, own, sight, wanted, avoidance.BOLD)
            values = as_command(own, safe)
        runaway = _RUNAWAY_FACTOR * sight.speed_limit + _RUNAWAY_SPEED
        is_fast = np.square(own.velocities).sum(axis=1) > runaway**2
        is_astray = sight.surroundings.nearest < 0
        for drone in np.flatnonzero(~is_sound | is_fast | is_astray).tolist():
            if drivers[drone] == "policy" and not is_sound[drone]:
                drivers[drone], reasons[drone] = "stopped", "the policy's action is not finite"
            elif drivers[drone] == "policy":
                reason = "too fast: braking" if is_fast[drone] else "out of bounds: flying back"
                drivers[drone], reasons[drone] = "recovery", reason
        if (others := np.array(drivers) != "policy").any():
            kinds[others] = np.where(np.array(at.phases) == "landed", SILENT, VELOCITY)[others]
            # One that cannot see is left to hold.
            values[others] = (self._by_controller(at, drivers) * ~at.is_blind[:, None])[others]
        return Commands(kinds, values)

    def _by_controller(self, at: Situation, drivers: list[Driver]) -> Array:
        """Values (n, 4) of velocity commands, for the drones that the policy does not fly."""
        own, robot, asked = at.own, self._robot, np.zeros((len(drivers), 4))
        for drone, human in at.humans.items():
            if human is not None:
                asked[drone] = human.forward, human.left, human.up, human.turn
        wanted = _in_map(own, asked)
        if (is_landing := np.array(at.phases) == "landing").any():
            clear = avoidance.spread_out(own.positions, at.last_known, self._room)
            wanted[is_landing] = clear[is_landing]
        safe = avoidance.restrain(robot, own, at.sight, wanted, avoidance.CAREFUL)
        if (is_recovering := np.array(drivers) == "recovery").any():
            safe[is_recovering] = self._recovery(at)[is_recovering]
        commands = as_command(own, safe)
        commands[:, 3] = np.clip(asked[:, 3], -robot.limits.turn_rate, robot.limits.turn_rate)
        return commands

    def _recovery(self, at: Situation) -> Array:
        """Velocities (n, 3) by the classical baseline. A drone outside the geofence heads for the
        nearest place inside, and heeds only real things: the fence would push it into them."""
        positions, velocities = at.own.positions, avoidance.seek(self._robot, at.own, at.sight)
        if (is_outside := ~at.airspace.holds(positions)).any():
            inside = at.airspace.nearest_free(positions, _WELL_INSIDE)
            sight = at.sight._replace(
                goals=self._ways_back.aims(at.now, positions, inside),
                goal_velocities=np.zeros_like(positions),
                surroundings=self._room.around(positions),
            )
            velocities[is_outside] = avoidance.seek(self._robot, at.own, sight)[is_outside]
        return velocities


def _in_map(own: States, values: Array) -> Array:
    """Velocities (n, 3) in the map frame, from the values of velocity commands."""
    heading = heading_of(components(own.orientations))
    return np.array(from_heading(heading, components(values[:, :3]))).T
