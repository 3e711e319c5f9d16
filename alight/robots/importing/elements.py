"""Numbers and frames in a URDF's elements."""

from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial.transform import Rotation

from alight.geometry import Array
from alight.robots.importing.model import UnfitError

_LARGEST = 1e30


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
    return numbers_in(element.get(name, default), count, f"<{element.tag} {name}>")


def frame_of(xyz: Array, rpy: Array) -> Array:
    frame = np.eye(4)
    frame[:3, :3], frame[:3, 3] = Rotation.from_euler("xyz", rpy).as_matrix(), xyz
    return frame


def origin_of(element: Element) -> Array:
    """Its <origin>, 4 x 4."""
    origin = element.find("origin")
    return frame_of(attribute(origin, "xyz", 3, "0 0 0"), attribute(origin, "rpy", 3, "0 0 0"))
