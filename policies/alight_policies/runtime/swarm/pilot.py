"""The swarm's pilot: readings -> observations -> policy -> takeover -> safety -> commands."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from alight.errors import AlightError
from alight.flight import avoidance
from alight.flight.airspace import Airspace
from alight.flight.detours import Detours
from alight.flight.piloting import SwarmDecision
from alight.flight.plant import drone_names
from alight.flight.states import SILENT, VELOCITY, Commands, Sight, States, SwarmReadings
from alight.flight.vectors import components, from_heading, heading_of
from alight.geometry import Array
from alight.piloting import Driver, OperatorInput
from alight.robots import Quadrotor
from alight.worlds.room import Room
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.swarm.drone import DroneSupervisor
from alight_policies.runtime.swarm.flyers import Proposal, as_command, make_flyer
from alight_policies.runtime.swarm.goals import Goals
from alight_policies.runtime.swarm.neighbours import Neighbours

_STALE_AFTER = 0.3
_RUNAWAY_FACTOR, _RUNAWAY_SPEED = 1.3, 0.15  # So far beyond the limit, the controller takes over.


class SwarmPilot:
    """Flies the drones `names`, which may be all of a swarm or one of it. Each is flown from its
    own readings and the radio alone, so that makes no difference to how it flies.

    Call `step` once a period. Without a policy, the classical baseline flies. A refused request
    raises AlightError and changes nothing. A `drone` is an index into `names`; None means all.
    """

    def __init__(
        self,
        policy: Policy | None,
        robot: Quadrotor,
        room: Room,
        names: Sequence[str],
        picks_goals: bool = False,
        seed: int = 0,
    ) -> None:
        self.policy, self.names, count = policy, tuple(names), len(names)
        self._robot, self._flyer = robot, make_flyer(policy, robot, count)
        self.period, self.kind = self._flyer.period, self._flyer.kind
        self._room = self._airspace = Airspace.of(room)
        self._detours = Detours(self._airspace, count)
        self._speed_limit = min(room.speed_limit, robot.limits.speed)
        if policy is not None:
            self._speed_limit = min(self._speed_limit, policy.metadata.task_settings["speed"])
        self._drones = [DroneSupervisor() for _ in names]
        self.neighbours, self.own = Neighbours(names), States.at_rest(count)
        self._goals = Goals(count, room, [seed, *"".join(names).encode()])
        self._goals.picks[:] = picks_goals
        self._read_at = np.full(count, -math.inf)
        self._now = 0.0
        left, near, right, far = room.bounds
        self.middle = (left + right) / 2, (near + far) / 2, min(room.height / 2, 1.5)

    def start(self, drone: int | None = None) -> None:
        """Takes off, or hands back to the policy."""
        chosen = self._drones if drone is None else [self._drones[drone]]
        for each in chosen:
            each.authority.check_start()
        for each in chosen:
            each.start()

    def stop(self, drone: int | None = None) -> None:
        """Lands."""
        for each in self._drones if drone is None else [self._drones[drone]]:
            each.authority.stop()

    def go_to(self, goals: Array, drones: Sequence[int] | None = None) -> None:
        """`goals` (drones, 3) in the map frame."""
        chosen = np.arange(len(self.names)) if drones is None else np.array(drones, int)
        goals = np.asarray(goals, float)
        if goals.shape != (len(chosen), 3):
            raise AlightError(f"give {len(chosen)} goals of x, y and z")
        self._goals.give(self._now, chosen, goals, self._airspace)

    def check_goals(self, goals: Array) -> None:
        """Raises what `go_to` would, for any number of goals."""
        self._goals.check(goals, self._airspace)

    def use_fence(self, corners: Array, ceiling: float = math.inf) -> None:
        """A polygon (n, 2) in the map frame to stay inside; no corners lift it."""
        self._airspace = self._room.fenced(corners, ceiling) if len(corners) else self._room
        self._detours = Detours(self._airspace, len(self.names))
        self._goals.confine(self._airspace)

    def step(
        self, now: float, readings: SwarmReadings, operator: Mapping[int, OperatorInput]
    ) -> SwarmDecision:
        """`now` is in seconds on any clock that never runs backwards; `operator` is by drone."""
        self._now = now
        faults = self._perceive(now, readings)
        for drone, said in operator.items():
            self._drones[drone].authority.hear(now, said)
        airspace = self._airspace.including(self.neighbours.columns(now))
        near = airspace.around(self.own.positions)
        requests, drivers, reasons = {}, [], []
        heights = (near.below - self._robot.radius).tolist()
        for index, (each, height, fault) in enumerate(
            zip(self._drones, heights, faults, strict=True)
        ):
            if request := each.update(now, height, fault):
                requests[index] = request
            driver, reason = each.choose(now, fault)
            drivers.append(driver)
            reasons.append(reason)

        is_flown = np.array([driver != "stopped" for driver in drivers])
        self._goals.hold(is_flown, self.own.positions, airspace)
        self._goals.pick(now, is_flown, airspace)
        goals, goal_velocities = self._goals.at(now)
        aims = self._detours.aims(
            now, self.own.positions, np.where(np.isnan(goals), self.own.positions, goals)
        )
        offsets = self.neighbours.offsets(now, self.own.positions)
        sight = Sight(
            aims, goal_velocities, offsets, self.neighbours.velocities, near, self._speed_limit
        )
        proposal = self._flyer.propose(self.own, sight)
        commands = self._make_safe(proposal, sight, drivers, reasons, faults)
        self._flyer.note(*commands)
        return SwarmDecision(
            names=self.names,
            commands=commands,
            requests=requests,
            drivers=drivers,
            reasons=reasons,
            started=[each.authority.is_started for each in self._drones],
            proposed=Commands(np.where(is_flown, self.kind, SILENT), proposal.values),
            humans={
                index: self._drones[index].authority.operator_command(now)
                for index, driver in enumerate(drivers)
                if driver == "operator"
            },
            goals=goals,
            goal_numbers=self._goals.numbers.copy(),
            arrivals=self._goals.arrivals(now, self.own.positions),
            policy_version=self.policy.version if self.policy else 0,
            policy_digest=self.policy.digest if self.policy else "",
            observations=proposal.observations,
            actions=proposal.actions,
        )

    def _perceive(self, now: float, readings: SwarmReadings) -> list[str]:
        """For each drone, the reading that it lacks; empty if none."""
        is_unit = np.abs(np.square(readings.own.orientations).sum(axis=1) - 1) < 0.01
        is_sound = readings.fresh & is_unit & np.isfinite(np.hstack(readings.own)).all(axis=1)
        parts = zip(readings.own, self.own, strict=True)
        self.own = States(*(np.where(is_sound[:, None], new, old) for new, old in parts))
        self._read_at[is_sound] = now
        if readings.broadcast is not None:
            self.neighbours.hear(now, readings.broadcast)
        if readings.charges is not None:
            for each, charge in zip(self._drones, readings.charges.tolist(), strict=True):
                each.charge = charge if charge >= 0 else each.charge
        # Thrusts that answer an old state would turn the drone over.
        is_stale = now - self._read_at > (
            _STALE_AFTER if self.kind == VELOCITY else 3 * self.period
        )
        is_unheard = self.neighbours.is_lost(now)[: len(self.names)]
        return [
            "odom is stale" if stale else "it is not in swarm/states" if unheard else ""
            for stale, unheard in zip(is_stale.tolist(), is_unheard.tolist(), strict=True)
        ]

    def _make_safe(
        self,
        proposal: Proposal,
        sight: Sight,
        drivers: list[Driver],
        reasons: list[str],
        faults: list[str],
    ) -> Commands:
        """Where it overrules the policy, it says so in `drivers` and `reasons`."""
        own, robot, near = self.own, self._robot, sight.surroundings
        kinds, values = np.full(len(drivers), self.kind), proposal.values.astype(float)
        is_sound = np.isfinite(values).all(axis=1)
        values[~is_sound] = 0
        if self.kind == VELOCITY:
            wanted = _in_map(own, values)
            values = as_command(own, avoidance.restrain(robot, own, sight, wanted, avoidance.BOLD))
        runaway = _RUNAWAY_FACTOR * sight.speed_limit + _RUNAWAY_SPEED
        is_fast = np.square(own.velocities).sum(axis=1) > runaway**2
        is_astray = near.distances.min(axis=1) < 0
        for drone in np.flatnonzero(~is_sound | is_fast | is_astray).tolist():
            if drivers[drone] == "policy" and not is_sound[drone]:
                drivers[drone], reasons[drone] = "stopped", "the policy's action is not finite"
            elif drivers[drone] == "policy":
                reason = "too fast: braking" if is_fast[drone] else "out of bounds: flying back"
                drivers[drone], reasons[drone] = "recovery", reason
        for drone, driver in enumerate(drivers):
            if driver != "policy":
                is_landed = self._drones[drone].phase == "landed"
                kinds[drone], values[drone] = SILENT if is_landed else VELOCITY, 0
        if any(driver != "policy" for driver in drivers):
            self._fly_by_controller(values, sight, drivers, faults)
        return Commands(kinds, values)

    def _fly_by_controller(
        self, values: Array, sight: Sight, drivers: list[Driver], faults: list[str]
    ) -> None:
        """Fills in the velocities of the drones that the policy does not fly. One that cannot see
        is left to hold."""
        own, robot = self.own, self._robot
        asked, turns = np.zeros_like(values), np.zeros(len(values))
        for drone, each in enumerate(self._drones):
            if drivers[drone] == "operator" and (
                human := each.authority.operator_command(self._now)
            ):
                asked[drone, :3], turns[drone] = (human.forward, human.left, human.up), human.turn
        wanted = _in_map(own, asked)
        is_landing = np.array([each.phase == "landing" for each in self._drones])
        wanted[is_landing] = avoidance.spread_out(sight)[is_landing]
        safe = avoidance.restrain(robot, own, sight, wanted, avoidance.CAREFUL)
        is_recovering = np.array([driver == "recovery" for driver in drivers])
        if is_recovering.any():
            safe[is_recovering] = avoidance.seek(robot, own, sight)[is_recovering]
        commands = as_command(own, safe)
        commands[:, 3] = np.clip(turns, -robot.limits.turn_rate, robot.limits.turn_rate)
        for drone, driver in enumerate(drivers):
            if driver != "policy" and not faults[drone]:
                values[drone] = commands[drone]


def _in_map(own: States, values: Array) -> Array:
    """Velocities (n, 3) in the map frame, from the values of velocity commands."""
    heading = heading_of(components(own.orientations))
    return np.array(from_heading(heading, components(values[:, :3]))).T


def swarm_pilot_maker(
    policy: Policy | None, robot: Quadrotor, drones: int
) -> Callable[[Room], SwarmPilot]:
    """For evaluations, which want a fresh pilot each episode, in any process. Refuses a misfit."""
    make_flyer(policy, robot, 1)
    return partial(SwarmPilot, policy, robot, names=drone_names(drones))
