"""How a robot differs from its file, in a form that survives edits of that file."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from alight.robots.model import RobotModel

Differences = dict[str, tuple[Any, Any]]
"""By a key such as `dynamics.delay`: what the file states, and what was found."""

_NOT_OF_THE_BODY = {"name", "family", "asset", "drivers"}
_WHOLE = {"footprint"}  # Half of one shape and half of another is none.
_MUCH, _LEAST = 0.15, 0.03
"""A number has changed if it has by this share, and by this much in its SI unit."""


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


def has_changed(before: RobotModel, after: RobotModel) -> bool:
    """By more than two fits of one robot differ."""
    return any(_is_large(key, *pair) for key, pair in differences(before, after).items())


def still_holding(robot: RobotModel, known: Differences) -> Differences:
    """Those in which the robot is about as it was found, with its own values."""
    edits = _edits(robot, known).items()
    return {key: (known[key][0], x) for key, (found, x) in edits if not _is_large(key, found, x)}


def overruled(robot: RobotModel, known: Differences) -> Differences:
    """By key: what was found, and the far different value that an edit has put in its place."""
    return {key: pair for key, pair in _edits(robot, known).items() if _is_large(key, *pair)}


def _edits(robot: RobotModel, known: Differences) -> Differences:
    """Where the robot is no longer as it was stated: what was found, and its own value."""
    values = _values(robot) if known else {}
    return {
        key: (found, values[key])
        for key, (stated, found) in known.items()
        if key in values and values[key] != stated
    }


def _is_large(key: str, old: Any, new: Any) -> bool:
    """Any change of a shape counts."""
    if old == new or key.startswith("randomise."):
        return False
    if type(new) not in (float, int, list) or np.shape(old) != np.shape(new):
        return True
    return bool((np.abs(np.subtract(new, old)) > np.maximum(_MUCH * np.abs(old), _LEAST)).any())


def _values(robot: RobotModel) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in robot.model_dump(mode="json", exclude=_NOT_OF_THE_BODY).items():
        if isinstance(value, dict) and key not in _WHOLE:
            values |= {f"{key}.{name}": each for name, each in value.items()}
        else:
            values[key] = value
    return values
