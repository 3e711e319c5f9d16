"""What a URDF's <gazebo> elements tell of its lidar and its drive."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from alight.geometry import Array
from alight.ground.importing.elements import numbers_in
from alight.ground.importing.model import Scanner, UnfitError
from alight.worlds.sdf.poses import UnreadableError, pose_of

_LIDARS = ("ray", "gpu_ray", "lidar", "gpu_lidar")
_OF_LIDAR = {
    "beams": "*/scan/horizontal/samples",
    "rate": "update_rate",
    "range_min": "*/range/min",
    "range_max": "*/range/max",
    "noise": "*/noise/stddev",
}
_OF_DRIVE = {
    "wheel_radius": {"wheel_radius": 1.0, "wheel_diameter": 0.5, "wheelDiameter": 0.5},
    "track": {"wheel_separation": 1.0, "wheelSeparation": 1.0},
    "speed": {"max_linear_velocity": 1.0, "max_velocity": 1.0},
    "reverse_speed": {"min_linear_velocity": -1.0, "min_velocity": -1.0},
    "turn_rate": {"max_angular_velocity": 1.0},
    "acceleration": {"max_linear_acceleration": 1.0, "max_acceleration": 1.0},
    "turn_acceleration": {"max_angular_acceleration": 1.0},
}
"""The tags that Gazebo's generations have for each value, and the factor on each."""


def scanners_of(robot: Element, frames: dict[str, Array]) -> Iterator[Scanner]:
    for extension in robot.findall("gazebo"):
        link = extension.get("reference", "")
        for sensor in extension.findall("sensor"):
            if link in frames and sensor.get("type") in _LIDARS:
                yield _scanner(sensor, link, frames)


def _scanner(sensor: Element, link: str, frames: dict[str, Array]) -> Scanner:
    try:
        base, pose = pose_of(sensor)
    except UnreadableError as error:
        raise UnfitError(f"the sensor on {link}: {error}") from error
    if base and base not in frames:
        raise UnfitError(f"the sensor on {link} is relative to '{base}'. Name a link")
    stated = {key: _number(sensor, path) for key, path in _OF_LIDAR.items()}
    first, last = (_number(sensor, f"*/scan/horizontal/{end}_angle") for end in ("min", "max"))
    return Scanner(
        link,
        frames[base or link] @ pose,
        {key: value for key, value in stated.items() if value is not None},
        None if first is None or last is None else (min(first, last), max(first, last)),
        is_planar=(_number(sensor, "*/scan/vertical/samples") or 1) <= 1,
    )


def controller_of(robot: Element) -> dict[str, float]:
    return {
        key: value * factor
        for plugin in _plugins(robot, "diff.?drive|skid.?steer")
        for key, tags in _OF_DRIVE.items()
        for tag, factor in tags.items()
        if (value := _number(plugin, tag)) is not None
    }


def is_holonomic(robot: Element) -> bool:
    return bool(_plugins(robot, "mecanum|omni|planar.?move"))


def _plugins(robot: Element, pattern: str) -> list[Element]:
    plugins = robot.findall("gazebo/plugin")
    return [each for each in plugins if re.search(pattern, each.get("filename", ""), re.I)]


def _number(element: Element, path: str) -> float | None:
    text = element.findtext(path, "").strip()
    return float(numbers_in(text, 1, f"<{path.rpartition('/')[2]}>")[0]) if text else None
