"""The meshes of simple shapes."""

from functools import lru_cache

import numpy as np
import shapely
from scipy.spatial import ConvexHull, QhullError
from shapely.geometry.base import BaseGeometry

from alight.core import shapes
from alight.geometry import Array
from alight.worlds.meshes.mesh import Mesh, MeshError, normals

SQUARE = Mesh(shapes.box_points((1, 1, 0))[::2], np.array([[0, 2, 3], [0, 3, 1]]), "plane")


@lru_cache(maxsize=256)
def solid(kind: str, length: float = 0, radius: float = 1, top_radius: float = 1) -> Mesh:
    """A `Cube` of side 1, or a `Sphere`, `Capsule`, `Cylinder` or `Cone` along z."""
    if not np.isfinite(sizes := [length, radius, top_radius]).all() or min(sizes) < 0:
        raise MeshError("has an impossible size")
    if kind == "Cube":
        mesh = hull(shapes.box_points(1), "box")
    elif kind in ("Sphere", "Capsule"):
        mesh = hull(shapes.capsule_points(length, radius, top_radius))
    else:
        top_radius *= kind != "Cone"
        points = shapes.cylinder_points(length, radius, top_radius)
        mesh = hull(points, "cylinder" if radius == top_radius else "convex")
    if mesh is None:
        raise MeshError("has no volume")
    return mesh


def prism(region: BaseGeometry, height: float) -> Mesh:
    """A region of the plane, from z = 0 up to a height."""
    region = shapely.orient_polygons(region)
    tiles = shapely.orient_polygons(shapely.constrained_delaunay_triangles(region))
    lid = shapely.get_coordinates(tiles).reshape(-1, 4, 2)[:, :3]
    faces = [np.insert(lid, 2, height, axis=2), np.insert(lid[:, ::-1], 2, 0, axis=2)]
    for ring in map(shapely.get_coordinates, shapely.get_rings(shapely.get_parts(region))):
        low, high = np.insert(ring, 2, 0, axis=1), np.insert(ring, 2, height, axis=1)
        faces += [np.stack([low[:-1], low[1:], high[1:]], axis=1)]
        faces += [np.stack([low[:-1], high[1:], high[:-1]], axis=1)]
    points = np.concatenate(faces).reshape(-1, 3)
    return Mesh(points, np.arange(len(points)).reshape(-1, 3))


def hull(points: Array, kind: str = "convex") -> Mesh | None:
    """None for points in one plane."""
    try:
        wrapped = ConvexHull(points)
    except QhullError:
        return None
    inward = np.sum(normals(points[wrapped.simplices]) * wrapped.equations[:, :3], axis=1) < 0
    triangles = np.where(inward[:, None], wrapped.simplices[:, ::-1], wrapped.simplices)
    return Mesh(points, triangles, kind)
