"""The lessons of the place, as the planner, the policy and the safety filter are shown them."""

import math
from dataclasses import replace

import numpy as np

from alight.geometry import Array, Pose
from alight.ground.routes.navigator import Navigator
from alight.ground.routes.route import Route
from alight.ground.routes.taught import Taught
from alight.ground.scan import Beams
from alight.readings import ODOM_FRAME, Command
from alight.robots.ground import Robot
from alight_policies.runtime.behaviour import Control, PilotSetup
from alight_policies.runtime.lessons import Lane, Lessons
from alight_policies.runtime.nav.sensors import SensorMonitor
from alight_policies.runtime.nav.teaching.outline import closing_rates
from alight_policies.runtime.nav.teaching.unseen import discs_of

PASSING = "creeping where it was taught of an obstacle"
_SIGHT, _RIM_SPACING = 4.0, 0.05  # Metres.
_CREEP, _CREEPS_WITHIN = 0.15, 0.15  # Metres a second, and metres.


class Places:
    """Without `pose`, lessons are in odom, and last as long as that does."""

    def __init__(self, setup: PilotSetup, sensors: SensorMonitor, navigator: Navigator) -> None:
        self._setup, self._sensors, self._navigator = setup, sensors, navigator
        self._localiser = sensors.localiser
        self._in_odom = self._shown = Lessons()
        self.discs = np.empty((0, 3))
        """Of the obstacles in `lessons`: x, y and a radius."""
        self._is_guessed = self._is_tried = np.zeros(0, bool)
        self._route: Route | None = None
        self._in_sight, self._tried_rims = np.empty((0, 3)), np.empty((0, 2))

    @property
    def robot(self) -> Robot:
        """The model in use."""
        return self._sensors.robot

    @property
    def lessons(self) -> Lessons:
        """In the localiser's frame."""
        return self._setup.current_lessons if self._localiser.is_localised else self._in_odom

    def learn(self, lessons: Lessons) -> None:
        if self._localiser.is_localised and self._setup.practice is not None:
            self._setup.practice.lessons = lessons
        else:
            self._in_odom = lessons
        self.update()

    @property
    def in_words(self) -> str:
        """What has been learned, for `status`; empty if nothing has."""
        outline, said = self.robot.footprint, []
        if self._sensors.growth:
            sizes = outline.length, outline.width
            size = (
                f"{2 * outline.radius:.2f}" if outline.radius else "{:.2f} x {:.2f}".format(*sizes)
            )
            said.append(f"its outline is {size} m across")
        if count := len(self.discs):
            said.append(f"{count} spot{'s' * (count > 1)} to keep away from")
        if count := len(self._shown.lanes):
            said.append(f"{count} stretch{'es' * (count > 1)} of lane")
        return "; ".join(said)

    def lose_odometry(self) -> None:
        self._in_odom = Lessons()

    def update(self) -> None:
        """In every step, once the readings are in."""
        if self._localiser.is_localised and (self._in_odom.obstacles or self._in_odom.lanes):
            self._carry_onto_map()
        if (lessons := self.lessons) is not self._shown:
            self._show(lessons)
        if len(self.discs):
            self._look_around()

    def seen_in(self, beams: Beams) -> Beams:
        """From the learned outline, and as if the lidar saw the obstacles too, so that any policy
        steers round them."""
        if len(self._in_sight):
            beams = self._with_discs(beams, self._in_sight)
        elif not self._sensors.growth:
            return beams
        is_return, gaps = np.isfinite(beams.ranges), beams.clearances.copy()
        gaps[is_return] = np.maximum(self.robot.footprint.clearance(*beams.points[is_return].T), 0)
        return replace(beams, clearances=gaps)

    def slowed(self, command: Command, control: Control) -> Command:
        """To a creep into a guessed obstacle that is being tried. The operator, who may know
        better, may creep into any: the safety filter is then not shown them."""
        sensors, footprint = self._sensors, self.robot.footprint
        is_by_hand = control.mode == "operator"
        if control.is_direct:
            return command
        if not len(rims := sensors.taught if is_by_hand else self._tried_rims):
            return command
        within = _CREEPS_WITHIN + (0.0 if is_by_hand else abs(sensors.velocity.forward))
        near = rims[footprint.clearance(*rims.T) < within]
        if not (closing_rates(footprint, near, command) > 0.2).any():
            return command
        if is_by_hand and abs(sensors.velocity.forward) < 1.5 * _CREEP:
            sensors.taught = rims[:0]
        swing = abs(command.turn) * (footprint.outer_radius - footprint.inner_radius)
        share = _CREEP / max(abs(command.forward), swing, _CREEP)
        control.reason = control.reason or PASSING
        return Command(share * command.forward, share * command.turn)

    def _with_discs(self, beams: Beams, discs: Array) -> Beams:
        mount = np.array([self.robot.lidar.x, self.robot.lidar.y])
        rays = np.column_stack([np.cos(beams.directions), np.sin(beams.directions)])
        along = rays @ (centres := discs[:, :2] - mount).T
        squares = along**2 - (centres**2).sum(axis=1) + discs[:, 2] ** 2
        hits = along - np.sqrt(np.maximum(squares, 0.0))
        nearest = np.where((squares > 0) & (hits > 0), hits, np.inf).min(axis=1)
        is_hit = np.isfinite(nearest) & ~(beams.ranges < nearest)
        ranges, points = beams.ranges.copy(), beams.points.copy()
        ranges[is_hit], points[is_hit] = (
            nearest[is_hit],
            mount + rays[is_hit] * nearest[is_hit, None],
        )
        return replace(beams, ranges=ranges, points=points)

    def _show(self, lessons: Lessons) -> None:
        before, self._shown, self.discs = self.discs, lessons, discs_of(lessons.obstacles)
        self._is_guessed = np.array([each.guessed for each in lessons.obstacles], bool)
        self._is_tried = np.zeros(len(self.discs), bool)
        self._in_sight, self._tried_rims = self.discs[:0], self.discs[:0, :2]
        self._sensors.taught = self._tried_rims
        lanes = np.reshape([(each.start, each.end) for each in lessons.lanes], (-1, 2, 2))
        taught = Taught(self.discs[~self._is_guessed], self.discs[self._is_guessed], lanes)
        self._navigator.use_taught(taught)
        if not set(map(tuple, self.discs.tolist())) <= set(map(tuple, before.tolist())):
            self._navigator.replan()  # The route in use may lead into a new one.
        self._route = None

    def _look_around(self) -> None:
        # A route that the user gave is no sign that there is no other way.
        if (route := self._navigator.planned) is not self._route:
            self._route, self._is_tried = route, self._crossed_by(route)
        centres, radii = self._localiser.pose.to_child(self.discs[:, :2]), self.discs[:, 2]
        gaps = np.hypot(*centres.T) - radii
        # A robot that stands in one must be able to leave it.
        is_near, discs = (gaps > 0) & (gaps < _SIGHT), np.column_stack([centres, radii])
        self._in_sight = discs[is_near & ~self._is_tried]
        self._sensors.taught = _rims(self._in_sight)
        self._tried_rims = _rims(discs[is_near & self._is_tried])

    def _crossed_by(self, route: Route | None) -> Array:
        """(discs,): the guessed ones that the planner has found no way round."""
        is_crossed = np.zeros(len(self.discs), bool)
        if route is not None and len(guessed := self.discs[self._is_guessed]):
            gaps = np.abs((guessed[:, :2] @ (1, 1j))[:, None] - route.points @ (1, 1j))
            gaps, room = gaps - guessed[:, 2:], self.robot.footprint.inner_radius
            if len(crossing := np.flatnonzero(gaps.min(axis=0) < 0.8 * room)):
                is_crossed[self._is_guessed] = gaps[:, crossing].min(axis=1) < 2 * room
        return is_crossed

    def _carry_onto_map(self) -> None:
        origin, old = self._localiser.from_fixed(ODOM_FRAME) or Pose(), self._in_odom

        def moved(point: tuple[float, ...]) -> tuple[float, float]:
            x, y = np.round(origin.to_parent(point), 2).tolist()
            return x, y

        obstacles = (x.model_copy(update={"centre": moved(x.centre)}) for x in old.obstacles)
        lanes = (Lane(start=moved(x.start), end=moved(x.end)) for x in old.lanes)
        self._in_odom, known = Lessons(), self.lessons
        known = known.with_obstacles(*known.obstacles, *obstacles)
        self.learn(known.with_lanes(*known.lanes, *lanes))


def _rims(discs: Array) -> Array:
    """Points (n, 2) close together round the discs."""
    counts = np.ceil(math.tau * discs[:, 2] / _RIM_SPACING).astype(int)
    x, y, radii = discs.repeat(counts, axis=0).T
    angles = np.arange(counts.sum()) * math.tau / counts.repeat(counts)
    return np.column_stack([x + radii * np.cos(angles), y + radii * np.sin(angles)])
