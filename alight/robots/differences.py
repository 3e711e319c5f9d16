"""How a robot differs from its file, in a form that survives edits of that file."""

from collections.abc import Mapping
from typing import Any

from alight.robots.model import RobotModel

Differences = dict[str, tuple[Any, Any]]
"""By a key such as `dynamics.delay`: what the file states, and what was found."""

_NOT_OF_THE_BODY = {"name", "family", "asset", "drivers"}
_WHOLE = {"footprint"}  # Half of one shape and half of another is none.


def differences(stated: RobotModel, found: RobotModel) -> Differences:
    before, after = _values(stated), _values(found)
    return {key: (before.get(key), x) for key, x in after.items() if x != before.get(key)}


def carried_over(robot: RobotModel, known: Mapping[str, tuple[Any, Any]]) -> dict[str, Any]:
    """The changes, by section, that still apply. A key that has been edited since knows better."""
    values, changes = _values(robot) if known else {}, dict[str, Any]()
    for key, (stated, found) in known.items():
        if key in values and values[key] == stated:
            section, _, name = key.partition(".")
            changes[section] = {**changes.get(section, {}), name: found} if name else found
    return changes


def _values(robot: RobotModel) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in robot.model_dump(mode="json", exclude=_NOT_OF_THE_BODY).items():
        if isinstance(value, dict) and key not in _WHOLE:
            values |= {f"{key}.{name}": each for name, each in value.items()}
        else:
            values[key] = value
    return values
