"""What the parameters of ros2_control's diff_drive_controller tell of a robot."""

import math
from collections.abc import Mapping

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
