"""Worlds as flat arrays, sorted into tiles so that a step costs the same in a map of any size."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alight.errors import AlightError
from alight.geometry import Array
from alight.robots.ground import Robot
from alight.worlds.world import Cylinder, World
from alight_sim.ground.fast.records import MOST_WALKERS, record_type
from alight_sim.jit import Record, kernel

TILE = 1.0
"""Side of a tile in metres. A shape belongs to the tile of its centre."""
OVERHANG = 0.5
"""No shape reaches farther than this from its centre."""

ARENA = record_type(
    "left bottom",
    ("columns", "i8"),
    ("rows", "i8"),
    ("first_tile", "i8"),
    ("walker_count", "i8"),
    ("walkers", "f8", (MOST_WALKERS, 6)),
)


class Scene(NamedTuple):
    """Several worlds, an arena each. A shape's last column is 1 if the lidar can see it."""

    arenas: Array
    circles: Array
    """(n, 4) float32: x, y, radius."""
    segments: Array
    """(m, 5) float32: x0, y0, x1, y1, solid on the left."""
    first_circle: Array
    """(tiles + 1,) where each tile's circles begin; tiles count along rows."""
    first_segment: Array


def build_scene(worlds: Sequence[World], robot: Robot) -> Scene:
    arenas = np.zeros(len(worlds), ARENA)
    sorted_shapes: tuple[list[Array], ...] = ([], [])
    tile_counts: tuple[list[Array], ...] = ([], [])
    first_tile = 0
    for arena, world in zip(arenas, worlds, strict=True):
        if len(world.walkers) > MOST_WALKERS:
            raise AlightError(f"world {world.name} has more than {MOST_WALKERS} moving obstacles")
        circles, segments = _shapes(world.up_to(robot.height), robot.lidar.z)
        centres = circles[:, :2], (segments[:, :2] + segments[:, 2:4]) / 2
        everything = np.vstack([*centres, world.bounds[:2]])
        corner = everything.min(axis=0)
        columns, rows = ((everything.max(axis=0) - corner) // TILE).astype(int) + 1
        for kind, shapes in enumerate((circles, segments)):
            tiles = ((centres[kind] - corner) // TILE).astype(int) @ (1, columns)
            sorted_shapes[kind].append(shapes[np.argsort(tiles, kind="stable")])
            tile_counts[kind].append(np.bincount(tiles, minlength=rows * columns))
        arena["left"], arena["bottom"] = corner
        arena["columns"], arena["rows"], arena["first_tile"] = columns, rows, first_tile
        arena["walker_count"] = len(world.walkers)
        arena["walkers"][: len(world.walkers)] = np.reshape(world.walkers, (-1, 6))
        first_tile += rows * columns
    return Scene(
        arenas,
        *(np.concatenate(shapes, dtype=np.float32) for shapes in sorted_shapes),
        *(np.cumsum(np.concatenate([[0], *counts])) for counts in tile_counts),
    )


def joined(first: Scene, second: Scene) -> Scene:
    """The arenas of both."""
    arenas = np.concatenate([first.arenas, second.arenas])
    arenas["first_tile"][len(first.arenas) :] += len(first.first_circle) - 1
    return Scene(
        arenas,
        *(np.concatenate([a, b]) for a, b in zip(first[1:3], second[1:3], strict=True)),
        *(np.concatenate([a[:-1], a[-1] + b]) for a, b in zip(first[3:], second[3:], strict=True)),
    )


def _shapes(world: World, lidar_height: float) -> tuple[Array, Array]:
    def seen(heights: Array) -> Array:
        return (heights[:, 0] <= lidar_height) & (lidar_height <= heights[:, 1])

    posts: list[Cylinder] = []
    others = []
    for obstacle in world.obstacles:
        if isinstance(obstacle, Cylinder) and obstacle.radius <= OVERHANG:
            posts.append(obstacle)
        else:
            others.append(obstacle)
    circles = np.reshape(posts, (-1, 5))
    walls = World(world.name, world.bounds, tuple(others), map=world.map).walls()
    walls = split_walls(walls, 2 * OVERHANG)
    return (
        np.column_stack([circles[:, :3], seen(circles[:, 3:])]),
        np.column_stack([walls[:, :4], seen(walls[:, 4:])]),
    )


def split_walls(walls: Array, longest: float) -> Array:
    """The same walls (n, 6), in pieces of at most `longest` metres."""
    pieces = np.ceil(np.hypot(*(walls[:, 2:4] - walls[:, :2]).T) / longest).astype(int)
    split = walls.repeat(pieces, axis=0)
    number = np.arange(len(split)) - (np.cumsum(pieces) - pieces).repeat(pieces)
    start, stride = split[:, :2], (split[:, 2:4] - split[:, :2]) / pieces.repeat(pieces)[:, None]
    ends = [start + stride * (number + end)[:, None] for end in (0, 1)]
    return np.hstack([*ends, split[:, 4:]])


@kernel
def tiles_within(arena: Record, x: float, y: float, reach: float) -> tuple[range, int]:
    """The tiles that can hold a shape within `reach` of a point: the first of each row of them,
    and how many follow in that row."""
    x, y, reach = (x - arena.left) / TILE, (y - arena.bottom) / TILE, (reach + OVERHANG) / TILE
    left = min(max(int(x - reach), 0), arena.columns)
    right = min(max(int(x + reach + 1), left), arena.columns)
    bottom, top = max(int(y - reach), 0), min(int(y + reach + 1), arena.rows)
    first = arena.first_tile + left
    rows = range(first + bottom * arena.columns, first + top * arena.columns, arena.columns)
    return rows, right - left
