"""Quaternions and headings as tuples of their components, each a Real."""

import numpy as np

from alight.quadrotor.scalars import HALF, ONE, TINY, TWO, Real
from alight.quadrotor.vectors import Vector, add, cross, dot, scale

Rotation = tuple[Real, Real, Real, Real]
"""A unit quaternion x, y, z, w from the body to the world."""
Heading = tuple[Real, Real]
"""Cosine and sine of the yaw. The heading frame is level, and turned by the yaw."""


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
