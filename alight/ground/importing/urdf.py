"""Reading a URDF, with every joint at zero."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from alight.core.shapes import placed
from alight.geometry import Array
from alight.ground.importing.elements import attribute, numbers_in, origin_of
from alight.ground.importing.model import Joint, Link, Model, UnfitError
from alight.ground.importing.urdf_gazebo import controller_of, is_holonomic, scanners_of
from alight.ground.importing.urdf_shapes import LinkShapes
from alight.util.files import MEBIBYTE, read_text
from alight.util.macros import expand, has_macros
from alight.util.xml_text import parse_xml

_MOST_LINKS, _LARGEST = 1000, 16 * MEBIBYTE
_CHILDREN = {
    "robot": ("link", "joint"),
    "link": ("collision", "visual", "inertial"),
    "joint": ("origin", "axis"),
    "collision": ("origin", "geometry"),
    "visual": ("origin", "geometry"),
}
_KINDS = ("continuous", "revolute", "fixed", "prismatic", "planar", "floating")


def read_urdf(path: Path, arguments: Mapping[str, str]) -> Model:
    robot = parse_xml(read_text(path, "URDF", _LARGEST), f"URDF {path}", _CHILDREN)
    if arguments or path.suffix.lower() == ".xacro" or has_macros(robot):
        robot = parse_xml(expand(path, arguments), f"what xacro makes of {path}", _CHILDREN)
    return _model(robot, path.stem, LinkShapes(path.parent))


def read_description(text: str) -> Model:
    """That of the topic robot_description. A robot's own computer may lack the reader of meshes."""
    if len(text) > _LARGEST:
        raise UnfitError(f"it is over the limit of {_LARGEST // MEBIBYTE} MiB")
    robot = parse_xml(text.lstrip("\ufeff"), "it", _CHILDREN)
    if has_macros(robot):
        raise UnfitError("it has xacro's macros. Give robot_state_publisher what xacro makes of it")
    return _model(robot, "robot", LinkShapes(Path(), reads_meshes=bool(find_spec("trimesh"))))


def _model(robot: Element, default_name: str, reader: LinkShapes) -> Model:
    if robot.tag != "robot":
        raise UnfitError(f"it begins with <{robot.tag}>, and a URDF with <robot>. Give a URDF")
    elements = _links(robot)
    frames, joints = _tree(robot, elements)
    joints = _with_control_limits(robot, joints)
    links = {}
    for name, element in elements.items():
        with _inside(element):
            mass = element.find("inertial/mass")
            points = placed(reader.points(element), frames[name])
            links[name] = Link(points, 0.0 if mass is None else attribute(mass, "value", 1).item())
    return Model(
        robot.get("name", "").strip() or default_name,
        links,
        joints,
        faces_x=True,
        sensors=list(scanners_of(robot, frames)),
        frames=frames,
        controller=controller_of(robot),
        is_holonomic=is_holonomic(robot),
        unread=reader.unread,
    )


def _links(robot: Element) -> dict[str, Element]:
    links: dict[str, Element] = {}
    for link in robot.findall("link"):
        if links.setdefault(link.get("name", ""), link) is not link:
            raise UnfitError(f"it has two links named '{link.get('name', '')}'. Rename one")
    if not 0 < len(links) <= _MOST_LINKS:
        raise UnfitError(f"it has {len(links)} links. Give one robot, of 1 to {_MOST_LINKS}")
    return links


def _tree(robot: Element, links: dict[str, Element]) -> tuple[dict[str, Array], dict[str, Joint]]:
    """Each link's frame in the root's, parents first, and the joint that carries it."""
    below: dict[str, list[tuple[str, Element]]] = {name: [] for name in links}
    roots = dict.fromkeys(links)
    for element in robot.findall("joint"):
        with _inside(element):
            parent, child = (_end(element, end, links) for end in ("parent", "child"))
            if child not in roots:
                raise UnfitError(f"its child '{child}' has another joint too. Remove one")
        del roots[child]
        below[parent].append((child, element))
    order = list(roots)[:1]
    frames, joints = dict.fromkeys(order, np.eye(4)), {}
    for parent in order:
        for child, element in below[parent]:
            with _inside(element):
                frames[child] = frames[parent] @ origin_of(element)
                joints[child] = _joint(element, parent, frames[child])
            order.append(child)
    if loose := [name for name in (*roots, *links) if name not in frames]:
        raise UnfitError(f"its joints make no single tree, at link '{loose[0]}'. Correct them")
    return frames, joints


def _with_control_limits(robot: Element, joints: dict[str, Joint]) -> dict[str, Joint]:
    """ros2_control's limit on a joint's speed is the one that the real motor is held to."""
    speeds = {}
    for element in robot.iterfind("ros2_control/joint"):
        most = element.findtext("command_interface[@name='velocity']/param[@name='max']", "")
        if most.strip():
            with _inside(element):
                speeds[element.get("name")] = float(numbers_in(most, 1, "its top velocity")[0])
    return {
        link: joint._replace(top_speed=speeds.get(joint.name) or joint.top_speed)
        for link, joint in joints.items()
    }


def _end(joint: Element, end: str, links: dict[str, Element]) -> str:
    element = joint.find(end)
    name = "" if element is None else element.get("link", "")
    if name not in links:
        raise UnfitError(f"its {end} '{name}' is no link. Correct the name")
    return name


def _joint(element: Element, parent: str, frame: Array) -> Joint:
    name, kind, centre = element.get("name", ""), element.get("type", ""), frame[:3, 3]
    if kind not in _KINDS:
        raise UnfitError(f"its type is '{kind}'. Give one of {', '.join(_KINDS)}")
    if kind not in ("continuous", "revolute"):
        return Joint(name, parent, "fixed" if kind == "fixed" else "slides", centre, frame[:3, 0])
    axis = frame[:3, :3] @ attribute(element.find("axis"), "xyz", 3, "1 0 0")
    if not (length := np.linalg.norm(axis)):
        raise UnfitError("its axis is zero. Give the one that it turns about")
    limit = element.find("limit")
    lower, upper, speed = (attribute(limit, x, 1, "0")[0] for x in ("lower", "upper", "velocity"))
    spins = kind == "continuous" or upper - lower > 6.2
    return Joint(name, parent, "spins" if spins else "swings", centre, axis / length, speed or None)


@contextmanager
def _inside(element: Element) -> Iterator[None]:
    try:
        yield
    except UnfitError as error:
        raise UnfitError(f"{element.tag} '{element.get('name', '')}': {error}") from None
