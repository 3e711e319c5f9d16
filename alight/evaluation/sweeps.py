"""Robots that differ from one in a single respect, by more and more."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from alight.errors import AlightError
from alight.robots import AnyRobot, Quadrotor
from alight.robots.loading import robot_from


class Factor(NamedTuple):
    unit: str
    levels: tuple[float, ...]
    changes: Callable[[Any, float], dict[str, Any]]
    """From the robot and a level, to the keys that differ, as in "dynamics.delay"."""


def _added(key: str, unit: str, *levels: float) -> Factor:
    section, name = key.split(".")
    return Factor(
        f"{unit} more", levels, lambda r, x: {key: getattr(getattr(r, section), name) + x}
    )


def _loaded(robot: Any, factor: float) -> dict[str, Any]:
    """The same motors speed it up less."""
    limits = {
        f"limits.{x}": getattr(robot.limits, x) / factor
        for x in ("acceleration", "turn_acceleration")
    }
    return {"mass": robot.mass * factor, **limits}


def _worn(robot: Any, share: float) -> dict[str, Any]:
    left, right = robot.dynamics.wheel_scale
    return {"dynamics.wheel_scale": (left * (1 - share), right)}


def _carrying(robot: Any, factor: float) -> dict[str, Any]:
    """By the ranges, since the controller on board knows the nominal values."""
    return {
        "randomise.mass": [each * factor for each in robot.randomise.mass],
        "randomise.thrust_to_weight": [each / factor for each in robot.randomise.thrust_to_weight],
    }


_GROUND = {
    "delay": _added("dynamics.delay", "s", 0.1, 0.2, 0.3, 0.4),
    "lag": _added("dynamics.lag", "s", 0.1, 0.2, 0.3, 0.4),
    "mass": Factor("times", (1.5, 2, 3, 5), _loaded),
    "worn_wheel": Factor("of the left one's size", (0.05, 0.1, 0.2, 0.3), _worn),
    "slip": _added("dynamics.slip", "of the travel", 0.1, 0.2, 0.3, 0.45),
    "lidar_noise": _added("lidar.noise", "m", 0.01, 0.02, 0.04, 0.08),
    "lidar_dropout": _added("lidar.dropout", "of the beams", 0.1, 0.2, 0.3, 0.45),
    "lidar_yaw": _added("lidar.yaw", "rad", 0.05, 0.1, 0.2, 0.3),
}
_FLIGHT = {
    "delay": _added("radio.delay", "s", 0.05, 0.1, 0.2, 0.4),
    "lag": _added("motors.lag", "s", 0.02, 0.04, 0.08, 0.16),
    "mass": Factor("times", (1.1, 1.2, 1.3, 1.5), _carrying),
    "wind": Factor(
        "m/s more", (0.5, 1, 2, 3), lambda r, x: {"air.wind": (r.air.wind[0] + x, r.air.wind[1])}
    ),
    "position_noise": _added("sensors.position_noise", "m", 0.01, 0.02, 0.05, 0.1),
    "velocity_noise": _added("sensors.velocity_noise", "m/s", 0.05, 0.1, 0.2, 0.4),
}


def factors_for(robot: AnyRobot) -> dict[str, Factor]:
    return _FLIGHT if isinstance(robot, Quadrotor) else _GROUND


def variants_of(robot: AnyRobot, factor: Factor) -> Iterator[tuple[float, AnyRobot]]:
    """Each level, as far as a robot file can describe it."""
    for level in factor.levels:
        values = robot.model_dump()
        for key, value in factor.changes(robot, level).items():
            section, _, name = key.rpartition(".")
            (values[section] if section else values)[name] = value
        try:
            yield level, robot_from(values, robot.name)
        except AlightError:
            return
