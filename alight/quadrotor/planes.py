"""Planes that part a drone's way to a stop from whatever it could hit. Every obstacle is convex,
so a drone that stays on its side of one such plane for each touches none. All in the map frame."""

from typing import NamedTuple

import numpy as np

from alight.geometry import Array
from alight.quadrotor.airspace import WALLS, Airspace, level_gaps
from alight.quadrotor.motion import Course, Motion

FAR = 1e3
_ALONG = np.linspace(0, 1, 5)[:, None, None]
_FLOOR_AND_CEILING = np.array([(0.0, 0, 1), (0, 0, -1)])
_DEEPEST_RETURN = 0.6  # Metres inside a geofence, beyond which its far side may lie.


class Planes(NamedTuple):
    """Of n drones towards m things each."""

    normals: Array
    """(n, m, 3), leading away from the thing."""
    gaps: Array
    """(n, m) from the plane to where the drone's centre would stop."""


class Others(NamedTuple):
    """What each of n drones knows of m others."""

    positions: Array
    """(n, m, 3); FAR for itself, and for one that is lost."""
    velocities: Array
    """(m, 3), or (n, m, 3) if each knows of others."""
    echo: Course
    """What the others know of those n in turn."""
    unseen: Array
    """(n, m) seconds from when that was true until a command sent now acts."""


def nearest_faces(prisms: Array, points: Array) -> Planes:
    """The plane through each prism's nearest point. `points` are (..., 3), and `prisms`
    (..., m, PRISM_COLUMNS)."""
    away_x, away_y, level = level_gaps(prisms, points)
    z, bottom, top = points[..., 2:], prisms[..., 7], prisms[..., 8]
    over, under = z - top, np.where(bottom > 0, bottom - z, -FAR)
    vertical = np.maximum(over, under)
    # From inside, the way out is through the nearest face.
    is_aside = level > vertical
    aside, aloft = np.maximum(level, 1e-9 * is_aside), np.maximum(vertical, 1e-9 * ~is_aside)
    outside = np.hypot(aside, aloft)
    aside, aloft = aside / outside, np.copysign(aloft / outside, over - under)
    normals = np.stack([away_x * aside, away_y * aside, aloft], axis=-1)
    return Planes(normals, outside + np.minimum(np.maximum(level, vertical), 0))


def to_prisms(prisms: Array, is_heeded: Array, starts: Array, stops: Array, reach: float) -> Planes:
    """Of those that are heeded (n, m) and within `reach` of the straight way from `starts` to
    `stops` (n, 3)."""
    ways, rows = stops - starts, np.arange(len(starts))[:, None]
    distances = np.where(is_heeded, level_gaps(prisms, starts + ways / 2)[2], FAR)
    is_near = distances < reach + np.hypot(ways[:, :1], ways[:, 1:2]) / 2
    chosen = distances.argsort(axis=1)[:, : is_near.sum(axis=1).max()]
    normals, gaps = roomiest(prisms[chosen], starts, stops)
    return Planes(normals, np.where(is_near[rows, chosen], gaps, FAR))


def roomiest(prisms: Array, starts: Array, stops: Array) -> Planes:
    """Of the planes of prisms (n, m, PRISM_COLUMNS) that face points along each way to a stop."""
    ways, rows = stops - starts, np.arange(len(starts))[:, None]
    normals, gaps = nearest_faces(prisms, starts + _ALONG * ways)
    widening = along(normals, ways)
    at_start = gaps - _ALONG * widening
    at_stop = at_start + widening
    room = np.minimum(at_start, at_stop)
    room[1:][at_start[1:] <= 0] = -FAR  # Such a plane lies beyond the obstacle.
    best = room.argmax(axis=0), rows, np.arange(prisms.shape[1])
    return Planes(normals[best], at_stop[best])


def to_floor_and_ceiling(ceiling: Array | float, stops: Array) -> Planes:
    normals = np.broadcast_to(_FLOOR_AND_CEILING, (len(stops), 2, 3))
    gaps = stops @ _FLOOR_AND_CEILING.T
    gaps[:, 1] += ceiling
    return Planes(normals, gaps)


def ways_in(airspace: Airspace, points: Array) -> Planes:
    """For points (n, 3) outside the geofence: a plane that faces each from a little inside."""
    normals, gaps = nearest_faces(airspace.prisms[WALLS : airspace.fence_end], points)
    nearest = np.arange(len(points))[:, None], gaps.argmin(axis=1)[:, None]
    return Planes(normals[nearest], gaps[nearest] + _DEEPEST_RETURN)


def to_others(motion: Motion, stops: Array, others: Others, apart: Array) -> Planes:
    """Two drones choose their plane by what both have heard, or each might pass the other on the
    same side. The other may have begun to brake since, or not until now: the gap is to the nearer
    of those two stops. Centres should stay `apart` (n, m)."""
    echo, unseen = others.echo, others.unseen[..., None]
    braked = motion.stops(Course(others.positions, others.velocities))
    closing = (echo.velocities[:, None] - others.velocities) * unseen
    start = echo.positions[:, None] - others.positions + closing / 2
    way = motion.stops(echo)[:, None] - braked + closing - start
    square = _dot(way, way) + 1e-9
    # The plane faces the nearest pass, or else the place where they would first be too near.
    nearest = -_dot(start, way) / square
    misses = _dot(start, start) - nearest * nearest * square
    share = np.clip(nearest - np.sqrt(np.maximum(apart * apart - misses, 0) / square), 0, 1)
    normals = start + share[..., None] * way
    normals /= np.sqrt(_dot(normals, normals))[..., None] + 1e-9
    drift = np.maximum(_dot(normals, others.velocities * unseen), 0)
    return Planes(normals, _dot(normals, stops[:, None] - braked) - drift)


def along(normals: Array, vectors: Array) -> Array:
    """(..., m): how far vectors (..., 3) lead along each of their normals (..., m, 3)."""
    return (normals @ vectors[..., None])[..., 0]


def _dot(a: Array, b: Array) -> Array:
    return np.asarray(np.einsum("...i,...i", a, b))
