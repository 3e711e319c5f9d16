"""Triangle meshes, from polygons and from simple shapes."""

import math
from dataclasses import dataclass

import numpy as np
import shapely
from scipy.spatial import ConvexHull, KDTree, QhullError

from alight.core.shapes import placed
from alight.geometry import Array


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
        corners = placed(self.points, placement)[self.triangles]
        return corners[:, ::-1] if np.linalg.det(placement[:3, :3]) < 0 else corners


def hull(points: Array, kind: str = "convex") -> Mesh | None:
    """None for points in one plane."""
    try:
        wrapped = ConvexHull(points)
    except QhullError:
        return None
    inward = np.sum(normals(points[wrapped.simplices]) * wrapped.equations[:, :3], axis=1) < 0
    triangles = np.where(inward[:, None], wrapped.simplices[:, ::-1], wrapped.simplices)
    return Mesh(points, triangles, kind)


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
