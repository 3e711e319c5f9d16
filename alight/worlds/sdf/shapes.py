"""The mesh of one <geometry>. Metres."""

from functools import lru_cache, reduce
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
import shapely
from scipy.spatial.transform import Rotation

from alight.geometry import Array
from alight.util.paths import is_file
from alight.worlds.meshes.files import read_mesh_file
from alight.worlds.meshes.mesh import MOST_TRIANGLES, Mesh, MeshError, joined
from alight.worlds.meshes.solids import SQUARE, hull, prism, solid
from alight.worlds.sdf.poses import ForeignError, UnreadableError, is_true, numbers

_LARGEST = 10_000.0


class MissingMeshError(UnreadableError):
    """Its text is the URI."""


class Shapes:
    """Reads each mesh file once. The tree must be from `read_sdf`."""

    def __init__(self) -> None:
        self._triangles = 0
        self._file = lru_cache(None)(self._read_file)
        self._part = lru_cache(None)(self._read_part)

    def of(self, element: Element) -> tuple[Mesh, Array] | None:
        """The mesh of a <collision> or a <visual>, and the 4 x 4 transform from that to the
        element's frame. None for <empty/>."""
        shapes = element.findall("geometry/*")
        if not shapes:
            raise UnreadableError(f"a <{element.tag}> has no geometry")
        if all(each.tag == "polyline" for each in shapes):
            return _extrusion(shapes), np.eye(4)
        if shapes[1:]:
            raise ForeignError(f"a <{element.tag}> has several shapes. Give each one of its own")
        (shape,) = shapes
        if shape.tag == "mesh":
            return self._mesh(shape), _scaled(numbers(shape, "scale", 3, "1 1 1"))
        if shape.tag == "plane":
            return SQUARE, _plane(shape)
        return None if shape.tag == "empty" else _simple(shape)

    def _mesh(self, shape: Element) -> Mesh:
        uri = shape.findtext("uri", "").strip()
        if not uri:
            raise UnreadableError("its <mesh> has no <uri>. Give it one")
        if not Path(uri).is_absolute() or not is_file(Path(uri)):
            raise MissingMeshError(uri)
        name = shape.findtext("submesh/name", "").strip().replace("__default__", "")
        is_centred = bool(name) and is_true(shape.findtext("submesh/center"))
        return self._part(Path(uri), name, is_centred, shape.get("optimization") == "convex_hull")

    def _read_file(self, path: Path) -> list[tuple[str, Mesh]]:
        try:
            parts = read_mesh_file(path, MOST_TRIANGLES - self._triangles)
        except MeshError as error:
            kind = ForeignError if error.is_foreign else UnreadableError
            raise kind(f"mesh {path} {error}") from error
        self._triangles += sum(len(mesh.triangles) for _, mesh in parts)
        return parts

    def _read_part(self, path: Path, name: str, is_centred: bool, is_convex: bool) -> Mesh:
        parts = self._file(path)
        if not (chosen := [mesh for own, mesh in parts if name in ("", own)]):
            names = ", ".join(list(dict.fromkeys(f"'{own}'" for own, _ in parts))[:20])
            raise UnreadableError(f"mesh {path} has no submesh '{name}'. Choose from: {names}")
        mesh = joined(chosen)
        if is_centred:
            middle = (mesh.points.min(axis=0) + mesh.points.max(axis=0)) / 2
            mesh = Mesh(mesh.points - middle, mesh.triangles)
        return (is_convex and hull(mesh.points)) or mesh


def _scaled(factors: Array) -> Array:
    return np.diag([*factors, 1.0])


def _simple(shape: Element) -> tuple[Mesh, Array]:
    def sizes(tag: str, count: int = 1) -> list[float]:
        # SDF's defaults. Beside another element or text, an absent one is likelier mistyped.
        is_bare = not len(shape) and not shape.attrib and not (shape.text or "").strip()
        usual = "0.5 " if (shape.tag, tag) == ("capsule", "radius") else "1 "
        values = numbers(shape, tag, count, usual * count * is_bare)
        if values.min() < 0 or values.max() > _LARGEST:
            raise UnreadableError(f"its {shape.tag} has the impossible {tag} {values.tolist()}")
        return list(values)

    if shape.tag == "box":
        return solid("Cube"), _scaled(np.array(sizes("size", 3)))
    if shape.tag in ("sphere", "ellipsoid"):
        radii = sizes("radius") * 3 if shape.tag == "sphere" else sizes("radii", 3)
        return solid("Sphere"), _scaled(np.array(radii))
    if shape.tag not in ("cylinder", "cone", "capsule"):
        raise ForeignError(f"its <{shape.tag}> cannot be read. Use simple shapes or a mesh")
    (radius,), (length,) = sizes("radius"), sizes("length")
    if shape.tag == "capsule":
        return solid("Capsule", length / max(radius, 1e-6)), _scaled(np.full(3, radius))
    return solid(shape.tag.title(), 1), _scaled(np.array([radius, radius, length]))


def _plane(shape: Element) -> Array:
    normal, turn = numbers(shape, "normal", 3, "0 0 1"), np.eye(4)
    if not normal.any():
        raise UnreadableError("its <plane> has a <normal> of zero. Give 0 0 1 for a floor")
    turn[:3, :3] = Rotation.align_vectors([normal], [(0, 0, 1)])[0].as_matrix()
    return turn @ _scaled(np.append(numbers(shape, "size", 2, "1 1"), 1))


def _extrusion(polylines: list[Element]) -> Mesh:
    """One that lies within another is a hole. All are as high as the first."""
    rings = [[numbers(x, ".", 2) for x in each.findall("point")] for each in polylines]
    if min(map(len, rings)) < 3:
        raise UnreadableError("a <polyline> has fewer than three <point> elements. Add some")
    polygons = shapely.make_valid([shapely.Polygon(each) for each in rings], method="structure")
    region = reduce(shapely.symmetric_difference, polygons)
    if not region.area:
        raise UnreadableError("a <polyline> encloses nothing. Give the corners of a polygon")
    return prism(region, float(numbers(polylines[0], "height", 1, "1")[0]))
