"""The world that Gazebo is given: the user's own file, or an exported one, with the robot in it."""

import math
from xml.etree.ElementTree import Element, SubElement

from alight.core.tools import links_of
from alight.export import sdf
from alight.export.markup import document
from alight.plant import TICK
from alight.robots.ground import Robot
from alight.worlds.gazebo import parse_gazebo_world
from alight.worlds.sdf.document import GROUND
from alight.worlds.sdf.models import is_drive, robots_in
from alight.worlds.sdf.poses import pose_of, set_pose
from alight.worlds.world import GAZEBO_SUFFIXES, World
from alight_sim.ground.gazebo.mending import mend

_GAZEBOS_STEP = 0.001


def staged_world(robot: Robot, world: World, is_watched: bool) -> tuple[str, int]:
    """Its SDF, and how many of its physics steps make a TICK."""
    if source := world.source_among(GAZEBO_SUFFIXES):
        root, element = parse_gazebo_world(source)
        _complete(element, world.floor_height)
        mend(element, source)
    else:
        root = sdf.sdf_of(element := sdf.world_element(world))
    element.append(sdf.robot_model(links_of(robot)))
    if not is_watched:  # It would serialise the whole scene for a window that is not there.
        for plugin in element.findall("plugin"):
            if plugin.get("name", "").endswith("::SceneBroadcaster"):
                element.remove(plugin)
    steps = _pace(element)
    return document(root), steps


def _complete(world: Element, floor_height: float) -> None:
    robots = set(robots_in(world))  # They would take the commands, and send scans of their own.
    world[:] = [each for each in world if each not in robots]
    for model in list(world.iter("model")):
        model[:] = [each for each in model if each not in robots and not is_drive(each)]
    if floor_height:
        _lower(world, floor_height)
    floor = sdf.floor_model()
    for link in world.findall(f".//link[@name='{GROUND}']"):
        link[:] = floor.findall("link/*")
    if world.find(".//collision/geometry/plane") is None:
        world.append(floor)
    sdf.add_systems(world)


def _lower(world: Element, by: float) -> None:
    for child in world:
        if child.tag in ("model", "frame", "light", "actor"):
            base, pose = pose_of(child)
            if (base or child.get("attached_to") or "world") == "world":
                pose[2, 3] -= by
                set_pose(child, pose)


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
