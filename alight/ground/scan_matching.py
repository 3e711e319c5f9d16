"""Point-to-line ICP: where a scan lies among points that were seen before."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from alight.geometry import Array, Pose
from alight.ground.scan import Beams
from alight.readings import Scan

LEAST_POINTS, LEAST_FIT = 40, 0.5
_FARTHEST, _MOST_POINTS, _NEIGHBOURS = 8.0, 360, 8
_ROUNDS, _NEAR = 12, 0.06
_EXACT_TREE = 4  # FLANN's single k-d tree: a pilot does without SciPy's.


class Match(NamedTuple):
    fit: float
    """The share of points that lie on the surface."""
    pose: Pose
    information: Array
    """(3, 3): how firmly the points hold x, y and yaw in the surface's frame, per unit of their
    variance. It is singular along a corridor."""


def angles_of(scan: Scan) -> Array:
    return scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))


def view_of(scans: Sequence[Scan]) -> tuple[float, float]:
    """The least and the greatest angle that a lidar scans. One that counts from 0 to a full turn
    sees all round, though its driver may crop each scan to the first and the last return."""
    ends = [x.angle_min + x.angle_increment * n for x in scans for n in (0, len(x.ranges) - 1)]
    first, last, step = min(ends), max(ends), abs(scans[-1].angle_increment)
    is_whole = last - first + step > math.tau - 0.05 or (first > -0.01 and last > 1.25 * math.pi)
    return (-math.pi, math.pi) if is_whole else (first, last)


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
    def __init__(self, points: Array, neighbours: int = _NEIGHBOURS, near: float = _NEAR) -> None:
        """`points` (n, 2) are no fewer than the `neighbours` that give each its normal. What is
        within `near` metres lies on the surface."""
        self._points, self._near, self._middle = points, near, points[0]
        self._tree = cv2.flann.Index(self._single(points), {"algorithm": _EXACT_TREE})
        patches = (points @ (1, 1j))[self._nearest(points, neighbours)[1]]
        patches -= patches.mean(axis=1, keepdims=True)
        # The squares of points on a line all lie in one direction, at twice its angle.
        squares = (patches**2).sum(axis=1)
        angles = np.angle(squares) / 2
        self._normals = np.column_stack([-np.sin(angles), np.cos(angles)])
        self._is_flat = np.abs(squares) > 0.905 * (np.abs(patches) ** 2).sum(axis=1)

    @property
    def grip(self) -> float:
        """The share of the points on flat walls that face the way that fewest do."""
        flat = self._normals[self._is_flat]
        return float(np.linalg.eigvalsh(flat.T @ flat)[0] / len(self._points))

    def distances(self, points: Array) -> Array:
        """From each of the points (n, 2) to the nearest of its own."""
        return self._nearest(points, 1)[0][:, 0]

    def match(self, points: Array, guess: Pose, doubt: float = 0.5, rounds: int = _ROUNDS) -> Match:
        """`doubt` is how many metres the guess may be off."""
        pose, near = guess, self._near
        for index in range(rounds):
            reach = doubt * (near / doubt) ** (index / (rounds - 1))
            moved = pose.to_parent(points)
            gaps, nearest = (each[:, 0] for each in self._nearest(moved, 1))
            normals = self._normals[nearest]
            errors = np.einsum("ij,ij->i", self._points[nearest] - moved, normals)
            weights = (gaps < 3 * reach) / (1 + (3 / reach * errors) ** 2)
            leverage = moved[:, 0] * normals[:, 1] - moved[:, 1] * normals[:, 0]
            slopes = np.column_stack([normals, leverage]) * weights[:, None]
            step = np.linalg.lstsq(slopes, errors * weights, rcond=1e-3)[0]
            pose = Pose(*step.tolist()).compose(pose)
        fit = float(((np.abs(errors) < near) & (gaps < 3 * near)).mean())
        return Match(fit if math.isfinite(sum(pose)) else 0.0, pose, slopes.T @ slopes)

    def _nearest(self, points: Array, count: int) -> tuple[Array, Array]:
        """Distances and indices (n, count) of the surface's points."""
        indices, squares = self._tree.knnSearch(self._single(points), count, params={"checks": -1})
        return np.sqrt(squares), indices

    def _single(self, points: Array) -> Array:
        """FLANN takes single precision, which would blur a place far from the origin."""
        return np.ascontiguousarray(points - self._middle, np.float32)
