"""Reading a URDF, with every joint at zero."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from alight.core.shapes import placed
from alight.geometry import Array
from alight.ground.importing.elements import (
    attribute,
    check_count,
    inside,
    meshes_of,
    numbers_in,
    origin_of,
    points_of,
)
from alight.ground.importing.gazebo import LIDARS, drive_of, scanner_of
from alight.ground.importing.model import Joint, Link, Model, Scanner, UnfitError, turning
from alight.ground.importing.urdf_shapes import LinkShapes
from alight.util.files import MEBIBYTE
from alight.util.macros import LARGEST, expand, has_macros
from alight.util.packages import Packages
from alight.util.xml_text import parse_xml
from alight.worlds.sdf.poses import pose_of

_CHILDREN = {
    "robot": ("link", "joint"),
    "link": ("collision", "visual", "inertial"),
    "joint": ("origin", "axis"),
    "collision": ("origin", "geometry"),
    "visual": ("origin", "geometry"),
}
_KINDS = ("continuous", "revolute", "fixed", "prismatic", "planar", "floating")


def read_urdf(path: Path, text: str, arguments: Mapping[str, str]) -> Model:
    """`text` is the file's, and `arguments` are xacro's."""
    robot = parse_xml(text, f"URDF {path}", _CHILDREN)
    if arguments or path.suffix.lower() == ".xacro" or has_macros(robot):
        robot = parse_xml(expand(path, arguments), f"what xacro makes of {path}", _CHILDREN)
    return _model(robot, path.name.partition(".")[0], Packages(path.parent))


def read_description(text: str) -> Model:
    """That of the topic robot_description. It comes from the network, so nothing evaluates it."""
    if len(text) > LARGEST:
        raise UnfitError(f"it is over the limit of {LARGEST // MEBIBYTE} MiB")
    robot = parse_xml(text.lstrip("\ufeff"), "it", _CHILDREN)
    if has_macros(robot):
        raise UnfitError("it has xacro's macros. Give robot_state_publisher what xacro makes of it")
    return _model(robot, "robot", Packages(Path()))


def _model(robot: Element, default_name: str, packages: Packages) -> Model:
    if robot.tag != "robot":
        raise UnfitError(f"it begins with <{robot.tag}>. Give a URDF's <robot>, or an <sdf> model")
    elements, shapes = _links(robot), LinkShapes(packages)
    frames, joints = _tree(robot, elements)
    model = Model(
        robot.get("name", "").strip() or default_name,
        {},
        _with_control_limits(robot, joints),
        faces_x=True,
        sensors=list(_scanners(robot, frames)),
        frames=frames,
        drive=drive_of(robot.findall("gazebo/plugin"), packages.locate),
    )
    for name, element in elements.items():
        with inside(element):
            points = placed(points_of(element, shapes.points, model.unread), frames[name])
            mass = element.find("inertial/mass")
            kilograms = 0.0 if mass is None else attribute(mass, "value", 1).item()
        model.links[name] = Link(points, kilograms, meshes_of(element))
    return model


def _scanners(robot: Element, frames: dict[str, Array]) -> Iterator[Scanner]:
    for extension in robot.findall("gazebo"):
        link = extension.get("reference", "")
        for sensor in extension.findall("sensor"):
            if link in frames and sensor.get("type") in LIDARS:
                with inside(sensor):
                    base, pose = pose_of(sensor)
                    if base and base not in frames:
                        raise UnfitError(f"it is relative to '{base}'. Name a link")
                    yield scanner_of(sensor, link, frames[base or link] @ pose)


def _links(robot: Element) -> dict[str, Element]:
    links: dict[str, Element] = {}
    for link in robot.findall("link"):
        if links.setdefault(link.get("name", ""), link) is not link:
            raise UnfitError(f"it has two links named '{link.get('name', '')}'. Rename one")
    check_count(len(links))
    return links


def _tree(robot: Element, links: dict[str, Element]) -> tuple[dict[str, Array], dict[str, Joint]]:
    """Each link's frame in the root's, parents first, and the joint that carries it."""
    below: dict[str, list[tuple[str, Element]]] = {name: [] for name in links}
    roots = dict.fromkeys(links)
    for element in robot.findall("joint"):
        with inside(element):
            parent, child = (_end(element, end, links) for end in ("parent", "child"))
            if child not in roots:
                raise UnfitError(f"its child '{child}' has another joint too. Remove one")
        del roots[child]
        below[parent].append((child, element))
    order = list(roots)[:1]
    frames, joints = dict.fromkeys(order, np.eye(4)), {}
    for parent in order:
        for child, element in below[parent]:
            with inside(element):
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
            with inside(element):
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
    limit = element.find("limit")
    lower, upper, speed = (attribute(limit, x, 1, "0")[0] for x in ("lower", "upper", "velocity"))
    sweep = np.inf if kind == "continuous" else upper - lower
    return turning(name, parent, centre, axis, sweep, speed)
