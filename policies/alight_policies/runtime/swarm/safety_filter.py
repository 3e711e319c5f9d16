"""The last stage before a swarm's plant: recoveries, landing clear of things, and no velocity
from which a drone could not stop."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from alight.flight.states import SILENT, VELOCITY, Commands, Sight, States
from alight.geometry import Array
from alight.quadrotor import avoidance, braking, planes
from alight.quadrotor.airspace import Airspace
from alight.quadrotor.bounds import BOLD, CAREFUL
from alight.quadrotor.braking import Bounds
from alight.quadrotor.detours import Detours
from alight.quadrotor.motion import Course
from alight.quadrotor.planes import FAR, Others
from alight.quadrotor.rotations import from_heading, heading_of
from alight.quadrotor.vectors import components
from alight.readings import Command
from alight.robots.quadrotor import Quadrotor
from alight_policies.runtime.behaviour import Control
from alight_policies.runtime.swarm.bypasses import Bypasses
from alight_policies.runtime.swarm.proposals import as_command
from alight_policies.runtime.swarm.sensors import SwarmSensorMonitor
from alight_policies.runtime.swarm.sidesteps import Sidesteps
from alight_policies.runtime.swarm.surroundings import bounds_of

CAUTIOUS = "slowed until the drones' motion is foreseen better"
_RUNAWAY_FACTOR, _RUNAWAY_SPEED = 1.3, 0.15  # So far beyond the limit, the controller takes over.
_WELL_INSIDE, _LEAST_INWARD = 0.4, 0.1  # Metres; and the share of a speed that must lead back in.
_BARRED = 0.1  # A drone that may not close on a thing by so many m/s of its command is held up.
_ABSURD = 1e6  # A command's square must not overflow.


class Situation(NamedTuple):
    """Arrays and lists have one row a drone."""

    now: float
    own: States
    sight: Sight
    """With `own`, as a policy is shown them."""
    ahead: tuple[Course, Others]
    airspace: Airspace
    """With the geofence, and without lost drones."""
    phases: Array
    humans: Mapping[int, Command]


class SwarmSafetyFilter:
    def __init__(
        self,
        robot: Quadrotor,
        room: Airspace,
        sensors: SwarmSensorMonitor,
        kind: int,
        fastest: float,
    ) -> None:
        self.robot, self._sensors, self._kind, self._fastest = robot, sensors, kind, fastest
        self._speed_cap, self._margin = math.inf, 0.0
        self.use_room(room)
        self.bypasses, self._sidesteps = Bypasses(len(sensors.charges)), Sidesteps(sensors)

    @property
    def top_speed(self) -> float:
        return min(self._fastest, self.robot.limits.speed)

    @property
    def speed_limit(self) -> float:
        return min(self.top_speed, self._speed_cap)

    @property
    def radius(self) -> float:
        """That which is kept clear."""
        return self.robot.radius + self._margin

    @property
    def berth(self) -> float:
        """The radius to plan ways by. A drone that the wind may carry off needs more room."""
        return self.robot.radius + math.hypot(*self._sensors.foresight.motion.leeway) / 2

    def doubt_model(self, speed_cap: float, margin: float) -> None:
        """In m/s, and metres beyond the radius."""
        self._speed_cap, self._margin = speed_cap, margin
        self._sensors.excuse(margin)

    def use_room(self, room: Airspace) -> None:
        """Without the geofence."""
        self._room = room
        self._ways_back = Detours(room, len(self._sensors.charges), self.berth)

    def stop(self, now: float) -> Commands:
        count = len(self._sensors.charges)
        return Commands(np.full(count, VELOCITY), np.zeros((count, 4)))

    def filter(
        self, now: float, proposal: tuple[Situation, Array], controls: Sequence[Control]
    ) -> Commands:
        """The proposal has the policy's values (n, 4), as in Commands."""
        at, values = proposal[0], proposal[1].astype(float)
        values[~np.isfinite(values).all(axis=1)] = 0
        self._overrule(at, controls)
        who, sent = np.array([each.mode for each in controls]), np.zeros((len(controls), 3))
        kinds = np.where(at.phases == "landed", SILENT, VELOCITY)
        kinds[who == "policy"] = self._kind
        if (is_velocity := kinds == VELOCITY).any():
            wanted, turns = self._wanted(at, values, who)
            is_steered = is_velocity & ~self._sensors.is_blind
            sent = self._restrained(at, wanted, who) * is_steered[:, None]
            self._sidesteps.steer(at.now, sent, at.ahead[0], at.airspace, self.robot.radius)
            commands = as_command(at.own, sent)
            commands[:, 3] = turns
            values[is_velocity] = commands[is_velocity]
        values[kinds == SILENT] = 0
        # While it rises or lands, the plant decides how fast.
        np.copyto(sent[:, 2], self._sensors.own.velocities[:, 2], where=at.phases != "flying")
        self._sensors.foresight.note(at.now, sent)
        return Commands(kinds, values)

    def _overrule(self, at: Situation, controls: Sequence[Control]) -> None:
        own, runaway = self._sensors.own, _RUNAWAY_FACTOR * self.top_speed + _RUNAWAY_SPEED
        is_fast = np.square(own.velocities).sum(axis=1) > runaway**2
        is_astray = at.sight.surroundings.nearest < 0
        for drone in np.flatnonzero(is_fast | is_astray).tolist():
            if controls[drone].mode == "policy":
                reason = "too fast: braking" if is_fast[drone] else "out of bounds: flying back"
                controls[drone].mode, controls[drone].reason = "recovery", reason
        for drone in list(self.bypasses.leads):
            if controls[drone].mode == "policy":
                controls[drone].mode, controls[drone].reason = "recovery", "stuck: going round"
            elif controls[drone].mode != "recovery":
                del self.bypasses.leads[drone]
        if self._speed_cap <= at.sight.speed_limit < self.top_speed:
            for control in (each for each in controls if each.mode != "stopped"):
                control.reason = control.reason or CAUTIOUS

    def _wanted(self, at: Situation, proposed: Array, who: Array) -> tuple[Array, Array]:
        """Velocities (n, 3) in the map frame within the limits, and turn rates (n,)."""
        asked = proposed * (who == "policy")[:, None]
        for drone, human in at.humans.items():
            asked[drone] = np.clip((human.forward, *human[2:], human.turn), -_ABSURD, _ABSURD)
        heading = heading_of(components(at.own.orientations))
        wanted = np.array(from_heading(heading, components(asked[:, :3]))).T
        if (is_landing := at.phases == "landing").any():
            own, everyone = self._sensors.own.positions, self._sensors.last_known()
            wanted[is_landing] = avoidance.spread_out(own, everyone, self._room)[is_landing]
        if (is_recovering := who == "recovery").any():
            wanted[is_recovering] = self._recovery(at)[is_recovering]
        most = self.robot.limits.turn_rate
        return self._limited(wanted), np.minimum(np.maximum(asked[:, 3], -most), most)

    def _limited(self, velocities: Array) -> Array:
        return avoidance.within_limits(self.robot, velocities, self.speed_limit)

    def _restrained(self, at: Situation, wanted: Array, who: Array) -> Array:
        course, airspace = at.ahead[0], at.airspace
        is_outside = ~airspace.is_fenced_in(course.positions)
        cautions = np.where((who == "policy")[:, None], BOLD, CAREFUL)
        cautions[who == "recovery"] = BOLD
        size = self.radius, self.speed_limit
        bounds = bounds_of(self._sensors, airspace, at.ahead, cautions, *size, is_outside)
        if self._kind == VELOCITY and self.bypasses.is_due(at.now):
            self._watch_for_dead_ends(at, bounds, wanted * (who == "policy")[:, None])
        bounds.speeds[at.phases != "flying", :2] = FAR
        # One that is unsure of its place could back away from one thing into another.
        np.maximum(bounds.speeds, 0, out=bounds.speeds, where=self._sensors.is_reckoned[:, None])
        # Nor does one flee from where the others were long ago.
        to_others = bounds.speeds[:, -len(at.ahead[1].velocities) :]
        np.maximum(to_others, 0, out=to_others, where=self._sensors.is_misinformed[:, None])
        if airspace.ceiling < self._room.ceiling:
            # From above a geofence, a drone need not sink, but it may not climb.
            is_above = course.positions[:, 2] > airspace.ceiling
            bounds.speeds[is_above, 1] = np.maximum(bounds.speeds[is_above, 1], 0)
        # Only a recovery knows the way round obstacles, which may first lead further out.
        if (is_bound := is_outside & (who != "recovery") & (at.phases == "flying")).any():
            inwards = -planes.ways_in(airspace, course.positions).normals
            closing = (inwards[:, 0] * wanted).sum(axis=1)
            wanted[is_bound & (closing <= _LEAST_INWARD * np.hypot(*wanted.T[:2])), :2] = 0
            speeds = np.hstack([bounds.speeds, np.where(is_bound, 0, FAR)[:, None]])
            bounds = Bounds(np.hstack([bounds.normals, inwards]), speeds)
        wanted = self._sensors.shadows.slowed(wanted, self.speed_limit)
        motion = self._sensors.foresight.motion
        return self._limited(braking.restrain(motion, course, bounds, wanted))

    def _watch_for_dead_ends(self, at: Situation, bounds: Bounds, asked: Array) -> None:
        """`asked` (n, 3) by the policy. Other drones are no dead end, since they make way."""
        excess = -planes.along(bounds.normals, asked) - np.maximum(bounds.speeds, 0)
        is_barred = np.asarray((excess[:, 2 : -len(at.ahead[1].velocities)] > _BARRED).any(axis=1))
        prisms = at.airspace.including(list(self._sensors.columns.values())).prisms
        self.bypasses.watch(at.now, at.own.positions, at.sight.goals, is_barred, prisms)

    def _recovery(self, at: Situation) -> Array:
        """Velocities (n, 3) by the classical baseline. A drone outside the geofence heads for the
        nearest place inside, and heeds only real things: the fence would push it into them."""
        positions, goals = at.own.positions, at.sight.goals.copy()
        for drone, place in self.bypasses.leads.items():
            goals[drone] = place
        velocities = avoidance.seek(self.robot, at.own, at.sight._replace(goals=goals))
        if (is_outside := ~at.airspace.holds(positions)).any():
            inside = at.airspace.nearest_free(positions, _WELL_INSIDE)
            sight = at.sight._replace(
                goals=self._ways_back.aims(at.now, positions, inside),
                goal_velocities=np.zeros_like(positions),
                surroundings=self._room.around(positions),
            )
            velocities[is_outside] = avoidance.seek(self.robot, at.own, sight)[is_outside]
        return velocities
