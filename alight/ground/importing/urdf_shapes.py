"""The points of a URDF link's shapes, in the link's frame."""

import logging
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import Element

import numpy as np

from alight.core import shapes
from alight.geometry import Array
from alight.ground.importing.elements import attribute, origin_of
from alight.ground.importing.model import NO_POINTS, UnfitError
from alight.util.paths import is_file

_FOLDERS_UP = 4


class _UnreadError(Exception):
    pass


class LinkShapes:
    """Reads each mesh file once."""

    def __init__(self, folder: Path, reads_meshes: bool = True) -> None:
        self._folder, self._reads_meshes = folder.absolute(), reads_meshes
        self._meshes: dict[str, Array] = {}
        self.unread: list[str] = []

    def points(self, link: Element) -> Array:
        """(n, 3) of its collisions. Its visuals stand in for those that are absent or unread."""
        solid, problems = self._read(link.findall("collision"))
        if problems or not solid:
            drawn, drawn_problems = self._read(link.findall("visual"))
            solid += drawn
            self.unread += problems + drawn_problems if drawn_problems or not drawn else []
        return np.concatenate([NO_POINTS, *solid])

    def _read(self, elements: list[Element]) -> tuple[list[Array], list[str]]:
        found, problems = [], []
        for element in elements:
            try:
                found.append(shapes.placed(self._shape(element), origin_of(element)))
            except _UnreadError as error:
                problems.append(str(error))
        return found, problems

    def _shape(self, element: Element) -> Array:
        shape = element.find("geometry/*")
        if shape is None:
            raise _UnreadError(f"a <{element.tag}> has no geometry")
        if shape.tag == "mesh":
            name = shape.get("filename", "").strip()
            if not self._reads_meshes:
                raise _UnreadError(f"{name} needs `pip install trimesh`")
            if name not in self._meshes:
                self._meshes[name] = _load(self._locate(name))
            return self._meshes[name] * attribute(shape, "scale", 3, "1 1 1")
        if shape.tag == "box":
            return shapes.box_points(_sizes(shape, "size", 3))
        if shape.tag == "sphere":
            return shapes.sphere_points(*_sizes(shape, "radius"))
        if shape.tag not in ("cylinder", "capsule"):
            raise _UnreadError(f"<{shape.tag}> is no shape of URDF's")
        points = shapes.cylinder_points if shape.tag == "cylinder" else shapes.capsule_points
        return points(*_sizes(shape, "length"), *_sizes(shape, "radius"))

    def _locate(self, name: str) -> Path:
        for path in self._places(name.replace("\\", "/")):
            if is_file(path):
                return path
        raise _UnreadError(f"{name} was not found")

    def _places(self, name: str) -> Iterator[Path]:
        scheme, _, rest = name.rpartition("://")
        if scheme not in ("package", "model"):
            yield from (self._folder / rest, self._folder / unquote(rest))
            return
        package, _, inside = rest.partition("/")
        above = [self._folder, *self._folder.parents]
        yield from (folder / package / inside for folder in above)
        for variable, below in (("AMENT_PREFIX_PATH", "share"), ("ROS_PACKAGE_PATH", "")):
            for prefix in filter(None, os.environ.get(variable, "").split(os.pathsep)):
                yield Path(prefix, below, package, inside)
        # A download's folder seldom has the package's name.
        yield from (folder / inside for folder in above[:_FOLDERS_UP])


def _sizes(shape: Element, name: str, count: int = 1) -> list[float]:
    sizes = attribute(shape, name, count)
    if sizes.min() < 0:
        raise UnfitError(f"<{shape.tag} {name}> is negative. Correct it")
    return list(sizes)


def _load(path: Path) -> Array:
    """As RViz does, this honours COLLADA's unit and not its up axis."""
    import trimesh

    logging.getLogger("trimesh").setLevel(logging.CRITICAL)  # It reports textures that it lacks.
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            scene = trimesh.load_scene(path, skip_materials=True, process=False)
            if path.suffix.lower() == ".dae" and scene.units:
                scene = scene.convert_units("meters")
            points = np.asarray(scene.to_mesh().vertices)
    except Exception as error:  # Each format's loader fails in its own way.
        raise _UnreadError(f"{path} cannot be read ({str(error)[:80]})") from error
    if not len(points) or not np.isfinite(points).all():
        raise _UnreadError(f"{path} holds no mesh")
    return points
