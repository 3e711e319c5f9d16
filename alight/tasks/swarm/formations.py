"""Shapes for a swarm to fly in."""

import math
from collections.abc import Callable
from typing import Annotated

import numpy as np
from pydantic import Field

from alight.errors import AlightError, suggest
from alight.geometry import Array, Vector3
from alight.util.settings import Settings

SPACING = 0.6
"""Between neighbouring places, in metres."""
_LOWEST = 0.4


def _circle(count: int) -> Array:
    angles = np.arange(count) * math.tau / count
    radius = 0.5 / math.sin(math.pi / count) if count > 1 else 0.0
    return radius * np.column_stack([np.cos(angles), np.sin(angles), np.zeros(count)])


def _lattice(count: int, *sides: int) -> Array:
    return np.column_stack(np.unravel_index(np.arange(count), sides, order="F"))


def _cube(count: int) -> Array:
    side = math.ceil(count ** (1 / 3) - 1e-9)
    return _lattice(count, side, side, side)


def _sphere(count: int) -> Array:
    """A Fibonacci lattice, whose nearest points are 3.09 radii over sqrt(count) apart."""
    z = 1 - (2 * np.arange(count) + 1) / count
    angles, ring = np.arange(count) * math.pi * (3 - math.sqrt(5)), np.sqrt(1 - z**2)
    return np.column_stack([ring * np.cos(angles), ring * np.sin(angles), z]) * count**0.5 / 2.6


SHAPES: dict[str, Callable[[int], Array]] = {
    "line": lambda count: _lattice(count, 1, count, 1),
    "circle": _circle,
    "grid": lambda count: _lattice(count, math.ceil(math.sqrt(count)), count, 1),
    "cube": _cube,
    "sphere": _sphere,
}


def formation(shape: str, count: int, spacing: float = SPACING, yaw: float = 0.0) -> Array:
    """Places (count, 3) around the origin, no two nearer than `spacing`."""
    if shape not in SHAPES:
        raise AlightError(f"unknown formation '{shape}': {suggest(shape, SHAPES)}")
    places = SHAPES[shape](count) * spacing
    places -= (places.min(axis=0) + places.max(axis=0)) / 2
    cos, sin = math.cos(yaw), math.sin(yaw)
    return places @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])


class Formation(Settings):
    """As a user asks for one."""

    shape: str
    centre: Vector3 | None = None
    spacing: Annotated[float, Field(ge=0.4, le=20)] = SPACING
    yaw: float = 0.0

    def places(self, count: int, usual_centre: Vector3) -> Array:
        """Without a centre, it lies around the usual one, raised as far as its height needs."""
        places = formation(self.shape.lower(), count, self.spacing, self.yaw)
        x, y, z = usual_centre
        return places + (self.centre or (x, y, max(z, _LOWEST - places[:, 2].min())))
