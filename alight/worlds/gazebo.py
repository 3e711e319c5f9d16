"""Reading Gazebo (SDF) worlds that are made of boxes and upright cylinders."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from alight.errors import AlightError
from alight.files import MEBIBYTE, read_text
from alight.geometry import Array
from alight.worlds.world import Box, Cylinder, Obstacle, World
from alight.xml_text import parse_xml

_MARGIN = 1.0  # Of floor around the obstacles, in metres.
_EMPTY_FLOOR = np.array([(-4, -4), (4, 4)])
_LARGEST_SIDE = 1000.0
_UPRIGHT = math.cos(math.radians(1))
_NO_OBSTACLE = ("sun", "ground_plane", "ground plane", "ground%20plane")
_LEVEL = 0.02  # Metres within which a plane is the floor.
_MOST_NAMED = 5
_CHILDREN = {
    "sdf": ("world",),
    "world": ("model", "include"),
    "model": ("model", "include", "link", "pose"),
    "link": ("collision", "pose"),
    "collision": ("geometry", "pose"),
}

_log = logging.getLogger(__name__)


class ForeignGeometryError(AlightError):
    """The file may be sound, and holds what only Gazebo reads."""

    def __init__(self, path: Path, cause: Exception) -> None:
        super().__init__(f"world {path}: {cause}, or run it with `alight up nav plant:=gazebo`")
        self.unread = World(path.stem, tuple(_EMPTY_FLOOR.ravel().tolist()), source=path)
        """The file as a world that seems to hold nothing."""


class _UnreadableError(Exception):
    pass


class _ForeignError(_UnreadableError):
    pass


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
    _, world = parse_gazebo_world(path)
    try:
        if world.find("state/insertions/model") is not None:
            raise _UnreadableError("its <state> inserts a model. Move that into <world>")
        obstacles = tuple(_read_models(world, np.eye(4), world.find("state")))
    except _ForeignError as error:
        raise ForeignGeometryError(path, error) from error
    except _UnreadableError as error:
        raise AlightError(f"world {path}: {error}") from error
    if drawn := [each.get("name", "") for each in world.iter("model") if _is_only_drawn(each)]:
        more = f" and {len(drawn) - _MOST_NAMED} more" * (len(drawn) > _MOST_NAMED)
        names = ", ".join(f"'{name}'" for name in drawn[:_MOST_NAMED]) + more
        _log.warning("world %s: left out, for want of a <collision>: %s", path, names)
    corners = np.vstack([each.outline() for each in obstacles] or [_EMPTY_FLOOR])
    (left, bottom), (right, top) = corners.min(axis=0) - _MARGIN, corners.max(axis=0) + _MARGIN
    if max(right - left, top - bottom) > _LARGEST_SIDE:
        raise AlightError(f"world {path} is over {_LARGEST_SIDE:g} m across. Are its units metres?")
    return World(path.stem, (left, bottom, right, top), obstacles, source=path)


def _is_only_drawn(model: Element) -> bool:
    return model.find("link/visual") is not None and model.find("link/collision") is None


def _read_models(parent: Element, placement: Array, state: Element | None) -> Iterator[Obstacle]:
    """`state` is where Gazebo saved the poses of what was moved in its editor; they win."""
    for include in parent.findall("include"):
        if not is_sun_or_floor(include):
            uri = include.findtext("uri", "").strip()
            raise _ForeignError(f"it includes {uri}. Paste that model into the file")
    for kind in ("population", "actor"):
        if parent.find(kind) is not None:
            raise _ForeignError(f"<{kind}> cannot be read. Replace it with models")
    saved_models = _by_name(state, "model")
    for model in parent.findall("model"):
        name = model.get("name", "")
        saved = saved_models.get(name)
        try:
            if frame := model.get("placement_frame"):
                raise _ForeignError(f"it is placed by its frame '{frame}'. Give its own pose")
            world_from_model = _place(model, placement, saved)
            scale = np.ones(3) if saved is None else _numbers(saved, "scale", 3, "1 1 1")
            for link in model.findall("link"):
                saved_link = _by_name(saved, "link").get(link.get("name", ""))
                world_from_link = _place(link, world_from_model, saved_link)
                for collision in link.findall("collision"):
                    yield from _read_shape(collision, world_from_link @ _pose(collision), scale)
            yield from _read_models(model, world_from_model, saved)
        except _UnreadableError as error:
            raise type(error)(f"model '{name}': {error}") from None


def _by_name(parent: Element | None, tag: str) -> dict[str, Element]:
    return {} if parent is None else {each.get("name", ""): each for each in parent.findall(tag)}


def _place(element: Element, world_from_parent: Array, saved: Element | None) -> Array:
    if saved is not None and saved.find("pose") is not None:
        return _pose(saved)
    return world_from_parent @ _pose(element)


def _pose(element: Element) -> Array:
    """The element's <pose> as a 4 x 4 matrix."""
    from scipy.spatial.transform import Rotation  # A pilot does without SciPy.

    matrix = np.eye(4)
    pose = element.find("pose")
    if pose is None or not (pose.text or "").strip():
        return matrix
    frame = pose.get("relative_to") or pose.get("frame")
    if frame and (element.tag, frame) != ("link", "__model__"):
        raise _ForeignError(f"a pose is relative to '{frame}'. Give it relative to its parent")
    if pose.get("rotation_format") == "quat_xyzw":
        values = _numbers(element, "pose", 7)
        if not values[3:].any():
            raise _UnreadableError("a pose's quaternion is zero")
        rotation = Rotation.from_quat(values[3:])
    else:
        values = _numbers(element, "pose", 6)
        degrees = pose.get("degrees", "").lower() in ("true", "1")
        rotation = Rotation.from_euler("xyz", values[3:], degrees=degrees)
    matrix[:3, :3], matrix[:3, 3] = rotation.as_matrix(), values[:3]
    return matrix


