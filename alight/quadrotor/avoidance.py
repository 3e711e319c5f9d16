"""Classical collision avoidance, by barriers on velocity: a drone may close on a thing no faster
than a gain times the gap that is left. All is in the map frame."""

from typing import NamedTuple

import numpy as np

from alight.flight.states import Sight, States
from alight.geometry import Array
from alight.quadrotor.airspace import Airspace
from alight.quadrotor.planes import along
from alight.quadrotor.vectors import lengths
from alight.robots.quadrotor import Quadrotor

_NEAREST = 4
_PASSES = 6
_SEEKING_GAIN, _CRUISE = 1.8, 0.7
_SWERVE, _SWERVE_REACH = 1.0, 0.7
_LANDING_ROOM, _SPREADING_SPEED = 0.4, 0.4
_GAIN, _RETREAT = 2.5, 0.4  # In 1/s; and the speed at which it backs out of a margin.
_FORESIGHT = 0.35  # A gap is judged as it will be by the time that a command has had its effect.
_THING_MARGIN, _DRONE_MARGIN = 0.09, 0.25  # From the hull.


class _Barriers(NamedTuple):
    """Of n drones towards m things each."""

    normals: Array
    """(n, m, 3), leading away."""
    gaps: Array
    """(n, m) beyond the margin."""
    approaches: Array
    """(n, m): the thing's own speed towards the drone."""


def _barriers(robot: Quadrotor, sight: Sight) -> _Barriers:
    near, rows = sight.surroundings, np.arange(len(sight.goals))[:, None]
    things = rows, near.distances.argsort(axis=1)[:, :_NEAREST]
    distances = lengths(sight.offsets) + 1e-9
    drones = rows, distances.argsort(axis=1)[:, :_NEAREST]
    normals = np.zeros((len(rows), _NEAREST + 2 + drones[1].shape[1], 3))
    normals[:, :_NEAREST, 0], normals[:, :_NEAREST, 1] = near.away_x[things], near.away_y[things]
    normals[:, _NEAREST : _NEAREST + 2, 2] = 1, -1
    normals[:, _NEAREST + 2 :] = -sight.offsets[drones] / distances[drones][..., None]
    to_things = np.column_stack([near.distances[things], near.below, near.above])
    to_drones = distances[drones] - robot.radius - _DRONE_MARGIN
    gaps = np.hstack([to_things - _THING_MARGIN, to_drones]) - robot.radius
    approaches = np.zeros_like(gaps)
    others = sight.other_velocities[drones[1]]
    approaches[:, _NEAREST + 2 :] = (normals[:, _NEAREST + 2 :] * others).sum(axis=2)
    return _Barriers(normals, gaps, approaches)


def within_limits(robot: Quadrotor, velocities: Array, speed_limit: float) -> Array:
    climbs = np.abs(velocities[:, 2])
    excess = np.maximum(lengths(velocities) / speed_limit, climbs / robot.limits.climb_speed)
    return np.asarray(velocities / np.maximum(excess, 1.0)[:, None])


def _project(own: States, barriers: _Barriers, wanted: Array) -> Array:
    normals, gaps, approaches = barriers
    opening = along(normals, own.velocities) - approaches
    gaps = gaps + _FORESIGHT * np.minimum(opening, 0)
    # Another drone is trusted to do half of what is needed.
    least = np.minimum(approaches / 2 - _GAIN * gaps, _RETREAT)
    rows = np.arange(len(wanted))
    for _ in range(_PASSES):
        lacking = least - along(normals, wanted)
        if lacking.max() < 1e-3:
            break
        worst = rows, lacking.argmax(axis=1)
        wanted = wanted + normals[worst] * np.maximum(lacking[worst], 0)[:, None]
    return wanted


def seek(robot: Quadrotor, own: States, sight: Sight) -> Array:
    """The classical baseline: velocities (n, 3) towards the goals, swerving round what is in the
    way, within the barriers."""
    to_goals = sight.goals - own.positions
    wanted = _SEEKING_GAIN * to_goals + sight.goal_velocities
    wanted = within_limits(robot, wanted, _CRUISE * sight.speed_limit)
    barriers = normals, gaps, _ = _barriers(robot, sight)
    # Barriers alone come to a stand where a thing lies dead ahead.
    reach = np.minimum(np.linalg.norm(to_goals, axis=1, keepdims=True) / 2, _SWERVE_REACH) + 1e-9
    closing = np.maximum(-along(normals, wanted), 0)
    blocking = closing * np.clip(1 - gaps / reach, 0, 1)
    tangents = normals[..., [1, 0, 2]] * (-1, 1, 0)
    sides = np.where(along(tangents, wanted) < 0, -1.0, 1.0)
    wanted = wanted + _SWERVE * (tangents * (sides * blocking)[..., None]).sum(axis=1)
    wanted = within_limits(robot, wanted, _CRUISE * sight.speed_limit)
    return within_limits(robot, _project(own, barriers, wanted), sight.speed_limit)


def spread_out(positions: Array, everyone: Array, room: Airspace) -> Array:
    """Level velocities (n, 3) for landing, that take each drone out from over those below it, and
    off the edges of furniture. `everyone` (all, 3) begins with the same drones."""
    offsets = everyone - positions[:, None]
    level = offsets * (1, 1, 0) + (1e-3, 0, 0)
    distances = np.linalg.norm(level, axis=2)
    is_over = (distances < _LANDING_ROOM) & (offsets[..., 2] < 0.1)
    is_over[np.diag_indices(len(positions))] = False
    away = -(level * (is_over / distances)[..., None]).sum(axis=1)
    away[:, :2] += room.off_edges(positions)
    return _SPREADING_SPEED * away / np.maximum(lengths(away), 1)[:, None]
