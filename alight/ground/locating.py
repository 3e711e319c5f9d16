"""Where each scan of a drive was taken, by laying it onto the scans before it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from alight.geometry import Array, Pose, wrap_angle
from alight.ground.logs import DriveLog, poses_at
from alight.ground.scan import Beams, ScanAdapter
from alight.ground.scan_matching import Surface, thinned
from alight.readings import Scan
from alight.robots.ground import Robot
from alight.util.progress import tracked

_METRES, _RADIANS = 0.15, 0.25  # A scan is kept after so much motion...
_STANDING_SECONDS, _STANDING_VIEWS = 2.0, 8  # ...or of a standing robot, as passers-by move on.
_FARTHEST, _CELL, _LEAST_POINTS = 15.0, 0.05, 25
_LEAST_FIT, _GOOD_FIT, _DOUBT, _ROUNDS = 0.4, 0.75, 0.3, 8
_RECENT_VIEWS, _OLDER_VIEWS, _NEARBY = 8, 10, 3.0
_POINT_NOISE, _LEVER, _CHANCE_GRIP = 0.04, 2.0, 0.005
_FIX_SECONDS = 1.0  # An older one knows less than the scans since.
_LEAP, _GAP_SECONDS = 1.5, 5.0


class View(NamedTuple):
    scan: Scan
    pose: Pose
    """Of base_link."""
    points: Array
    """(n, 2) in base_link."""
    is_lost: bool
    """Whether neither odometry nor the scans tell how it lies to the view before."""


class Located(NamedTuple):
    views: list[View]
    track: Array
    """(n, 4): time, x, y and unwrapped yaw, of each scan that was tried."""


def commanded_track(commands: Array) -> Array:
    """(n, 4): where commands (m, 3) lead a robot that holds each until the next."""
    times = np.union1d(commands[:, 0], np.arange(commands[0, 0], commands[-1, 0], 0.05))
    held = commands[np.searchsorted(commands[:, 0], times[:-1], "right") - 1, 1:]
    metres, turns = held.T * np.diff(times)
    yaws = np.cumsum(np.append(0.0, turns))
    places = np.cumsum(np.append(0.0, metres * np.exp(1j * (yaws[1:] - turns / 2))))
    return np.column_stack([times, places.real, places.imag, yaws])


def locate(log: DriveLog, robot: Robot) -> Located:
    """In the frame of the log's fixes, or else of its odometry, or else of its first pose."""
    adapter, matcher = ScanAdapter(robot), _Matcher(has_odometry=len(log.odometry) > 1)
    rows: list[tuple[float, ...]] = []
    pose, move, before = Pose(), Pose(), Pose()
    for scan, guide in tracked("matching scans", list(_guided(log))):
        if guide is not None:
            move, before = before.inverse().compose(guide), guide
        guess = pose.compose(move)
        if matcher.has_odometry and len(log.fixes):
            fixed = _by_fix(log, scan.stamp, _FIX_SECONDS if rows else math.inf)
            guess = fixed.compose(before) if fixed else guess
        found = matcher.place(scan, adapter.adapt(scan), guess, pose)
        pose, move = found, pose.inverse().compose(found)
        rows.append((scan.stamp, *pose))
    track = np.array(rows)
    track[:, 3] = np.unwrap(track[:, 3])
    return Located(matcher.views, track)


class _Spacing:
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


class _Matcher:
    def __init__(self, has_odometry: bool) -> None:
        self.has_odometry, self.views = has_odometry, list[View]()
        self._spacing, self._places = _Spacing(), np.empty((0, 2))
        self._surface: Surface | None = None
        self._anchor, self._time = Pose(), math.inf

    def place(self, scan: Scan, beams: Beams, guess: Pose, last: Pose) -> Pose:
        points = beams.points[(beams.ranges < _FARTHEST) & (beams.clearances > 0)]
        metres = math.dist(guess[:2], last[:2])
        is_break = metres > _LEAP or (scan.stamp - self._time > _GAP_SECONDS and metres > _DOUBT)
        fit, pose = self._match(thinned(points), guess, last, is_break)
        is_lost = fit < _LEAST_FIT and bool(self.views) and (is_break or not self.has_odometry)
        self._time = scan.stamp
        if self.has_odometry or self._spacing.takes(scan.stamp, pose):
            self.views.append(View(scan, pose, points, is_lost))
            self._places = np.vstack([self._places, pose[:2]])
            self._gather()
        return pose

    def _match(self, points: Array, guess: Pose, last: Pose, is_break: bool) -> tuple[float, Pose]:
        """The share of the points that lie on what was seen before, and the pose."""
        if self._surface is None or len(points) < _LEAST_POINTS:
            return 0.0, guess
        fit, pose = self._refined(self._surface, points, guess)
        if fit < (_LEAST_FIT if self.has_odometry else _GOOD_FIT):
            # The wheels slipped or odometry began anew, or nothing foretold a turn.
            starts = [guess.compose(Pose(yaw=turn)) for turn in (-0.3, 0.3)]
            starts += [last] * (is_break or not self.has_odometry)
            other = max(self._refined(self._surface, points, each) for each in starts)
            fit, pose = other if other[0] > fit + 0.15 else (fit, pose)
        return fit, pose if fit > (_LEAST_FIT if self.has_odometry else _LEAST_FIT / 2) else guess

    def _refined(self, surface: Surface, points: Array, guess: Pose) -> tuple[float, Pose]:
        """The guess stands in any direction that the walls do not hold, as along a corridor."""
        start = self._anchor.inverse().compose(guess)
        fit, found, information = surface.match(points, start, _DOUBT, _ROUNDS)
        if not fit or math.dist(found[:2], start[:2]) > 2 * _DOUBT:
            return 0.0, guess
        units = np.array([1.0, 1.0, _LEVER])
        grips, ways = np.linalg.eigh(information / np.outer(units, units))
        grips = np.maximum(grips - _CHANCE_GRIP * len(points), 0.0) / _POINT_NOISE**2
        shares = grips / (grips + (0.05 if self.has_odometry else 0.3) ** -2)
        shift = ways @ (shares * (ways.T @ (units * found.compose(start.inverse())))) / units
        return fit, self._anchor.compose(Pose(*shift.tolist()).compose(start))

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


def _guided(log: DriveLog) -> Iterator[tuple[Scan, Pose | None]]:
    """The scans to match, with their poses by odometry, or else by the commands."""
    stamps = np.array([scan.stamp for scan in log.scans])
    if len(log.odometry) > 1:
        spacing = _Spacing()
        for scan, row in zip(log.scans, log.odometry_at(stamps).tolist(), strict=True):
            if spacing.takes(scan.stamp, Pose(*row)):
                yield scan, Pose(*row)
    elif len(log.commands) > 1:
        poses = poses_at(commanded_track(log.commands), stamps)
        yield from zip(log.scans, (Pose(*row) for row in poses.tolist()), strict=True)
    else:
        yield from ((scan, None) for scan in log.scans)


def _by_fix(log: DriveLog, time: float, within: float) -> Pose | None:
    """map_from_odom, by the nearest fix."""
    fix = log.fixes[np.abs(log.fixes[:, 0] - time).argmin()]
    if abs(fix[0] - time) >= within:
        return None
    return Pose(*fix[1:].tolist()).compose(Pose(*log.odometry_at(fix[:1])[0].tolist()).inverse())
