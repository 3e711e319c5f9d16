"""Vectors as tuples of their components, each a Real."""

from typing import Any

import numpy as np

from alight.geometry import Array
from alight.quadrotor.scalars import Real

Vector = tuple[Real, Real, Real]


def components(vectors: Array) -> Any:
    """Of an array (..., 3) or (..., 4)."""
    if vectors.ndim == 2:  # Twice as quick, and a pilot's step takes dozens.
        return tuple(vectors.T)
    return tuple(vectors[..., axis] for axis in range(vectors.shape[-1]))


def lengths(vectors: Array) -> Array:
    """Of an array (..., 3), and sooner than by np.linalg.norm."""
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))


def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


def scale(a: Vector, factor: Real) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


def multiply(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


def dot(a: Vector, b: Vector) -> Real:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def length(a: Vector) -> Real:
    return np.sqrt(dot(a, a))
