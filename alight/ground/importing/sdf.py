"""Reading the models of an SDF file, with every joint at zero."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from alight.core.shapes import placed
from alight.errors import AlightError
from alight.geometry import Array
from alight.ground.importing.elements import UnreadError, check_count, inside, meshes_of, points_of
from alight.ground.importing.gazebo import LIDARS, drive_of, scanner_of
from alight.ground.importing.model import NO_POINTS, Joint, Link, Model, UnfitError, turning
from alight.util.packages import Packages
from alight.worlds.sdf.document import read_sdf
from alight.worlds.sdf.poses import Frames, UnreadableError, is_true, numbers
from alight.worlds.sdf.shapes import MissingMeshError, Shapes

_AXES = {"revolute": 1, "continuous": 1, "universal": 2, "revolute2": 2}
_KINDS = (*_AXES, "fixed", "prismatic", "ball", "screw", "gearbox")


class _Hinge(NamedTuple):
    element: Element
    parent: str
    child: str


def sdf_models(path: Path, arguments: Mapping[str, str]) -> list[Model]:
    """Of a world, those that have joints. `path` may be a model's folder."""
    root = read_sdf(path, "model", arguments)
    models = root.findall("model") or [
        each for each in root.findall("world/model") if each.find(".//joint") is not None
    ]
    if not models:
        raise UnfitError("it holds no <model> with joints. Give a robot's model.sdf")
    packages = Packages(path if path.is_dir() else path.parent)
    return [_Reader(each, root.get("version", "")).model(packages) for each in models]


class _Reader:
    """The links of a nested model are named as in `arm::hand`."""

    def __init__(self, top: Element, version: str) -> None:
        self._top, self._frames, self._shapes = top, Frames(top), Shapes()
        self._is_old = version in ("1.0", "1.2", "1.3", "1.4")
        self._names: dict[Element, str] = {}
        self._scopes: dict[Element, Element] = {}
        scopes = [(top, "")]
        for scope, prefix in scopes:
            for child in scope:
                self._names[child], self._scopes[child] = prefix + child.get("name", ""), scope
                scopes += [(child, f"{self._names[child]}::")] * (child.tag == "model")

    def model(self, packages: Packages) -> Model:
        links = {self._names[each]: each for each in self._all("link")}
        check_count(len(links))
        drive = drive_of(self._all("plugin"), packages.locate)
        name = self._top.get("name", "").strip() or "robot"
        model = Model(name, {}, self._tree(list(links)), faces_x=True, drive=drive)
        for name, link in links.items():
            with inside(link):
                points = points_of(link, self._points, model.unread)
                mass = float(numbers(link, "inertial/mass", 1, "0")[0])
                model.links[name] = Link(points, mass, meshes_of(link))
                model.frames[name] = self._frames.place(link)
                lidars = (x for x in link.findall("sensor") if x.get("type") in LIDARS)
                model.sensors += [scanner_of(x, name, self._frames.place(x)) for x in lidars]
        model.links |= {each: Link(NO_POINTS, 0.0) for each in model.joints if each not in links}
        return model

    def _all(self, tag: str) -> list[Element]:
        return [each for each in self._names if each.tag == tag]

    def _points(self, element: Element) -> Array:
        try:
            shape = self._shapes.of(element)
        except MissingMeshError as error:
            raise UnreadError(f"{error} was not found") from error
        except (UnreadableError, AlightError) as error:
            if element.find("geometry/mesh") is None:
                raise
            raise UnreadError(str(error)) from error
        if shape is None:
            return NO_POINTS
        return placed(shape[0].points, self._frames.place(element) @ shape[1])

    def _tree(self, links: list[str]) -> dict[str, Joint]:
        """SDF allows loops, a wheel as its chassis's parent, and links that nothing holds."""
        hinges = defaultdict(list)
        for hinge in (every := list(self._hinges())):
            hinges[hinge.parent].append((hinge.child, hinge.element))
            hinges[hinge.child].append((hinge.parent, hinge.element))
        children = [hinge.child for hinge in every]
        roots = [x for x in links if x not in children and len({*children}) == len(children)]
        order = [max(roots or links, key=lambda link: len(hinges[link]))]
        joints: dict[str, Joint] = {}
        for parent in order:
            for child, element in hinges[parent]:
                if child not in order:
                    with inside(element):
                        joints |= self._joints(element, parent, child)
                    order.append(child)
            if parent == order[-1] and (loose := next((x for x in links if x not in order), None)):
                joints[loose] = Joint(loose, order[0], "fixed", np.zeros(3), np.eye(3)[0])
                order.append(loose)
        return joints

    def _hinges(self) -> Iterator[_Hinge]:
        for joint in self._all("joint"):
            ends = [joint.findtext(end, "").strip() for end in ("parent", "child")]
            if "world" not in ends:
                with inside(joint):
                    parent, child = (self._link_of(x, self._scopes[joint]) for x in ends)
                yield _Hinge(joint, parent, child)

    def _link_of(self, name: str, scope: Element) -> str:
        """The link that the frame of that name moves with."""
        for _ in self._names:
            try:
                found = self._frames.named(name, scope)
            except UnreadableError:
                break
            if found.tag == "link":
                return self._names[found]
            if found.tag == "model":
                first = next((x for tag in ("link", "model") for x in found.findall(tag)), found)
                name, scope = found.get("canonical_link") or first.get("name", ""), found
            else:
                name = found.get("attached_to") or found.findtext("child", "__model__").strip()
                scope = self._scopes[found]
        raise UnfitError(f"'{name}' is no link. Correct the name")

    def _joints(self, element: Element, parent: str, child: str) -> dict[str, Joint]:
        """One with two axes, as of a caster or a car's front wheel, gets a link between them."""
        name, kind, frame = self._names[element], element.get("type"), self._frames.place(element)
        if kind not in _KINDS:
            raise UnfitError(f"its type is '{kind}'. Give one of {', '.join(_KINDS)}")
        if kind not in _AXES:
            place = frame[:3, 3], frame[:3, 0]
            return {child: Joint(name, parent, "fixed" if kind == "fixed" else "slides", *place)}
        axes = [self._turning(element, tag) for tag in ("axis", "axis2")[: _AXES[kind]]]
        *swivel, last = sorted(axes, key=lambda joint: -abs(joint.axis[2]))
        joints = {f"{child} (fork)": each._replace(parent=parent) for each in swivel}
        return joints | {child: last._replace(parent=next(iter(joints), parent))}

    def _turning(self, element: Element, tag: str) -> Joint:
        frame = given_in = self._frames.place(element)
        xyz, scope = element.find(f"{tag}/xyz"), self._scopes[element]
        if xyz is not None and (name := xyz.get("expressed_in", "").strip()):
            given_in = self._frames.place(self._frames.named(name, scope))
        elif self._is_old or is_true(element.findtext(f"{tag}/use_parent_model_frame")):
            given_in = self._frames.place(scope)
        axis = given_in[:3, :3] @ numbers(element, f"{tag}/xyz", 3, "0 0 1")
        lower, upper, speed = (
            _limit(element, f"{tag}/limit/{key}", default)
            for key, default in (("lower", -np.inf), ("upper", np.inf), ("velocity", 0.0))
        )
        sweep = np.inf if element.get("type") == "continuous" else upper - lower
        return turning(self._names[element], "", frame[:3, 3], axis, sweep, speed)


def _limit(joint: Element, path: str, default: float) -> float:
    """Gazebo writes `inf` for none."""
    is_given = "inf" not in (joint.findtext(path) or "inf").lower()
    return float(numbers(joint, path, 1)[0]) if is_given else default
