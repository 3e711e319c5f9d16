"""A stand-in for SLAM, in process: the map that a robot's scans have revealed so far."""

from types import SimpleNamespace

import cv2
import numpy as np

from alight.core.grid import Grid
from alight.geometry import Pose
from alight.ground.scan import ScanAdapter
from alight.readings import Scan
from alight.robots import Robot

_RESOLUTION, _SIDE, _REACH = 0.05, 1200, 5.0
_HIT, _MISS = 0.2, -0.04  # Log odds: Cartographer's probabilities are 0.55 and 0.49.


class Mapper:
    """Its maps are graded, and only as large as what has been seen."""

    def __init__(self, robot: Robot, centre: Pose) -> None:
        half = _SIDE * _RESOLUTION / 2
        self._odds = np.full((_SIDE, _SIDE), np.nan, np.float32)
        self._grid = Grid(self._odds, _RESOLUTION, Pose(centre.x - half, centre.y - half))
        self._adapter, self._lidar = ScanAdapter(robot), robot.lidar

    def add(self, scan: Scan, pose: Pose) -> None:
        beams = self._adapter.adapt(scan)
        is_hit = beams.ranges < _REACH
        eye = self._grid.cells_of(pose.to_parent((self._lidar.x, self._lidar.y)))
        tips = self._grid.cells_of(pose.to_parent(beams.points[is_hit]))
        low, high = np.vstack([tips, eye]).min(axis=0), np.vstack([tips, eye]).max(axis=0) + 1
        rays = np.stack([np.broadcast_to(eye, tips.shape), tips], axis=1) - low
        crossed = np.zeros(high - low, np.uint8)
        cv2.polylines(crossed, list(np.ascontiguousarray(rays[..., ::-1], np.int32)), False, (1,))
        news, odds = crossed * _MISS, self._odds[low[0] : high[0], low[1] : high[1]]
        news[tuple((tips - low).T)] = _HIT
        odds[crossed > 0] = np.clip(np.nan_to_num(odds) + news, -2.2, 2.2)[crossed > 0]

    def message(self) -> SimpleNamespace:
        left, bottom, width, height = cv2.boundingRect(np.isfinite(self._odds).view(np.uint8))
        odds = self._odds[bottom : bottom + height, left : left + width]
        cells = np.nan_to_num(np.rint(100 / (1 + np.exp(-odds))), nan=-1)
        x, y = self._grid.origin.to_parent(np.array([left, bottom]) * _RESOLUTION)
        return occupancy_grid(cells, x, y)


def occupancy_grid(cells: np.ndarray, x: float, y: float) -> SimpleNamespace:
    """As a nav_msgs/OccupancyGrid reads, from per cent (rows, columns) and the lowest corner."""
    level = SimpleNamespace(x=0.0, y=0.0, z=0.0, w=1.0)
    origin = SimpleNamespace(position=SimpleNamespace(x=x, y=y), orientation=level)
    height, width = cells.shape
    info = SimpleNamespace(resolution=_RESOLUTION, width=width, height=height, origin=origin)
    return SimpleNamespace(info=info, data=cells.astype(np.int8).ravel())
