"""The models of a Gazebo world, as pieces of scenery."""

import logging
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from alight.errors import AlightError
from alight.worlds.meshes.mesh import Mesh, Piece
from alight.worlds.sdf.document import not_found
from alight.worlds.sdf.poses import Frames, UnreadableError, is_true
from alight.worlds.sdf.shapes import MissingMeshError, Shapes
from alight.worlds.world import some_of

_PLACE_OF_A_COLLISION = re.compile(r"<world>(<model>)+<link>")
_DRIVE = re.compile(
    r"(diff|skid|tri|ackermann|mecanum)\w*?_?(drive|steer)|tracked_?vehicle|planar_?move|"
    r"ros2?_?control|multicopter",
    re.IGNORECASE,
)
_MOST_PLACED = 50_000_000  # Triangles, counted in every copy of a mesh.
_LEVEL = math.cos(math.radians(1))
_log = logging.getLogger(__name__)


def name_left_out(path: Path, cause: str, names: Sequence[str]) -> None:
    if names:
        _log.warning("world %s: left out, %s: %s", path, cause, some_of([f"'{x}'" for x in names]))


def is_drive(element: Element) -> bool:
    return element.tag == "plugin" and bool(_DRIVE.search(" ".join(element.attrib.values())))


def robots_in(parent: Element) -> Iterator[Element]:
    """The models that a plugin drives about. An arm that is fixed to the world is scenery."""
    for model in parent.findall("model"):
        is_group = not any(each.tag in ("link", "joint") or is_drive(each) for each in model)
        if is_true(model.findtext("static")):
            continue
        if is_group:
            yield from robots_in(model)
        elif any(map(is_drive, model.iter())) and not _is_bolted(model):
            yield model


def _is_bolted(model: Element) -> bool:
    return any((x.text or "").strip() == "world" for x in model.iterfind(".//joint/parent"))


def is_loose(model: Element) -> bool:
    """Whether it is meant to fall: it has a mass or is said not to be static, and nothing holds it.
    A sketch that says neither stays where it is put."""
    is_body = model.find("static") is not None or model.find(".//inertial") is not None
    return is_body and not (
        any(is_true(x.text) for tag in ("static", "kinematic") for x in model.iter(tag))
        or any(x.text and not is_true(x.text) for x in model.iterfind(".//link/gravity"))
        or _is_bolted(model)
    )


def only_drawn(world: Element) -> Iterator[str]:
    """The names of such models, and of such links in a model that has solid ones too."""
    for model in world.iter("model"):
        name, is_solid = model.get("name", ""), model.find("link/collision") is not None
        for link in model.iterfind("link[visual]"):
            if link.find("collision") is None:
                yield f"{name}::{link.get('name', '')}" if is_solid else name


def check_none_is_misplaced(element: Element, within: str = "") -> None:
    """Refuses geometry that lies where no reader looks. `within` is the parents' path."""
    if element.tag == "collision" and element.find("geometry") is not None:
        if not _PLACE_OF_A_COLLISION.fullmatch(within):
            raise UnreadableError(
                f"a <collision> lies in <sdf>{within}. Put it in a <link> of a <model> of the "
                "<world>"
            )
    elif element.tag not in ("plugin", "actor", "population"):
        for child in element:
            check_none_is_misplaced(child, f"{within}<{element.tag}>")


class Scenery:
    def __init__(self, world: Element, path: Path) -> None:
        self._path, self._frames, self._shapes = path, Frames(world), Shapes()
        self._models, self._robots = world.findall("model"), set(robots_in(world))
        self._missing: list[str] = []

    def pieces(self, role: str) -> dict[Element, list[Piece]]:
        """Of each of the world's models, those of every <collision>, or of every <visual>."""
        found = {model: list(self._below(model, role)) for model in self._models}
        if self._missing:
            raise AlightError(f"world {self._path} has meshes of {not_found(self._missing)}")
        if sum(len(x.mesh.triangles) for each in found.values() for x in each) > _MOST_PLACED:
            raise UnreadableError(
                f"its models come to over {_MOST_PLACED:,} triangles. Give them simpler meshes"
            )
        return found

    def _below(self, model: Element, role: str) -> Iterator[Piece]:
        if model in self._robots:
            return
        name = model.get("name", "")
        try:
            for element in model.iterfind(f"link/{role}"):
                yield from self._piece(element, name)
            for inner in model.findall("model"):
                yield from self._below(inner, role)
        except UnreadableError as error:
            raise type(error)(f"model '{name}': {error}") from None

    def _piece(self, element: Element, name: str) -> Iterator[Piece]:
        try:
            shape = self._shapes.of(element)
        except MissingMeshError as error:
            self._missing.append(str(error))
            return
        if shape is not None:
            placement = self._frames.place(element) @ shape[1]
            piece = Piece(name, shape[0], placement, element.tag == "collision")
            yield self._plane(piece) if piece.mesh.kind == "plane" else piece

    def _plane(self, piece: Piece) -> Piece:
        """One that faces up is a floor without edges."""
        if piece.placement[2, 2] < _LEVEL:
            _log.warning("world %s: plane '%s' ends where it is drawn to end", self._path, piece[0])
            return piece._replace(mesh=Mesh(piece.mesh.points, piece.mesh.triangles))
        level = np.eye(4)
        level[:3, 3] = piece.placement[:3, 3]
        return piece._replace(placement=level)
