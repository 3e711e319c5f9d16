"""The nav task's observation and action."""

import inspect
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from alight.errors import AlightError
from alight.geometry import Array, wrap_angle
from alight.ground.scan import Beams, sector_clearances
from alight.readings import BASE_FRAME, Command
from alight.robots.ground import Robot
from alight.robots.loading import AnyRobot, of_family
from alight.tasks.nav.observer import Extras, NavObserver
from alight.tasks.nav.selection import Selection
from alight.tasks.nav.settings import AXES, NavSettings, NavTerm
from alight.tasks.nav.terms import HALF_NEAR, NavState
from alight.tasks.task import Output, input_slices
from alight.tasks.terms import values_of
from alight.util.settings import validate

_UNITS = {"forward": "m/s", "turn": "rad/s"}
_NO_EXTRAS = Extras(np.zeros(0), np.zeros(2), np.zeros(2))


class NavTask:
    """By default lidar, route and speeds in; a forward speed and a turn rate out."""

    name = "nav"

    def __init__(self, robot: AnyRobot, settings: Mapping[str, Any] | None = None) -> None:
        self.robot = robot = of_family(robot, Robot)
        usual = NavSettings.for_robot(robot)
        given = validate(NavSettings, dict(usual) | dict(settings or {}), "the nav task's settings")
        self.settings = given.completed(robot)
        self.control_rate = self.settings.control_rate
        self.lookaheads = np.array(self.settings.lookaheads)
        self.ramps = np.array(self.settings.accelerations) / self.control_rate
        self.selection = Selection(self.settings, robot.lidar)
        self.reads_extras = not {x.term for x in given.observation} <= {
            x.term for x in usual.observation
        }
        if self.reads_extras:
            self._check_takes_extras()
        self.inputs, limits = self.selection.layout.inputs, self.settings.limits
        self.outputs = tuple(
            Output(name=name, unit=_UNITS[name], frame=BASE_FRAME, low=low, high=high)
            for name, (low, high) in limits.items()
        )
        self.places = [list(limits).index(axis) for axis in AXES]
        """Where forward and turn lie in an action."""
        self._middle = [sum(limits[axis]) / 2 for axis in AXES]
        self._reach = [(limits[axis][1] - limits[axis][0]) / 2 for axis in AXES]
        self._slices = input_slices(self.inputs)

    @cached_property
    def tells_headway(self) -> bool:
        """Whether `headway` can be read from an observation. If not, the pilot records it."""
        if type(self).headway is not NavTask.headway:
            return True
        entries, declared = self.settings.observation, input_slices(self.inputs)
        return self.settings.frame_stack == 1 and all(
            next((x for x in entries if x.term == name), None) == NavTerm(term=name)
            and declared.get(name) == self._slices[name]
            for name in ("route", "speed")
        )

    def misfits(self, trained_on: AnyRobot) -> list[str]:
        here, there = _fit_measures(self.robot), _fit_measures(of_family(trained_on, Robot))
        misfits = [
            f"its {name} is {value:.3g} {unit}, and the policy's {there[name][0]:.3g}"
            for name, (value, unit, tolerance) in here.items()
            if abs(value - there[name][0]) > tolerance
        ]
        # Lower limits are a way to be careful, but a policy cannot make up for much lower ones.
        needs = (
            ("top speed", self.robot.limits.speed, max(map(abs, self.settings.speeds)) / 2, "m/s"),
            ("top turn rate", self.robot.limits.turn_rate, self.settings.turn_rate / 2, "rad/s"),
            ("lidar's range", self.robot.lidar.range_max, self.settings.sight - 0.01, "m"),
        )
        return misfits + [
            f"its {name} is {value:.3g} {unit}, and the policy needs {needed:.3g}"
            for name, value, needed, unit in needs
            if value < needed
        ]

    def observer(self) -> NavObserver:
        return NavObserver(self)

    def nearness(self, beams: Beams) -> Array:
        """(sectors,) from 0 for nothing in sight to 1 for touching."""
        clearances = sector_clearances(beams, self.settings.sectors, self.settings.sight)
        return HALF_NEAR / (HALF_NEAR + clearances)

    def observe(
        self,
        nearness: Array,
        route: Array,
        velocity: Command,
        sent: Sequence[Command],
        extras: Extras = _NO_EXTRAS,
    ) -> Array:
        """One period's values of the terms, from the route's points (lookaheads, 2) in base_link,
        the measured velocity, and the last commands, newest first. An observer adds the history.
        It gives `extras` only if the task `reads_extras`."""
        (arcs, goal, action), picked = extras, self.selection.picked
        state = NavState(
            nearness,
            arcs[picked:],
            route,
            self.lookaheads,
            float(goal[0]),
            float(goal[1]),
            velocity.forward,
            velocity.turn,
            np.array([each[:2] for each in sent]),
            action,
            arcs[:picked],
        )
        return self.selection.layout.frame(values_of(self.selection.terms, state))

    def with_scan(self, observation: Array, beams: Beams, before: Array | None = None) -> Array:
        """A copy of the observation, as if the lidar had seen that. Older scans in its history come
        from `before`, which is what this gave a period earlier."""
        selection, changed = self.selection, observation.astype(np.float32)
        if self.inputs[: len(selection.layout.inputs)] != selection.layout.inputs:
            return changed  # Only the subclass knows where its scan lies.
        layout, blank = selection.layout, np.ones((len(self.lookaheads), 2))
        extras = _NO_EXTRAS._replace(arcs=selection.arcs.nearest(beams), goal=blank[0])
        seen = self.nearness(beams), blank, Command(), self.observer().sent, extras
        rescanned = (changed if before is None else before)[None, : layout.size].copy()
        layout.advance(rescanned, NavTask.observe(self, *seen)[None], np.array([before is None]))
        is_of_scan = np.flatnonzero(selection.is_of_scan[layout.sources])
        changed[is_of_scan] = rescanned[0, is_of_scan]
        return changed

    def headway(self, observation: Array) -> float:
        """0 unless it `tells_headway`."""
        if not (self.tells_headway and {"route", "speed"} <= self._slices.keys()):
            return 0.0
        ahead, speed = (observation[self._slices[name]] for name in ("route", "speed"))
        return self.headway_towards(ahead, float(speed[0]))

    def headway_towards(self, ahead: Array, speed: float) -> float:
        """Odometry's speed towards the point (2,) of the route, over top speed: a jump of the pose
        earns nothing."""
        return speed / self.settings.speeds[1] * math.cos(math.atan2(ahead[1], ahead[0]))

    def command_of(self, action: Array, previous: Command) -> Command:
        """One control period's ramp from the previous command towards what the action means."""
        # On two values, plain floats are several times quicker than NumPy, and a command waits.
        shares = np.asarray(action).tolist()
        axes = self.places, self._middle, self._reach, self.ramps.tolist(), previous[:2]
        parts = (
            min(max(middle + reach * min(max(shares[place], -1.0), 1.0), last - ramp), last + ramp)
            for place, middle, reach, ramp, last in zip(*axes, strict=True)
        )
        return Command(*parts)

    def action_of(self, command: Command) -> Array:
        """The action that comes nearest to a command."""
        action = (np.array([command.forward, command.turn]) - self._middle) / self._reach
        return np.clip(action[self.places], -1.0, 1.0).astype(np.float32)

    def _check_takes_extras(self) -> None:
        try:
            inspect.signature(self.observe).bind("nearness", "route", "velocity", "sent", "extras")
        except TypeError:
            raise AlightError(
                f"task {self.name} has its own `observe`, which takes no `extras`, and so can give "
                "only the default terms. Remove the others from `observation`, or use the task nav"
            ) from None


def _fit_measures(robot: Robot) -> dict[str, tuple[float, str, float]]:
    """What a policy relies on: value, unit and tolerance."""
    length, width = np.ptp(robot.footprint.outline(), axis=0)
    lidar = robot.lidar
    facing = 0.0 if lidar.sees_all_round else wrap_angle(lidar.yaw)
    return {
        "length": (length, "m", 0.2 * length),
        "width": (width, "m", 0.2 * width),
        "lidar's field of view": (lidar.field_of_view, "rad", 0.2),
        "lidar's direction": (facing, "rad", 0.2),
        "lidar's x": (lidar.x, "m", 0.06),
        "lidar's y": (lidar.y, "m", 0.06),
    }
