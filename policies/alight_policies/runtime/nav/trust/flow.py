"""How the robot moves, by its scans alone."""

import math
from functools import cached_property

import numpy as np

from alight.geometry import Array, Pose
from alight.ground.scan import Beams
from alight.ground.scan_matching import LEAST_FIT, Surface

_CELL, _FARTHEST, _UNBROKEN, _WIDEST_PERSON = 0.05, 100.0, 0.15, 1.0  # Metres.
FASTEST_WALK = 2.0
"""Metres a second."""
_STRIDE, _NEARLY_ALL = 0.1, 0.7
_FEWEST, _PLENTY, _MOST = 5, 40, 200
_NEIGHBOURS, _ROUNDS = 5, 4
_GOOD_FIT = 0.8
_FALSE_GRIP = 0.02  # Of a match's firmest hold: noisy normals feign that much along a wall.


class View:
    """A scan that is kept for comparing. Its points (n, 2) are in base_link."""

    def __init__(self, beams: Beams, stamp: float) -> None:
        self.stamp = stamp
        self.returns = beams.points[(beams.ranges < _FARTHEST) & (beams.clearances > 0)]

    @cached_property
    def outline(self) -> Array:
        """Averaged where they lie close together, for matching."""
        points = self.returns
        firsts = np.flatnonzero(np.diff(np.floor(points / _CELL) @ (1, 1e4), prepend=np.inf))
        if len(firsts) < _PLENTY:
            return points
        return np.add.reduceat(points, firsts) / np.diff(firsts, append=len(points))[:, None]

    @cached_property
    def walls(self) -> Array:
        """The parts of the outline that are too long to be people."""
        places = self.outline @ (1, 1j)
        breaks = np.abs(np.diff(places)) > _UNBROKEN + 0.02 * np.abs(places[1:])
        parts = np.split(self.outline, np.flatnonzero(breaks) + 1)
        walls = [x for x in parts if len(x) >= _FEWEST and math.dist(x[0], x[-1]) > _WIDEST_PERSON]
        return np.vstack([np.empty((0, 2)), *walls])


def has_leapt(before: View, after: View, guess: Pose) -> bool:
    """Whether nearly all that the lidar sees lies elsewhere than anybody could have walked to."""
    if min(len(before.outline), len(after.outline)) < _FEWEST:
        return False
    stride = _STRIDE + FASTEST_WALK * (after.stamp - before.stamp)
    gaps = Surface(before.outline, _NEIGHBOURS).distances(guess.to_parent(after.outline))
    return bool((gaps > stride).mean() > _NEARLY_ALL)


def flow_between(
    before: Array, after: Array, guess: Pose, noise: float
) -> tuple[Pose, Array] | None:
    """The move and its covariance (3, 3), if two outlines match. `noise` is that of a range."""
    if min(len(before), len(after)) < _FEWEST:
        return None
    surface = Surface(before, _NEIGHBOURS, max(0.06, 3 * noise))
    points = after[:: len(after) // _MOST + 1]
    best = surface.match(points, guess, 0.25, _ROUNDS)
    # Odometry is a poor guide to scans that are late, or mirrored.
    for other in (Pose(), guess._replace(yaw=-guess.yaw)):
        if best.fit < _GOOD_FIT:
            best = max(best, surface.match(points, other, 0.5, 2 * _ROUNDS), key=lambda x: x.fit)
    if best.fit < LEAST_FIT:
        return None
    return best.pose, _covariance(best.information, points, max(noise, 0.01))


def _covariance(information: Array, points: Array, noise: float) -> Array:
    units = np.array([1.0, 1.0, 1 / math.sqrt(float((points**2).sum(axis=1).mean()))])
    holds, axes = np.linalg.eigh(information * np.outer(units, units))
    holds = np.maximum(holds - _FALSE_GRIP * holds[-1], 1e-3)
    return np.asarray((1.4 * noise) ** 2 * (axes / holds) @ axes.T * np.outer(units, units))
