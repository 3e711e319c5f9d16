"""The grid that the robot builds from its own scans."""

import cv2
import numpy as np

from alight.core.grid import Grid
from alight.geometry import Array, Pose
from alight.ground.scan import Beams
from alight.robots.ground import Lidar

_CELLS = 1280  # A side of the window that follows the robot: 64 m at 5 cm.
_REACH = 6.0
_UNSEEN, _FREE, _HIT, _SUREST = 0, 1, 2, 5
"""Evidence: a return adds _HIT, and each look through the cell takes one away, down to _FREE."""


class SensedGrid:
    def __init__(self, lidar: Lidar, resolution: float) -> None:
        self.lidar, self._resolution = lidar, resolution
        self._reach = min(_REACH, lidar.range_max)
        self._evidence = np.zeros((_CELLS, _CELLS), np.uint8)
        self._corner = np.zeros(2, np.int64)  # Of the window: column and row in the world.
        self._seen = np.zeros((0, 2))  # Corners of what has been seen, in metres.

    def clear(self) -> None:
        self._evidence[:] = _UNSEEN
        self._seen = np.zeros((0, 2))

    def add(self, beams: Beams, pose: Pose) -> None:
        """A scan that was taken with base_link at `pose`."""
        mount = np.array([self.lidar.x, self.lidar.y])
        origin, radius = pose.to_parent(mount), int(self._reach / self._resolution) + 2
        centre = np.floor(origin / self._resolution).astype(np.int64)
        self._keep_in_window(centre, radius)
        column, row = centre - radius - self._corner
        patch = self._evidence[row : row + 2 * radius + 1, column : column + 2 * radius + 1]

        valid = ~np.isnan(beams.ranges)
        ranges, directions = beams.ranges[valid], beams.directions[valid] + pose.yaw
        rays = np.column_stack([np.cos(directions), np.sin(directions)])
        ends = origin + rays * np.minimum(ranges, self._reach)[:, None]
        outline = np.vstack([ends, origin])
        cells = (np.floor(outline / self._resolution) - (centre - radius)).astype(np.int32)
        all_round = self.lidar.sees_all_round and np.ptp(directions) > 5.5
        looked = np.zeros_like(patch)
        cv2.fillPoly(looked, [cells[:-1] if all_round else cells], (1,))
        # The outline runs along walls: looking past them must not wear them away.
        through = cv2.erode(looked, np.ones((5, 5), np.uint8))
        np.maximum(cv2.subtract(patch, through), looked * _FREE, out=patch)
        columns, rows = cells[:-1][ranges <= self._reach].T
        patch[rows, columns] = np.minimum(patch[rows, columns] + _HIT, _SUREST)
        seen = np.vstack([self._seen, outline])
        self._seen = np.array([seen.min(axis=0), seen.max(axis=0)])

    def snapshot(self, points: Array, margin: float) -> tuple[Grid, Array]:
        """All that has been seen, and `margin` around that and the points (n, 2), as far as the
        window goes: where returns came from, and which cells have been seen at all."""
        corners = np.vstack([self._seen, points])
        span = np.array([corners.min(axis=0) - margin, corners.max(axis=0) + margin])
        low, high = np.clip((span // self._resolution).astype(int) - self._corner, 0, _CELLS - 1)
        evidence = self._evidence[low[1] : high[1] + 1, low[0] : high[0] + 1]
        origin = Pose(*((low + self._corner) * self._resolution).tolist())
        return Grid(evidence > _FREE, self._resolution, origin), evidence != _UNSEEN

    def _keep_in_window(self, centre: Array, radius: int) -> None:
        if np.abs(centre - self._corner - _CELLS // 2).max() < _CELLS // 4 - radius:
            return
        shift = centre - _CELLS // 2 - self._corner
        kept = [slice(max(by, 0), max(_CELLS + min(by, 0), 0)) for by in shift[::-1]]
        placed = [slice(max(-by, 0), max(_CELLS - max(by, 0), 0)) for by in shift[::-1]]
        moved = np.zeros_like(self._evidence)
        moved[tuple(placed)] = self._evidence[tuple(kept)]
        self._evidence, self._corner = moved, self._corner + shift
