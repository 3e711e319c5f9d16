"""Laying each scan of a drive onto what was seen before it."""

import math
from typing import NamedTuple

import numpy as np

from alight.geometry import Array, Pose, wrap_angle
from alight.ground.scan import Beams
from alight.ground.scan_matching import Surface, thinned
from alight.readings import Scan

_METRES, _RADIANS = 0.15, 0.25  # A scan is kept after so much motion...
_STANDING_SECONDS, _STANDING_VIEWS = 2.0, 8  # ...or of a standing robot, as passers-by move on.
_FARTHEST, _CELL, _LEAST_POINTS = 15.0, 0.05, 25
_LEAST_FIT, _GOOD_FIT, _CLEARLY_BETTER, _DOUBT, _ROUNDS = 0.4, 0.75, 0.15, 0.3, 8
_RECENT_VIEWS, _OLDER_VIEWS, _NEARBY = 8, 10, 3.0
_POINT_NOISE, _ODOMETRY_DOUBT, _LEVER = 0.04, 0.05, 2.0
_CHANCE_GRIP = 0.005  # Noise alone lets this share of the points seem to face along a wall.
_LEAP, _GAP_SECONDS = 1.5, 5.0


class View(NamedTuple):
    scan: Scan
    pose: Pose
    """Of base_link."""
    points: Array
    """(n, 2) in base_link."""
    is_lost: bool
    """Whether neither odometry nor the scans tell how it lies to the view before."""


class _Match(NamedTuple):
    fit: float
    """The share of the points that lie on what was seen before."""
    pose: Pose
    is_held: bool = False
    """Whether the walls tell the pose in every direction."""


class Spacing:
    """Picks the scans that show something new."""

    def __init__(self) -> None:
        self._pose, self._time, self._standing = Pose(math.inf), -math.inf, 0

    def takes(self, time: float, pose: Pose) -> bool:
        if _has_moved(self._pose, pose):
            self._pose, self._standing = pose, 0
        elif self._standing < _STANDING_VIEWS and time - self._time > _STANDING_SECONDS:
            self._standing += 1
        else:
            return False
        self._time = time
        return True


class Matcher:
    def __init__(self, has_odometry: bool) -> None:
        self.has_odometry, self.views = has_odometry, list[View]()
        self.loose = 0
        self._spacing, self._places = Spacing(), np.empty((0, 2))
        self._surface: Surface | None = None
        self._anchor, self._time = Pose(), math.inf

    def place(self, scan: Scan, beams: Beams, guess: Pose, last: Pose) -> Pose:
        points = beams.points[(beams.ranges < _FARTHEST) & (beams.clearances > 0)]
        metres = math.dist(guess[:2], last[:2])
        is_break = metres > _LEAP or (scan.stamp - self._time > _GAP_SECONDS and metres > _DOUBT)
        fit, pose, is_held = self._match(thinned(points), guess, last, is_break)
        is_lost = fit < _LEAST_FIT and bool(self.views) and (is_break or not self.has_odometry)
        self._time = scan.stamp
        self.loose += not (is_held or self.has_odometry) and bool(self.views)
        if self.has_odometry or self._spacing.takes(scan.stamp, pose):
            self.views.append(View(scan, pose, points, is_lost))
            self._places = np.vstack([self._places, pose[:2]])
            self._gather()
        return pose

    def _match(self, points: Array, guess: Pose, last: Pose, is_break: bool) -> _Match:
        if self._surface is None or len(points) < _LEAST_POINTS:
            return _Match(0.0, guess)
        best = self._refined(self._surface, points, guess)
        if best.fit < (_LEAST_FIT if self.has_odometry else _GOOD_FIT):
            # The wheels slipped or odometry began anew, or nothing foretold a turn.
            starts = [guess.compose(Pose(yaw=turn)) for turn in (-0.3, 0.3)]
            starts += [last] * (is_break or not self.has_odometry)
            other = max(self._refined(self._surface, points, each) for each in starts)
            best = other if other.fit > best.fit + _CLEARLY_BETTER else best
        is_taken = best.fit > (_LEAST_FIT if self.has_odometry else _LEAST_FIT / 2)
        return best if is_taken else _Match(best.fit, guess)

    def _refined(self, surface: Surface, points: Array, guess: Pose) -> _Match:
        """The guess stands in any direction that the walls do not hold, as along a corridor."""
        start = self._anchor.inverse().compose(guess)
        fit, found, information = surface.match(points, start, _DOUBT, _ROUNDS)
        if not fit or math.dist(found[:2], start[:2]) > 2 * _DOUBT:
            return _Match(0.0, guess)
        units = np.array([1.0, 1.0, _LEVER])
        grips, ways = np.linalg.eigh(information / np.outer(units, units))
        grips = np.maximum(grips - _CHANCE_GRIP * len(points), 0.0) / _POINT_NOISE**2
        shares = grips / (grips + (_ODOMETRY_DOUBT if self.has_odometry else _DOUBT) ** -2)
        shift = ways @ (shares * (ways.T @ (units * found.compose(start.inverse())))) / units
        pose = self._anchor.compose(Pose(*shift.tolist()).compose(start))
        return _Match(fit, pose, bool(shares.min() > 0.9))

    def _gather(self) -> None:
        """The latest views, and earlier ones from nearby, which hold a robot that comes back."""
        self._anchor, views = self.views[-1].pose, self.views[-_RECENT_VIEWS:]
        near = np.flatnonzero(np.hypot(*(self._places - self._anchor[:2]).T) < _NEARBY)
        near = near[near < len(self.views) - _RECENT_VIEWS][: 10 * _OLDER_VIEWS]
        views = [self.views[index] for index in near[:: len(near) // _OLDER_VIEWS + 1]] + views
        into = self._anchor.inverse()
        points = np.vstack([into.compose(each.pose).to_parent(each.points) for each in views])
        cells = np.floor(points / _CELL).astype(np.int64) @ (1 << 32, 1)
        _, owners, counts = np.unique(cells, return_inverse=True, return_counts=True)
        means = np.column_stack([np.bincount(owners, axis) / counts for axis in points.T])
        self._surface = Surface(means) if len(means) >= _LEAST_POINTS else None


def _has_moved(before: Pose, after: Pose) -> bool:
    is_turned = abs(wrap_angle(after.yaw - before.yaw)) > _RADIANS
    return is_turned or math.dist(before[:2], after[:2]) > _METRES
