"""The nav task's observation and action."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveFloat

from alight.geometry import Array, wrap_angle
from alight.ground.scan import Beams, sector_clearances
from alight.readings import BASE_FRAME, Command
from alight.robots.ground import Robot
from alight.robots.loading import AnyRobot, of_family
from alight.tasks.task import Input, Output, input_slices
from alight.util.settings import Settings, validate

HALF_NEAR = 0.15
"""The clearance, in metres, at which nearness is one half."""
REMEMBERED_COMMANDS = 2


class NavSettings(Settings):
    control_rate: Annotated[float, Field(ge=4, le=50)] = 10.0
    sectors: Annotated[int, Field(ge=8, le=1024)] = 72
    sight: PositiveFloat
    """Returns farther from the lidar than this are ignored, so that any lidar will do."""
    lookaheads: Annotated[tuple[PositiveFloat, ...], Field(min_length=1)]
    """Distances along the route to the points that the policy sees."""
    speeds: tuple[float, float]
    """The least and the greatest forward speed that the policy can ask for."""
    turn_rate: PositiveFloat
    accelerations: tuple[PositiveFloat, PositiveFloat]
    """Commands ramp no faster than this, forward and turning, whatever the policy asks for."""

    @classmethod
    def for_robot(cls, robot: Robot) -> "NavSettings":
        limits = robot.limits
        body = max(2 * robot.footprint.outer_radius, 0.35)
        # A policy that cannot see behind it may only creep backwards.
        reverse = limits.speed / 4 if robot.lidar.sees_all_round else min(limits.speed / 4, 0.1)
        return cls(
            sight=round(min(2.0 + limits.speed, robot.lidar.range_max), 2),
            lookaheads=tuple(round(body * lengths, 2) for lengths in (0.75, 1.75, 3.5)),
            speeds=(-min(limits.reverse_speed, reverse), limits.speed),
            turn_rate=min(limits.turn_rate, 2.0),
            accelerations=(limits.acceleration, limits.turn_acceleration),
        )


class NavTask:
    """Lidar, route and speeds in; a forward speed and a turn rate out."""

    name = "nav"

    def __init__(self, robot: AnyRobot, settings: Mapping[str, Any] | None = None) -> None:
        self.robot = robot = of_family(robot, Robot)
        self.settings = (
            NavSettings.for_robot(robot)
            if settings is None
            else validate(NavSettings, settings, "the nav task's settings")
        )
        self.control_rate = self.settings.control_rate
        self.lookaheads = np.array(self.settings.lookaheads)
        self.ramps = np.array(self.settings.accelerations) / self.control_rate
        (slowest, fastest), turn_rate = self.settings.speeds, self.settings.turn_rate
        self.outputs = (
            Output(name="forward", unit="m/s", frame=BASE_FRAME, low=slowest, high=fastest),
            Output(name="turn", unit="rad/s", frame=BASE_FRAME, low=-turn_rate, high=turn_rate),
        )
        self.inputs = _describe_inputs(self.settings)
        self._slices = input_slices(self.inputs)
        self._middle = np.array([(slowest + fastest) / 2, 0.0])
        self._reach = np.array([(fastest - slowest) / 2, turn_rate])

    def misfits(self, trained_on: AnyRobot) -> list[str]:
        here, there = _fit_measures(self.robot), _fit_measures(of_family(trained_on, Robot))
        misfits = [
            f"its {name} is {value:.3g} {unit}, and the policy's {there[name][0]:.3g}"
            for name, (value, unit, tolerance) in here.items()
            if abs(value - there[name][0]) > tolerance
        ]
        # Lower limits are a way to be careful, but a policy cannot make up for much lower ones.
        needs = (
            ("top speed", self.robot.limits.speed, self.settings.speeds[1] / 2, "m/s"),
            ("top turn rate", self.robot.limits.turn_rate, self.settings.turn_rate / 2, "rad/s"),
            ("lidar's range", self.robot.lidar.range_max, self.settings.sight - 0.01, "m"),
        )
        return misfits + [
            f"its {name} is {value:.3g} {unit}, and the policy needs {needed:.3g}"
            for name, value, needed, unit in needs
            if value < needed
        ]

    def nearness(self, beams: Beams) -> Array:
        """(sectors,) from 0 for nothing in sight to 1 for touching."""
        clearances = sector_clearances(beams, self.settings.sectors, self.settings.sight)
        return HALF_NEAR / (HALF_NEAR + clearances)

    def observe(
        self, nearness: Array, route: Array, velocity: Command, sent: Sequence[Command]
    ) -> Array:
        """The observation, from the route's points (lookaheads, 2) in base_link, the measured
        velocity, and the last REMEMBERED_COMMANDS commands, newest first. Training uses a compiled
        copy of this, in alight_sim/nav/episodes.py: docs/extending.md shows how to add a term."""
        # Far from the route, only its direction counts: the policy has seen nothing longer.
        lengths = np.maximum(np.hypot(*route.T), self.lookaheads)
        return np.concatenate(
            [
                nearness,
                (route / lengths[:, None]).ravel(),
                [velocity.forward, velocity.turn],
                [command.forward for command in sent],
                [command.turn for command in sent],
            ],
            dtype=np.float32,
        )

    def with_scan(self, observation: Array, beams: Beams) -> Array:
        """A copy of the observation, as if the lidar had seen that."""
        changed = observation.astype(np.float32)
        changed[self._slices["nearness"]] = self.nearness(beams)
        return changed

    def headway(self, observation: Array) -> float:
        """Odometry's speed along the route, over top speed: a jump of the pose earns nothing."""
        x, y = observation[self._slices["route"]][:2].tolist()
        speed = float(observation[self._slices["speed"]][0])
        return speed / self.settings.speeds[1] * math.cos(math.atan2(y, x))

    def command_of(self, action: Array, previous: Command) -> Command:
        """One control period's ramp from the previous command towards what the action means."""
        # On two values, plain floats are several times quicker than NumPy, and a command waits.
        axes = (
            each.tolist() for each in (np.asarray(action), self._middle, self._reach, self.ramps)
        )
        parts = (
            min(max(middle + reach * min(max(share, -1.0), 1.0), last - ramp), last + ramp)
            for share, middle, reach, ramp, last in zip(*axes, previous[:2], strict=True)
        )
        return Command(*parts)

    def action_of(self, command: Command) -> Array:
        """The action that comes nearest to a command."""
        action = (np.array([command.forward, command.turn]) - self._middle) / self._reach
        return np.clip(action, -1.0, 1.0).astype(np.float32)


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


