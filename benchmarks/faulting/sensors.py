"""Faults that real ground robots' sensors have, with drawn sizes, for tests and benchmarks."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from alight.geometry import Array, Pose
from alight.ground.scan_matching import angles_of
from alight.readings import Odometry, Readings
from alight.robots import Robot

Spoil = Callable[[float, Readings], None]
"""Changes the readings that are given at a time, in seconds."""
Fault = Callable[[Generator, Robot, float], Spoil]
"""Draws one, for a robot, that begins at a time."""


def on_ranges(change: Callable[[Array, Array], None], onset: float = 0.0) -> Spoil:
    """`change(ranges, angles)` alters each scan in place."""

    def spoil(now: float, readings: Readings) -> None:
        if readings.scan is not None and now >= onset:
            change(readings.scan.ranges, angles_of(readings.scan))

    return spoil


def delayed(topics: tuple[str, ...], seconds: Callable[[float], float], restamps: bool) -> Spoil:
    """By `seconds(now)`. A driver that `restamps` hides it."""
    queues: dict[str, deque[tuple[float, Odometry]]] = {topic: deque() for topic in topics}

    def spoil(now: float, readings: Readings) -> None:
        for topic, queue in queues.items():
            if (reading := getattr(readings, topic)) is not None:
                queue.append((now, reading))
            setattr(readings, topic, None)
            while queue and queue[0][0] <= now - seconds(now) + 1e-6:
                since, reading = queue.popleft()
                stamp = reading.stamp + (now - since) * restamps
                setattr(readings, topic, replace(reading, stamp=stamp))

    return spoil


def late(rng: Generator, robot: Robot, onset: float) -> Spoil:
    topics = (("scan",), ("odom",), ("scan", "odom"))[rng.integers(3)]
    seconds = rng.uniform(0.2, 2.0)
    return delayed(topics, lambda now: seconds * (now >= onset), rng.random() < 0.5)


def queued(rng: Generator, robot: Robot, onset: float) -> Spoil:
    """A queue that grows."""
    topics = (("scan",), ("scan", "odom"))[rng.integers(2)]
    rate = rng.uniform(0.05, 0.4)
    return delayed(topics, lambda now: rate * max(now - onset, 0.0), rng.random() < 0.5)


def skewed(rng: Generator, robot: Robot, onset: float) -> Spoil:
    topic = ("scan", "odom")[rng.integers(2)]
    seconds = rng.choice((-1, 1)) * math.exp(rng.uniform(math.log(0.1), math.log(3600)))

    def spoil(now: float, readings: Readings) -> None:
        if (reading := getattr(readings, topic)) is not None and now >= onset:
            setattr(readings, topic, replace(reading, stamp=reading.stamp + seconds))

    return spoil


def dead(value: float, middle: float, width: float, onset: float = 0.0) -> Spoil:
    """`middle` and `width` are in radians of the scan's own angles."""
    edge = math.cos(width / 2)
    return on_ranges(lambda ranges, x: np.putmask(ranges, np.cos(x - middle) >= edge, value), onset)


def blind(rng: Generator, robot: Robot, onset: float) -> Spoil:
    return dead(rng.choice((math.inf, math.nan, 0.0)), 0.0, math.tau, onset)


def dead_sector(rng: Generator, robot: Robot, onset: float) -> Spoil:
    value = rng.choice((math.inf, math.nan, 0.0, robot.lidar.range_max))
    return dead(value, rng.normal(0, 0.9), rng.uniform(0.2, 3.0), onset)


def remounted(turn: float, is_mirrored: bool, onset: float = 0.0) -> Spoil:
    def spoil(now: float, readings: Readings) -> None:
        if (scan := readings.scan) is not None and now >= onset:
            first, step = scan.angle_min - turn, scan.angle_increment
            sign = -1 if is_mirrored else 1
            readings.scan = replace(scan, angle_min=sign * first, angle_increment=sign * step)

    return spoil


def turned(rng: Generator, robot: Robot, onset: float) -> Spoil:
    return remounted(rng.choice((-1, 1)) * rng.uniform(0.1, math.pi), False, onset)


