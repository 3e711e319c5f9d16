"""Recognising a preset in a robot's description."""

import math

import numpy as np

from alight.geometry import Array
from alight.ground.importing.draft import Draft
from alight.robots.ground import Lidar, Robot
from alight.robots.loading import load_robot, preset_names

_SAME_WHEELS = 0.02  # As a share of their radius, and of the track.
_CORNERS = 0.025  # Metres by which a description's boxes overstate a rounded body.
_SAME_LIDAR = 0.03


def preset_on_its_wheels(draft: Draft, points: Array) -> Robot | None:
    """Of those with the draft's drive, one that covers the points (n, 3), or else the nearest."""
    drive = draft.values()["drive"]

    def unlikeness(robot: Robot) -> float:
        return max(abs(drive[x] / getattr(robot.drive, x) - 1) for x in ("wheel_radius", "track"))

    robots = (each for each in map(load_robot, preset_names()) if isinstance(each, Robot))
    alike = [x for x in robots if x.drive.kind == drive["kind"] and unlikeness(x) < _SAME_WHEELS]
    return min(alike, key=lambda each: (not covers(each, points), unlikeness(each)), default=None)


def covers(robot: Robot, points: Array) -> bool:
    return bool(robot.footprint.clearance(points[:, 0], points[:, 1]).max() <= _CORNERS)


def could_stand_for(preset: Robot, robot: Robot) -> bool:
    """Whether a robot that extends it has its footprint, limits, and lidar's mount and view."""

    def placing(lidar: Lidar) -> list[float]:
        facing = math.cos(lidar.yaw), math.sin(lidar.yaw), lidar.upside_down
        return [lidar.x, lidar.y, *facing, lidar.field_of_view]

    is_alike = (robot.footprint, robot.limits) == (preset.footprint, preset.limits)
    return is_alike and np.allclose(placing(robot.lidar), placing(preset.lidar), 0, _SAME_LIDAR)
