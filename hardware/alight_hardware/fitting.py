"""A robot with other devices than its file names."""

from collections.abc import Mapping
from typing import Any, TypeVar

from alight.core import registry
from alight.errors import AlightError
from alight.robots.loading import load_robot, preset_names
from alight.util.settings import validate

Fitted = TypeVar("Fitted", bound=Any)
"""A robot whose file has `drivers`."""


def fitted(robot: Fitted, drivers: Mapping[str, Any]) -> Fitted:
    """`drivers` replace those keys of the file's, unless they are empty. A base that takes the
    place of another brings its own wheels and sensors."""
    own = robot.drivers
    if own == type(own)() and robot.name in preset_names():  # As the robot inside a policy may be.
        preset = load_robot(robot.name)
        own = preset.drivers if preset.family == robot.family else own
    given = {key: value for key, value in drivers.items() if value}
    if misplaced := given.keys() - type(own).model_fields.keys():
        raise AlightError(f"{min(misplaced)} is not for a robot like {robot.name}. Leave it out")
    values = robot.model_dump() | {"drivers": own.model_dump() | given}
    refitted = validate(type(robot), values, "the drivers")
    base, own_base = (getattr(each, "base", "") for each in (refitted.drivers, own))
    if base and base != own_base and (own_base or robot.name in preset_names()):
        values |= registry.load("base", base).stock
    return validate(type(robot), values, "the drivers")


def stops_on_silence(robot: Any) -> bool | None:
    """Whether its own ROS driver stops it when `cmd_vel` falls silent. None if nobody has said."""
    drivers = fitted(robot, {}).drivers
    if drivers.times_out is None and drivers.base in registry.names("base"):
        return registry.load("base", drivers.base).times_out
    return drivers.times_out
