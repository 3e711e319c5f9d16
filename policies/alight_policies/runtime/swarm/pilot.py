"""The swarm's pilot: readings -> observations -> policy -> takeover -> safety -> commands."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from alight.errors import AlightError
from alight.flight.airspace import Airspace, Surroundings
from alight.flight.detours import Detours
from alight.flight.motion import Course
from alight.flight.piloting import Request, SwarmDecision
from alight.flight.plant import drone_names
from alight.flight.states import ROTORS, SILENT, VELOCITY, Commands, Sight, States, SwarmReadings
from alight.geometry import Array
from alight.piloting import Driver, OperatorInput
from alight.readings import MAP_FRAME, STOP, Command
from alight.robots import Quadrotor, load_robot, of_family
from alight.worlds.room import Room
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.practice import Practice
from alight_policies.runtime.ranges import RangeWatch
from alight_policies.runtime.swarm.drone import DroneSupervisor
from alight_policies.runtime.swarm.faults import Fault
from alight_policies.runtime.swarm.flyers import Flyer, Proposal
from alight_policies.runtime.swarm.goals import NO_PLACE, Goals
from alight_policies.runtime.swarm.judging import Judges, clearances_of
from alight_policies.runtime.swarm.safety import FlightSafety, Situation
from alight_policies.runtime.swarm.senses import SwarmSenses
from alight_policies.runtime.swarm.views import Views

_STALL_ASKED, _STALL_MADE = 0.25, 0.06  # In m/s.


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
        self.senses = SwarmSenses(names, robot, room, self.period if self.kind == ROTORS else None)
        fastest = min(room.speed_limit, self.task.settings.speed)
        self._safety = FlightSafety(robot, self._room, self.senses, self.kind, fastest)
        trained_on = policy.metadata.robot if policy else load_robot("crazyflie")
        self._views = Views(of_family(trained_on, Quadrotor), self.senses)
        self._drones, self._kinds = [DroneSupervisor() for _ in names], np.full(count, SILENT)
        self._judges = Judges([each.authority for each in self._drones], practice)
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

    def use_model(self, robot: Quadrotor) -> None:
        """From the next step on, the safety stage goes by this robot's size, delay, lag, limits,
        thrust and noise. The commands that are on their way still count."""
        self._robot = self._safety.robot = of_family(robot, Quadrotor)
        self.senses.use_model(robot)

    def fence_in_use(self) -> Array:
        """Corners (n, 2) in the map frame."""
        return np.empty((0, 2)) if self._airspace.fence is None else self._airspace.fence

    def step(
        self, now: float, readings: SwarmReadings, operator: Mapping[int, OperatorInput]
    ) -> SwarmDecision:
        """`now` is in seconds on any clock that never runs backwards; `operator` is by drone."""
        self._now, senses = now, self.senses
        is_steered = self._kinds == VELOCITY
        faults = senses.take(now, readings, self._phases(), is_steered)
        near = self._airspace.around(senses.own.positions)
        requests, drivers, reasons = self._supervise(operator, near, faults)
        humans = {
            drone: self._drones[drone].authority.operator_command(now)
            for drone, driver in enumerate(drivers)
            if driver == "operator"
        }
        is_flown, ahead = np.array(drivers) != "stopped", senses.ahead(now)
        goals, own, sight = self._aim(np.array(drivers), near, ahead[0], is_steered)
        policies = self._policies()
        proposal = self._flyer.propose(own, sight, policies, self._noise())
        at = Situation(now, own, sight, ahead, self._airspace, self._phases(), humans)
        commands = self._safety.commands(at, proposal.values, drivers, reasons)
        self._kinds = commands.kinds
        self._flyer.note(*commands)
        self._flyer.forget(~is_flown)
        self._watch_for_stalls(commands)

        positions, numbers = senses.own.positions, self._goals.numbers.copy()
        events = self._goals.events(now, positions, is_flown)
        clearances = clearances_of(now, senses, self._room, self._robot.radius)
        self._judges.watch(now, operator, drivers, numbers, events, clearances, positions)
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
            goal_numbers=numbers,
            events=events,
            clearances=clearances,
            counts=self._judges.counts,
            calls=[each.authority.call for each in self._drones],
            warnings=self._warnings(proposal, drivers, faults),
            versions=[policy.version for policy in policies] or [0] * len(drivers),
            policy_version=incumbent.version if incumbent else 0,
            policy_digest=incumbent.digest if incumbent else "",
            observations=proposal.observations,
            actions=self._chosen_actions(proposal, drivers, humans),
        )

    def _phases(self) -> Array:
        return np.array([each.phase for each in self._drones])

    def _supervise(
        self, operator: Mapping[int, OperatorInput], near: Surroundings, faults: list[Fault | None]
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

    def _aim(
        self, drivers: Array, near: Surroundings, course: Course, is_steered: Array
    ) -> tuple[Array, States, Sight]:
        """The goals, and what the drones are shown of themselves and of their way to them."""
        now, senses, positions = self._now, self.senses, self.senses.own.positions
        self._goals.hold(drivers == "policy", positions, self._airspace)
        troubles = self._practice.troubles[MAP_FRAME] if self._practice else ()
        self._goals.pick(now, drivers != "stopped", positions, self._airspace, troubles)
        for drone in self._goals.without_place(now):
            self._drones[drone].authority.wait_for_help(NO_PLACE)
        goals, velocities = self._goals.at(now)
        own, offsets = self._views.of(now, course, is_steered)
        if own is not senses.own or senses.columns:
            near = senses.surroundings(own.positions, self._airspace)
        aims = self._detours.aims(now, positions, np.where(np.isnan(goals), positions, goals))
        others = offsets, senses.neighbours.velocities
        limit = self._views.slowed(self._safety.speed_limit)
        return goals, own, Sight(aims, velocities, *others, near, limit)

    def _policies(self) -> list[Policy]:
        if self._practice is None:
            return [self._policy] * len(self.names) if self._policy else []
        numbers = self._goals.numbers.tolist()
        return [self._practice.policy_for(drone, number) for drone, number in enumerate(numbers)]

    def _noise(self) -> Array | None:
        shape = len(self.names), len(self.task.outputs)
        return self._practice.exploration.draw(self._random, shape) if self._practice else None

    def _warnings(
        self, proposal: Proposal, drivers: list[Driver], faults: list[Fault | None]
    ) -> dict[int, str]:
        if self._ranges is None or proposal.observations is None:
            return self.senses.warnings()
        # An input that is out of range may explain why a drone holds.
        holds = np.array([x is not None for x in faults]) & (self._phases() == "flying")
        is_watched = (np.array(drivers) == "policy") | holds
        return self._ranges.warnings(proposal.observations, is_watched) | self.senses.warnings()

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
