"""Poses in the plane. Metres and radians; x forward, y left, angles counter-clockwise."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Place = tuple[float, float]
Vector3 = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]  # x, y, z, w
GRAVITY = 9.81


def wrap_angle(angle: float) -> float:
    """The same direction, within [-pi, pi)."""
    return (angle + math.pi) % math.tau - math.pi


def yaw_of(orientation: Quaternion) -> float:
    x, y, z, w = orientation
    return math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)


def quaternion_of(yaw: float) -> Quaternion:
    return (0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2))


class Pose(NamedTuple):
    """Where a child frame lies in its parent: the transform `parent_from_child`."""

    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0

    @property
    def position(self) -> Array:
        return np.array([self.x, self.y])

    def compose(self, child: "Pose") -> "Pose":
        """a_from_b.compose(b_from_c) is a_from_c."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return Pose(
            self.x + cos * child.x - sin * child.y,
            self.y + sin * child.x + cos * child.y,
            wrap_angle(self.yaw + child.yaw),
        )

    def inverse(self) -> "Pose":
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return Pose(-cos * self.x - sin * self.y, sin * self.x - cos * self.y, -self.yaw)

    def to_parent(self, points: ArrayLike) -> Array:
        """Points (..., 2) of the child frame, in the parent frame."""
        if not any(self):  # As between odom and map before any fix.
            return np.array(points, float)
        return np.asarray(points) @ self._rotation().T + (self.x, self.y)

    def to_child(self, points: ArrayLike) -> Array:
        """Points (..., 2) of the parent frame, in the child frame."""
        return (np.asarray(points) - (self.x, self.y)) @ self._rotation()

    def towards(self, other: "Pose", share: float) -> "Pose":
        """The pose `share` of the way to `other`."""
        return Pose(
            self.x + share * (other.x - self.x),
            self.y + share * (other.y - self.y),
            wrap_angle(self.yaw + share * wrap_angle(other.yaw - self.yaw)),
        )

    def _rotation(self) -> Array:
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return np.array([[cos, -sin], [sin, cos]])


def seen_along_arc(
    points: Array, speed: float, turn_rate: float, times: Array
) -> tuple[Array, Array]:
    """Fixed points (n, 2) of the body frame, as seen after each of `times` (k,) at a steady
    speed and turn rate: x (k, n) and y (k, n)."""
    yaw = turn_rate * times
    chord = speed * times * np.sinc(yaw / math.tau)
    dx = points[:, 0] - (chord * np.cos(yaw / 2))[:, None]
    dy = points[:, 1] - (chord * np.sin(yaw / 2))[:, None]
    cos, sin = np.cos(yaw)[:, None], np.sin(yaw)[:, None]
    return cos * dx + sin * dy, cos * dy - sin * dx


def resample(points: Array, spacing: float) -> Array:
    """A polyline (n, 2) with the same ends, and points at most `spacing` apart along it."""
    along = distances_along(points)
    wanted = np.linspace(0.0, along[-1], math.ceil(along[-1] / spacing) + 1)
    return np.column_stack([np.interp(wanted, along, axis) for axis in points.T])


def distances_along(points: Array) -> Array:
    """Length of a polyline (n, 2) up to each of its points."""
    return np.concatenate([[0.0], np.cumsum(np.hypot(*np.diff(points, axis=0).T))])
