"""Compiled twins of the scan adapter's sectors and of Route. Tests hold them equal."""

import math

import numpy as np

from alight.geometry import Array
from alight.routes.route import SEARCH_POINTS
from alight.tasks.nav.task import HALF_NEAR
from alight_sim.fast.compiling import kernel
from alight_sim.fast.records import Record

F32 = np.float32


@kernel
def sector_nearness(
    specimen: Record,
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
    x, y = F32(specimen.lidar_x - specimen.offset), F32(specimen.lidar_y)
    half_length, half_width = F32(specimen.half_length), F32(specimen.half_width)
    radius, nearest, farthest = F32(specimen.radius), F32(specimen.range_min), F32(sight)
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
    for beam in range(fan.count):
        if sectors[beam] >= 0:
            own = np.uint64(sectors[beam])
            nearness[own] = max(nearness[own], ranges[beam])
    first, previous = nearness[0], nearness[count - 1]
    for sector in range(count):
        measured = nearness[sector]
        if measured < 0:
            following = nearness[sector + 1] if sector + 1 < count else first
            nearness[sector] = max(previous, following, zero)
        previous = measured


@kernel
def cell_centre(lesson: Record, cell: int) -> tuple[float, float]:
    """In the grid's frame."""
    row = np.uint32(cell) // np.uint32(lesson.columns)
    column = cell - np.int64(row) * lesson.columns
    return float((column + 0.5) * lesson.resolution), float((row + 0.5) * lesson.resolution)


@kernel
def cell_at(lesson: Record, x: float, y: float) -> int:
    """The nearest cell to a point of the grid's frame."""
    row = min(max(int(y / lesson.resolution), 0), lesson.rows - 1)
    return row * lesson.columns + min(max(int(x / lesson.resolution), 0), lesson.columns - 1)


@kernel
def _successor(lesson: Record, routes: Array, cell: int) -> int:
    return int(np.int64(routes[lesson.first_cell + cell]))


@kernel
def follow(lesson: Record, routes: Array, cell: int, x: float, y: float) -> int:
    """Route.follow: the nearest to a point of `cell` and the next few on its route."""
    nearest, least = cell, math.inf
    for _ in range(SEARCH_POINTS + 1):
        cell_x, cell_y = cell_centre(lesson, cell)
        squared = (cell_x - x) ** 2 + (cell_y - y) ** 2
        if squared < least:
            nearest, least = cell, squared
        cell = _successor(lesson, routes, cell)
    return nearest


@kernel
def ahead(lesson: Record, routes: Array, cell: int, distance: float) -> tuple[float, float]:
    """Route.ahead: the point that far along the route from a cell, in the grid's frame."""
    while routes[lesson.first_cell + cell] != cell:
        following = _successor(lesson, routes, cell)
        straight = abs(following - cell) == 1 or abs(following - cell) == lesson.columns
        stride = lesson.resolution * (1.0 if straight else math.sqrt(2.0))
        if stride >= distance:
            (x0, y0), (x1, y1) = cell_centre(lesson, cell), cell_centre(lesson, following)
            return x0 + (x1 - x0) * distance / stride, y0 + (y1 - y0) * distance / stride
        cell, distance = following, distance - stride
    return cell_centre(lesson, cell)
