"""Worlds generated from a seed, sized to a robot.

Each kind is laid out in units of the robot's turning circle, and scaled at the end.
"""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from alight.robots.ground import Robot
from alight.worlds.world import Box, Cylinder, Obstacle, Walker, World

TRAINING, EVALUATION = 0, 1
"""Separate streams of random numbers: no seed gives training a world that evaluation uses."""

_SIDE = 16.0  # Of the square arena.
_SMALLEST_UNIT = 0.3  # Metres: sensor noise does not shrink with the robot.
_WALL = 0.2

Point = tuple[float, float]


def _wall(start: Point, end: Point) -> Box:
    (x0, y0), (x1, y1) = start, end
    yaw = math.atan2(y1 - y0, x1 - x0)
    return Box((x0 + x1) / 2, (y0 + y1) / 2, yaw, math.dist(start, end) + _WALL, _WALL)


def _wall_with_door(rng: Generator, start: Point, end: Point, door: float) -> Iterator[Box]:
    length = math.dist(start, end)
    opening = min(door + _WALL, length)
    opens_at = rng.uniform(0, length - opening)
    first, direction = np.array(start), (np.array(end) - start) / length
    yield _wall(start, tuple(first + direction * opens_at))
    yield _wall(tuple(first + direction * (opens_at + opening)), end)


def _furniture(rng: Generator, count: int) -> Iterator[Obstacle]:
    for x, y in rng.uniform(0, _SIDE, (count, 2)):
        if rng.random() < 0.55:
            yield Cylinder(x, y, math.exp(rng.uniform(math.log(0.08), math.log(0.7))))
        else:
            yield Box(x, y, rng.uniform(0, math.pi), rng.uniform(0.3, 2.2), rng.uniform(0.15, 1.0))


def _passages(rng: Generator, difficulty: float) -> Iterator[Obstacle]:
    """Thickets of posts or blocks, with winding ways through that are barely wide enough."""
    from scipy import ndimage  # A pilot does without SciPy.

    pitch = rng.uniform(0.2, 0.45)
    cells = int(_SIDE / pitch)
    growth = ndimage.gaussian_filter(rng.normal(size=(cells, cells)), rng.uniform(0.1, 0.5) / pitch)
    solid = growth > np.quantile(growth, 1 - rng.uniform(0.5, 1.0) * (0.05 + 0.3 * difficulty))
    trails = np.zeros_like(solid)
    for crosswise in (False, True, bool(rng.integers(2))):
        along = np.linspace(0, cells - 1, 8 * cells)
        bends = np.cumsum(rng.normal(0, 0.1, 9)) + rng.uniform(0.2, 0.8)
        across = np.interp(along, np.linspace(0, cells - 1, 9), np.clip(bends, 0.1, 0.9) * cells)
        (trails.T if crosswise else trails)[along.astype(int), across.astype(int)] = True
    width = 1.05 + rng.uniform(0, 0.2) + 0.7 * (1 - difficulty)
    solid &= ndimage.distance_transform_edt(~trails) * pitch > (width + pitch) / 2
    round_posts = rng.random() < 0.7
    for x, y in ((np.argwhere(solid & ~ndimage.binary_erosion(solid)) + 0.5) * pitch).tolist():
        yield Cylinder(x, y, pitch / 2) if round_posts else Box(x, y, 0.0, pitch, pitch)


def _rooms(rng: Generator, difficulty: float) -> Iterator[Obstacle]:
    """A corridor with rooms on both sides, some of them joined by doors."""

    def door() -> float:
        return rng.uniform(1.15, 1.9) + 1 - difficulty

    middle, half_width = rng.uniform(6, 10), (door() + 0.6) / 2
    for corridor_side, far_side in ((middle - half_width, 0.0), (middle + half_width, _SIDE)):
        partitions = np.linspace(0, _SIDE, rng.integers(3, 6))
        partitions[1:-1] += rng.uniform(-0.7, 0.7, len(partitions) - 2)
        for left, right in pairwise(partitions):
            yield from _wall_with_door(rng, (left, corridor_side), (right, corridor_side), door())
        for x in partitions[1:-1]:
            if rng.random() < 0.5:
                yield from _wall_with_door(rng, (x, corridor_side), (x, far_side), door())
            else:
                yield _wall((x, corridor_side), (x, far_side))
    yield from _furniture(rng, round(18 * difficulty))


def _dead_ends(rng: Generator, difficulty: float) -> Iterator[Obstacle]:
    """Three-sided pens, open in any direction, that trap whoever heads straight for a goal."""
    for place in rng.permutation(9)[: round(4 + 5 * difficulty)]:
        x, y = (np.array(divmod(place, 3)) + rng.uniform(0.4, 0.6, 2)) * _SIDE / 3
        pen = Box(x, y, rng.uniform(0, math.tau), rng.uniform(2, 3.8), rng.uniform(1.6, 3.2))
        for start, end in pairwise(pen.outline()):
            yield _wall(tuple(start), tuple(end))
    yield from _furniture(rng, round(12 * difficulty))


def _walkers(rng: Generator, difficulty: float, unit: float, top_speed: float) -> Iterator[Walker]:
    for _ in range(round(2 + 4 * difficulty)):
        x0, y0, x1, y1 = rng.uniform(1 - _SIDE / 2, _SIDE / 2 - 1, 4) * unit
        speed = rng.uniform(0.2, 0.8) * min(top_speed, 1.0)
        yield Walker(x0, y0, x1, y1, rng.uniform(0.25, 0.45) * unit, speed)


_LAYOUTS: dict[str, Callable[[Generator, float], Iterator[Obstacle]]] = {
    "clutter": lambda rng, difficulty: _furniture(rng, round(10 + 55 * difficulty)),
    "passages": _passages,
    "rooms": _rooms,
    "dead_ends": _dead_ends,
    "moving": lambda rng, difficulty: _furniture(rng, round(5 + 20 * difficulty)),
}
KINDS = (*_LAYOUTS, "mixed", "empty")
"""`mixed` is each of the first five in turn, by the seed; `empty` has only its outer walls."""


def generate_world(
    kind: str, seed: int, robot: Robot, difficulty: float = 0.7, stream: int = EVALUATION
) -> World:
    """A walled square centred on the origin. `difficulty` runs from 0 to 1."""
    if kind == "mixed":
        kind = KINDS[seed % len(_LAYOUTS)]
    rng = np.random.default_rng([stream, KINDS.index(kind), seed])
    unit = max(2 * robot.footprint.outer_radius, _SMALLEST_UNIT)
    corners = [(0.0, 0.0), (_SIDE, 0.0), (_SIDE, _SIDE), (0.0, _SIDE), (0.0, 0.0)]
    obstacles: list[Obstacle] = [_wall(start, end) for start, end in pairwise(corners)]
    if kind != "empty":
        obstacles += _LAYOUTS[kind](rng, difficulty)
    walkers = _walkers(rng, difficulty, unit, robot.limits.speed) if kind == "moving" else ()
    half = _SIDE * unit / 2
    return World(
        f"{kind}:{seed}",
        (-half, -half, half, half),
        tuple(_to_metres(obstacle, unit, half) for obstacle in obstacles),
        tuple(walkers),
    )


def _to_metres(obstacle: Obstacle, unit: float, half: float) -> Obstacle:
    x, y = obstacle.x * unit - half, obstacle.y * unit - half
    if isinstance(obstacle, Cylinder):
        return Cylinder(x, y, obstacle.radius * unit)
    return Box(x, y, obstacle.yaw, obstacle.length * unit, obstacle.width * unit)
