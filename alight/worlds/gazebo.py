"""Reading Gazebo (SDF) worlds that are made of boxes and upright cylinders."""

import logging
import math
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from alight.errors import AlightError
from alight.geometry import Array
from alight.util.files import MEBIBYTE, read_text
from alight.util.xml_text import parse_xml
from alight.worlds.sdf_poses import ForeignError, Frames, UnreadableError, numbers
from alight.worlds.world import Box, Cylinder, Obstacle, World, some_of

_MARGIN = 1.0  # Of floor around the obstacles, in metres.
_EMPTY_FLOOR = np.array([(-4, -4), (4, 4)])
_LARGEST_SIDE = 1000.0
_UPRIGHT = math.cos(math.radians(1))
_NO_OBSTACLE = ("sun", "ground_plane", "ground plane", "ground%20plane")
_LEVEL = 0.02  # Metres within which a plane is the floor.
_PLACE_OF_A_COLLISION = re.compile(r"<\w+><world>(<model>)+<link>")
_CHILDREN = {
    "sdf": ("world",),
    "world": ("model", "include"),
    "model": ("model", "include", "link", "pose"),
    "link": ("collision", "pose"),
    "frame": ("pose",),
    "joint": ("pose",),
    "collision": ("geometry", "pose"),
}

_log = logging.getLogger(__name__)


class ForeignGeometryError(AlightError):
    """The file may be sound, and holds what only Gazebo reads."""

    def __init__(self, path: Path, cause: Exception) -> None:
        super().__init__(f"world {path}: {cause}, or run it with `alight up nav plant:=gazebo`")
        self.unread = World(path.stem, tuple(_EMPTY_FLOOR.ravel().tolist()), source=path)
        """The file as a world that seems to hold nothing."""


def parse_gazebo_world(path: Path) -> tuple[Element, Element]:
    """The file's root, and its <world>."""
    root = parse_xml(read_text(path, "world", 64 * MEBIBYTE), f"world {path}", _CHILDREN)
    world = root.find("world")
    if world is None:
        raise AlightError(f"world {path} has no <world> element. Give a Gazebo world file")
    if len(root.findall("world")) > 1:
        raise AlightError(f"world {path} has several <world> elements. Keep one")
    return root, world


def is_sun_or_floor(include: Element) -> bool:
    uri = include.findtext("uri", "").strip().lower().rstrip("/")
    return uri.endswith(tuple(f"/{name}" for name in _NO_OBSTACLE))


def read_gazebo_world(path: Path) -> World:
    """Refuses a world with collision geometry that it cannot read: nothing is dropped silently."""
    root, world = parse_gazebo_world(path)
    try:
        for change, verb in (("insertions", "inserts"), ("deletions", "deletes")):
            if world.find(f"state/{change}/*") is not None:
                raise UnreadableError(f"its <state> {verb} a model. Do that in <world> itself")
        shapes = list(_read_models(world, Frames(world)))
        _check_none_is_misplaced(root)
    except ForeignError as error:
        raise ForeignGeometryError(path, error) from error
    except UnreadableError as error:
        raise AlightError(f"world {path}: {error}") from error
    _name_left_out(path, "for want of a <collision>", list(_only_drawn(world)))
    _name_left_out(path, "as it lies below the floor", [x for x, y in shapes if y.top < -_LEVEL])
    obstacles = tuple(each for _, each in shapes if each.top > 0)  # A slab may be the floor.
    corners = np.vstack([each.outline() for each in obstacles] or [_EMPTY_FLOOR])
    (left, bottom), (right, top) = corners.min(axis=0) - _MARGIN, corners.max(axis=0) + _MARGIN
    if not max(right - left, top - bottom) <= _LARGEST_SIDE:
        raise AlightError(f"world {path} is over {_LARGEST_SIDE:g} m across. Are its units metres?")
    return World(path.stem, (left, bottom, right, top), obstacles, source=path)


