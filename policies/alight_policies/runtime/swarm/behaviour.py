"""The swarm task at run time: from the drones' readings to their observations and commands."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from alight.core.outcomes import Signs
from alight.core.status import Status
from alight.errors import AlightError
from alight.flight.states import ROTORS, SILENT, VELOCITY, Commands, Sight, SwarmReadings
from alight.geometry import Array
from alight.piloting import OperatorInput
from alight.quadrotor.airspace import Airspace
from alight.quadrotor.detours import Detours
from alight.readings import MAP_FRAME, Command
from alight.robots.quadrotor import Quadrotor
from alight.tasks.swarm.task import SwarmTask
from alight.worlds.room import Room
from alight_policies.runtime.behaviour import Behaviour, Control, PilotSetup
from alight_policies.runtime.lessons import Obstacle
from alight_policies.runtime.swarm.apprentice import Apprentice
from alight_policies.runtime.swarm.bypasses import NO_WAY
from alight_policies.runtime.swarm.drone import TAKING_OFF, DroneSupervisor
from alight_policies.runtime.swarm.goals import NO_PLACE, Goals
from alight_policies.runtime.swarm.hazards import cylinders_of, in_words
from alight_policies.runtime.swarm.proposals import Proposer
from alight_policies.runtime.swarm.safety_filter import Situation, SwarmSafetyFilter
from alight_policies.runtime.swarm.sensors import SwarmSensorMonitor
from alight_policies.runtime.swarm.views import Views

_STALL_ASKED, _STALL_MADE = 0.25, 0.06  # In m/s.
_NOTABLE_BERTH = 0.02  # Metres. Ways are not planned anew for less.
_SPEEDS = "speed", "climb_speed", "turn_rate"


class SwarmBehaviour(Behaviour):
    """Flies all of a swarm or one drone of it. Each is flown from its own readings and the radio
    alone, so that makes no difference to how it flies."""

    task: SwarmTask
    idle_reasons = Behaviour.idle_reasons | {TAKING_OFF}

    def __init__(self, setup: PilotSetup, room: Room, is_on_board: bool = False) -> None:
        super().__init__(setup)
        policy, robot, names, count = setup.policy, setup.robot, setup.names, len(setup.names)
        self._proposer = Proposer(self.task, count, setup.is_recorded or bool(policy), is_on_board)
        self.period, self.kind = self._proposer.period, self._proposer.kind
        self._room = self._fenced = self.airspace = Airspace.of(room)
        self._practice = setup.practice
        self.sensors = SwarmSensorMonitor(names, robot, room, self.period, self.kind == ROTORS)
        fastest = min(room.speed_limit, self.task.settings.speed)
        self.safety = SwarmSafetyFilter(robot, self._room, self.sensors, self.kind, fastest)
        self._views = Views(policy, robot, self.sensors)
        self._apprentice = setup.practice and Apprentice(
            setup.practice, robot, self._room, self.sensors
        )
        self._hazards: tuple[Obstacle, ...] = ()
        self._drones = [DroneSupervisor(each) for each in self.arbiters]
        self.goals = Goals(count, room, self.random, robot.radius)
        self.goals.picks[:] = setup.picks_goals
        self._now, self._is_steered = 0.0, np.zeros(count, bool)
        self._survey()
        if self._practice is not None and self._practice.fence:
            self.use_fence(np.array(self._practice.fence), self._practice.ceiling or math.inf)

    def start(self, robot: int) -> None:
        self._drones[robot].start()

    def stop(self, robot: int, reason: str) -> None:
        self._drones[robot].stop(reason)

    def go_to(self, goals: Array, drones: Sequence[int] | None = None) -> None:
        """`goals` (drones, 3) in the map frame."""
        chosen = np.arange(len(self._drones)) if drones is None else np.array(drones, int)
        goals = np.asarray(goals, float)
        if goals.shape != (len(chosen), 3):
            raise AlightError(f"give {len(chosen)} goals of x, y and z")
        self.goals.give(self._now, chosen, goals, self.airspace)

    def use_fence(self, corners: Array, ceiling: float) -> None:
        """A polygon (n, 2) in the map frame to stay inside; no corners lift it."""
        self._fenced = self._room.fenced(corners, ceiling) if len(corners) else self._room
        self._survey()
        if self._practice is not None:
            self._practice.fence = corners.tolist()
            self._practice.ceiling = ceiling if math.isfinite(ceiling) else None

    def use_model(self, robot: Quadrotor) -> None:
        """What has been learned never raises a speed limit of the robot file."""
        limits, stated = robot.limits, self.robot.limits
        lowest = {name: min(getattr(limits, name), getattr(stated, name)) for name in _SPEEDS}
        self.safety.robot = robot.model_copy(update={"limits": limits.model_copy(update=lowest)})
        self.sensors.use_model(robot)
        if self._apprentice:
            self._apprentice.pace.use_model(self.sensors.foresight.motion)
        self.goals.radius = robot.radius
        if abs(self.safety.berth - self._berth) > _NOTABLE_BERTH:
            self._survey()

    def sense(self, now: float, readings: SwarmReadings) -> None:
        self._now = now
        self._faults = self.sensors.take(now, readings, self._phases(), self._is_steered)
        if (hazards := self.setup.current_lessons.obstacles) != self._hazards:
            self._hazards = hazards
            self._survey()
        self._near = self.airspace.around(self.sensors.own.positions)

    def stop_reasons(self, now: float, operator: Mapping[int, OperatorInput]) -> Sequence[str]:
        """It also takes off and lands, by `requests`."""
        for drone, said in operator.items():
            self._drones[drone].must_land |= bool(said.estop)
        if self._apprentice:
            self._learn(now, self._apprentice, operator)
        requests, radius = {}, self.safety.robot.radius
        columns = self._near.below - radius, self._near.above - radius, self.sensors.charges
        for drone, row in enumerate(np.array(columns).T.tolist()):
            if request := self._drones[drone].update(now, *row, self._faults[drone]):  # type: ignore[call-arg]
                requests[drone] = request
        self.requests = requests
        return [x.stop_reason(fault) for x, fault in zip(self._drones, self._faults, strict=True)]

    def observe(self, now: float, controls: Sequence[Control]) -> Array | None:
        sensors, positions, near = self.sensors, self.sensors.own.positions, self._near
        modes, ahead = np.array([each.mode for each in controls]), sensors.ahead(now)
        self._is_flown = modes != "stopped"
        self.goals.hold(modes == "policy", positions, self.airspace)
        failure_sites = self._practice.failure_sites[MAP_FRAME] if self._practice else ()
        self.goals.pick(now, self._is_flown, positions, self.airspace, failure_sites)
        for drone in self.goals.without_place(now):
            self.arbiters[drone].wait_for_help(NO_PLACE)
        self._targets, velocities = self.goals.at(now)
        if practice := self._practice:
            self._views.use_policies(
                [practice.policy_for(*x) for x in enumerate(self.goal_numbers)]
            )
        own, offsets = self._views.of(now, ahead[0], self._is_steered)
        if own is not sensors.own or sensors.columns:
            near = sensors.surroundings(own.positions, self.airspace)
        targets = np.where(np.isnan(self._targets), positions, self._targets)
        aims, limit = self._detours.aims(now, positions, targets), self.safety.speed_limit
        others = offsets, sensors.neighbours.velocities
        sight = Sight(aims, velocities, *others, near, self._views.slowed(limit))
        humans = {drone: x.teleop for drone, x in enumerate(controls) if x.teleop is not None}
        self._situation = Situation(now, own, sight, ahead, self.airspace, self._phases(), humans)
        shown, self._controls = self._views.from_hull(sight, self.safety.radius), controls
        observations = self._proposer.observe(own, shown)
        for drone, cause in self._proposer.failures.items():
            if controls[drone].mode == "policy":
                controls[drone].mode, controls[drone].reason = "stopped", cause
        return observations

    @property
    def goal_numbers(self) -> Sequence[int]:
        return self.goals.numbers.tolist()  # type: ignore[no-any-return]

    def propose(self, actions: Array | None) -> Commands:
        values = self._proposer.propose(self._situation.own, self._situation.sight, actions)
        return Commands(np.where(self._is_flown, self.kind, SILENT), values)

    def select(
        self, now: float, controls: Sequence[Control], proposed: Commands
    ) -> tuple[Situation, Array]:
        """The safety filter chooses: it may still turn the policy's proposal into a recovery."""
        return self._situation, proposed.values

    def note_sent(self, now: float, commands: Commands) -> None:
        for drone in self.safety.bypasses.given_up:
            self.arbiters[drone].wait_for_help(NO_WAY)
        if self._apprentice:
            self._apprentice.note_drivers(self._controls, self.airspace, self.safety.robot.radius)
        self._is_steered = commands.kinds == VELOCITY
        others = [drone for drone, each in enumerate(self._controls) if each.mode != "policy"]
        self._proposer.note(*commands, others)
        asked = np.square(commands.values[:, :3]).sum(axis=1)
        made = np.square(self.sensors.own.velocities).sum(axis=1)
        is_stalled = self._is_steered & (asked > _STALL_ASKED**2) & (made < _STALL_MADE**2)
        for each, stalls in zip(self._drones, is_stalled.tolist(), strict=True):
            each.watch_motion(now, stalls)

    def action_of(self, teleop: Command) -> Array | None:
        velocity = np.array([teleop.forward, teleop.left, teleop.up])
        return self.task.actions_of(velocity) if self.kind == VELOCITY else None

    def in_training_range(self, controls: Sequence[Control]) -> Sequence[bool]:
        """Also the drones that hold: an input that is out of range may explain why."""
        rows = zip(controls, self._faults, self._drones, strict=True)
        return [x.mode == "policy" or (bool(fault) and y.phase == "flying") for x, fault, y in rows]

    def report(self, now: float, statuses: Sequence[Status]) -> Sequence[Signs]:
        positions, warnings = self.sensors.own.positions, self.sensors.warnings()
        events = self.goals.events(now, positions, self._is_flown)
        gaps = self.sensors.clearances(now, self._room, self.safety.robot.radius)
        rows = zip(statuses, self._targets.round(3).tolist(), gaps.round(3).tolist(), strict=True)
        for drone, (status, goal, clearance) in enumerate(rows):
            status.goal, status.frame = None if math.isnan(goal[0]) else goal, MAP_FRAME
            status.event, status.clearance = events.get(drone), clearance
            status.warning = warnings.get(drone, "")
        headways = self._proposer.headways(self._situation.own, self._situation.sight)
        for status, headway in zip(statuses, headways, strict=False):
            status.extra = {"headway": headway}
        if learned := in_words(self._hazards, self.safety.robot.radius, self.robot.radius):
            statuses[0].extra = {**statuses[0].extra, "lessons": learned}
        # A drone that nobody flies lands, and the floor is then no obstacle.
        return [
            Signs(may_touch=status.driver == "stopped", position=position)
            for status, position in zip(statuses, positions.tolist(), strict=True)
        ]

    def _learn(self, now: float, apprentice: Apprentice, said: Mapping[int, OperatorInput]) -> None:
        safety, pace = self.safety, apprentice.pace
        rows = zip(self.arbiters, self._faults, strict=True)
        if any(x.is_started and not fault for x, fault in rows) and (radius := apprentice.stand()):
            self.use_model(safety.robot.model_copy(update={"radius": radius}))
        is_flying = self._is_steered & (self._phases() == "flying")
        apprentice.watch(now, is_flying, said, safety.robot, safety.top_speed)
        safety.doubt_model(pace.speed, pace.margin)
        self.goals.speed = self._views.slowed(safety.speed_limit)

    def _survey(self) -> None:
        """After a change of the geofence, the learned obstacles or the drones' size."""
        hazards = cylinders_of(self._hazards, self._room.ceiling)
        self.airspace = self._fenced.including(hazards)
        self._berth: float = self.safety.berth
        self._detours = Detours(self.airspace, len(self._drones), self._berth)
        self.safety.use_room(self._room.including(hazards))
        self.goals.confine(self.airspace)

    def _phases(self) -> Array:
        return np.array([each.phase for each in self._drones])
