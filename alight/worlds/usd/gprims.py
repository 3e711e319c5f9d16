"""The mesh of one geometric prim."""

from functools import lru_cache
from typing import Any

import numpy as np
from pxr import Usd

from alight.core import shapes
from alight.geometry import Array
from alight.worlds.usd.meshes import Mesh, hull, triangulate

START = Usd.TimeCode.EarliestTime()
"""Whatever is animated is read as it begins."""
_AXES = {"X": [2, 0, 1, 3], "Y": [1, 2, 0, 3], "Z": [0, 1, 2, 3]}
_SQUARE = Mesh(shapes.box_points((1, 1, 0))[::2], np.array([[0, 2, 3], [0, 3, 1]]), "plane")


class UnreadableError(Exception):
    """Its text ends a sentence that begins with the prim's path."""


def value_of(prim: Usd.Prim, name: str, default: Any = None) -> Any:
    attribute = prim.GetAttribute(name)
    value = attribute.Get(START) if attribute else None
    return default if value is None else value


def read_gprim(prim: Usd.Prim, approximation: str) -> tuple[Mesh, Array]:
    """Its mesh, and the 4 x 4 transform from that to the prim's frame. `approximation` is what a
    physics engine puts in a mesh's place."""
    kind = prim.GetTypeName().removesuffix("_1")
    if kind == "Mesh":
        return _approximated(_polygons(prim), approximation)
    axis = np.eye(4)[_AXES.get(value_of(prim, "axis"), _AXES["Z"])]
    if kind == "Cube":
        return _simple("Cube"), np.diag([*[float(value_of(prim, "size"))] * 3, 1])
    if kind == "Plane":
        width, length = value_of(prim, "width"), value_of(prim, "length")
        sides = (width, length) if value_of(prim, "axis") == "Z" else (length, width)
        return _SQUARE, axis @ np.diag([*sides, 1, 1])
    if kind not in ("Sphere", "Cylinder", "Cone", "Capsule"):
        raise UnreadableError(f"is a {kind}")
    radii = (value_of(prim, f"radius{end}", value_of(prim, "radius")) for end in ("Bottom", "Top"))
    return _simple(kind, value_of(prim, "height", 0.0), *radii), axis


@lru_cache(maxsize=256)
def _simple(kind: str, length: float = 0, radius: float = 1, top_radius: float = 1) -> Mesh:
    if not np.isfinite(sizes := [length, radius, top_radius]).all() or min(sizes) < 0:
        raise UnreadableError("has an impossible size")
    if kind == "Cube":
        mesh = hull(shapes.box_points(1), "box")
    elif kind in ("Sphere", "Capsule"):
        mesh = hull(shapes.capsule_points(length, radius, top_radius))
    else:
        top_radius *= kind != "Cone"
        points = shapes.cylinder_points(length, radius, top_radius)
        mesh = hull(points, "cylinder" if radius == top_radius else "convex")
    if mesh is None:
        raise UnreadableError("has no volume")
    return mesh


def _polygons(prim: Usd.Prim) -> Mesh:
    points = np.array(value_of(prim, "points", []), float).reshape(-1, 3)
    counts, indices, holes = (
        np.array(value_of(prim, name, []), np.int64)
        for name in ("faceVertexCounts", "faceVertexIndices", "holeIndices")
    )
    if not np.isfinite(points).all():
        raise UnreadableError("has points that are not finite")
    fitting = (counts >= 0).all() and counts.sum() == len(indices)
    if not fitting or ((indices < 0) | (indices >= len(points))).any():
        raise UnreadableError("has faces that do not fit its points")
    kept = ~np.isin(np.arange(len(counts)), holes)
    triangles = triangulate(points, counts[kept], indices[kept.repeat(counts)])
    if not len(triangles):
        raise UnreadableError("has no faces")
    used, triangles = np.unique(triangles, return_inverse=True)
    turn = -1 if value_of(prim, "orientation") == "leftHanded" else 1
    return Mesh(points[used], triangles.reshape(-1, 3)[:, ::turn])


def _approximated(mesh: Mesh, approximation: str) -> tuple[Mesh, Array]:
    if approximation not in ("boundingCube", "boundingSphere"):
        return (approximation == "convexHull" and hull(mesh.points)) or mesh, np.eye(4)
    low, high = mesh.points.min(axis=0), mesh.points.max(axis=0)
    placement = np.eye(4)
    placement[:3, 3] = (low + high) / 2
    if approximation == "boundingCube":
        return _simple("Cube"), placement @ np.diag([*(high - low), 1])
    radius = np.linalg.norm(mesh.points - placement[:3, 3], axis=1).max()
    return _simple("Sphere"), placement @ np.diag([radius, radius, radius, 1])
