"""The points of a URDF link's shapes, in the link's frame."""

from xml.etree.ElementTree import Element

import numpy as np

from alight.core import shapes
from alight.errors import AlightError
from alight.geometry import Array
from alight.ground.importing.elements import UnreadError, attribute, origin_of
from alight.ground.importing.model import UnfitError
from alight.util.packages import Packages
from alight.worlds.meshes.files import read_mesh_file
from alight.worlds.meshes.mesh import MeshError


class LinkShapes:
    """Reads each mesh file once."""

    def __init__(self, packages: Packages) -> None:
        self._packages = packages
        self._meshes: dict[str, Array] = {}

    def points(self, element: Element) -> Array:
        """(n, 3) of a <collision> or a <visual>."""
        return shapes.placed(self._shape(element), origin_of(element))

    def _shape(self, element: Element) -> Array:
        shape = element.find("geometry/*")
        if shape is None:
            raise UnreadError(f"a <{element.tag}> has no geometry")
        if shape.tag == "mesh":
            name = shape.get("filename", "").strip()
            if name not in self._meshes:
                self._meshes[name] = self._load(name)
            return self._meshes[name] * attribute(shape, "scale", 3, "1 1 1")
        if shape.tag == "box":
            return shapes.box_points(_sizes(shape, "size", 3))
        if shape.tag == "sphere":
            return shapes.sphere_points(*_sizes(shape, "radius"))
        if shape.tag not in ("cylinder", "capsule"):
            raise UnreadError(f"<{shape.tag}> is no shape of URDF's")
        points = shapes.cylinder_points if shape.tag == "cylinder" else shapes.capsule_points
        return points(*_sizes(shape, "length"), *_sizes(shape, "radius"))

    def _load(self, name: str) -> Array:
        if (path := self._packages.locate(name)) is None:
            raise UnreadError(f"{name} was not found")
        try:
            return np.concatenate([mesh.points for _, mesh in read_mesh_file(path)])
        except MeshError as error:
            raise UnreadError(f"{path} {error}") from error
        except (AlightError, ModuleNotFoundError) as error:
            raise UnreadError(f"{name} cannot be read: {error}") from error


def _sizes(shape: Element, name: str, count: int = 1) -> list[float]:
    sizes = attribute(shape, name, count)
    if sizes.min() < 0:
        raise UnfitError(f"<{shape.tag} {name}> is negative. Correct it")
    return list(sizes)
