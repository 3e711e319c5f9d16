"""Points whose convex hull is a simple shape: (n, 3), centred on the origin, with its axis z."""

import math
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from alight.geometry import Array

_SIDES = 48  # The hull lies within 0.5% of the radius.


def box_points(size: ArrayLike) -> Array:
    return np.array(list(product((-0.5, 0.5), repeat=3))) * size


def cylinder_points(length: float, radius: float, top_radius: float | None = None) -> Array:
    top = radius if top_radius is None else top_radius
    return _revolved(np.array([radius, top]), np.array([-length / 2, length / 2]))


def sphere_points(radius: float) -> Array:
    latitudes = np.linspace(-math.pi / 2, math.pi / 2, _SIDES // 2 + 1)
    return _revolved(radius * np.cos(latitudes), radius * np.sin(latitudes))


def capsule_points(length: float, radius: float, top_radius: float | None = None) -> Array:
    """`length` lies between the centres of its ends."""
    top, rise = radius if top_radius is None else top_radius, np.array([0, 0, length / 2])
    return np.vstack([sphere_points(radius) - rise, sphere_points(top) + rise])


def placed(points: Array, placement: Array) -> Array:
    """Points (..., 3) after a 4 x 4 transform."""
    return points @ placement[:3, :3].T + placement[:3, 3]


def _revolved(radii: Array, heights: Array) -> Array:
    rings = np.outer(radii, np.exp(1j * np.arange(_SIDES) * math.tau / _SIDES)).ravel()
    return np.column_stack([rings.real, rings.imag, heights.repeat(_SIDES)])
