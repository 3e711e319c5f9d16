"""Takes out of a world what Gazebo would download, and what it refuses in older files."""

import logging
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from alight.errors import AlightError
from alight.export.markup import fill
from alight.worlds.sdf.document import not_found
from alight.worlds.sdf.poses import UnreadableError, numbers
from alight.worlds.sdf.resources import is_remote
from alight.worlds.world import some_of

_GAZEBOS_COLOURS = "media/materials/scripts/gazebo.material"  # It knows them without the file.
_MOMENTS = ("ixx", "ixy", "ixz", "ixy", "iyy", "iyz", "ixz", "iyz", "izz")
_GYRATION = 0.3  # Of a body whose own is impossible, in metres.
_log = logging.getLogger(__name__)


def mend(world: Element, path: Path) -> None:
    """The tree is from `read_sdf`, so every file that exists has an absolute path."""
    if absent := [x for each in world.iter("collision") for x in _absent(each, "geometry//uri")]:
        raise AlightError(f"world {path} has meshes of {not_found(absent)}")
    if absent := [x for each in world.iter("visual") for x in _absent(each, "geometry//uri")]:
        _log.warning("world %s: Gazebo's lidar misses, as not found: %s", path, some_of(absent))
    _mend_below(world)


def _mend_below(parent: Element) -> None:
    names: set[tuple[str, str | None]] = set()
    for child in list(parent):
        if _lacks_a_file(child):
            parent.remove(child)
            continue
        if child.tag == "pose" and (frame := child.attrib.pop("frame", "")):
            child.set("relative_to", frame)
        if child.tag == "inertial":
            _make_possible(child)
        if child.tag in ("model", "light", "collision", "visual"):
            while (child.tag, child.get("name")) in names:
                child.set("name", f"{child.get('name')}_{len(names)}")
            names.add((child.tag, child.get("name")))
        if child.tag != "plugin":
            _mend_below(child)


def _absent(element: Element, path: str) -> list[str]:
    uris = [(each.text or "").strip() for each in element.iterfind(path)]
    return [each for each in uris if not (each.startswith("/") and Path(each).exists())]


def _lacks_a_file(element: Element) -> bool:
    if element.tag == "plugin":
        return any(is_remote(text.strip()) for x in element.iter("uri") for text in x.itertext())
    if element.tag == "script":
        uris = _absent(element, "uri")
        return any(not each.endswith((_GAZEBOS_COLOURS, "__default__")) for each in uris)
    if element.tag in ("visual", "actor"):
        return bool(_absent(element, "geometry//uri") or _absent(element, "*/filename"))
    if element.tag.endswith("_map"):
        return bool(_absent(element, "."))
    return is_remote((element.text or "").strip())


def _make_possible(inertial: Element) -> None:
    mass = 1.0
    with suppress(UnreadableError):
        (mass,) = numbers(inertial, "mass", 1, "1")
        moments = [numbers(inertial, f"inertia/{x}", 1, str(int(x[1] == x[2]))) for x in _MOMENTS]
        least, middle, most = np.linalg.eigvalsh(np.reshape(moments, (3, 3)))
        if mass > 0 and least > 0 and least + middle >= most:
            return
    mass = mass if mass > 0 else 1.0
    inertial[:] = inertial.findall("pose")
    moment = mass * _GYRATION**2
    fill(SubElement(fill(inertial, mass=mass), "inertia"), ixx=moment, iyy=moment, izz=moment)
