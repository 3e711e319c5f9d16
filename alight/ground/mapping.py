"""The place where a robot drove, as an occupancy grid."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from alight.core.grid import MOST_CELLS, Grid
from alight.errors import AlightError
from alight.geometry import Array, Pose
from alight.ground.logs import DriveLog
from alight.ground.scan import ScanAdapter
from alight.ground.scan_matching import LEAST_POINTS, Surface, thinned
from alight.readings import Scan
from alight.robots.ground import Robot
from alight.util.progress import tracked

RESOLUTION = 0.05
_METRES, _RADIANS = 0.15, 0.25  # A scan is used after so much motion.
_FARTHEST, _LEAST_FIT, _DOUBT = 8.0, 0.4, 0.25
_FIX_SECONDS = 1.0  # An older one knows less than the scans since.
_SOLID_SHARE = 0.25  # Of the looks at a cell. A passer-by gets less, and a grazed wall more.


class View(NamedTuple):
    pose: Pose
    """Of base_link."""
    returns: Array
    """(n, 2) in the map."""
    ends: Array
    """(m, 2): of every beam that says anything, as far as it is trusted."""


class Mapped(NamedTuple):
    grid: Grid
    is_free: Array
    """The cells that are neither free nor solid were never seen."""
    matched: float
    """The share of scans that were laid onto those before them."""


def map_of(log: DriveLog, robot: Robot) -> Mapped:
    """In the frame of `pose` if the log has one, and else in that of its first odometry."""
    adapter, views, matched = ScanAdapter(robot), list[View](), 0
    cells: dict[tuple[int, int], Array] = {}
    correction = Pose()
    for scan, odometry in tracked("mapping", _spaced(log)):
        beams = adapter.adapt(scan)
        returns = beams.points[(beams.ranges < _FARTHEST) & (beams.clearances > 0)]
        correction = _by_fix(log, scan.stamp, _FIX_SECONDS if views else math.inf) or correction
        pose = correction.compose(odometry)
        known = np.reshape(list(cells.values()), (-1, 2))
        known = known[np.hypot(*(known - pose[:2]).T) < _FARTHEST + 1]
        if min(len(known), len(returns)) >= LEAST_POINTS:
            fit, found, _ = Surface(known).match(thinned(returns), pose, _DOUBT)
            if fit > _LEAST_FIT and math.dist(found[:2], pose[:2]) < 2 * _DOUBT:
                pose, matched = found, matched + 1
        correction, returns = pose.compose(odometry.inverse()), pose.to_parent(returns)
        struck = (returns // RESOLUTION).astype(int).tolist()
        for cell, point in zip(struck, returns, strict=True):
            cells.setdefault(tuple(cell), point)
        # No return may also be black or shiny, so it clears only half the range.
        reach = min(_FARTHEST, (scan.range_max or robot.lidar.range_max) / 2)
        ranges = np.where(np.isinf(beams.ranges), reach, np.minimum(beams.ranges, _FARTHEST))
        ends = (ranges * np.array([np.cos(beams.directions), np.sin(beams.directions)])).T
        ends = ends[_is_trusted(beams.ranges)] + (robot.lidar.x, robot.lidar.y)
        views.append(View(pose, returns, pose.to_parent(ends)))
    if not cells:
        raise AlightError(f"the lidar of {log.name} saw nothing. Check the robot file's lidar")
    return Mapped(*_occupancy(views, robot, log.name), matched / max(len(views) - 1, 1))


def _is_trusted(ranges: Array) -> Array:
    """Some drivers report a lost beam as one without a return; a lone one would pierce a wall."""
    is_open = np.isinf(ranges)
    return np.asarray(np.isfinite(ranges) | (is_open & np.roll(is_open, 1) & np.roll(is_open, -1)))


def _spaced(log: DriveLog) -> list[tuple[Scan, Pose]]:
    poses, kept = log.odometry_at(np.array([scan.stamp for scan in log.scans])), [0]
    for index, (x, y, yaw) in enumerate(poses):
        last = poses[kept[-1]]
        if math.dist((x, y), last[:2]) > _METRES or abs(yaw - last[2]) > _RADIANS:
            kept.append(index)
    return [(log.scans[index], Pose(*poses[index].tolist())) for index in kept]


def _by_fix(log: DriveLog, time: float, within: float) -> Pose | None:
    """map_from_odom, by the nearest `pose`."""
    if np.abs(log.fixes[:, 0] - time).min(initial=math.inf) >= within:
        return None
    fix = log.fixes[np.abs(log.fixes[:, 0] - time).argmin()]
    return Pose(*fix[1:].tolist()).compose(Pose(*log.odometry_at(fix[:1])[0].tolist()).inverse())


def _occupancy(views: list[View], robot: Robot, name: str) -> tuple[Grid, Array]:
    everything = np.vstack([each.ends for each in views])
    low = np.floor(everything.min(axis=0) - 1)
    columns, rows = np.ceil((everything.max(axis=0) + 1 - low) / RESOLUTION)
    if rows * columns > MOST_CELLS:
        raise AlightError(f"the drive in {name} spans too much for one map. Check its odometry")
    grid = Grid(np.zeros((int(rows), int(columns)), bool), RESOLUTION, Pose(*low.tolist()))
    hits, looks = np.zeros((2, *grid.solid.shape), np.int32)
    driven = np.zeros(grid.solid.shape, np.uint8)
    for pose, returns, ends in views:
        eye = grid.cells_of(pose.to_parent((robot.lidar.x, robot.lidar.y)))
        tips, struck = grid.cells_of(ends), grid.cells_of(returns)
        first, last = np.vstack([tips, eye]).min(axis=0), np.vstack([tips, eye]).max(axis=0) + 1
        seen = np.zeros(last - first, np.uint8)
        rays = np.stack([np.broadcast_to(eye, tips.shape), tips], axis=1) - first
        cv2.polylines(seen, list(np.ascontiguousarray(rays[..., ::-1], np.int32)), False, (1,))
        looks[first[0] : last[0], first[1] : last[1]] += seen
        hits[tuple(struck.T)] += 1  # Once a cell, however many beams end in it.
        outline = grid.cells_of(pose.to_parent(robot.footprint.outline()))
        cv2.fillPoly(driven, [np.ascontiguousarray(outline[:, ::-1], np.int32)], (1,))
    grid.solid[:] = (hits > _SOLID_SHARE * looks) & (driven == 0)
    return grid, ((looks > 0) | (driven > 0)) & ~grid.solid
