"""Where in a room drones may start, and where their goals may lie."""

import numpy as np
from numpy.random import Generator

from alight.errors import AlightError
from alight.geometry import Array
from alight.quadrotor.airspace import Airspace
from alight.worlds.room import Room

STACKING = 0.5
"""Drones that share a cell are this far apart in height, and any two at least this far apart."""
CLEARANCE = 0.3
"""From a place to the nearest obstacle."""
_JITTER = 0.1
_CANDIDATES, _ROUNDS = 64, 100


def flying_heights(room: Room) -> tuple[float, float]:
    """1 to 3 m, or what a low room leaves of that."""
    return min(1.0, room.height / 4 + 0.05), min(3.0, room.height - 0.4)


def places_in(room: Room, count: int, rng: Generator) -> Array:
    """(count, 3) in the air. In a generated room they lie in distinct free cells, as far as there
    are enough."""
    low, high = flying_heights(room)
    levels = int((high - low) / STACKING + 1e-9) + 1
    if room.free_cells is None or count > levels * len(room.free_cells):
        return _scattered(room, count, (low, high), STACKING, rng)
    cells = rng.permutation(room.free_cells)[:count]
    cells = cells + rng.uniform(-_JITTER, _JITTER, cells.shape)
    stacks = []
    for cell, drones in zip(cells, np.array_split(np.arange(count), len(cells)), strict=True):
        heights = STACKING * np.arange(len(drones))
        heights += low + rng.random() * max(high - low - heights[-1], 0.0)
        stacks += [(*cell, height) for height in heights]
    return rng.permutation(np.array(stacks))


def pads_in(room: Room, count: int, radius: float, rng: Generator) -> Array:
    """(count, 3) for drones of that radius to rest on the floor, with open air above."""
    headroom, _ = flying_heights(room)
    pads = _scattered(room, count, (CLEARANCE, CLEARANCE), 0.4, rng, headroom)
    pads[:, 2] = radius
    return pads


def starts_in(room: Room, count: int, radius: float, seed: int) -> Array:
    """(count, 4): x, y, z and a yaw of 0, on the pads of that seed."""
    pads = pads_in(room, count, radius, np.random.default_rng(seed))
    return np.column_stack([pads, np.zeros(count)])


def _scattered(
    room: Room,
    count: int,
    heights: tuple[float, float],
    apart: float,
    rng: Generator,
    headroom: float = 0.0,
) -> Array:
    airspace, places = Airspace.of(room), np.empty((0, 3))
    low, high = (*room.bounds[:2], heights[0]), (*room.bounds[2:], heights[1])
    for _ in range(_ROUNDS):
        candidates = rng.uniform(low, high, (_CANDIDATES, 3))
        near = airspace.around(candidates)
        for place in candidates[(near.nearest >= CLEARANCE - 1e-9) & (near.above >= headroom)]:
            if (np.square(places - place).sum(axis=1) >= apart**2).all():
                places = np.vstack([places, place])
            if len(places) == count:
                return places
    raise AlightError(
        f"world {room.name} has room for about {len(places)} drones, not {count}. "
        "Use fewer drones, fewer obstacles or a larger room"
    )
