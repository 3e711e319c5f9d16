"""What Gazebo Classic's editor saved under <state>: where things were moved, and their scale."""

from xml.etree.ElementTree import Element, SubElement

import numpy as np

from alight.geometry import Array
from alight.worlds.sdf.poses import Frames, UnreadableError, numbers, pose_of, set_pose

_AXES_OF_SIZES = {
    "box/size": [0, 1, 2],
    "mesh/scale": [0, 1, 2],
    "cylinder/radius": [0],
    "cylinder/length": [2],
    "sphere/radius": [0],
}


def restore_state(world: Element) -> None:
    """Writes it into the models, and removes it. Gazebo itself no longer reads it."""
    for state in world.findall("state"):
        for change, verb in (("insertions", "inserts"), ("deletions", "deletes")):
            if state.find(f"{change}/*") is not None:
                raise UnreadableError(f"its <state> {verb} a model. Do that in <world> itself")
        _restore(world, state, np.eye(4), Frames(world))
        world.remove(state)


def _restore(parent: Element, state: Element, placement: Array, frames: Frames) -> None:
    """Saved poses are in the world's frame, and `placement` is the parent's."""
    for tag in ("model", "link"):
        saved = {each.get("name"): each for each in state.findall(tag)}
        for child in parent.findall(tag):
            if (own := saved.get(child.get("name"))) is None:
                continue
            if own.find("pose") is None:
                pose = placement @ np.linalg.inv(frames.place(parent)) @ frames.place(child)
            else:
                set_pose(child, np.linalg.inv(placement) @ (pose := pose_of(own)[1]))
                child.attrib.pop("placement_frame", None)
            _rescale(child, numbers(own, "scale", 3, "1 1 1"))
            _restore(child, own, pose, frames)


def _rescale(model: Element, scale: Array) -> None:
    for geometry in model.iterfind("link/*/geometry") if (scale != 1).any() else ():
        for mesh in geometry.findall("mesh"):
            if mesh.find("scale") is None:
                SubElement(mesh, "scale").text = "1 1 1"
        for path, axes in _AXES_OF_SIZES.items():
            for size in geometry.findall(path):
                size.text = " ".join(map(str, numbers(size, ".", len(axes)) * scale[axes]))
