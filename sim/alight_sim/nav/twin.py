"""Compiled twins of the scan adapter's sectors, of Arcs and of Route. Tests hold them equal."""

import math

import numpy as np

from alight.geometry import Array
from alight.ground.routes.route import SEARCH_POINTS
from alight.tasks.nav.terms import HALF_NEAR
from alight_sim.jit import Record, kernel

F32 = np.float32
_STAY = 4 * 2 + 2
_STRIDES = np.array([1e30, 1.0, math.sqrt(2.0)])
"""By a move's square. At the goal the route goes on for ever, and gets nowhere."""


@kernel
def sector_nearness(
    params: Record,
    fan: Record,
    rays: Array,
    sectors: Array,
    sight: float,
    ranges: Array,
    nearness: Array,
) -> None:
    """NavTask.nearness of REP 117 `ranges`, which it overwrites. `sectors` holds each beam's,
    or -1 for a masked beam."""
    cos, sin = F32(math.cos(fan.first)), F32(math.sin(fan.first))
    x, y = F32(params.lidar_x - params.offset), F32(params.lidar_y)
    half_length, half_width = F32(params.half_length), F32(params.half_width)
    radius, nearest, farthest = F32(params.radius), F32(params.range_min), F32(sight)
    silent, zero = F32(-1), F32(0)
    for beam in range(fan.count):
        reading = ranges[beam]
        distance = nearest if reading < nearest else reading
        ray_x, ray_y = distance * rays[0, beam], distance * rays[1, beam]
        along = max(abs(x + cos * ray_x - sin * ray_y) - half_length, zero)
        across = max(abs(y + sin * ray_x + cos * ray_y) - half_width, zero)
        gap = max(F32(math.sqrt(along * along + across * across)) - radius, zero)
        near = F32(HALF_NEAR) / (F32(HALF_NEAR) + gap)
        ranges[beam] = near if reading <= farthest else (zero if reading > farthest else silent)
    count = len(nearness)
    for sector in range(count):
        nearness[sector] = silent
    for phase in range(4):  # Neighbours share a sector, and would wait for each other.
        for beam in range(phase, fan.count, 4):
            if sectors[np.uint64(beam)] >= 0:
                own = np.uint64(sectors[np.uint64(beam)])
                nearness[own] = max(nearness[own], ranges[np.uint64(beam)])
    first, previous = nearness[0], nearness[count - 1]
    for sector in range(count):
        measured = nearness[sector]
        if measured < 0:
            following = nearness[sector + 1] if sector + 1 < count else first
            nearness[sector] = max(previous, following, zero)
        previous = measured


@kernel
def nearest_in_arcs(
    params: Record, order: Array, runs: Array, tops: Array, ranges: Array, nearest: Array
) -> None:
    """Arcs.nearest of REP 117 `ranges`. `runs` (arcs, 2) has each one's first and end."""
    least_range, silent = F32(params.range_min), F32(np.nan)
    for arc in range(len(nearest)):
        first, end, least = np.uint64(runs[arc, 0]), np.uint64(runs[arc, 1]), silent
        for k in range(first, end):
            least = np.fmin(least, ranges[order[k]])
        if least != least and first < end:
            least = np.fmin(ranges[order[np.int64(first) - 1]], ranges[order[end]])
        nearest[arc] = np.fmin(least_range if least < 0 else least, tops[arc])


@kernel
def cell_centre(layout: Record, cell: int) -> tuple[float, float]:
    """In the grid's frame."""
    row = np.uint32(cell) // np.uint32(layout.columns)
    column = cell - np.int64(row) * layout.columns
    return float((column + 0.5) * layout.resolution), float((row + 0.5) * layout.resolution)


@kernel
def cell_at(layout: Record, x: float, y: float) -> int:
    """The nearest cell to a point of the grid's frame."""
    row = min(max(int(y / layout.resolution), 0), layout.rows - 1)
    return row * layout.columns + min(max(int(x / layout.resolution), 0), layout.columns - 1)


def packed(successors: Array) -> Array:
    """For each cell, the next eight moves of its route as a uint32, the first in the lowest bits:
    two for the column's change, and two for the row's, each plus 2. Chasing successors would miss
    the processor's cache in every cell."""
    following, cells = successors.ravel(), np.arange(successors.size, dtype=np.int32)
    there, here = (np.divmod(x, successors.shape[1]) for x in (following, cells))
    up, right = there[0] - here[0], there[1] - here[1]
    moves = (4 * (up + 2) + right + 2).astype(np.uint32)
    for bits in (4, 8, 16):
        moves, following = moves | moves[following] << np.uint32(bits), following[following]
    return moves


@kernel
def leads_on(layout: Record, routes: Array, cell: int) -> bool:
    return bool(routes[layout.first_cell + cell] & 15 != _STAY)


@kernel
def _move(layout: Record, routes: Array, cell: int, moves: int) -> tuple[int, int, int]:
    """Rows up, columns to the right, and the moves that are left. Begin with none."""
    moves = moves or int(np.int64(routes[layout.first_cell + cell]))
    return (moves >> 2 & 3) - 2, (moves & 3) - 2, moves >> 4


@kernel
def follow(layout: Record, routes: Array, cell: int, x: float, y: float) -> int:
    """Route.follow: the nearest to a point of `cell` and the next few on its route."""
    (cell_x, cell_y), nearest, least, moves = cell_centre(layout, cell), cell, math.inf, 0
    for _ in range(SEARCH_POINTS + 1):
        squared = (cell_x - x) ** 2 + (cell_y - y) ** 2
        nearest, least = cell if squared < least else nearest, min(squared, least)
        up, right, moves = _move(layout, routes, cell, moves)
        cell += up * layout.columns + right
        cell_x, cell_y = cell_x + right * layout.resolution, cell_y + up * layout.resolution
    return nearest


@kernel
def ahead(layout: Record, routes: Array, cell: int, distance: float) -> tuple[float, float]:
    """Route.ahead: the point that far along the route from a cell, in the grid's frame."""
    left, moves = distance / layout.resolution, 0
    while True:
        up, right, moves = _move(layout, routes, cell, moves)
        stride = _STRIDES[up * up + right * right]
        if stride >= left:
            (x, y), part = cell_centre(layout, cell), layout.resolution * left / stride
            return x + right * part, y + up * part
        cell, left = cell + up * layout.columns + right, left - stride
