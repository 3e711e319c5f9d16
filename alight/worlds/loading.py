"""From the name of a world to the world."""

from pathlib import Path

from alight.errors import AlightError, suggest
from alight.ground.routes.field import planning_resolution
from alight.robots.ground import Robot
from alight.util.paths import user_path
from alight.worlds.gazebo import read_gazebo_world
from alight.worlds.generate import KINDS, generate_world
from alight.worlds.ros_map import read_map
from alight.worlds.world import GAZEBO_SUFFIXES, USD_SUFFIXES, World

MAP_SUFFIXES = (".yaml", ".yml")


def is_generated(name: str) -> bool:
    """Whether the name is a bare kind, which stands for a different world with each seed."""
    return name.lower() in KINDS


def load_world(name: str | Path, robot: Robot, seed: int = 0) -> World:
    """A kind of generated world (`rooms`), one such world (`rooms:7`), a ROS map's YAML file,
    a Gazebo world file, or a USD stage, which is sliced for the robot."""
    path = user_path(name)
    if path.suffix.lower() in MAP_SUFFIXES:
        grid = read_map(path, planning_resolution(robot.footprint))
        (left, bottom), (right, top) = grid.corners().min(axis=0), grid.corners().max(axis=0)
        return World(path.stem, (left, bottom, right, top), map=grid, source=path)
    if path.suffix.lower() in GAZEBO_SUFFIXES:
        return read_gazebo_world(path, robot)
    if path.suffix.lower() in USD_SUFFIXES:
        from alight.worlds.usd.reading import read_usd_world

        return read_usd_world(path, robot)
    kind, colon, own_seed = str(name).lower().partition(":")
    if kind not in KINDS:
        raise AlightError(
            f"unknown world '{name}': {suggest(kind, KINDS)}, or give a ROS map's .yaml file, "
            "a Gazebo .world or .sdf file, or a .usd stage"
        )
    if colon and not own_seed.isdecimal():
        raise AlightError(f"world '{name}': the seed must be a whole number, as in {kind}:7")
    return generate_world(kind, int(own_seed) if colon else seed, robot)
