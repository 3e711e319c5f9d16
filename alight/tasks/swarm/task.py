"""The swarm task's observation and action."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from alight.flight.states import Sight, States
from alight.geometry import Array
from alight.quadrotor import controller
from alight.quadrotor.rotations import heading_of
from alight.quadrotor.vectors import components
from alight.robots.loading import AnyRobot, of_family
from alight.robots.quadrotor import Quadrotor
from alight.tasks.swarm import features
from alight.tasks.task import Input, Output, input_slices
from alight.util.settings import Settings, validate

ActionLevel = Literal["rotor", "velocity"]
HEADING_FRAME, BODY_FRAME = "heading", "base_link"
SLOWEST_LIMIT = 0.3
"""Training's speed limits run from this to the task's `speed`."""
VELOCITY_RATE = 25
_MOTORS = ("front_right", "rear_right", "rear_left", "front_left")
_EFFORT_SECONDS = {"rotor": (0.05,) * 4 + (0.5,), "velocity": (0.15,) * 3}


class SwarmSettings(Settings):
    action: ActionLevel = "velocity"
    neighbours: Annotated[int, Field(ge=2, le=8)] = 4
    obstacles: Annotated[int, Field(ge=2, le=8)] = 4
    speed: PositiveFloat
    """The greatest speed that the policy can fly at."""
    climb_speed: PositiveFloat


class SwarmTask:
    """A drone's own state, goal, nearest neighbours and obstacles in; four thrusts or a velocity
    out. Nothing depends on the number of drones."""

    name = "swarm"

    def __init__(self, robot: AnyRobot, settings: Mapping[str, Any] | None = None) -> None:
        self.robot = robot = of_family(robot, Quadrotor)
        limits = {"speed": robot.limits.speed, "climb_speed": robot.limits.climb_speed}
        self.settings = validate(SwarmSettings, limits | dict(settings or {}), "the swarm task")
        self.is_rotor = self.settings.action == "rotor"
        self.control_rate = float(controller.RATE if self.is_rotor else VELOCITY_RATE)
        self.inputs, self.outputs = _inputs(self.settings), _outputs(self.settings)
        self._slices = input_slices(self.inputs)
        seconds = np.array(_EFFORT_SECONDS[self.settings.action])
        self.effort_blends = 1 - np.exp(-1 / (self.control_rate * seconds))
        hovering = 2 / robot.thrust_to_weight - 1 if self.is_rotor else 0.0
        self.resting_efforts = np.full(len(seconds), hovering)

    def misfits(self, trained_on: AnyRobot) -> list[str]:
        there = of_family(trained_on, Quadrotor)
        return [
            f"its {name} is {value:.3g}{unit}, and the policy's {low:.3g} to {high:.3g}"
            for name, unit, value, (low, high) in _fit_measures(self.robot, there, self.is_rotor)
            if not 0.9 * low <= value <= 1.1 * high
        ]

    def observe(self, own: States, efforts: Array, sight: Sight) -> Array:
        """Observations (n, inputs). `efforts` (n, any) is what `remember` keeps."""
        orientation, velocity = components(own.orientations), components(own.velocities)
        heading, near, radius = heading_of(orientation), sight.surroundings, self.robot.radius
        goal = features.goal_features(heading, components(sight.goals - own.positions))
        itself = features.own_features(
            heading,
            components(sight.goal_velocities),
            velocity,
            orientation,
            components(own.rates),
            near.below - radius,
            near.above - radius,
        )
        limit = np.full(len(efforts), max(sight.speed_limit, SLOWEST_LIMIT))

        # Members run along the first axis from here on, and drones along the second.
        chosen = _nearest(np.square(sight.offsets).sum(axis=2), self.settings.neighbours)
        relative = sight.other_velocities[chosen[1]] - own.velocities
        neighbours = features.neighbour_features(
            heading, components(sight.offsets[chosen]), components(relative)
        )
        chosen = _nearest(near.distances, self.settings.obstacles)
        away = near.away_x[chosen], near.away_y[chosen], near.distances[chosen] - radius
        obstacles = features.obstacle_features(heading, *away, velocity, goal)

        observations = np.zeros((len(efforts), self._slices["obstacles"].stop), np.float32)
        columns = *goal, *itself, limit, *efforts.T
        observations[:, : len(columns)].T[:] = columns
        for name, members in (("neighbours", neighbours), ("obstacles", obstacles)):
            rows = np.array(members).T.reshape(len(efforts), -1)
            observations[:, self._slices[name]][:, : rows.shape[1]] = rows
        return observations

    def remember(self, efforts: Array, actions: Array) -> Array:
        """The efforts after one more period: running means of the actions (n, outputs), which
        tell a policy without memory what its motors are doing, and what hovering takes."""
        if self.is_rotor:
            actions = np.column_stack([actions, actions.mean(axis=1)])
        return efforts + self.effort_blends * (actions - efforts)

    def velocities_of(self, actions: Array, speed_limit: float) -> Array:
        """Setpoints (n, 3) in the heading frame."""
        speeds = self.settings.speed, self.settings.climb_speed, speed_limit
        return np.column_stack(features.velocity_of(components(actions), *speeds))

    def actions_of(self, velocities: Array) -> Array:
        return np.clip(velocities / [output.high for output in self.outputs], -1, 1)

    def headway(self, observation: Array) -> float:
        """Far from the goal, the speed towards it over the limit; near it, how near."""
        goal, velocity = (observation[self._slices[name]] for name in ("goal", "velocity"))
        limit = observation[self._slices["speed_limit"]][0]
        return float(goal @ velocity / limit + (1 - math.hypot(*goal)) ** 2)


def _nearest(distances: Array, count: int) -> tuple[Array, Array]:
    """The index (count or fewer, n) of the least in each of n rows."""
    return np.arange(len(distances)), distances.argsort(axis=1)[:, :count].T


def _fit_measures(
    here: Quadrotor, there: Quadrotor, is_rotor: bool
) -> list[tuple[str, str, float, tuple[float, float]]]:
    """What a policy relies on: name, unit, the value here, and the range that it was trained on."""

    def agility(robot: Quadrotor) -> float:
        return 4 * robot.motors.thrust * robot.arm / math.sqrt(2) / robot.inertia[0]

    spread = there.randomise
    lift, lag = there.thrust_to_weight, there.motors.lag
    (weakest, strongest), slowest = spread.thrust_to_weight, spread.motor_lag[1]
    measures = [
        ("radius", " m", here.radius, (0.0, 1.6 * there.radius)),
        ("motor lag", " s", here.motors.lag, (0.0, lag * slowest)),
    ]
    if not is_rotor:  # The controller on board makes up for the rest.
        return measures
    least = agility(there) * weakest / (spread.arm[1] * spread.inertia[1])
    most = agility(there) * strongest / (spread.arm[0] * spread.inertia[0])
    return [
        *measures,
        ("thrust over weight", "", here.thrust_to_weight, (lift * weakest, lift * strongest)),
        ("torque over inertia", " rad/s^2", agility(here), (least, most)),
    ]


def _outputs(settings: SwarmSettings) -> tuple[Output, ...]:
    if settings.action == "rotor":
        return tuple(
            Output(name=name, unit="share of full thrust", frame=BODY_FRAME, low=0, high=1)
            for name in _MOTORS
        )
    tops = {"forward": settings.speed, "left": settings.speed, "up": settings.climb_speed}
    return tuple(
        Output(name=name, unit="m/s", frame=HEADING_FRAME, low=-top, high=top)
        for name, top in tops.items()
    )


def _inputs(settings: SwarmSettings) -> tuple[Input, ...]:
    def described(
        name: str, size: int, unit: str, scale: float, meaning: str, **more: Any
    ) -> Input:
        values = {"frame": HEADING_FRAME, "size": size * more.get("members", 1)} | more
        return Input(name=name, unit=unit, scale=scale, meaning=meaning, **values)

    seconds, speed = _EFFORT_SECONDS[settings.action], settings.speed
    efforts = f"running means of each action, and of all thrusts together, over {seconds} s"
    neighbour = "each: nearness; and times that its direction, relative velocity and closing speed"
    obstacle = (
        "each: nearness; and times that its level direction, the closing speed, and the "
        "direction's dot and cross product with `goal`"
    )
    return (
        described("goal", 3, "1", 0.4, "the way to the goal, over 0.6 m plus its length"),
        described("goal_velocity", 3, "m/s", 0.6, "of the goal"),
        described("velocity", 3, "m/s", 0.6, "of the drone"),
        described("tilt", 2, "1", 0.2, "x and y of the body's z axis"),
        described("rates", 3, "rad/s", 2.5, "by the gyroscope", frame=BODY_FRAME),
        described("floor_and_ceiling", 2, "1", 0.4, "nearness of what is below, and above"),
        described("speed_limit", 1, "m/s", speed / 3, "of the room", offset=0.6 * speed),
        described("efforts", len(seconds), "1", 0.3, efforts),
        described("neighbours", 8, "1, m/s", 0.25, neighbour, members=settings.neighbours),
        described("obstacles", 6, "1, m/s", 0.25, obstacle, members=settings.obstacles),
    )
