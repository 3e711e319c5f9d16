"""Point-to-line ICP: where a scan lies among points that were seen before."""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from alight.geometry import Array, Pose
from alight.readings import Scan
from alight.scan import Beams

LEAST_POINTS, LEAST_FIT = 40, 0.5
_FARTHEST, _MOST_POINTS, _NEIGHBOURS = 8.0, 360, 8
_ROUNDS, _NEAR = 12, 0.06


class Match(NamedTuple):
    fit: float
    """The share of points that lie on the surface."""
    pose: Pose
    information: Array
    """(3, 3): how firmly the points hold x, y and yaw in the surface's frame, per unit of their
    variance. It is singular along a corridor."""


def angles_of(scan: Scan) -> Array:
    return scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))


def points_of(scan: Scan, nearest: float) -> Array:
    """(n, 2) in the scan's own axes, farther than `nearest`."""
    ranges, angles = np.asarray(scan.ranges, float), angles_of(scan)
    kept = (ranges > max(nearest, scan.range_min)) & (ranges < min(scan.range_max, _FARTHEST))
    return thinned((ranges[kept] * np.array([np.cos(angles[kept]), np.sin(angles[kept])])).T)


def surroundings(beams: Beams) -> Array:
    """(n, 2) in base_link, without what touches the robot, and so may move with it."""
    return thinned(beams.points[(beams.clearances > 0) & (beams.ranges < _FARTHEST)])


def thinned(points: Array) -> Array:
    return np.asarray(points[:: len(points) // _MOST_POINTS + 1])


class Surface:
    def __init__(self, points: Array) -> None:
        """At least LEAST_POINTS of them, (n, 2)."""
        self._points, self._tree = points, KDTree(points)
        patches = points[self._tree.query(points, _NEIGHBOURS)[1]]
        patches = patches - patches.mean(axis=1, keepdims=True)
        spreads, axes = np.linalg.eigh(patches.transpose(0, 2, 1) @ patches)
        self._normals, self._is_flat = axes[:, :, 0], spreads[:, 0] < 0.05 * spreads[:, 1]

    @property
    def grip(self) -> float:
        """The share of the points on flat walls that face the way that fewest do."""
        flat = self._normals[self._is_flat]
        return float(np.linalg.eigvalsh(flat.T @ flat)[0] / len(self._points))

    def match(self, points: Array, guess: Pose, doubt: float = 0.5) -> Match:
        """`doubt` is how many metres the guess may be off."""
        pose = guess
        for reach in np.geomspace(doubt, _NEAR, _ROUNDS):
            moved = pose.to_parent(points)
            gaps, nearest = self._tree.query(moved)
            normals = self._normals[nearest]
            errors = ((self._points[nearest] - moved) * normals).sum(axis=1)
            weights = (gaps < 3 * reach) / np.hypot(1, 3 * errors / reach) ** 2
            leverage = moved[:, 0] * normals[:, 1] - moved[:, 1] * normals[:, 0]
            slopes = np.column_stack([normals, leverage]) * weights[:, None]
            step = np.linalg.lstsq(slopes, errors * weights, rcond=1e-3)[0]
            pose = Pose(*step.tolist()).compose(pose)
        fit = float(((np.abs(errors) < _NEAR) & (gaps < 3 * _NEAR)).mean())
        return Match(fit if math.isfinite(sum(pose)) else 0.0, pose, slopes.T @ slopes)
