"""The swarm's pilot: readings -> observations -> policy -> takeover -> safety -> commands."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from alight.errors import AlightError
from alight.flight.airspace import Airspace, Surroundings
from alight.flight.detours import Detours
from alight.flight.piloting import Request, SwarmDecision
from alight.flight.plant import drone_names
from alight.flight.states import ROTORS, SILENT, VELOCITY, Commands, Sight, SwarmReadings
from alight.geometry import Array
from alight.outcomes import Referee, Signs
from alight.piloting import Driver, GoalEvent, OperatorInput
from alight.readings import MAP_FRAME, STOP, Command
from alight.robots import Quadrotor
from alight.worlds.room import Room
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.practice import Practice
from alight_policies.runtime.ranges import RangeWatch
from alight_policies.runtime.swarm.drone import DroneSupervisor
from alight_policies.runtime.swarm.flyers import Flyer, Proposal
from alight_policies.runtime.swarm.goals import NO_PLACE, Goals
from alight_policies.runtime.swarm.safety import FlightSafety, Situation
from alight_policies.runtime.swarm.senses import SwarmSenses

_STALE_AFTER = 0.3
_STALL_ASKED, _STALL_MADE = 0.25, 0.06  # In m/s.
_NOTHING_SAID = OperatorInput()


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
        *,
        practice: Practice | None = None,
        is_recorded: bool = False,
        is_on_board: bool = False,
    ) -> None:
        self.names, count = tuple(names), len(names)
        self._policy, self._robot, self._practice = policy, robot, practice
        self._flyer = Flyer(policy, robot, count, is_recorded, is_on_board)
        self.task, self.period, self.kind = self._flyer.task, self._flyer.period, self._flyer.kind
        self._room = self._airspace = Airspace.of(room)
        self._detours = Detours(self._airspace, count)
        self._safety = FlightSafety(robot, self._room, self.kind, count)
        self._speed_limit = min(room.speed_limit, robot.limits.speed, self.task.settings.speed)
        self._drones = [DroneSupervisor() for _ in names]
        self._referees = [Referee() for _ in names]
        # Thrusts that answer an old state would turn the drone over.
        self.senses = SwarmSenses(names, 3 * self.period if self.kind == ROTORS else _STALE_AFTER)
        self._random = np.random.default_rng([seed, *"".join(names).encode()])
        self._goals = Goals(count, room, self._random)
        self._goals.picks[:] = picks_goals
        self._ranges = RangeWatch(policy.metadata, count) if policy else None
        self._now = 0.0
        left, near, right, far = room.bounds
        self.middle = (left + right) / 2, (near + far) / 2, min(room.height / 2, 1.5)
        if practice is not None and practice.fence:
            self.use_fence(np.array(practice.fence), practice.ceiling or math.inf)

    def start(self, drone: int | None = None) -> None:
        """Takes off, or hands back to the policy."""
        chosen = self._drones if drone is None else [self._drones[drone]]
        for each in chosen:
            each.authority.check_start()
        for each in chosen:
            each.start()

    def stop(self, drone: int | None = None, trouble: str = "") -> None:
        """Lands. With a `trouble`, it calls for help."""
        for each in self._drones if drone is None else [self._drones[drone]]:
            each.stop(trouble)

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
        if self._practice is not None:
            self._practice.fence = corners.tolist()
            self._practice.ceiling = ceiling if math.isfinite(ceiling) else None

    def fence_in_use(self) -> Array:
        """Corners (n, 2) in the map frame."""
        return np.empty((0, 2)) if self._airspace.fence is None else self._airspace.fence

    def step(
        self, now: float, readings: SwarmReadings, operator: Mapping[int, OperatorInput]
    ) -> SwarmDecision:
        """`now` is in seconds on any clock that never runs backwards; `operator` is by drone."""
        self._now, senses = now, self.senses
        faults = senses.take(now, readings)
        near, crowded = senses.surroundings(now, self._airspace)
        requests, drivers, reasons = self._supervise(operator, near, faults)
        humans = {
            drone: self._drones[drone].authority.operator_command(now)
            for drone, driver in enumerate(drivers)
            if driver == "operator"
        }
        is_flown = np.array(drivers) != "stopped"
        goals, sight = self._aim(np.array(drivers), crowded)
        policies = self._policies()
        proposal = self._flyer.propose(senses.own, sight, policies, self._noise())
        phases: list[str] = [each.phase for each in self._drones]
        seen = senses.own, sight, self._airspace, senses.last_known(), phases, senses.is_stale
        at = Situation(now, *seen, humans)
        commands = self._safety.commands(at, proposal.values, drivers, reasons)
        self._flyer.note(*commands)
        self._flyer.forget(~is_flown)
        self._watch_for_stalls(commands)

        events = self._goals.events(now, senses.own.positions, is_flown)
        to_others = np.sqrt(np.square(sight.offsets).sum(axis=2).min(axis=1)) - self._robot.radius
        # A geofence is nothing to collide with.
        solid = near if self._airspace is self._room else self._room.around(senses.own.positions)
        clearances = np.maximum(np.minimum(solid.nearest, to_others) - self._robot.radius, 0)
        self._judge(operator, drivers, events, clearances)
        warnings = {}
        if self._ranges is not None and proposal.observations is not None:
            warnings = self._ranges.warnings(proposal.observations, np.array(drivers) == "policy")
        incumbent = self._practice.promotion.incumbent if self._practice else self._policy
        return SwarmDecision(
            names=self.names,
            commands=commands,
            requests=requests,
            drivers=drivers,
            reasons=reasons,
            started=[each.authority.is_started for each in self._drones],
            proposed=Commands(np.where(is_flown, self.kind, SILENT), proposal.values),
            humans=humans,
            goals=goals,
            goal_numbers=self._goals.numbers.copy(),
            events=events,
            clearances=clearances,
            counts=[each.counts for each in self._referees],
            calls=[each.authority.call for each in self._drones],
            warnings=warnings,
            versions=[policy.version for policy in policies] or [0] * len(drivers),
            policy_version=incumbent.version if incumbent else 0,
            policy_digest=incumbent.digest if incumbent else "",
            observations=proposal.observations,
            actions=self._chosen_actions(proposal, drivers, humans),
        )

    def _supervise(
        self, operator: Mapping[int, OperatorInput], near: Surroundings, faults: list[str]
    ) -> tuple[dict[int, Request], list[Driver], list[str]]:
        for drone, said in operator.items():
            self._drones[drone].hear(self._now, said)
        requests, drivers, reasons, radius = {}, [], [], self._robot.radius
        columns = near.below - radius, near.above - radius, self.senses.charges
        for drone, (height, headroom, charge) in enumerate(np.array(columns).T.tolist()):
            each = self._drones[drone]
            if request := each.update(self._now, height, headroom, charge, faults[drone]):
                requests[drone] = request
            driver, reason = each.choose(self._now, faults[drone])
            drivers.append(driver)
            reasons.append(reason)
        return requests, drivers, reasons

    def _watch_for_stalls(self, commands: Commands) -> None:
        asked, made = (
            np.square(each).sum(axis=1)
            for each in (commands.values[:, :3], self.senses.own.velocities)
        )
        is_stalled = (
            (commands.kinds == VELOCITY) & (asked > _STALL_ASKED**2) & (made < _STALL_MADE**2)
        )
        for each, stalls in zip(self._drones, is_stalled.tolist(), strict=True):
            each.watch_motion(self._now, stalls)

    def _aim(self, drivers: Array, near: Surroundings) -> tuple[Array, Sight]:
        """The goals, and what the drones see on their way to them."""
        now, positions, neighbours = self._now, self.senses.own.positions, self.senses.neighbours
        self._goals.hold(drivers == "policy", positions, self._airspace)
        troubles = self._practice.troubles[MAP_FRAME] if self._practice else ()
        self._goals.pick(now, drivers != "stopped", positions, self._airspace, troubles)
        for drone in self._goals.without_place(now):
            self._drones[drone].authority.wait_for_help(NO_PLACE)
        goals, velocities = self._goals.at(now)
        aims = self._detours.aims(now, positions, np.where(np.isnan(goals), positions, goals))
        others = neighbours.offsets(now, positions), neighbours.velocities
        return goals, Sight(aims, velocities, *others, near, self._speed_limit)

    def _policies(self) -> list[Policy]:
        if self._practice is None:
            return [self._policy] * len(self.names) if self._policy else []
        numbers = self._goals.numbers.tolist()
        return [self._practice.policy_for(drone, number) for drone, number in enumerate(numbers)]

    def _noise(self) -> Array | None:
        shape = len(self.names), len(self.task.outputs)
        return self._practice.exploration.draw(self._random, shape) if self._practice else None

    def _judge(
        self,
        operator: Mapping[int, OperatorInput],
        drivers: list[Driver],
        events: Mapping[int, GoalEvent],
        clearances: Array,
    ) -> None:
        numbers, gaps = self._goals.numbers.tolist(), clearances.round(3).tolist()
        for drone, each in enumerate(self._drones):
            said, authority = operator.get(drone, _NOTHING_SAID), each.authority
            signs = Signs(
                drivers[drone],
                authority.is_started,
                numbers[drone],
                events.get(drone),
                gaps[drone],
                has_goal=numbers[drone] > 0,
                mark=said.mark,
                estop=said.estop,
                is_repositioning=authority.is_repositioning,
                flies=True,
            )
            news = self._referees[drone].watch(self._now, signs)
            if self._practice is not None:
                place = MAP_FRAME, self.senses.own.positions[drone]
                if call := self._practice.take(drone, signs, news, place):
                    authority.wait_for_help(call)

    def _chosen_actions(
        self, proposal: Proposal, drivers: list[Driver], humans: Mapping[int, Command | None]
    ) -> Array | None:
        if proposal.observations is None:
            return None
        actions = np.full((len(drivers), len(self.task.outputs)), math.nan, np.float32)
        if proposal.actions is not None:
            np.copyto(actions, proposal.actions, where=np.array(drivers)[:, None] == "policy")
        for drone, human in humans.items():
            teaches = self.kind == VELOCITY and not self._drones[drone].authority.is_repositioning
            if human is not None and human != STOP and teaches:
                actions[drone] = self.task.actions_of(np.array([human.forward, *human[2:]]))
        return actions


def swarm_pilot_maker(
    policy: Policy | None, robot: Quadrotor, drones: int
) -> Callable[[Room], SwarmPilot]:
    """For evaluations, which want a fresh pilot each episode, in any process. Refuses a misfit."""
    Flyer(policy, robot)
    return partial(SwarmPilot, policy, robot, names=drone_names(drones))