def _describe_inputs(settings: NavSettings) -> tuple[Input, ...]:
    half_speed, half_turn = settings.speeds[1] / 2, settings.turn_rate / 2
    described = partial(Input, frame=BASE_FRAME)
    speeds = partial(described, unit="m/s", offset=half_speed, scale=half_speed)
    turn_rates = partial(described, unit="rad/s", scale=half_turn)
    sent = "the last commands, newest first"
    return (
        described(
            name="nearness",
            size=settings.sectors,
            unit="1",
            meaning=f"{HALF_NEAR} / ({HALF_NEAR} + metres from the footprint to the nearest "
            "return), by sector of beam direction, counter-clockwise from straight ahead",
            offset=0.15,
            scale=0.2,
            kind="ring",
        ),
        described(
            name="route",
            size=2 * len(settings.lookaheads),
            unit="1",
            meaning="x and y of the point at each lookahead along the route, over that lookahead",
            scale=0.5,
        ),
        speeds(name="speed", size=1, meaning="forward speed by odometry"),
        turn_rates(name="turn_rate", size=1, meaning="turn rate by odometry"),
        speeds(name="sent_speeds", size=REMEMBERED_COMMANDS, meaning=sent),
        turn_rates(name="sent_turn_rates", size=REMEMBERED_COMMANDS, meaning=sent),
    )
