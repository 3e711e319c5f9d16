"""Triangle meshes, from polygons and from simple shapes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import KDTree

from alight.core.shapes import placed
from alight.geometry import Array

MOST_TRIANGLES = 5_000_000


class MeshError(Exception):
    """Its text ends a sentence that begins with the mesh's name."""

    def __init__(self, text: str, is_foreign: bool = False) -> None:
        super().__init__(text)
        self.is_foreign = is_foreign
        """Whether other programs may well read it."""


@dataclass(frozen=True, eq=False)
class Mesh:
    points: Array
    """(n, 3)."""
    triangles: Array
    """(m, 3) indices, counter-clockwise from outside."""
    kind: str = "mesh"
    """Or `box`, `cylinder` (along z) or `convex`, which are solid whatever they hold."""

    def corners(self, placement: Array) -> Array:
        """(m, 3, 3) after a 4 x 4 transform, still counter-clockwise if that mirrors them."""
        mesh = self.moved(placement)
        return mesh.points[mesh.triangles]

    def moved(self, placement: Array) -> "Mesh":
        turn = -1 if np.linalg.det(placement[:3, :3]) < 0 else 1
        return Mesh(placed(self.points, placement), self.triangles[:, ::turn])


class Piece(NamedTuple):
    """One appearance of a mesh in a world. Instances share their mesh."""

    path: str
    """Its prim, or its model."""
    mesh: Mesh
    placement: Array
    """4 x 4."""
    collides: bool

    def points(self) -> Array:
        return placed(self.mesh.points, self.placement)


def boxes_of(pieces: Sequence[Piece]) -> Array:
    """(n, 2, 3): the least and the greatest corner of each."""
    points = map(Piece.points, pieces)
    return np.array([(each.min(axis=0), each.max(axis=0)) for each in points]).reshape(-1, 2, 3)


def check_count(triangles: int, most: int) -> None:
    if triangles > most:
        raise MeshError(
            f"has {triangles:,} triangles, and the limit for all meshes together is "
            f"{MOST_TRIANGLES:,}. Give a simpler one"
        )


def joined(meshes: Sequence[Mesh]) -> Mesh:
    starts = np.cumsum([0, *(len(each.points) for each in meshes[:-1])])
    triangles = [each.triangles + start for each, start in zip(meshes, starts, strict=True)]
    return Mesh(np.concatenate([each.points for each in meshes]), np.concatenate(triangles))


def from_polygons(points: Array, counts: Array, indices: Array, holes: Sequence[int] = ()) -> Mesh:
    """Polygons take `counts` of the `indices` in turn. Those numbered in `holes` are left out, and
    so are points that no face uses."""
    if not np.isfinite(points).all():
        raise MeshError("has points that are not finite")
    fitting = (counts >= 0).all() and counts.sum() == len(indices)
    if not fitting or ((indices < 0) | (indices >= len(points))).any():
        raise MeshError("has faces that do not fit its points")
    if len(holes) or (counts != 3).any():
        kept = ~np.isin(np.arange(len(counts)), holes)
        indices = triangulate(points, counts[kept], indices[kept.repeat(counts)])
    used, triangles = np.unique(indices, return_inverse=True)
    return Mesh(points[used], triangles.reshape(-1, 3))


def normals(corners: Array) -> Array:
    """(m, 3) of triangles (m, 3, 3), each twice as long as the triangle's area."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def triangulate(points: Array, counts: Array, indices: Array) -> Array:
    """Triangles (m, 3) of polygons that take `counts` of the `indices` in turn."""
    starts, fans = np.cumsum(counts) - counts, np.maximum(counts - 2, 0)
    face = np.arange(len(counts)).repeat(fans)
    step = np.arange(len(face)) - (np.cumsum(fans) - fans)[face]
    triangles = indices[starts[face, None] + np.column_stack([0 * step, step + 1, step + 2])]
    own, of_face = normals(points[triangles]), np.zeros((len(counts), 3))
    np.add.at(of_face, face, own)
    # The fan of a concave polygon folds over itself, and covers what the polygon leaves open.
    folded = np.unique(face[np.sum(own * of_face[face], axis=1) < -1e-6 * np.sum(own**2, axis=1)])
    redone = [
        _concave(points, indices[starts[each] : starts[each] + counts[each]], of_face[each])
        for each in folded
    ]
    return np.concatenate([triangles[~np.isin(face, folded)], *redone])


def _concave(points: Array, ring: Array, normal: Array) -> Array:
    flat = np.delete(points[ring], np.abs(normal).argmax(), axis=1)
    polygon = shapely.make_valid(shapely.Polygon(flat), method="structure", keep_collapsed=False)
    corners = shapely.get_coordinates(shapely.constrained_delaunay_triangles(polygon))
    triangles = ring[KDTree(flat).query(corners.reshape(-1, 4, 2)[:, :3])[1]]
    backwards = normals(points[triangles]) @ normal < 0
    return np.where(backwards[:, None], triangles[:, ::-1], triangles)


def lids_above(corners: Array, point: Array) -> int:
    """How many more triangles (m, 3, 3) face up than down, straight above a point (3,). It is
    positive inside a solid, even one whose underside was left out."""
    # The nudge keeps the line off the diagonals of squares.
    around = corners - point - (math.e * 1e-6, math.pi * 1e-6, 0)
    first, second = np.roll(around, -1, axis=1), np.roll(around, -2, axis=1)
    weights = first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]
    facing = (weights > 0).all(axis=1).astype(int) - (weights < 0).all(axis=1)
    return int(facing[facing * np.sum(weights * around[..., 2], axis=1) > 0].sum())
