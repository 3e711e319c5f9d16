"""From scans whose poses are known to an occupancy grid."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from alight.core.grid import MOST_CELLS, Grid
from alight.errors import AlightError
from alight.geometry import Array, Pose
from alight.ground.scan import ScanAdapter
from alight.ground.views import View
from alight.robots.ground import Robot
from alight.util.progress import tracked

RESOLUTION = 0.05
SIGHT = 8.0
"""Metres. Beyond it, a small error of heading smears the walls."""
_SOLID_SHARE = 0.25  # Of the looks at a cell. A passer-by gets less, and a grazed wall more.
_OPEN_WEIGHT = 0.3  # A beam without a return may have met something black or shiny.


def occupancy(views: Sequence[View], robot: Robot, name: str) -> tuple[Grid, Array]:
    """The grid, and which of its cells are free. The others that are not solid were never seen."""
    grid, adapter, fans = _grid_around(views, name), ScanAdapter(robot), []
    hits, looks, open_looks, cleared = np.zeros((4, *grid.solid.shape), np.int32)
    driven = np.zeros(grid.solid.shape, np.uint8)
    for view in tracked("mapping", views):
        eye, struck, tips, open_tips = map(grid.cells_of, _ends_of(view, adapter, robot))
        hits[tuple(struck.T)] += 1  # Once a cell, however many beams end in it.
        _sweep(looks, eye, tips)
        _sweep(open_looks, eye, open_tips)
        fans.append((eye, open_tips.astype(np.int32)))
        outline = grid.cells_of(view.pose.to_parent(robot.footprint.outline()))
        cv2.fillPoly(driven, [np.ascontiguousarray(outline[:, ::-1], np.int32)], (1,))
    grid.solid[:] = (hits > _SOLID_SHARE * (looks + _OPEN_WEIGHT * open_looks)) & (driven == 0)
    walls = thickened(grid)
    for eye, open_tips in fans:
        _sweep(cleared, eye, _stopped(eye, open_tips, walls))
    is_seen = replace(grid, solid=(looks > 0) | (cleared > 0) | (driven > 0))
    known = grid.centres_of(np.argwhere(is_seen.solid))
    grid = grid.around(known, 1.0)
    grid = replace(grid, origin=Pose(*np.round(grid.origin, 3).tolist()))
    return grid, is_seen.around(known, 1.0).solid & ~grid.solid


def thickened(grid: Grid) -> Array:
    """Which cells are solid, or beside one that is."""
    return cv2.dilate(grid.solid.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0


def _grid_around(views: Sequence[View], name: str) -> Grid:
    places = np.array([each.pose[:2] for each in views])
    low = np.floor(places.min(axis=0) - 2 * SIGHT)
    columns, rows = np.ceil((places.max(axis=0) + 2 * SIGHT - low) / RESOLUTION)
    if rows * columns > MOST_CELLS:
        raise AlightError(f"the drive in {name} spans too much for one map. Check its odometry")
    return Grid(np.zeros((int(rows), int(columns)), bool), RESOLUTION, Pose(*low.tolist()))


def _ends_of(view: View, adapter: ScanAdapter, robot: Robot) -> list[Array]:
    """In the map: the lidar (2,), its returns (n, 2), and as far as they are trusted, the ends of
    the beams that have a return, and of those that have none."""
    beams, lidar = adapter.adapt(view.scan), robot.lidar
    reach = min(SIGHT, (view.scan.range_max or lidar.range_max) / 2)
    is_open, eye = np.isinf(beams.ranges), np.array([lidar.x, lidar.y])
    ranges = np.where(is_open, reach, np.minimum(beams.ranges, SIGHT))
    ends = eye + (ranges * np.array([np.cos(beams.directions), np.sin(beams.directions)])).T
    is_open &= np.roll(is_open, 1) & np.roll(is_open, -1)  # A lone one is merely lost.
    struck = ends[(beams.ranges < SIGHT) & (beams.clearances > 0)]
    return [
        view.pose.to_parent(x)
        for x in (eye, struck, ends[np.isfinite(beams.ranges)], ends[is_open])
    ]


def _sweep(counts: Array, eye: Array, tips: Array) -> None:
    """Adds one to each cell that any beam crosses, from the cell `eye` to the cells (n, 2)."""
    if not len(tips):
        return
    first, last = np.minimum(tips.min(axis=0), eye), np.maximum(tips.max(axis=0), eye) + 1
    seen = np.zeros(last - first, np.uint8)
    rays = np.stack([np.broadcast_to(eye, tips.shape), tips], axis=1) - first
    cv2.polylines(seen, list(np.ascontiguousarray(rays[..., ::-1], np.int32)), False, (1,))
    counts[first[0] : last[0], first[1] : last[1]] += seen


def _stopped(eye: Array, tips: Array, walls: Array) -> Array:
    """The tips (n, 2), each drawn back to the first wall on its way."""
    if not len(tips):
        return tips
    shares = np.linspace(0, 1, np.abs(tips - eye).max() // 2 + 2)
    cells = eye + np.rint((tips - eye)[:, None] * shares[:, None]).astype(np.int32)
    is_end = walls[cells[..., 0], cells[..., 1]]
    is_end[:, -1] = True
    return np.asarray(cells[np.arange(len(tips)), is_end.argmax(axis=1)])
