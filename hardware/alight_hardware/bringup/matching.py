"""How a lidar has moved, from its scans alone. Everything is in the scan's own axes."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from alight.errors import AlightError
from alight.geometry import Array, Pose, wrap_angle
from alight.readings import Scan

_FARTHEST, _MOST_POINTS, _NEIGHBOURS = 8.0, 360, 8
_MOST_SCANS, _ROUNDS, _NEAR = 40, 12, 0.06
_FIRST_TURNS = (0.0, -0.25, 0.25)
_LEAST_POINTS, _LEAST_FIT, _LEAST_GRIP = 40, 0.5, 0.02
NEEDS_WALLS = "Put it in a corner of a room, a metre or two from the walls, with nobody near"


def angles_of(scan: Scan) -> Array:
    return scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))


def points_of(scan: Scan, nearest: float) -> Array:
    """(n, 2), farther than `nearest`."""
    ranges, angles = np.asarray(scan.ranges, float), angles_of(scan)
    kept = (ranges > max(nearest, scan.range_min)) & (ranges < min(scan.range_max, _FARTHEST))
    points = (ranges[kept] * np.array([np.cos(angles[kept]), np.sin(angles[kept])])).T
    return np.asarray(points[:: len(points) // _MOST_POINTS + 1])


class Matcher:
    """Point-to-line ICP against a scan that was taken at rest."""

    def __init__(self, reference: Scan, nearest: float) -> None:
        self._nearest, self._points = nearest, points_of(reference, nearest)
        if len(self._points) < _LEAST_POINTS:
            raise AlightError(f"the lidar sees too little to tell how it moves. {NEEDS_WALLS}")
        self._tree = KDTree(self._points)
        patches = self._points[self._tree.query(self._points, _NEIGHBOURS)[1]]
        patches = patches - patches.mean(axis=1, keepdims=True)
        spreads, axes = np.linalg.eigh(patches.transpose(0, 2, 1) @ patches)
        self._normals = axes[:, :, 0]
        flat = self._normals[spreads[:, 0] < 0.05 * spreads[:, 1]]
        if np.linalg.eigvalsh(flat.T @ flat)[0] < _LEAST_GRIP * len(self._points):
            raise AlightError(f"all walls in sight run one way, as in a corridor. {NEEDS_WALLS}")

    def follow(self, scans: Sequence[Scan]) -> Pose:
        """Where the last was taken. Its yaw counts on beyond half a turn."""
        pose, turned, fit = Pose(), 0.0, 0.0
        for scan in [*scans[:: len(scans) // _MOST_SCANS + 1], *scans[-1:]]:
            points = points_of(scan, self._nearest)
            if len(points) >= _LEAST_POINTS:
                guesses = (pose._replace(yaw=pose.yaw + turn) for turn in _FIRST_TURNS)
                fit, found = max(self._refine(points, guess) for guess in guesses)
                pose, turned = found, turned + wrap_angle(found.yaw - pose.yaw)
        if fit < _LEAST_FIT:
            raise AlightError(f"its scans do not fit each other. {NEEDS_WALLS}")
        return pose._replace(yaw=turned)

    def _refine(self, points: Array, pose: Pose) -> tuple[float, Pose]:
        """The share of points that then lie on the reference, and the pose."""
        for reach in np.geomspace(0.5, _NEAR, _ROUNDS):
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
        return (fit if math.isfinite(sum(pose)) else 0.0), pose
