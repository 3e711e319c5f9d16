"""How the robot moves, by its scans alone."""

import math
from typing import NamedTuple

import numpy as np

from alight.geometry import Array, Pose
from alight.scan import Beams
from alight.scan_matching import LEAST_FIT, Match, Surface

_CELL, _PLENTY_WITHIN, _FARTHEST = 0.05, 8.0, 100.0  # Metres.
_FEWEST, _PLENTY, _MOST = 5, 40, 200
_NEIGHBOURS, _ROUNDS = 5, 4
_GOOD_FIT = 0.8
_FALSE_GRIP = 0.02  # Of a match's firmest hold: noisy normals feign that much along a wall.


class View(NamedTuple):
    """A scan that is kept for comparing."""

    stamp: float
    returns: Array
    """(n, 2) in base_link."""
    outline: Array
    """The same, averaged and thinned for matching."""

    @classmethod
    def of(cls, beams: Beams, stamp: float) -> "View":
        is_return = (beams.ranges < _FARTHEST) & (beams.clearances > 0)
        is_near = is_return & (beams.ranges < _PLENTY_WITHIN)
        points = beams.points[is_near if np.count_nonzero(is_near) >= 3 * _PLENTY else is_return]
        firsts = np.flatnonzero(np.diff(np.floor(points / _CELL) @ (1, 1e4), prepend=np.inf))
        if len(firsts) >= _PLENTY:
            points = np.add.reduceat(points, firsts) / np.diff(firsts, append=len(points))[:, None]
        return cls(stamp, beams.points[is_return], points)


class Flow(NamedTuple):
    pose: Pose
    covariance: Array
    """(3, 3)."""


def flow_between(before: View, after: View, guess: Pose, noise: float) -> Flow | bool:
    """Where no move is found, whether the scans hold enough that one should have been. `noise` is
    that of a range."""
    fewest = min(len(before.outline), len(after.outline))
    if fewest < _FEWEST:
        return False
    surface = Surface(before.outline, _NEIGHBOURS, max(0.06, 3 * noise))
    points = after.outline[:: len(after.outline) // _MOST + 1]
    best: Match = surface.match(points, guess, 0.25, _ROUNDS)
    # Odometry is a poor guide to scans that are late, or mirrored.
    for other in (Pose(), guess._replace(yaw=-guess.yaw)):
        if best.fit < _GOOD_FIT:
            best = max(best, surface.match(points, other, 0.5, 2 * _ROUNDS), key=lambda x: x.fit)
    if best.fit < LEAST_FIT:
        return fewest >= _PLENTY
    return Flow(best.pose, _covariance(best.information, points, max(noise, 0.01)))


def _covariance(information: Array, points: Array, noise: float) -> Array:
    units = np.array([1.0, 1.0, 1 / math.sqrt(float((points**2).sum(axis=1).mean()))])
    holds, axes = np.linalg.eigh(information * np.outer(units, units))
    holds = np.maximum(holds - _FALSE_GRIP * holds[-1], 1e-3)
    return np.asarray((1.4 * noise) ** 2 * (axes / holds) @ axes.T * np.outer(units, units))
