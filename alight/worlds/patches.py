"""A user's world in patches for training, which keeps a route field and a goal for each."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from alight.errors import AlightError
from alight.geometry import Array
from alight.ground.routes.field import planning_resolution
from alight.robots.ground import Robot
from alight.worlds.generate import TRAINING, generate_world
from alight.worlds.loading import is_generated, load_world
from alight.worlds.world import World

_SIDE = 16  # Turning circles, as of a generated world.
_SHORTEST_SIDE = 8.0
_SURROUNDINGS = 5.0  # Kept beyond a patch, for the lidar to see.
_SMALLEST_REGION = 1.0  # Square metres in which the robot can turn on the spot.


def worlds_to_train_in(name: str, robot: Robot, count: int, seed: int) -> list[World]:
    """`name` is as for `load_world`. Patches lie around random places where the robot can stand,
    so that time and memory do not grow with the world."""
    rng = np.random.default_rng(seed)
    if is_generated(name):
        seeds = rng.integers(1 << 62, size=count).tolist()
        kind = name.lower()
        return [generate_world(kind, each, robot, rng.uniform(0.3, 1), TRAINING) for each in seeds]
    return patches_of(load_world(name, robot), robot, count, rng)


def patches_of(world: World, robot: Robot, count: int, rng: np.random.Generator) -> list[World]:
    world = world.up_to(robot.height)
    half = max(_SIDE * 2 * robot.footprint.outer_radius, _SHORTEST_SIDE) / 2
    outlines = [obstacle.outline() for obstacle in world.obstacles]
    boxes = np.reshape([(each.min(axis=0), each.max(axis=0)) for each in outlines], (-1, 2, 2))
    return [_patch(world, boxes, centre, half) for centre in _places(world, robot, count, rng)]


def _places(world: World, robot: Robot, count: int, rng: np.random.Generator) -> Array:
    grid = world.fenced().grid(planning_resolution(robot.footprint))
    clearances, outer = grid.clearances(), robot.footprint.outer_radius
    regions, count_of_regions = ndimage.label(clearances >= outer)
    roomy = clearances >= outer + grid.resolution
    sizes = np.zeros(count_of_regions + 1, int)
    # Row by row: on a vast floor, a list of every cell would take gigabytes.
    for labels, row in zip(regions, roomy, strict=True):
        np.add.at(sizes, *np.unique(labels[row], return_counts=True))
    is_large = sizes * grid.resolution**2 >= _SMALLEST_REGION
    for labels, row in zip(regions, roomy, strict=True):
        row[:] = row & is_large[labels]
    if not roomy.any():
        raise AlightError(
            f"world {world.name} has no room for {robot.name} to drive in. Check its scale, or "
            "choose a larger world"
        )
    return grid.centres_of(_drawn_cells(roomy, count, rng))


def _drawn_cells(allowed: Array, count: int, rng: np.random.Generator) -> Array:
    """Rows and columns (count, 2), evenly among those of a mask."""
    ends = np.cumsum(np.count_nonzero(allowed, axis=1))
    drawn = rng.choice(ends[-1], count)
    rows = np.searchsorted(ends, drawn, side="right")
    pairs = zip(rows, drawn - ends[rows], strict=True)  # Counted back from the row's end.
    return np.array([(row, np.flatnonzero(allowed[row])[place]) for row, place in pairs])


def _patch(world: World, boxes: Array, centre: Array, half: float) -> World:
    """`boxes` (n, 2, 2) bound the obstacles."""
    least, most = np.reshape(world.bounds, (2, 2))
    low = np.maximum(np.minimum(centre - half, most - 2 * half), least)
    high = np.minimum(low + 2 * half, most)
    near = ((boxes[:, 1] > low - _SURROUNDINGS) & (boxes[:, 0] < high + _SURROUNDINGS)).all(axis=1)
    return replace(
        world,
        bounds=(*low.tolist(), *high.tolist()),
        obstacles=tuple(world.obstacles[index] for index in np.flatnonzero(near)),
        map=world.map and world.map.around(centre[None], half),
    )