def _numbers(element: Element, tag: str, count: int, default: str = "") -> Array:
    text = element.findtext(tag) or default
    try:
        values = np.array([float(word) for word in text.split()])
    except ValueError:
        values = np.empty(0)
    if len(values) != count or not np.isfinite(values).all():
        raise _UnreadableError(f"<{tag}> must hold {count} number(s), not '{text.strip()[:60]}'")
    return values


def _read_shape(collision: Element, placement: Array, scale: Array) -> Iterator[Obstacle]:
    shape = collision.find("geometry/*")
    if shape is None:
        raise _UnreadableError("a <collision> has no geometry")
    axes, (x, y, z) = placement[:3, :3], placement[:3, 3]
    if shape.tag == "box":
        size = _numbers(shape, "size", 3) * scale
    elif shape.tag == "cylinder":
        (radius,), (length,) = _numbers(shape, "radius", 1), _numbers(shape, "length", 1)
        size = np.array([2 * radius, 2 * radius, length]) * scale
    elif shape.tag == "plane" and axes[2] @ _numbers(shape, "normal", 3, "0 0 1") > _UPRIGHT:
        if abs(z) > _LEVEL:
            raise _ForeignError(f"its <plane> lies at a height of {z:g} m. Put the floor at 0")
        return
    else:
        raise _ForeignError(f"its <{shape.tag}> cannot be read. Use boxes and cylinders")
    if size.min() <= 0 or size.max() > 10 * _LARGEST_SIDE:
        raise _UnreadableError(f"its {shape.tag} has the impossible size {size.tolist()}")
    vertical = int(np.abs(axes[2]).argmax())
    if abs(axes[2, vertical]) < _UPRIGHT or (shape.tag == "cylinder" and vertical != 2):
        raise _ForeignError(f"its {shape.tag} is tilted. Stand it upright")
    bottom, top = z - size[vertical] / 2, z + size[vertical] / 2
    if top <= 0:  # A slab that serves as the floor.
        return
    if shape.tag == "cylinder":
        yield Cylinder(x, y, size[0] / 2, bottom, top)
    else:
        along, across = (axis for axis in range(3) if axis != vertical)
        yaw = math.atan2(axes[1, along], axes[0, along])
        yield Box(x, y, yaw, size[along], size[across], bottom, top)
