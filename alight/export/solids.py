"""Worlds as rigid parts."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from alight.core.grid import Grid
from alight.errors import AlightError
from alight.export.parts import Part, Shape
from alight.geometry import Array
from alight.worlds.world import WALL_HEIGHT, Box, Cylinder, Obstacle, Prism, Walker, World, sides_of

WALL_COLOUR = (0.62, 0.66, 0.72)
_PANEL_THICKNESS = 0.004
_MOST_BLOCKS = 200_000


def scenery_of(world: World) -> Part:
    """All that stands still, but for the floor, as one part in the map frame."""
    blocks = _blocks(str(world.source or world.name), world.map) if world.map else []
    shapes = tuple(shape for each in (*world.obstacles, *blocks) for shape in _shapes(each))
    return _heavy_part("scenery", shapes)


def walker_parts(walkers: tuple[Walker, ...]) -> list[Part]:
    """Each stands where its beat begins, with its origin on the floor."""
    return [
        _heavy_part(f"walker_{number}", _shapes(Cylinder(0, 0, each.radius)), each.x0, each.y0)
        for number, each in enumerate(walkers)
    ]


def _heavy_part(name: str, shapes: tuple[Shape, ...], x: float = 0, y: float = 0) -> Part:
    inertia, at = (1e3, 1e3, 1e3), (x, y, 0.0)
    return Part(name, 1e3, inertia, at=at, collisions=shapes, visuals=shapes, colour=WALL_COLOUR)


def _shapes(obstacle: Obstacle | Prism) -> tuple[Shape, ...]:
    if isinstance(obstacle, Prism):  # Not every format has concave colliders.
        panels = sides_of(obstacle.outline(), _PANEL_THICKNESS, obstacle.bottom, obstacle.top)
        return tuple(shape for panel in panels for shape in _shapes(panel))
    height = obstacle.top - obstacle.bottom
    at = obstacle.x, obstacle.y, obstacle.bottom + height / 2
    if isinstance(obstacle, Cylinder):
        return (Shape("cylinder", (2 * obstacle.radius, 2 * obstacle.radius, height), at),)
    return (Shape("box", (obstacle.length, obstacle.width, height), at, (0, 0, obstacle.yaw)),)


def _blocks(name: str, grid: Grid) -> list[Box]:
    """Boxes that cover exactly the solid cells, and a rim: what lies beyond a map is solid."""
    boxes, solid = [], np.pad(grid.solid, 1, constant_values=True)
    rectangles = list(islice(_rectangles(solid), _MOST_BLOCKS + 1))
    if len(rectangles) > _MOST_BLOCKS:
        raise AlightError(
            f"the walls of map {name} take over {_MOST_BLOCKS:,} boxes. Crop it, or clear it of "
            "speckles"
        )
    for row, column, rows, columns in rectangles:
        middle = column - 1 + columns / 2, row - 1 + rows / 2
        x, y = grid.origin.to_parent(np.multiply(middle, grid.resolution)).tolist()
        size = columns * grid.resolution, rows * grid.resolution
        boxes.append(Box(x, y, grid.origin.yaw, *size, 0.0, WALL_HEIGHT))
    return boxes


def _rectangles(solid: Array) -> Iterator[tuple[int, int, int, int]]:
    """First row, first column, rows and columns. A run of cells joins an equal one below it."""
    began: dict[tuple[int, int], int] = {}
    for row, cells in enumerate(np.pad(solid, ((0, 1), (1, 1)))):
        edges = np.flatnonzero(cells[1:] != cells[:-1]).tolist()
        runs = set(zip(edges[::2], edges[1::2], strict=True))
        for first, end in sorted(began.keys() - runs):
            since = began.pop((first, end))
            yield since, first, row - since, end - first
        began |= dict.fromkeys(runs - began.keys(), row)
