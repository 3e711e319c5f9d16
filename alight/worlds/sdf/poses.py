"""SDF's <pose>, and the graph of frames that `relative_to` refers to. Matrices are 4 x 4."""

import warnings
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from alight.errors import suggest
from alight.geometry import Array

_LONGEST_CHAIN = 100
_FRAME_ATTRIBUTES = ("relative_to", "frame")  # The second is SDF 1.6's name.
_CHOICES = {
    "degrees": ("false", "true", "0", "1"),
    "rotation_format": ("euler_rpy", "quat_xyzw"),
}
"""The default first."""


class UnreadableError(Exception):
    """The cause and the way out, for a caller that names the file."""


class ForeignError(UnreadableError):
    """The file may be sound, and holds what only Gazebo reads."""


def numbers(element: Element, tag: str, count: int, default: str = "") -> Array:
    """Those in the text of a child, or with the tag `.` in its own."""
    text = element.findtext(tag) or default
    try:
        values = np.array([float(word) for word in text.split()])
    except ValueError:
        values = np.empty(0)
    if len(values) != count or not np.isfinite(values).all():
        name = element.tag if tag == "." else tag
        raise UnreadableError(f"<{name}> must hold {count} number(s), not '{text.strip()[:60]}'")
    return values


def is_true(text: str | None) -> bool:
    return (text or "").strip().lower() in ("true", "1")


def set_pose(element: Element, pose: Array, relative_to: str = "") -> None:
    """In the plain form that every version of SDF reads."""
    from scipy.spatial.transform import Rotation

    for old in element.findall("pose"):
        element.remove(old)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of gimbal lock, in which any of the answers will do.
        values = *pose[:3, 3], *Rotation.from_matrix(pose[:3, :3]).as_euler("xyz")
    new = SubElement(element, "pose", {"relative_to": relative_to} if relative_to else {})
    new.text = " ".join(repr(float(value)) for value in values)


def pose_of(element: Element) -> tuple[str, Array]:
    """The name of the frame that the element's <pose> is given in, if any, and that pose."""
    from scipy.spatial.transform import Rotation  # A pilot does without SciPy.

    poses, matrix = element.findall("pose"), np.eye(4)
    if not poses:
        return "", matrix
    if poses[1:]:
        raise UnreadableError(f"a <{element.tag}> has {len(poses)} <pose> elements. Keep one")
    (pose,), known = poses, (*_FRAME_ATTRIBUTES, *_CHOICES)
    if unknown := [name for name in pose.attrib if name not in known and ":" not in name]:
        raise UnreadableError(f"a <pose> has no '{unknown[0]}': {suggest(unknown[0], known)}")
    if len(pose):
        raise UnreadableError(f"a <pose> holds <{pose[0].tag}>. Give x y z roll pitch yaw")
    in_degrees = _choice(pose, "degrees") in ("true", "1")
    is_quaternion = _choice(pose, "rotation_format") == "quat_xyzw"
    if (pose.text or "").strip():
        values = numbers(element, "pose", 7 if is_quaternion else 6)
        if not is_quaternion:
            rotation = Rotation.from_euler("xyz", values[3:], degrees=in_degrees)
        elif np.abs(values[3:]).max() < 1e-9:
            raise UnreadableError("a pose's quaternion is zero")
        else:
            rotation = Rotation.from_quat(values[3:])
        matrix[:3, :3], matrix[:3, 3] = rotation.as_matrix(), values[:3]
    return next(filter(None, (pose.get(x, "").strip() for x in _FRAME_ATTRIBUTES)), ""), matrix


def _choice(pose: Element, name: str) -> str:
    choices = _CHOICES[name]
    if (value := pose.get(name, choices[0]).strip().lower()) not in choices:
        raise UnreadableError(f"a <pose> has {name}='{value[:60]}': {suggest(value, choices)}")
    return value


class Frames:
    """Places the models, links, collisions, sensors, joints and frames below a <world> or a <model>
    in its frame."""

    def __init__(self, top: Element) -> None:
        self._parents = {child: parent for parent in top.iter() for child in parent}
        self._placed = {top: np.eye(4)}
        self._names: dict[Element, dict[str, list[Element]]] = {}

    def place(self, element: Element, placing: tuple[Element, ...] = ()) -> Array:
        """top_from_element. `placing` are those that wait for it."""
        if element in self._placed:
            return self._placed[element]
        if element in placing or len(placing) > _LONGEST_CHAIN:
            raise UnreadableError(
                f"the pose of '{element.get('name', '')}' rests on itself, or on a chain of over "
                f"{_LONGEST_CHAIN} frames. Give one of them relative to its parent"
            )
        name, pose = pose_of(element)
        placement = self.place(self._base_of(element, name), (*placing, element)) @ pose
        self._placed[element] = placement @ self.offset_of(element)
        return self._placed[element]

    def offset_of(self, model: Element) -> Array:
        """A model's <pose> is that of its `placement_frame`. This is that frame_from_model."""
        if not (name := model.get("placement_frame", "").strip()):
            return np.eye(4)
        return np.asarray(np.linalg.inv(Frames(model).place(self.named(name, model))))

    def named(self, name: str, scope: Element) -> Element:
        """The frame that a name such as `arm::hand` means within a model or a world."""
        found, rest = scope, name
        while rest:
            names = self._names_in(found)
            # Gazebo Classic saved nested models flat, with `::` in the names of their links.
            first, _, rest = (rest, "", "") if rest in names else rest.partition("::")
            named = names.get(first, [])
            named = [x for x in named if x.tag != "joint"] or named  # SDF 1.6 let them share one.
            if len(named) != 1:
                raise ForeignError(
                    f"a pose is relative to '{name}', and {len(named) or 'no'} frames there have "
                    "that name. Name one frame, model or link beside it"
                )
            (found,) = named
        return found

    def _base_of(self, element: Element, name: str) -> Element:
        """What its pose is given in: the frame of that name, or else SDF's default."""
        parent = self._parents[element]
        if element.tag == "frame":
            name = name or element.get("attached_to", "").strip()
        elif element.tag == "joint":
            name = name or element.findtext("child", "").strip()
        if not name:
            return parent
        is_scope = parent.tag in ("world", "model")
        return self.named(name, parent if is_scope else self._parents[parent])

    def _names_in(self, scope: Element) -> dict[str, list[Element]]:
        if scope not in self._names:
            names = self._names[scope] = {"world" if scope.tag == "world" else "__model__": [scope]}
            for child in scope:
                if child.tag in ("frame", "model", "link", "joint"):
                    names.setdefault(child.get("name", ""), []).append(child)
        return self._names[scope]
