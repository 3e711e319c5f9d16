"""Lets a velocity through only if the drone could still stop afterwards.

A command moves the place where a drone would stop. That place may close on each plane no faster
than a gain times the gap that is left, so the drone slides along things and never needs to jolt.
"""

from typing import NamedTuple

import numpy as np

from alight.geometry import Array
from alight.quadrotor.motion import Course, Motion
from alight.quadrotor.planes import along

_PASSES = 6
_RETREAT = 0.5  # The speed at which a drone that would stop within a margin is sent out of it.
_SHARES = np.array([1.0, 0.6, 0.3, 0.0])[:, None, None]
_STEP, _SLACK = 0.04, 0.05  # Seconds, and m/s.


class Bounds(NamedTuple):
    """Of n drones towards m things each, in the map frame."""

    normals: Array
    """(n, m, 3), leading away."""
    speeds: Array
    """(n, m) at which the stop may close on each. Negative where it should back away."""


def restrain(motion: Motion, course: Course, bounds: Bounds, wanted: Array) -> Array:
    """Velocities (n, 3) near the wanted ones that keep the bounds. Standing always does."""
    normals, allowed = bounds.normals, np.maximum(bounds.speeds, 0)
    safe, retreat = _within(normals, allowed, wanted), np.zeros_like(wanted)
    if bounds.speeds.min() < 0:
        urges = np.clip(-bounds.speeds, 0, _RETREAT)
        retreat = _within(normals, allowed, (urges[:, None] @ normals)[:, 0])
        # What already leads away is enough.
        lacking = np.maximum(urges - np.maximum(along(normals, safe), 0), 0)
        safe = _within(normals, allowed, safe + (lacking[:, None] @ normals)[:, 0])
    # At its greatest tilt, a drone that swerves has less left to brake with.
    choices = retreat + _SHARES * (safe - retreat)
    moves = motion.stops(motion.after(course, choices, _STEP)) - motion.stops(course)
    is_kept = (along(normals, moves / _STEP) > -2 * allowed - _SLACK).all(axis=2)
    is_kept[-1] = True
    return np.asarray(choices[is_kept.argmax(axis=0), np.arange(len(wanted))])


def _within(normals: Array, allowed: Array, velocities: Array) -> Array:
    """Each pass takes out the worst excess. What is left in a narrow corner is scaled away."""
    rows = np.arange(len(velocities))
    for _ in range(_PASSES):
        excess = -along(normals, velocities) - allowed
        if excess.max() < 1e-3:
            return velocities
        worst = rows, excess.argmax(axis=1)
        pushes = np.where(excess < 1e-3, 0, excess)[worst]
        velocities = velocities + normals[worst] * pushes[:, None]
    ratios = -along(normals, velocities) / (allowed + _SLACK / 2)
    return np.asarray(velocities / np.maximum(ratios.max(axis=1, keepdims=True), 1))