def mirrored(rng: Generator, robot: Robot, onset: float) -> Spoil:
    """Nothing but its mount or its driver mirrors a lidar, so this is there from the start."""
    return remounted(rng.choice((0.0, 0.0, math.pi)), True)


def posts_at(places: Array, radius: float, robot: Robot, rng: Generator) -> Spoil:
    """`places` (n, 2) are in base_link."""
    lidar = robot.lidar

    def change(ranges: Array, angles: Array) -> None:
        for x, y in places - (lidar.x, lidar.y):
            distance = math.hypot(x, y)
            is_hit = np.cos(angles - math.atan2(y, x)) > math.cos(radius / distance)
            seen = rng.normal(distance, lidar.noise, is_hit.sum())
            ranges[is_hit] = np.where(seen < lidar.range_min, -np.inf, seen)

    return on_ranges(change)


def posts(rng: Generator, robot: Robot, onset: float) -> Spoil:
    """Up to four, from 5 cm inside the footprint to its very edge."""
    bearings = math.tau * (rng.permutation(4)[: rng.integers(1, 5)] + rng.uniform(0.3, 0.7)) / 4
    rays = np.linspace(0, robot.footprint.outer_radius, 200)[:, None] * np.exp(1j * bearings)
    depths = -robot.footprint.clearance(rays.real, rays.imag)
    inset = rng.uniform(0.005, min(0.05, robot.footprint.inner_radius / 4))
    places = rays[np.abs(depths - inset).argmin(axis=0), np.arange(len(bearings))]
    radius = rng.uniform(0.02, 0.06) * robot.footprint.inner_radius
    return posts_at(np.column_stack([places.real, places.imag]), radius, robot, rng)


def specks_of(count: int, farthest: float, rng: Generator, onset: float = 0.0) -> Spoil:
    def change(ranges: Array, _: Array) -> None:
        beams = rng.integers(len(ranges), size=count)
        ranges[beams] = np.minimum(ranges[beams], rng.uniform(0.15, farthest, count))

    return on_ranges(change, onset)


def speckled(rng: Generator, robot: Robot, onset: float) -> Spoil:
    count = int(rng.integers(1, robot.lidar.beams // 25))
    return specks_of(count, rng.uniform(0.6, 3.0), rng, onset)


def odometry_spikes(rng: Generator, robot: Robot, onset: float) -> Spoil:
    """In single messages: of a speed, a turn rate, a place or a heading."""
    share, size = rng.uniform(0.01, 0.15), math.exp(rng.uniform(math.log(0.3), math.log(125)))

    def spoil(now: float, readings: Readings) -> None:
        if (odom := readings.odom) is not None and now >= onset and rng.random() < share:
            values = np.array([*odom.pose, *odom.velocity[:2]])
            values[rng.integers(5)] += rng.choice((-1, 1)) * size
            x, y, yaw, speed, turn_rate = values.tolist()
            readings.odom = Odometry.planar(odom.stamp, Pose(x, y, yaw), speed, turn_rate)

    return spoil


def odometry_restarts(rng: Generator, robot: Robot, onset: float) -> Spoil:
    """It falls silent for up to 2 s, or not at all, and then counts from zero."""
    back_at, origin = onset + 1 + rng.uniform(0, 2) * (rng.random() < 0.7), list[Pose]()

    def spoil(now: float, readings: Readings) -> None:
        if (odom := readings.odom) is not None and now >= onset + 1:
            readings.odom = None
            if now >= back_at:
                origin[:] = origin or [odom.pose]
                pose = origin[0].inverse().compose(odom.pose)
                readings.odom = Odometry.planar(odom.stamp, pose, *odom.velocity[:2])

    return spoil


def pose_dies(rng: Generator, robot: Robot, onset: float) -> Spoil:
    def spoil(now: float, readings: Readings) -> None:
        if now > onset + 1:
            readings.pose = None

    return spoil


FAULTS: dict[str, Fault] = {
    each.__name__: each
    for each in (
        *(late, queued, skewed, blind, dead_sector, turned, mirrored, posts, speckled),
        *(odometry_spikes, odometry_restarts, pose_dies),
    )
}
