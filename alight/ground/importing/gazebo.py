"""What Gazebo's sensors and plugins tell of a robot, in SDF or in a URDF's <gazebo> elements."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from xml.etree.ElementTree import Element

from alight.geometry import Array
from alight.ground.importing.controller import read_controllers
from alight.ground.importing.elements import numbers_in
from alight.ground.importing.model import DIFFERENTIAL, Drive, Scanner

LIDARS = ("ray", "gpu_ray", "lidar", "gpu_lidar")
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
    "speed": {"max_velocity": 1.0, "max_linear_velocity": 1.0},
    "reverse_speed": {"min_velocity": -1.0, "min_linear_velocity": -1.0},
    "turn_rate": {"max_angular_velocity": 1.0},
    # Gazebo Classic applies a wheel's acceleration to its rim, in m/s^2.
    "acceleration": dict.fromkeys(
        ("wheelAcceleration", "max_wheel_acceleration", "max_acceleration"), 1.0
    )
    | {"max_linear_acceleration": 1.0},
    "turn_acceleration": {"max_angular_acceleration": 1.0},
}
"""The tags that Gazebo's generations have for each value, and the factor on each. The last wins."""
_OF_A_WHEEL = re.compile(r"(left|right)\w*joint", re.IGNORECASE)


def scanner_of(sensor: Element, link: str, frame: Array) -> Scanner:
    stated = {key: _number(sensor, path) for key, path in _OF_LIDAR.items()}
    first, last = (_number(sensor, f"*/scan/horizontal/{end}_angle") for end in ("min", "max"))
    return Scanner(
        link,
        frame,
        {key: value for key, value in stated.items() if value is not None},
        None if first is None or last is None else (min(first, last), max(first, last)),
        is_planar=(_number(sensor, "*/scan/vertical/samples") or 1) <= 1,
    )


def drive_of(plugins: Iterable[Element], locate: Callable[[str], Path | None]) -> Drive:
    """`locate` finds the files of ros2_control's parameters that a plugin names."""
    drive = Drive()
    for plugin in plugins:
        drive.plugins.append(name := plugin.get("filename", "").rpartition("/")[2])
        for parameters in plugin.findall("parameters"):
            if path := locate((parameters.text or "").strip()):
                read_controllers(path, drive)
        if not DIFFERENTIAL.search(name):
            continue
        for key, tags in _OF_DRIVE.items():
            for tag, factor in tags.items():
                # Zero turns a limit off, but for that on reversing.
                if (value := _number(plugin, tag)) or (value == 0 and key == "reverse_speed"):
                    drive.stated[key] = value * factor
        for child in plugin:
            if side := _OF_A_WHEEL.fullmatch(child.tag):
                drive.sides[(child.text or "").strip()] = 1 if side[1].lower() == "left" else -1
    return drive


def _number(element: Element, path: str) -> float | None:
    text = element.findtext(path, "").strip()
    return float(numbers_in(text, 1, f"<{path.rpartition('/')[2]}>")[0]) if text else None