def _check_none_is_misplaced(element: Element, within: str = "") -> None:
    """Refuses geometry that lies where no reader looks. `within` is the parents' path."""
    if element.tag.startswith("xacro:"):
        raise UnreadableError(f"it has <{element.tag}>. Run `xacro` on it, and give the result")
    if element.tag == "collision" and element.find("geometry") is not None:
        if not _PLACE_OF_A_COLLISION.fullmatch(within):
            raise UnreadableError(
                f"a <collision> lies in {within}. Put it in a <link> of a <model> of the <world>"
            )
    elif element.tag not in ("state", "plugin"):
        for child in element:
            _check_none_is_misplaced(child, f"{within}<{element.tag}>")


def _name_left_out(path: Path, cause: str, names: list[str]) -> None:
    if names:
        _log.warning("world %s: left out, %s: %s", path, cause, some_of([f"'{x}'" for x in names]))


def _only_drawn(world: Element) -> Iterator[str]:
    """The names of such models, and of such links in a model that has solid ones too."""
    for model in world.iter("model"):
        name, is_solid = model.get("name", ""), model.find("link/collision") is not None
        for link in model.iterfind("link[visual]"):
            if link.find("collision") is None:
                yield f"{name}::{link.get('name', '')}" if is_solid else name


def _read_models(parent: Element, frames: Frames) -> Iterator[tuple[str, Obstacle]]:
    """Each shape, with the name of its model."""
    for include in parent.findall("include"):
        uri = include.findtext("uri", "").strip()
        if not is_sun_or_floor(include):
            raise ForeignError(f"it includes {uri}. Paste that model into the file")
        if "ground" in uri.lower() and abs(height := frames.place(include)[2, 3]) > _LEVEL:
            raise UnreadableError(f"{uri} lies at a height of {height:g} m. Put the floor at 0")
    for kind in ("population", "actor"):
        if parent.find(kind) is not None:
            raise ForeignError(f"<{kind}> cannot be read. Replace it with models")
    for model in parent.findall("model"):
        name, saved = model.get("name", ""), frames.saved.get(model)
        try:
            scale = np.ones(3) if saved is None else numbers(saved, "scale", 3, "1 1 1")
            for collision in model.iterfind("link/collision"):
                for shape in _read_shape(collision, frames.place(collision), scale):
                    yield name, shape
            yield from _read_models(model, frames)
        except UnreadableError as error:
            raise type(error)(f"model '{name}': {error}") from None


def _faces_up(normal: Array) -> bool:
    return bool(normal[2] > _UPRIGHT * np.linalg.norm(normal))


def _read_shape(collision: Element, placement: Array, scale: Array) -> Iterator[Obstacle]:
    shape = collision.find("geometry/*")
    if shape is None:
        raise UnreadableError("a <collision> has no geometry")
    if len(collision.findall("geometry/*")) > 1:
        raise ForeignError("a <collision> has several shapes. Give each a <collision> of its own")
    axes, (x, y, z) = placement[:3, :3], placement[:3, 3]
    if shape.tag == "box":
        size = numbers(shape, "size", 3) * scale
    elif shape.tag == "cylinder":
        (radius,), (length,) = numbers(shape, "radius", 1), numbers(shape, "length", 1)
        size = np.array([2 * radius, 2 * radius, length]) * scale
    elif shape.tag == "plane" and _faces_up(axes @ numbers(shape, "normal", 3, "0 0 1")):
        if abs(z) > _LEVEL:
            raise ForeignError(f"its <plane> lies at a height of {z:g} m. Put the floor at 0")
        return
    else:
        raise ForeignError(f"its <{shape.tag}> cannot be read. Use boxes and cylinders")
    if size.min() <= 0 or size.max() > 10 * _LARGEST_SIDE:
        raise UnreadableError(f"its {shape.tag} has the impossible size {size.tolist()}")
    vertical = int(np.abs(axes[2]).argmax())
    if abs(axes[2, vertical]) < _UPRIGHT or (shape.tag == "cylinder" and vertical != 2):
        raise ForeignError(f"its {shape.tag} is tilted. Stand it upright")
    bottom, top = z - size[vertical] / 2, z + size[vertical] / 2
    if shape.tag == "cylinder":
        yield Cylinder(x, y, size[0] / 2, bottom, top)
    else:
        along, across = (axis for axis in range(3) if axis != vertical)
        yaw = math.atan2(axes[1, along], axes[0, along])
        yield Box(x, y, yaw, size[along], size[across], bottom, top)
