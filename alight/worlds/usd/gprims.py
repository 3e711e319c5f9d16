"""The mesh of one geometric prim."""

from typing import Any

import numpy as np
from pxr import Usd

from alight.geometry import Array
from alight.worlds.meshes.mesh import Mesh, MeshError, from_polygons
from alight.worlds.meshes.solids import SQUARE, hull, solid

START = Usd.TimeCode.EarliestTime()
"""Whatever is animated is read as it begins."""
_AXES = {"X": [2, 0, 1, 3], "Y": [1, 2, 0, 3], "Z": [0, 1, 2, 3]}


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
        return solid("Cube"), np.diag([*[float(value_of(prim, "size"))] * 3, 1])
    if kind == "Plane":
        width, length = value_of(prim, "width"), value_of(prim, "length")
        sides = (width, length) if value_of(prim, "axis") == "Z" else (length, width)
        return SQUARE, axis @ np.diag([*sides, 1, 1])
    if kind not in ("Sphere", "Cylinder", "Cone", "Capsule"):
        raise MeshError(f"is a {kind}")
    radii = (value_of(prim, f"radius{end}", value_of(prim, "radius")) for end in ("Bottom", "Top"))
    return solid(kind, value_of(prim, "height", 0.0), *radii), axis


def _polygons(prim: Usd.Prim) -> Mesh:
    points = np.array(value_of(prim, "points", []), float).reshape(-1, 3)
    counts, indices, holes = (
        np.array(value_of(prim, name, []), np.int64)
        for name in ("faceVertexCounts", "faceVertexIndices", "holeIndices")
    )
    mesh = from_polygons(points, counts, indices, holes.tolist())
    if not len(mesh.triangles):
        raise MeshError("has no faces")
    turn = -1 if value_of(prim, "orientation") == "leftHanded" else 1
    return Mesh(mesh.points, mesh.triangles[:, ::turn])


def _approximated(mesh: Mesh, approximation: str) -> tuple[Mesh, Array]:
    if approximation not in ("boundingCube", "boundingSphere"):
        return (approximation == "convexHull" and hull(mesh.points)) or mesh, np.eye(4)
    low, high = mesh.points.min(axis=0), mesh.points.max(axis=0)
    placement = np.eye(4)
    placement[:3, 3] = (low + high) / 2
    if approximation == "boundingCube":
        return solid("Cube"), placement @ np.diag([*(high - low), 1])
    radius = np.linalg.norm(mesh.points - placement[:3, 3], axis=1).max()
    return solid("Sphere"), placement @ np.diag([radius, radius, radius, 1])
