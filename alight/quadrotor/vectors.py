"""Vectors and quaternions as tuples of their components.

A component is a number, or an array with one number a drone. So what is written with these runs
on a whole swarm under NumPy, and is compiled for one drone at a time by the simulator: one
definition serves both. Constants are float32, since a float64 would widen the compiled code.
"""

from typing import Any

import numpy as np

from alight.geometry import Array

Real = Any
Vector = tuple[Real, Real, Real]
Rotation = tuple[Real, Real, Real, Real]
"""A unit quaternion x, y, z, w from the body to the world."""
Heading = tuple[Real, Real]
"""Cosine and sine of the yaw. The heading frame is level, and turned by the yaw."""

f32 = np.float32
ZERO, HALF, ONE, TWO, TINY = f32(0), f32(0.5), f32(1), f32(2), f32(1e-6)


def components(vectors: Array) -> Any:
    """Of an array (..., 3) or (..., 4)."""
    return tuple(vectors[..., axis] for axis in range(vectors.shape[-1]))


def clamp(value: Real, low: Real, high: Real) -> Real:
    return np.minimum(np.maximum(value, low), high)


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


def to_world(rotation: Rotation, a: Vector) -> Vector:
    axis = rotation[0], rotation[1], rotation[2]
    twice = scale(cross(axis, a), TWO)
    return add(add(a, scale(twice, rotation[3])), cross(axis, twice))


def to_body(rotation: Rotation, a: Vector) -> Vector:
    return to_world((rotation[0], rotation[1], rotation[2], -rotation[3]), a)


def up_of(rotation: Rotation) -> Vector:
    """The body's z in the world."""
    x, y, z, w = rotation
    return TWO * (x * z + w * y), TWO * (y * z - w * x), ONE - TWO * (x * x + y * y)


def turned(rotation: Rotation, angles: Vector) -> Rotation:
    """After a small further turn about the body's axes."""
    axis, w, half = (rotation[0], rotation[1], rotation[2]), rotation[3], scale(angles, HALF)
    axis, w = add(add(axis, scale(half, w)), cross(axis, half)), w - dot(axis, half)
    norm = ONE / np.sqrt(dot(axis, axis) + w * w)
    return axis[0] * norm, axis[1] * norm, axis[2] * norm, w * norm


def heading_of(rotation: Rotation) -> Heading:
    """Of the turn about the vertical that is left when the tilt is undone by the shortest way."""
    z, w = rotation[2], rotation[3]
    norm = ONE / np.maximum(w * w + z * z, TINY)
    return (w * w - z * z) * norm, TWO * w * z * norm


def to_heading(heading: Heading, a: Vector) -> Vector:
    cos, sin = heading
    return cos * a[0] + sin * a[1], cos * a[1] - sin * a[0], a[2]


def from_heading(heading: Heading, a: Vector) -> Vector:
    return to_heading((heading[0], -heading[1]), a)
