"""The world that Gazebo is given: the user's own file, or an exported one, with the robot in it."""

import math
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

from alight.core.tools import links_of
from alight.export import sdf
from alight.export.markup import document
from alight.plant import TICK
from alight.robots.ground import Robot
from alight.worlds.gazebo import is_sun_or_floor, parse_gazebo_world
from alight.worlds.world import GAZEBO_SUFFIXES, World

_GAZEBOS_STEP = 0.001


def staged_world(robot: Robot, world: World, is_watched: bool) -> tuple[str, int]:
    """Its SDF, and how many of its physics steps make a TICK."""
    if source := world.source_among(GAZEBO_SUFFIXES):
        root, element = parse_gazebo_world(source)
        _complete(element, source.absolute().parent)
    else:
        root = sdf.sdf_of(element := sdf.world_element(world))
    element.append(sdf.robot_model(links_of(robot)))
    if not is_watched:  # It would serialise the whole scene for a window that is not there.
        for plugin in element.findall("plugin"):
            if plugin.get("name", "").endswith("::SceneBroadcaster"):
                element.remove(plugin)
    steps = _pace(element)
    return document(root), steps


def _complete(world: Element, folder: Path) -> None:
    # These two are Gazebo Classic's, or else would be downloaded.
    for include in filter(is_sun_or_floor, world.findall("include")):
        world.remove(include)
    if world.find(".//collision/geometry/plane") is None:
        world.append(sdf.floor_model())
    sdf.add_systems(world)
    _restore_saved_poses(world)
    for uri in world.iter("uri"):  # The copy lies in another folder.
        if (relative := (uri.text or "").strip()) and "://" not in relative:
            uri.text = str(folder / relative)


def _restore_saved_poses(world: Element) -> None:
    """Gazebo Classic's editor saved what was moved under <state>, which Gazebo no longer reads."""
    for state in world.findall("state"):
        saved = {each.get("name"): each.find("pose") for each in state.findall("model")}
        for model in world.findall("model"):
            if (pose := saved.get(model.get("name"))) is not None:
                model[:] = [pose, *(child for child in model if child.tag != "pose")]
        world.remove(state)


def _pace(world: Element) -> int:
    """Has it step as fast as it can, by its own step or the next shorter that divides a TICK."""
    if world.find("physics") is None:
        SubElement(world, "physics", name="physics", type="dart")
    profiles = world.findall("physics")
    try:
        steps = math.ceil(TICK / float(profiles[0].findtext("max_step_size", "")) - 1e-6)
    except (ValueError, ZeroDivisionError):
        steps = round(TICK / _GAZEBOS_STEP)
    steps = max(steps, round(TICK / sdf.STEP))
    while round(TICK * 1e9) % steps:  # Gazebo counts whole nanoseconds.
        steps += 1
    for physics in profiles:
        for tag, value in (("max_step_size", TICK / steps), ("real_time_factor", 0)):
            child = physics.find(tag)
            (SubElement(physics, tag) if child is None else child).text = str(value)
    return steps
