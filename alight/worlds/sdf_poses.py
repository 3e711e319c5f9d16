"""SDF's <pose>, and the graph of frames that `relative_to` refers to. Matrices are 4 x 4."""

from xml.etree.ElementTree import Element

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
    """Those in the text of a child."""
    text = element.findtext(tag) or default
    try:
        values = np.array([float(word) for word in text.split()])
    except ValueError:
        values = np.empty(0)
    if len(values) != count or not np.isfinite(values).all():
        raise UnreadableError(f"<{tag}> must hold {count} number(s), not '{text.strip()[:60]}'")
    return values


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
    """Places a world's models, links, collisions, joints and frames in the world's frame."""

    def __init__(self, world: Element) -> None:
        self.saved: dict[Element, Element] = {}
        """Of a model or a link, where Gazebo's editor saved it. Those poses win."""
        self._parents = {child: parent for parent in world.iter() for child in parent}
        self._placed = {world: np.eye(4)}
        self._names: dict[Element, dict[str, list[Element]]] = {}
        if (state := world.find("state")) is not None:
            self._pair(world, state)

    def place(self, element: Element, placing: tuple[Element, ...] = ()) -> Array:
        """world_from_element. `placing` are those that wait for it."""
        if element in self._placed:
            return self._placed[element]
        if element in placing or len(placing) > _LONGEST_CHAIN:
            raise UnreadableError(
                f"the pose of '{element.get('name', '')}' rests on itself, or on a chain of over "
                f"{_LONGEST_CHAIN} frames. Give one of them relative to its parent"
            )
        if frame := element.get("placement_frame"):
            raise ForeignError(f"it is placed by its frame '{frame}'. Give its own pose")
        if element in self.saved and self.saved[element].find("pose") is not None:
            placement = pose_of(self.saved[element])[1]
        else:
            name, pose = pose_of(element)
            placement = self.place(self._base_of(element, name), (*placing, element)) @ pose
        self._placed[element] = placement
        return placement

    def _pair(self, parent: Element, state: Element) -> None:
        for tag in ("model", "link"):
            saved = {each.get("name", ""): each for each in state.findall(tag)}
            for child in parent.findall(tag):
                if (own := saved.get(child.get("name", ""))) is not None:
                    self.saved[child] = own
                    self._pair(child, own)

    def _base_of(self, element: Element, name: str) -> Element:
        """What its pose is given in: the frame of that name, or else SDF's default."""
        parent = self._parents[element]
        if element.tag == "frame":
            name = name or element.get("attached_to", "").strip()
        elif element.tag == "joint":
            name = name or element.findtext("child", "").strip()
        if not name:
            return parent
        found = self._parents[parent] if parent.tag == "link" else parent
        for part in name.split("::"):
            named = self._names_in(found).get(part, [])
            if len(named) != 1:
                raise ForeignError(
                    f"a pose is relative to '{name}', and {len(named) or 'no'} frames there have "
                    "that name. Name one frame, model or link beside it"
                )
            (found,) = named
        return found

    def _names_in(self, scope: Element) -> dict[str, list[Element]]:
        if scope not in self._names:
            names = self._names[scope] = {"world" if scope.tag == "world" else "__model__": [scope]}
            for child in scope:
                if child.tag in ("frame", "model", "link", "joint"):
                    names.setdefault(child.get("name", ""), []).append(child)
        return self._names[scope]
