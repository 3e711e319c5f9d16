"""What the parameters of ros2_control's diff_drive_controller tell of a robot."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from alight.errors import AlightError
from alight.ground.importing.model import DIFFERENTIAL, Drive
from alight.util.files import MEBIBYTE, read_text
from alight.util.yaml_text import parse_yaml

_ACCELERATIONS = (
    "max_acceleration",
    "min_acceleration",
    "max_deceleration",
    "max_acceleration_reverse",
    "max_deceleration_reverse",
)
_LIMITS = {
    "speed": ("linear.x", "velocity", ["max_velocity"]),
    "reverse_speed": ("linear.x", "velocity", ["min_velocity"]),
    "turn_rate": ("angular.z", "velocity", ["max_velocity", "min_velocity"]),
    "acceleration": ("linear.x", "acceleration", _ACCELERATIONS),
    "turn_acceleration": ("angular.z", "acceleration", _ACCELERATIONS),
}
"""By the keys of a robot file's `limits`: the axis, the kind, and the parameters that bound it."""
TIMEOUT = "cmd_vel_timeout"
PARAMETERS = frozenset(
    [TIMEOUT]
    + [f"{axis}.has_{kind}_limits" for axis, kind, _ in _LIMITS.values()]
    + [f"{axis}.{name}" for axis, _, names in _LIMITS.values() for name in names]
)


def limits_in(parameters: Mapping[str, float]) -> dict[str, float]:
    """The tightest of each. NaN is no limit, and up to Jazzy a switch may turn a kind off."""
    limits = {}
    for key, (axis, kind, names) in _LIMITS.items():
        stated = (abs(parameters.get(f"{axis}.{name}", math.nan)) for name in names)
        bounds = list(filter(math.isfinite, stated))
        if bounds and parameters.get(f"{axis}.has_{kind}_limits", True):
            limits[key] = float(min(bounds))
    return limits


def read_controllers(path: Path, drive: Drive) -> None:
    """Adds what a file of the controller manager's parameters says."""
    try:
        values = list(_flattened(parse_yaml(read_text(path, "file", MEBIBYTE), str(path))))
    except AlightError:  # It may be a launch file's template, and the draft does without.
        return
    drive.plugins += [str(value) for name, value in values if name.endswith(".type")]
    own = {name.rpartition("ros__parameters.")[2]: value for name, value in values}
    if not any(DIFFERENTIAL.search(str(value)) for _, value in values):
        return
    numbers = {name: value for name, value in own.items() if isinstance(value, int | float)}
    drive.stated |= limits_in(numbers)
    for key, name in (("track", "wheel_separation"), ("wheel_radius", "wheel_radius")):
        if 0 < numbers.get(name, 0) < math.inf:
            drive.stated[key] = numbers[name]
    for side, name in ((1, "left_wheel_names"), (-1, "right_wheel_names")):
        if isinstance(joints := own.get(name), list):
            drive.sides |= dict.fromkeys(map(str, joints), side)


def _flattened(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flattened(inner, f"{name}.{key}")
    else:
        yield name, value
