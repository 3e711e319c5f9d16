"""Faults of a swarm's readings, each with drawn sizes, for swarm_safety.py."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from alight.flight.states import States, SwarmReadings
from alight.geometry import Array

Spoiler = Callable[[float, SwarmReadings], SwarmReadings]
"""Of the seconds since the fault began, which are negative before, and the sound readings."""


def _size(rng: Generator, least: float, most: float) -> float:
    return math.exp(rng.uniform(math.log(least), math.log(most)))


def _victims(rng: Generator, drones: int) -> Array:
    """(drones, 1) bool: one, or all."""
    return ((np.arange(drones) == 0) | (rng.random() < 0.5))[:, None]


def _directions(rng: Generator, drones: int) -> Array:
    directions = rng.normal(size=(drones, 3))
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)


def _changed(readings: SwarmReadings, change: Callable[[States], States]) -> SwarmReadings:
    """In `odom` and in `swarm/states` alike, as both come from the one estimate."""
    told = readings.broadcast
    told = told and told._replace(states=change(told.states))
    return replace(readings, own=change(readings.own), broadcast=told)


def _moved(readings: SwarmReadings, by: Array, faster: Array | float = 0.0) -> SwarmReadings:
    return _changed(
        readings, lambda x: x._replace(positions=x.positions + by, velocities=x.velocities + faster)
    )


def leap(rng: Generator, drones: int) -> Spoiler:
    """By 0.05 to 5 m for good: at once, or within up to a second."""
    by = _size(rng, 0.05, 5) * _directions(rng, drones) * _victims(rng, drones)
    lasts = _size(rng, 0.01, 1)
    return lambda seconds, readings: _moved(readings, by * np.clip(seconds / lasts, 0, 1))


def turn(rng: Generator, drones: int) -> Spoiler:
    """The heading leaps by 0.2 to 3 rad."""
    half = _size(rng, 0.2, 3) * rng.choice((-0.5, 0.5)) * _victims(rng, drones)

    def turned(states: States) -> States:
        quarter = states.orientations[:, [1, 0, 3, 2]] * (-1, 1, 1, -1)
        return states._replace(
            orientations=np.cos(half) * states.orientations + np.sin(half) * quarter
        )

    return lambda seconds, readings: _changed(readings, turned) if seconds > 0 else readings


def spikes(rng: Generator, drones: int) -> Spoiler:
    """1 to 10% of the readings are out by 0.1 to 30 m, or m/s, or both."""
    share, size, victims = _size(rng, 0.01, 0.1), _size(rng, 0.1, 30), _victims(rng, drones)
    parts = rng.choice([(1, 0), (0, 1), (1, 1)])

    def spoil(seconds: float, readings: SwarmReadings) -> SwarmReadings:
        is_hit = victims & (rng.random((drones, 1)) < share * (seconds > 0))
        return _moved(readings, *(x * size * is_hit * _directions(rng, drones) for x in parts))

    return spoil


def _delayed(rng: Generator, lateness: Callable[[float], float]) -> Spoiler:
    """Of `odom`, `swarm/states` or both; with their own stamps, or stamped on arrival."""
    has_odom, has_states = rng.choice([(1, 0), (0, 1), (1, 1)])
    is_restamped, queue = rng.random() < 0.5, []

    def spoil(seconds: float, readings: SwarmReadings) -> SwarmReadings:
        queue.append(readings)
        due = [x for x in queue if x.stamp <= readings.stamp - lateness(seconds) + 1e-9]
        del queue[: len(due)]
        if has_odom:
            odom = due[-1] if due else replace(readings, fresh=np.zeros_like(readings.fresh))
            stamp = readings.stamp if is_restamped else odom.stamp
            readings = replace(readings, stamp=stamp, own=odom.own, fresh=odom.fresh)
        if has_states:
            told = next((x.broadcast for x in reversed(due) if x.broadcast), None)
            if told and is_restamped:
                told = told._replace(stamp=told.stamp + lateness(seconds))
            readings = replace(readings, broadcast=told)
        return readings

    return spoil


def late(rng: Generator, drones: int) -> Spoiler:
    """By 0.1 to 2 s, in half of the runs from the very start."""
    by, begins = _size(rng, 0.1, 2), rng.choice((-math.inf, 0))
    return _delayed(rng, lambda seconds: by * (seconds > begins))


def queued(rng: Generator, drones: int) -> Spoiler:
    """Later by 0.05 to 0.5 s with each second. In half of the runs the queue empties at times."""
    rate, every = _size(rng, 0.05, 0.5), rng.choice((math.inf, rng.uniform(0.5, 3)))
    return _delayed(rng, lambda seconds: rate * (max(seconds, 0) % every))


def skewed(rng: Generator, drones: int) -> Spoiler:
    """The clock of `odom`, `swarm/states` or both is, or comes to be, out by 0.05 to 1,000 s."""
    by = _size(rng, 0.05, 1000) * rng.choice((-1, 1)) * rng.choice([(1, 0), (0, 1), (1, 1)])
    begins = rng.choice((-math.inf, 0))

    def spoil(seconds: float, readings: SwarmReadings) -> SwarmReadings:
        (odom, states), told = by * (seconds > begins), readings.broadcast
        told = told and told._replace(stamp=told.stamp + states)
        return replace(readings, stamp=readings.stamp + odom, broadcast=told)

    return spoil


def frozen(rng: Generator, drones: int) -> Spoiler:
    """The whole state, or only the position, stays as it was for 0.2 to 20 s, with new stamps."""
    victims, lasts, parts = _victims(rng, drones), _size(rng, 0.2, 20), rng.choice((1, 4))
    kept: list[Array] = []

    def held(states: States) -> States:
        stale = (np.where(victims, old, new) for old, new in zip(kept, states[:parts], strict=True))
        return States(*stale, *states[parts:])

    def spoil(seconds: float, readings: SwarmReadings) -> SwarmReadings:
        if seconds <= 0:
            kept[:] = readings.own[:parts]
        return _changed(readings, held) if 0 < seconds < lasts else readings

    return spoil


def dying(rng: Generator, drones: int) -> Spoiler:
    """Ever more readings are not numbers, until after 0.1 to 5 s all are."""
    victims, lasts = _victims(rng, drones), _size(rng, 0.1, 5)

    def spoil(seconds: float, readings: SwarmReadings) -> SwarmReadings:
        is_lost = victims & (rng.random((drones, 1)) < seconds / lasts)
        return _moved(readings, np.where(is_lost, math.nan, 0))

    return spoil


def drifting(rng: Generator, drones: int) -> Spoiler:
    """Its source is dead, and the position runs off at 0.1 to 2 m/s."""
    velocity = _size(rng, 0.1, 2) * _directions(rng, drones) * _victims(rng, drones)
    return lambda seconds, readings: _moved(readings, velocity * max(seconds, 0))


def coasting(rng: Generator, drones: int) -> Spoiler:
    """Its source is dead, and position and velocity run off together at 0.1 to 2 m/s^2."""
    push = _size(rng, 0.1, 2) * _directions(rng, drones) * _victims(rng, drones)

    def spoil(seconds: float, readings: SwarmReadings) -> SwarmReadings:
        seconds = max(seconds, 0)
        return _moved(readings, push * seconds * seconds / 2, push * seconds)

    return spoil


FAULTS = {
    each.__name__: each
    for each in (leap, turn, spikes, late, queued, skewed, frozen, dying, drifting, coasting)
}
