"""Where something stands that the lidar misses. Discs are (n, 3): x, y and a radius, in the
localiser's frame."""

import math
from collections.abc import Sequence

import numpy as np

from alight.geometry import Array, Pose, resample
from alight.readings import Command
from alight.robots.ground import Footprint
from alight_policies.runtime.lessons import Lessons, Obstacle
from alight_policies.runtime.nav.teaching.history import History, Snapshot
from alight_policies.runtime.nav.teaching.outline import closing_rates

_PANE = 1.0  # Metres, beyond the robot's own width, between two places on one pane.
_BRAKING_SECONDS, _LEAST_AHEAD = 0.6, 0.25
_RECENT = 3.0  # Seconds. Floor that was driven on earlier may have been built on since.


def disc_radius(footprint: Footprint) -> float:
    return min(max(0.45 * footprint.inner_radius, 0.06), 0.2)


def discs_of(obstacles: Sequence[Obstacle]) -> Array:
    return np.reshape([(*each.centre[:2], each.radius) for each in obstacles], (-1, 3))


def touched_discs(footprint: Footprint, at: Snapshot, motion: Command, history: History) -> Array:
    """Along that part of the outline which led, since a contact does not tell where on it."""
    radius, corners = disc_radius(footprint), footprint.outline()
    outward = corners - (footprint.offset, 0.0)
    outward = outward / footprint.radius if footprint.radius else np.sign(outward)
    grown = corners + radius * outward
    points = resample(np.vstack([grown, grown[:1]]), radius / 4)
    rates = closing_rates(footprint, points, motion)
    if rates.max() < 0.1:  # A circle that turns on the spot runs into nothing.
        return np.empty((0, 3))
    # A robot that only turns would be walled in by discs at both ends.
    way = motion.forward if abs(motion.forward) > 0.02 else 1.0
    leading = at.pose.to_parent(points[(rates > 0.35 * rates.max()) & (points[:, 0] * way > 0)])
    is_new = history.distances_to_trail(leading, at.time - _RECENT) > footprint.inner_radius
    return _spread(leading[is_new], radius)


def feared_discs(footprint: Footprint, at: Snapshot) -> Array:
    """Along the way that the policy was about to take when the operator took over."""
    speed, turn = at.coming[:2]
    if abs(speed) < 0.05:
        return np.empty((0, 3))
    radius, way = disc_radius(footprint), math.copysign(1, speed)
    first = float((way * footprint.outline()[:, 0]).max()) + radius
    reach = max(abs(speed) * _BRAKING_SECONDS, _LEAST_AHEAD)
    metres = way * np.arange(first, first + reach, radius)
    turned = np.clip(turn * (metres - metres[0]) / speed, -1.0, 1.0)
    points = metres[:, None] * np.column_stack([np.cos(turned / 2), np.sin(turned / 2)])
    return _spread(at.pose.to_parent(points), radius)


def pane_between(discs: Array, known: Array, footprint: Footprint, history: History) -> Array:
    """The discs from them to the nearest of the `known`, if both may be on one pane. They are only
    a guess: a door may lie between."""
    if not len(discs) or not len(known):
        return discs[:0]
    gaps = np.linalg.norm(discs[:, None, :2] - known[:, :2], axis=2)
    new, old = np.unravel_index(gaps.argmin(), gaps.shape)
    if gaps.min() > _PANE + 2 * footprint.inner_radius:
        return discs[:0]
    between = resample(np.array([known[old, :2], discs[new, :2]]), discs[0, 2] / 2)
    if history.distances_to_trail(between).min() < footprint.inner_radius / 2:
        return discs[:0]  # The robot has passed between them.
    return _spread(between, discs[0, 2])


def with_discs(lessons: Lessons, discs: Array, guessed: bool) -> Lessons:
    """Those that it has already are left out, unless a contact confirms a guess."""
    obstacles = list(lessons.obstacles)
    for x, y, radius in np.round(discs, 2).tolist():
        same = [each for each in obstacles if math.dist(each.centre[:2], (x, y)) < radius]
        if all(each.guessed and not guessed for each in same):
            obstacles = [each for each in obstacles if each not in same] if same else obstacles
            obstacles.append(Obstacle(centre=(x, y), radius=radius, guessed=guessed))
    return lessons.with_obstacles(*obstacles)


def are_under(discs: Array, footprint: Footprint, pose: Pose, depths: Array) -> Array:
    """(n,): whether the centre of each lies at least so many metres (n,) under the robot."""
    return np.asarray(footprint.clearance(*pose.to_child(discs[:, :2]).T) < -depths)


def _spread(points: Array, radius: float) -> Array:
    """Discs on as few of the points (n, 2) as cover them."""
    kept: list[list[float]] = []
    for point in points.tolist():
        if all(math.dist(point, each) > 1.3 * radius for each in kept):
            kept.append(point)
    return np.reshape([(*each, radius) for each in kept], (-1, 3))
