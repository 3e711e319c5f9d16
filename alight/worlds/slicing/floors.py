"""What a scene offers to drive on. Boxes (n, 2, 3) bound pieces."""

import math
from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from alight.geometry import Array
from alight.worlds.meshes.mesh import Piece, normals
from alight.worlds.world import RUG

_SMALLEST = 4.0  # Square metres.
_SMALLEST_TILE = 0.2  # The side of a piece that can be part of a floor.
_SILL = 0.3  # A narrower gap in the floor, as under a door, is driven over.
_HIGHEST_SLAB = 0.5  # What lies higher above the ground is a table, or a roof.
_THICKEST_MAT = 0.05
_SMALLEST_SLAB = 16.0  # Square metres. A smaller one without walls is a pallet.


class Floors:
    """The horizontal surfaces of pieces, below a height."""

    def __init__(self, pieces: Sequence[Piece], boxes: Array, below: float) -> None:
        self._pieces = pieces
        wide = (boxes[:, 1, :2] - boxes[:, 0, :2]).min(axis=1) > _SMALLEST_TILE
        indices = np.flatnonzero(wide & (boxes[:, 0, 2] < below)).tolist()
        tops = [_tops(pieces[index], below) for index in indices]
        self._tiles = np.concatenate([np.empty((0, 3, 3)), *tops])
        self._owners = np.repeat(indices, [len(each) for each in tops]).astype(int)
        self._heights = self._tiles[..., 2].max(axis=1).round(3)
        self._areas = np.abs(normals(self._tiles)[:, 2]) / 2
        is_endless = np.array([x.collides and x.mesh.kind == "plane" for x in pieces], bool)
        self.endless = self._heights[is_endless[self._owners]]
        """The heights of planes that collide, which have no edges."""

    def levels(self) -> Iterator[tuple[float, float, Array]]:
        """From the top down, each of some size: its height, its area, and its box (2, 2)."""
        heights, which = np.unique(self._heights, return_inverse=True)
        areas = np.bincount(which, self._areas, len(heights))
        for index in np.flatnonzero(areas >= _SMALLEST)[::-1]:
            plans = self._tiles[which == index, :, :2]
            box = np.array([plans.min(axis=(0, 1)), plans.max(axis=(0, 1))])
            yield float(heights[index]), float(areas[index]), box

    def widest_at(self, height: float) -> float:
        """The area of that level's largest part that has no gaps."""
        region = shapely.union_all(shapely.polygons(self._tiles[self._heights == height, :, :2]))
        return float(shapely.area(shapely.get_parts(region.buffer(RUG / 10))).max(initial=0))

    def highest(self, obstacles: Array) -> tuple[float, str] | None:
        """The highest level that covers half of the plan around the boxes of the obstacles, and
        the path of one of its pieces."""
        least = _plan_area(obstacles) / 2
        broad = [*(height for height, area, _ in self.levels() if area >= least), *self.endless]
        if not broad:
            return None
        return max(broad), self._pieces[self._owners[self._heights == max(broad)][0]].path

    def ground_under(self, obstacles: Array) -> BaseGeometry | None:
        """The floor at z = 0. None for everywhere: on a plane, or if the scene has no floor."""
        at_zero = np.abs(self._heights) <= RUG
        if (np.abs(self.endless) <= RUG).any() or self._areas[at_zero].sum() < _SMALLEST:
            return None
        if not len(self.endless) and self.highest(obstacles) is None:
            return None
        region = shapely.union_all(shapely.polygons(self._tiles[at_zero, :, :2]))
        return region.buffer(_SILL / 2, join_style="mitre").buffer(-_SILL / 2, join_style="mitre")


def _tops(piece: Piece, below: float) -> Array:
    """Its level triangles (m, 3, 3) that face up."""
    corners = piece.mesh.corners(piece.placement)
    heights = corners[..., 2]
    level = corners[(np.ptp(heights, axis=1) < RUG) & (heights.max(axis=1) < below)]
    areas = normals(level)[:, 2]
    return level[areas != 0 if np.ptp(heights) < RUG else areas > 0]  # A sheet faces either way.


def _plan_area(boxes: Array) -> float:
    return float(np.ptp(boxes[..., :2], axis=(0, 1)).prod()) if len(boxes) else 0.0


def floor_height(pieces: Sequence[Piece], boxes: Array) -> float:
    """That of the level on which most things stand, such as a building's slab on the ground."""
    floors = Floors(pieces, boxes, math.inf)
    ground = float(floors.endless.max(initial=-math.inf))
    bearing = []
    for height, area, (low, high) in floors.levels():
        taller = boxes[boxes[:, 1, 2] > height + 10 * RUG]
        middles = taller[..., :2].mean(axis=1)
        is_on_it = ((middles >= low - _SILL) & (middles <= high + _SILL)).all(axis=1)
        # By length, since a hall has few walls, and a stage in it may bear many things.
        lengths = np.hypot(*np.ptp(taller[..., :2], axis=1).T)
        bears_most = lengths[is_on_it].sum() > lengths.sum() / 2
        bears_most &= area >= _plan_area(taller[is_on_it]) / 2
        if height < ground or not (bears_most or (not len(taller) and height <= 10 * RUG)):
            continue
        bearing.append(height)
        is_walled = is_on_it.all() and lengths.max(initial=0) >= 0.9 * (high - low).min()
        if (rise := height - max(ground, 0)) <= _HIGHEST_SLAB and (
            rise <= _THICKEST_MAT or is_walled or floors.widest_at(height) >= _SMALLEST_SLAB
        ):
            return height
    if len(floors.endless):
        return ground
    # It may be far up, if nothing reaches down to 0.
    return min(bearing) if bearing and boxes[:, 0, 2].min() > RUG else 0.0


def terrain_among(pieces: Sequence[Piece], boxes: Array) -> Piece | None:
    """The piece that is ground with hills, if gentle slopes cover half of the plan."""
    least = max(_plan_area(boxes) / 2, _SMALLEST)
    is_broad = (boxes[:, 1, :2] - boxes[:, 0, :2]).prod(axis=1) >= least
    for piece in compress(pieces, is_broad & (boxes[:, 0, 2] < _HIGHEST_SLAB)):
        corners = piece.mesh.corners(piece.placement)
        facing = normals(corners[np.ptp(corners[..., 2], axis=1) >= RUG])
        if facing[facing[:, 2] > 0.9 * np.linalg.norm(facing, axis=1), 2].sum() / 2 >= least:
            return piece
    return None


def gap_below(group: Array, pieces: Sequence[Piece], boxes: Array) -> float:
    """How far the pieces of those indices can fall together; negative if they are sunk in."""
    low, high = boxes[group, 0].min(axis=0), boxes[group, 1].max(axis=0)

    def beneath(others: Array) -> Array:
        overlap = (others[:, 1, :2] > low[:2]) & (others[:, 0, :2] < high[:2])
        return overlap.all(axis=1) & (others[:, 0, 2] < low[2] + RUG) & (others[:, 1, 2] > RUG)

    support = 0.0
    for index in np.setdiff1d(np.flatnonzero(beneath(boxes)), group).tolist():
        corners = pieces[index].mesh.corners(pieces[index].placement)
        faces = np.stack([corners.min(axis=1), corners.max(axis=1)], axis=1)
        support = faces[beneath(faces), 1, 2].clip(max=low[2]).max(initial=support)
    return float(low[2] - support) if high[2] > RUG else 0.0
