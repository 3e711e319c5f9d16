"""What a world is made of. Metres and radians, in the map frame, with the floor at z = 0."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from alight.core.grid import Grid, check_cells
from alight.geometry import Array, Pose

WALL_HEIGHT = 3.0
"""Of everything that has no height of its own: above any ground robot's lidar."""
GAZEBO_SUFFIXES, USD_SUFFIXES = (".world", ".sdf", ".xacro"), (".usd", ".usda", ".usdc", ".usdz")
RUG = 0.01
"""Anything lower is driven over."""


def some_of(names: Sequence[str], most: int = 5) -> str:
    names = list(dict.fromkeys(names))
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" * (len(names) > most))


class Cylinder(NamedTuple):
    x: float
    y: float
    radius: float
    bottom: float = 0.0
    top: float = WALL_HEIGHT

    def outline(self) -> Array:
        """Corners (n, 2), counter-clockwise, of a polygon within 2 mm of the circle."""
        sides = max(16, math.ceil(math.pi * math.sqrt(self.radius / 0.004)))
        return self.radius * _unit_polygon(sides) + (self.x, self.y)


@lru_cache(256)
def _unit_polygon(sides: int) -> Array:
    angles = np.arange(sides) * (math.tau / sides)
    return np.column_stack([np.cos(angles), np.sin(angles)])


class Box(NamedTuple):
    x: float
    y: float
    yaw: float
    length: float
    width: float
    bottom: float = 0.0
    top: float = WALL_HEIGHT

    def outline(self) -> Array:
        """Corners (4, 2), counter-clockwise."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        a, b = self.length / 2, self.width / 2
        corners = (a, b), (-a, b), (-a, -b), (a, -b)
        return np.array(
            [(cos * x - sin * y + self.x, sin * x + cos * y + self.y) for x, y in corners]
        )


Obstacle = Cylinder | Box


def sides_of(polygon: Array, thickness: float, bottom: float, top: float) -> list[Box]:
    """A wall along each side of a polygon (n, 2)."""
    sides = np.roll(polygon, -1, axis=0) - polygon
    return [
        Box(x, y, math.atan2(dy, dx), math.hypot(dx, dy), thickness, bottom, top)
        for x, y, dx, dy in np.hstack([polygon + sides / 2, sides]).tolist()
    ]


class Prism(NamedTuple):
    """A polygon without holes, from a sliced mesh. Only ground robots' worlds have them."""

    x: float
    y: float
    yaw: float
    corners: tuple[tuple[float, float], ...]
    """Counter-clockwise, in the frame at x, y and yaw."""
    bottom: float = 0.0
    top: float = WALL_HEIGHT

    def outline(self) -> Array:
        """Corners (n, 2), counter-clockwise."""
        return Pose(self.x, self.y, self.yaw).to_parent(self.corners)


class Walker(NamedTuple):
    """A cylinder that paces between two points. It turns back from a robot in its way."""

    x0: float
    y0: float
    x1: float
    y1: float
    radius: float
    speed: float


@dataclass(frozen=True)
class World:
    name: str
    bounds: tuple[float, float, float, float]
    """x min, y min, x max, y max: where courses lie. The bounds themselves are no wall."""
    obstacles: tuple[Obstacle | Prism, ...] = ()
    walkers: tuple[Walker, ...] = ()
    map: Grid | None = None
    """For a world read from a map file: its solid cells are the walls."""
    source: Path | None = None
    """The file that it was read from. Some plants open a Gazebo or USD file as it is."""
    floor_height: float = 0.0
    """Where that file has the floor."""
    out_of_bounds: tuple[Obstacle | Prism, ...] = ()
    """Floor within the bounds on which no course lies, as behind the outer walls."""

    def source_among(self, suffixes: tuple[str, ...]) -> Path | None:
        return self.source if self.source and self.source.suffix.lower() in suffixes else None

    def up_to(self, height: float) -> "World":
        """Without what a ground robot of that height drives under or over."""
        kept = (each for each in self.obstacles if each.bottom < height and each.top > RUG)
        return replace(self, obstacles=tuple(kept))

    def fenced(self) -> "World":
        """For choosing courses: what is out of bounds is an obstacle."""
        return replace(self, obstacles=self.obstacles + self.out_of_bounds, out_of_bounds=())

    def grid(self, resolution: float) -> Grid:
        """Everything that stands still, in cells of about that size."""
        if self.map is not None:
            grid = self.map.rescaled(resolution)
        else:
            left, bottom, right, top = self.bounds
            shape = math.ceil((top - bottom) / resolution), math.ceil((right - left) / resolution)
            check_cells(f"world {self.source or self.name}", shape, resolution)
            grid = Grid(np.zeros(shape, bool), resolution, Pose(left, bottom))
        grid.fill(*(obstacle.outline() for obstacle in self.obstacles))
        return grid

    def walls(self) -> Array:
        """Upright faces (n, 6): x0, y0, x1, y1, bottom, top, with the solid side on their left."""
        faces = [np.empty((0, 6))]
        if self.map is not None:
            edges = self.map.boundary()
            faces.append(np.hstack([edges, np.tile((0.0, WALL_HEIGHT), (len(edges), 1))]))
        if outlines := [obstacle.outline() for obstacle in self.obstacles]:
            corners, counts = np.concatenate(outlines), np.array([len(each) for each in outlines])
            following = np.arange(len(corners)) + 1
            following[counts.cumsum() - 1] -= counts
            heights = np.repeat([(x.bottom, x.top) for x in self.obstacles], counts, axis=0)
            faces.append(np.hstack([corners, corners[following], heights]))
        return np.concatenate(faces)
