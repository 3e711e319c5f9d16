"""Distances from a robot's footprint to the world."""

import math

import numpy as np

from alight_sim.ground.fast.scene import Scene, tiles_within
from alight_sim.jit import Record, kernel

FAR = 0.3
"""Clearances are exact up to this many metres."""


@kernel
def point_clearance(params: Record, x: float, y: float) -> float:
    """From the footprint to a point of base_link; not positive for a point inside."""
    along = max(abs(x - params.offset) - params.half_length, 0.0)
    across = max(abs(y) - params.half_width, 0.0)
    return math.sqrt(along * along + across * across) - params.radius


@kernel
def _segment_clearance(params: Record, x0: float, y0: float, x1: float, y1: float) -> float:
    """From the footprint to a segment of base_link."""
    least = min(point_clearance(params, x0, y0), point_clearance(params, x1, y1))
    dx, dy = x1 - x0, y1 - y0
    left_of_line = 0
    for corner in range(4):
        x = params.offset + params.half_length * (1 if corner & 1 else -1) - x0
        y = params.half_width * (1 if corner & 2 else -1) - y0
        share = min(max((x * dx + y * dy) / (dx * dx + dy * dy + 1e-12), 0.0), 1.0)
        gap_x, gap_y = x - share * dx, y - share * dy
        least = min(least, math.sqrt(gap_x * gap_x + gap_y * gap_y) - params.radius)
        left_of_line += dx * y > dy * x
    crosses = (
        0 < left_of_line < 4
        and abs((x0 + x1) / 2 - params.offset) <= params.half_length + abs(dx) / 2
        and abs((y0 + y1) / 2) <= params.half_width + abs(dy) / 2
    )
    return min(least, 0.0) if crosses else least


@kernel
def clearance(scene: Scene, body: Record, params: Record, x: float, y: float, yaw: float) -> float:
    """Of the footprint at a pose, from walls and walkers; at most FAR, at most 0 in touch."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    least, reach = FAR, params.outer_radius + FAR
    rows, width = tiles_within(scene.arenas[body.arena], x, y, reach)
    for tile in rows:
        for i in range(scene.first_circle[tile], scene.first_circle[tile + width]):
            circle = scene.circles[np.uint64(i)]
            dx, dy = circle[0] - x, circle[1] - y
            gap = point_clearance(params, cos * dx + sin * dy, cos * dy - sin * dx)
            least = min(least, gap - circle[2])
        for i in range(scene.first_segment[tile], scene.first_segment[tile + width]):
            ends = scene.segments[np.uint64(i)]
            x0, y0, x1, y1 = ends[0] - x, ends[1] - y, ends[2] - x, ends[3] - y
            if max(min(x0, x1), min(y0, y1), -max(x0, x1), -max(y0, y1)) < reach:
                x0, y0 = cos * x0 + sin * y0, cos * y0 - sin * x0
                x1, y1 = cos * x1 + sin * y1, cos * y1 - sin * x1
                least = min(least, _segment_clearance(params, x0, y0, x1, y1))
    for i in range(body.walker_count):
        dx, dy = body.walkers[i, 0] - x, body.walkers[i, 1] - y
        gap = point_clearance(params, cos * dx + sin * dy, cos * dy - sin * dx)
        least = min(least, gap - body.walkers[i, 2])
    return least
