"""What a stage offers to drive on."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from alight.geometry import Array
from alight.worlds.usd.meshes import normals
from alight.worlds.usd.stage import Piece
from alight.worlds.world import RUG

_SMALLEST = 4.0  # Square metres.
_SMALLEST_TILE = 0.2  # The side of a piece that can be part of a floor.
_SILL = 0.3  # A narrower gap in the floor, as under a door, is driven over.


class Floors:
    """The horizontal surfaces of pieces, whose boxes (n, 2, 3) are given."""

    def __init__(self, pieces: Sequence[Piece], boxes: Array, below: float) -> None:
        self._areas: Counter[float] = Counter()
        self._paths: dict[float, str] = {}
        self._ground: list[Array] = []
        self._endless: list[float] = []
        wide = (boxes[:, 1, :2] - boxes[:, 0, :2]).min(axis=1) > _SMALLEST_TILE
        for index in np.flatnonzero(wide & (boxes[:, 0, 2] < below)).tolist():
            self._add(pieces[index], below)

    def _add(self, piece: Piece, below: float) -> None:
        corners = piece.mesh.corners(piece.placement)
        areas = normals(corners)[:, 2] / 2  # Seen from above; negative for those that face down.
        heights = corners[..., 2].max(axis=1)
        level = (np.ptp(corners[..., 2], axis=1) < RUG) & (heights < below)
        is_sheet = np.ptp(corners[..., 2]) < RUG  # Which way that faces means nothing.
        level &= areas != 0 if is_sheet else areas > 0
        for height in np.unique(heights[level].round(3)).tolist():
            self._areas[height] += np.abs(areas[level & (heights.round(3) == height)]).sum()
            self._paths.setdefault(height, piece.path)
            if piece.collides and piece.mesh.kind == "plane":
                self._endless.append(height)
        self._ground.append(corners[level & (np.abs(heights) <= RUG)][..., :2])

    def highest(self, obstacles: Array) -> tuple[float, str] | None:
        """The highest level that covers half of the plan around the boxes (n, 2, 3) of the
        obstacles, and the path of one of its prims."""
        plan_area = np.ptp(obstacles[..., :2], axis=(0, 1)).prod() if len(obstacles) else 0
        least = max(plan_area / 2, _SMALLEST)
        broad = [height for height, area in self._areas.items() if area >= least] + self._endless
        return (max(broad), self._paths[max(broad)]) if broad else None

    def ground(self) -> BaseGeometry | None:
        """The floor at z = 0; None if a plane collider, which has no edges, lies there."""
        if any(abs(height) <= RUG for height in self._endless):
            return None
        region = shapely.union_all(shapely.polygons(np.concatenate(self._ground)))
        return region.buffer(_SILL / 2, join_style="mitre").buffer(-_SILL / 2, join_style="mitre")
