"""The terms of a whole swarm, as a pilot works them out. In these Drones each number is an array,
whose last axis has the drones."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from alight.flight.states import Sight, States
from alight.geometry import Array
from alight.quadrotor.rotations import heading_of
from alight.quadrotor.vectors import components
from alight.tasks.swarm import features
from alight.tasks.swarm.settings import SwarmSettings
from alight.tasks.swarm.terms import NO_NEIGHBOUR, NO_OBSTACLE, UNSEEN, Drone, Values
from alight.tasks.terms import Term, own_values

SLOWEST_LIMIT = 0.3
"""Training's speed limits run from this to the task's `speed`."""
_ALL_MEMBERS = slice(None)


def drones_of(
    own: States, efforts: Array, sight: Sight, radius: float, settings: SwarmSettings
) -> Drone:
    orientation, near, actions = components(own.orientations), sight.surroundings, sight.actions
    heading, count = heading_of(orientation), len(efforts)
    squares = np.einsum("ijk,ijk->ij", sight.offsets, sight.offsets)
    chosen = _nearest(squares, settings.neighbours)
    relative = sight.other_velocities.take(chosen[1], axis=0) - own.velocities
    neighbours = np.concatenate([sight.offsets[chosen], relative], axis=2).swapaxes(1, 2).copy()
    is_unheard, chosen = squares[chosen] >= UNSEEN**2, _nearest(near.distances, settings.obstacles)
    obstacles = np.array(
        [near.away_x[chosen], near.away_y[chosen], near.distances[chosen] - radius]
    )
    return Drone(
        components(own.positions),
        orientation,
        components(own.velocities),
        components(own.rates),
        heading,
        components(sight.goals),
        components(sight.goal_velocities),
        features.goal_features(heading, components(sight.goals - own.positions)),
        near.below - radius,
        near.above - radius,
        np.full(count, max(sight.speed_limit, SLOWEST_LIMIT)),
        np.zeros((len(settings.action), count)) if actions is None else actions.T,
        efforts.T,
        _filled(neighbours, is_unheard, settings.neighbours, NO_NEIGHBOUR),
        _filled(obstacles.swapaxes(0, 1), obstacles[2] >= UNSEEN, settings.obstacles, NO_OBSTACLE),
    )


def raw_values(terms: Sequence[Term], drones: Drone) -> Array:
    """(drones, values) float32: those of each term, one after another."""
    values, at = np.empty((len(drones.below), sum(x.size for x in terms)), np.float32), 0
    for function, size, members, is_own in terms:
        part = values[:, at : (at := at + size)]
        if is_own:
            _fill_in_own(part, function, drones)
        elif members:
            part[:] = np.array(function(drones, _ALL_MEMBERS)).T.reshape(-1, size)
        else:
            part.T[:] = function(drones)
    return values


def each_of(drones: Drone) -> Iterator[Drone]:
    """With plain numbers."""
    parts = (
        zip(*x, strict=True) if isinstance(x, tuple) else np.moveaxis(x, -1, 0).copy()
        for x in drones
    )
    return map(Drone._make, zip(*parts, strict=True))


def _fill_in_own(values: Array, function: Callable[..., Any], drones: Drone) -> None:
    """NaN for a drone on which it fails, which must not end the flight of all."""
    values[:] = np.nan
    for row, drone in zip(values, each_of(drones), strict=True):
        with suppress(Exception):
            row[:] = own_values(function, drone).reshape(len(row))
    values[np.isinf(values)] = np.nan  # `clip` would hide it.


def _nearest(distances: Array, count: int) -> tuple[Array, Array]:
    """The index (count or fewer, n) of the least in each of n rows."""
    return np.arange(len(distances)), distances.argsort(axis=1)[:, :count].T


def _filled(members: Array, is_absent: Array, count: int, absent: Values) -> Array:
    """(count, values, n), from (count or fewer, values, n) and `is_absent` (as many, n)."""
    if len(members) == count and not is_absent.any():
        return members
    filled = np.empty((count, *members.shape[1:]))
    filled[:] = np.array(absent)[:, None]
    np.copyto(filled[: len(members)], members, where=~is_absent[:, None])
    return filled
