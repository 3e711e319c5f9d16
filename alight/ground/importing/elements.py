"""Numbers and frames in a URDF's elements, and what reading SDF shares with that."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial.transform import Rotation

from alight.errors import mistyped, suggest
from alight.geometry import Array
from alight.ground.importing.model import NO_POINTS, UnfitError
from alight.worlds.sdf.poses import UnreadableError

_LARGEST, _MOST_LINKS = 1e30, 1000
_OF_AN_ORIGIN = ("xyz", "rpy", "quat_xyzw")


class UnreadError(Exception):
    """Of one shape. The draft names it, and does without."""


@contextmanager
def inside(element: Element) -> Iterator[None]:
    try:
        yield
    except (UnfitError, UnreadableError) as error:
        raise UnfitError(f"{element.tag} '{element.get('name', '')}': {error}") from None


def check_count(links: int) -> None:
    if not links:
        raise UnfitError("it has no link. If it only defines macros, give the file that calls them")
    if links > _MOST_LINKS:
        raise UnfitError(f"it has {links} links. Give one robot, of 1 to {_MOST_LINKS}")


def points_of(link: Element, read: Callable[[Element], Array], unread: list[str]) -> Array:
    """(n, 3) of its collisions. Its visuals stand in for those that are absent or unread, and
    `unread` gets what is missing even so."""
    found, problems = [NO_POINTS], list[str]()
    for role in ("collision", "visual"):
        before = len(problems)
        for element in (elements := link.findall(role)):
            try:
                found.append(read(element))
            except UnreadError as error:
                problems.append(str(error))
        if elements and len(problems) == before:
            break
    else:
        unread += problems
    return np.concatenate(found)


def meshes_of(link: Element) -> tuple[str, ...]:
    files = (each.get("filename") or each.findtext("uri", "") for each in link.iter("mesh"))
    return tuple(each.rpartition("/")[2] for each in files)


def numbers_in(text: str, count: int, what: str) -> Array:
    try:
        values = np.array([float(word) for word in text.split()])
    except ValueError:
        values = np.empty(0)
    if len(values) != count or not (np.abs(values) < _LARGEST).all():
        wanted = "a number" if count == 1 else f"{count} numbers with spaces between"
        raise UnfitError(f"{what} is '{text.strip()[:60]}'. Give {wanted}, written like 0.25")
    return values


def attribute(element: Element | None, name: str, count: int, default: str = "") -> Array:
    if element is None:
        return numbers_in(default, count, name)
    slip = next((given for given in element.attrib if mistyped(given, (name,))), None)
    if slip and name not in element.attrib:  # The default must not stand in for it.
        raise UnfitError(f"<{element.tag}> has no '{slip}': did you mean '{name}'?")
    return numbers_in(element.get(name, default), count, f"<{element.tag} {name}>")


def origin_of(element: Element) -> Array:
    """Its <origin>, 4 x 4."""
    origins, frame = element.findall("origin"), np.eye(4)
    if origins[1:]:
        raise UnfitError(f"a <{element.tag}> has {len(origins)} <origin> elements. Keep one")
    for origin in origins:
        for name in origin.attrib:
            if name not in _OF_AN_ORIGIN:
                raise UnfitError(f"<origin> has no '{name}': {suggest(name, _OF_AN_ORIGIN)}")
        if (origin.text or "").strip():
            raise UnfitError('<origin> holds text. Write it as <origin xyz="0 0 0" rpy="0 0 0"/>')
        frame[:3, :3], frame[:3, 3] = _rotation(origin), attribute(origin, "xyz", 3, "0 0 0")
    return frame


def _rotation(origin: Element) -> Array:
    if "quat_xyzw" not in origin.attrib:
        rotation = Rotation.from_euler("xyz", attribute(origin, "rpy", 3, "0 0 0"))
    elif "rpy" in origin.attrib:
        raise UnfitError("<origin> has both rpy and quat_xyzw. Keep one")
    elif np.abs(quaternion := attribute(origin, "quat_xyzw", 4)).max() < 1e-9:
        raise UnfitError("<origin quat_xyzw> is zero. No rotation is 0 0 0 1")
    else:
        rotation = Rotation.from_quat(quaternion)
    return np.asarray(rotation.as_matrix())
