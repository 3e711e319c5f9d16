"""What a ground robot's path must keep clear of. Points are in base_link as of the last `odom`."""

from functools import cached_property

import cv2
import numpy as np

from alight.geometry import Array
from alight.robots.ground import Footprint
from alight_policies.runtime.nav.forecast import Forecast, Paths

MARGIN = 0.03
"""Metres that the footprint keeps from every return."""
_MOVER_MARGIN, _MOVER_SWERVE = 0.1, 0.15  # Metres, and how many more for each second ahead.
_MOVER_HEAD_START = np.array([0.0, 0.3, 0.6])[:, None, None]  # Seconds.
_STRAYING, _FANNING = 0.025, 0.2  # Metres for each metre ahead, and more for each radian.
_COVERED = 0.003
_HARMLESS_SPEED = 0.1
_LEAST_HOMING = 0.1  # Metres nearer to the geofence, for each metre driven outside it.


def _seen_from(path: Array, x: Array, y: Array) -> tuple[Array, Array]:
    """Coordinates (..., n), in base_link at each state of the path: (..., states, n)."""
    dx, dy, yaw = x - path[1, :, None], y - path[2, :, None], path[3, :, None]
    cos, sin = np.cos(yaw), np.sin(yaw)
    return cos * dx + sin * dy, cos * dy - sin * dx


def _straying(paths: Paths) -> Array:
    """How far the robot may be from each state. The paths are extremes: it may take any between
    them, and these fan out as their headings part."""
    _, x, y, *_, slid = paths.states
    metres = (_STRAYING + _FANNING * paths.fan) * np.hypot(x, y) + slid
    # The margin covers the first of it, or a robot inside that could not edge along a wall.
    return np.asarray(np.maximum(metres - _COVERED, 0.0))


class Points:
    """Things that stand still. Motion away from them is always allowed."""

    def __init__(
        self, footprint: Footprint, points: Array, forecast: Forecast, reason: str, doubt: float
    ) -> None:
        """The points (n, 2) may be misplaced by `doubt` metres."""
        self.reason = reason
        self._footprint, self._forecast, self._doubt = footprint, forecast, doubt
        self._x, self._y = points.T

    def allows(self, paths: Paths) -> bool:
        gaps = self._gaps(paths).min(axis=0)
        return bool(gaps.min() >= MARGIN or (gaps >= self._floors).all())

    def _gaps(self, paths: Paths) -> Array:
        seen = _seen_from(paths.states, self._x, self._y)
        return self._footprint.clearance(*seen) - (self._doubt + _straying(paths))[:, None]

    @cached_property
    def _floors(self) -> Array:
        """Where even braking ends inside the margin, the robot may come no nearer than that. This
        must not excuse running into something else, nor a harder blow where one is certain."""
        gaps = self._gaps(self._forecast.braking)
        least = gaps.min(axis=0)
        floors = np.maximum(min(MARGIN, least.min()), np.minimum(least - MARGIN / 2, MARGIN / 2))
        floors = np.where(least < MARGIN / 2, np.maximum(least, 0.0), floors)
        return np.asarray(np.minimum(floors, gaps[0]) - 1e-6)


class Movers:
    """Things on their way. The robot must have all but stopped before it meets one ahead."""

    reason = "slowed for something that is closing"

    def __init__(self, footprint: Footprint, movers: Array) -> None:
        """`movers` (n, 5): x, y, their rates, and a radius."""
        self._footprint, self._movers = footprint, movers

    def allows(self, paths: Paths) -> bool:
        x, y, along, across, radius = self._movers.T
        path = paths.states
        times, speeds = path[0, :, None], path[4, :, None]
        ahead = times + _MOVER_HEAD_START
        seen = _seen_from(path, x + along * ahead, y + across * ahead)
        gaps = self._footprint.clearance(*seen).min(axis=0) - radius
        is_met = gaps < _MOVER_MARGIN + _MOVER_SWERVE * times
        return not (is_met & (speeds * np.sign(x) > _HARMLESS_SPEED)).any()


class WayBack:
    """For a robot on its geofence or beyond it: it may turn, and drive only further in."""

    reason = "outside the geofence: only motion that leads back in is allowed"

    def __init__(self, corners: Array, deep_enough: float, braking: Paths) -> None:
        self._corners, self._deep_enough = corners.astype(np.float32), deep_enough
        self._braked = [self._rate(path) for path in braking.each]

    def allows(self, paths: Paths) -> bool:
        for path, (braked_loss, braked_credit) in zip(paths.each, self._braked, strict=True):
            loss, credit = self._rate(path)
            if loss > braked_loss + 1e-4 or credit < braked_credit - 1e-6:
                return False
        return True

    def _rate(self, path: Array) -> tuple[float, float]:
        """The most metres of depth that it gives up again, and those that it gains beyond the
        least that is asked of its length outside."""
        depths = [cv2.pointPolygonTest(self._corners, x, True) for x in path[1:3].T.tolist()]
        depth = np.minimum(depths, self._deep_enough)
        outside = np.hypot(*np.diff(path[1:3])) @ (depth[1:] < 0)
        loss = (np.maximum.accumulate(depth) - depth).max()
        return float(loss), float(min(depth[-1], 0.0) - _LEAST_HOMING * outside * (depth[-1] < 0))


Hazard = Points | Movers | WayBack
