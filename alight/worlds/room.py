"""Rooms to fly in: generated with pillars, or read from a file. Metres, in the map frame."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, cast

import cv2
import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from alight.errors import AlightError
from alight.geometry import Array, Vector3
from alight.robots.values import Angle, Number
from alight.util.files import check_format, read_yaml
from alight.util.paths import user_path
from alight.util.settings import Settings, validate
from alight.worlds.gazebo import read_gazebo_world
from alight.worlds.world import GAZEBO_SUFFIXES, USD_SUFFIXES, WALL_HEIGHT, Box, Cylinder, Obstacle

FORMAT = 1
PUBLISHED_ROOM, PUBLISHED_DENSITY = "10x10x10", 0.2
PILLAR_RADIUS = 0.3
USUAL_SPEED_LIMIT = 1.5
_SHORTEST_SIDE, _LONGEST_SIDE, _MOST_OBSTACLES = 1.0, 100.0, 2000
_SIZE = re.compile(r"(\d+\.?\d*)x(\d+\.?\d*)x(\d+\.?\d*)(?::(\d+))?")


@dataclass(frozen=True)
class Room:
    """A box with walls, a ceiling, and its floor at z = 0."""

    name: str
    bounds: tuple[float, float, float, float]
    """x min, y min, x max, y max."""
    height: float
    obstacles: tuple[Obstacle, ...] = ()
    speed_limit: float = USUAL_SPEED_LIMIT
    free_cells: Array | None = field(default=None, compare=False)
    """In a generated room, the centres (n, 2) of the cells without a pillar."""

    @property
    def size(self) -> Vector3:
        left, near, right, far = self.bounds
        return right - left, far - near, self.height


def pillar_room(size: Vector3, density: float, rng: Generator) -> Room:
    """Full-height pillars on a share of the 1 m cells in the middle: 8 x 8 of them in 10 x 10 m."""
    counts = (max(min(math.floor(side - 1), math.ceil(0.8 * side)), 1) for side in size[:2])
    axes = [np.arange(count) - (count - 1) / 2 for count in counts]
    cells = rng.permutation(np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2))
    taken = min(math.floor(density * len(cells) + 1e-9), len(cells) - 1)
    pillars = tuple(Cylinder(x, y, PILLAR_RADIUS, 0.0, size[2]) for x, y in cells[:taken].tolist())
    bounds = -size[0] / 2, -size[1] / 2, size[0] / 2, size[1] / 2
    name = "x".join(f"{side:g}" for side in size)
    return Room(name, bounds, size[2], pillars, free_cells=cells[taken:])


def parse_density(text: str) -> float:
    """A share, from "0.2", "20%" or "20"."""
    try:
        number = float(text.strip().removesuffix("%"))
    except ValueError:
        number = math.nan
    if not 0 <= number <= 100:
        raise ValueError(f"'{text}' is no share of the cells: give one such as 0.2 or 20%")
    return number / 100 if number > 1 or "%" in text else number


def is_generated_room(name: str) -> bool:
    return _SIZE.fullmatch(name.lower().replace(" ", "")) is not None


def load_room(name: str | Path, density: float | None = None, seed: int = 0) -> Room:
    """A size with pillars (`4x4x2`), one such room (`4x4x2:7`), a room's YAML file, or a Gazebo
    world file. `density` is the share of cells with a pillar."""
    if match := _SIZE.fullmatch(str(name).lower().replace(" ", "")):
        length, width, height = (float(side) for side in match.groups()[:3])
        _check_size(name, (length, width, height), longest=40.0)
        density = PUBLISHED_DENSITY if density is None else density
        rng = np.random.default_rng(int(match[4] or seed))
        return pillar_room((length, width, height), density, rng)
    path = user_path(name)
    if path.suffix.lower() in USD_SUFFIXES:
        raise AlightError(
            f"world {path} is a USD stage, which only ground robots drive in. For a swarm, list "
            "its boxes and pillars in a room's .yaml file"
        )
    if path.suffix.lower() not in (".yaml", ".yml", *GAZEBO_SUFFIXES):
        raise AlightError(
            f"unknown world '{name}' for a swarm: give a size in metres such as {PUBLISHED_ROOM} "
            "or 4x4x2, a room's .yaml file, or a Gazebo .world or .sdf file"
        )
    if density is not None:
        raise AlightError(f"world {path} has its own obstacles: leave out the density")
    if path.suffix.lower() in (".yaml", ".yml"):
        room = _read_room(path)
    else:
        world = read_gazebo_world(path)
        obstacles = cast(tuple[Obstacle, ...], world.obstacles)  # Only slices are prisms.
        room = Room(world.name, world.bounds, WALL_HEIGHT, obstacles)
    _check_size(name, room.size, _LONGEST_SIDE)
    if len(room.obstacles) > _MOST_OBSTACLES:
        raise AlightError(f"world {path} has over {_MOST_OBSTACLES} obstacles. Merge some")
    if path.suffix.lower() not in GAZEBO_SUFFIXES:  # There the room is made to fit.
        _check_obstacles(path, room)
    return room


def _check_size(name: str | Path, size: Vector3, longest: float) -> None:
    if min(size) < _SHORTEST_SIDE or max(size) > longest:
        sides = " x ".join(f"{side:g}" for side in size)
        raise AlightError(
            f"world {name} measures {sides} m: each side must be {_SHORTEST_SIDE:g} to "
            f"{longest:g} m, and bounds are given least first"
        )


Coordinate = Annotated[Number, Field(ge=-1000, le=1000)]
Size = Annotated[Number, Field(ge=0.001, le=_LONGEST_SIDE)]


class _ObstacleEntry(Settings):
    x: Coordinate
    y: Coordinate
    radius: Size | None = None
    length: Size | None = None
    width: Size | None = None
    yaw: Angle = 0.0
    bottom: Annotated[Number, Field(ge=0, le=_LONGEST_SIDE)] = 0.0
    top: Size | None = None

    @model_validator(mode="after")
    def _is_one_shape(self) -> "_ObstacleEntry":
        given = (self.radius is not None, self.length is not None, self.width is not None)
        if given not in ((True, False, False), (False, True, True)):
            raise ValueError("give either radius, or length and width")
        if self.top is not None and self.top <= self.bottom:
            raise ValueError("top must lie above bottom")
        return self

    def obstacle(self, ceiling: float) -> Obstacle:
        heights = self.bottom, self.top or max(ceiling, self.bottom + 0.01)
        if self.length is None or self.width is None:
            return Cylinder(self.x, self.y, self.radius or 0.0, *heights)
        return Box(self.x, self.y, self.yaw, self.length, self.width, *heights)


class _RoomFile(Settings):
    format: Literal[1] = 1
    x: tuple[Coordinate, Coordinate]
    y: tuple[Coordinate, Coordinate]
    height: Number
    speed_limit: Annotated[Number, Field(ge=0.2, le=10)] = USUAL_SPEED_LIMIT
    obstacles: tuple[_ObstacleEntry, ...] = ()


def _read_room(path: Path) -> Room:
    values = check_format(read_yaml(path, "room file"), FORMAT, f"room file {path}")
    if "image" in values:
        raise AlightError(f"{path} is a ROS map, which has no heights. Give a room file")
    values["obstacles"] = values.get("obstacles") or ()
    file = validate(_RoomFile, values, f"room file {path}")
    obstacles = tuple(entry.obstacle(file.height) for entry in file.obstacles)
    bounds = file.x[0], file.y[0], file.x[1], file.y[1]
    return Room(path.stem, bounds, file.height, obstacles, file.speed_limit)


def _check_obstacles(path: Path, room: Room) -> None:
    """One that misses the room, or fills it, is in other units or another frame. The real one
    then stands where the drones expect nothing."""
    left, bottom, right, top = room.bounds
    floor = np.array([(left, bottom), (right, bottom), (right, top), (left, top)], np.float32)
    for number, each in enumerate(room.obstacles, 1):
        area, _ = cv2.intersectConvexConvex(each.outline().astype(np.float32), floor)
        is_tall = each.bottom == 0 and each.top >= room.height
        if area <= 0 or each.bottom >= room.height:
            fault = "lies outside"
        elif is_tall and area > 0.999 * (right - left) * (top - bottom):
            fault = "fills"
        else:
            continue
        raise AlightError(
            f"room file {path}: obstacle {number}, at x {each.x:g} and y {each.y:g}, {fault} the "
            f"room of x {left:g} to {right:g}, y {bottom:g} to {top:g} and height {room.height:g}. "
            "Give it in metres, in the frame of the walls"
        )
