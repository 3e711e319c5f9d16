"""How the lidar moved, by matching pairs of scans."""

import cmath
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from alight.geometry import Array, Pose
from alight.ground.logs import DriveLog
from alight.ground.scan import ScanAdapter, is_masked
from alight.ground.scan_matching import LEAST_FIT, LEAST_POINTS, Surface, angles_of, points_of
from alight.readings import Scan
from alight.robots.ground import Robot

_METRES, _RADIANS, _SECONDS = 0.25, 0.35, 1.0  # A move ends at the first of these...
_SHORTEST_SECONDS = 0.25  # ...but not sooner than this, which bounds the matches a second.
_MOST_MOVES = 600
_TOUCHING = 0.01
_POINT_NOISE, _LEAST_DOUBT = 0.03, np.array([0.003, 0.003, 0.002])
_YAW_MEMORY, _YAW_KNOWN = 0.95, 0.02  # The share kept at each move, and square metres of travel.


class Moves(NamedTuple):
    """Of the lidar, each in its frame at the move's start: x along angle 0, and z up."""

    times: Array
    """(n, 2): of the two scans."""
    poses: Array
    """(n, 3)."""
    whiteners: Array
    """(n, 3, 3): each turns an error of its pose into standard deviations."""


def seen_from_lidar(starts: Array, ends: Array, mount: Pose) -> Array:
    """The lidar's moves (n, 3), between poses (n, 3) of base_link whose yaws do not wrap."""
    lever = complex(mount.x, mount.y)
    first, last = (x[:, 0] + 1j * x[:, 1] + lever * np.exp(1j * x[:, 2]) for x in (starts, ends))
    moved = (last - first) * np.exp(-1j * (starts[:, 2] + mount.yaw))
    return np.column_stack([moved.real, moved.imag, ends[:, 2] - starts[:, 2]])


def upright_points(scan: Scan, robot: Robot) -> Array:
    """(n, 2) in the lidar's frame, without the robot's own parts."""
    lidar = robot.lidar
    ranges = np.where(is_masked(lidar, angles_of(scan)), np.nan, scan.ranges)
    scan = replace(scan, ranges=ranges, range_max=scan.range_max or lidar.range_max)
    nearest = robot.footprint.outer_radius + math.hypot(lidar.x, lidar.y)
    return points_of(scan, nearest) * (1, -1 if lidar.upside_down else 1)


class Matcher:
    """Follows a log as it grows, and matches each pair of scans once."""

    def __init__(self, robot: Robot) -> None:
        self._robot, self._until = robot, -math.inf
        self._moves: list[tuple[Array, Pose, Array]] = []
        self._heading = 0j
        self.failures: list[float] = []
        """When pairs that had points enough did not match."""
        self.touches: list[float] = []
        """When something was as good as touching the robot."""

    @property
    def moves(self) -> Moves:
        shapes = (-1, 2), (-1, 3), (-1, 3, 3)
        return Moves(*(np.reshape([x[i] for x in self._moves], y) for i, y in enumerate(shapes)))

    @property
    def rough_yaw(self) -> float:
        """The lidar's, by the directions of its last moves."""
        stated = self._robot.lidar.yaw
        turned = cmath.phase(self._heading) - stated if abs(self._heading) > _YAW_KNOWN else 0.0
        return stated + math.remainder(turned, math.tau)

    def follow(self, log: DriveLog) -> None:
        """Takes up what is new in the log, and forgets what it no longer holds."""
        scans = [scan for scan in log.scans if scan.stamp >= self._until]
        pairs = list(_pairs(log, scans))
        for before, after in pairs[:: len(pairs) // _MOST_MOVES + 1]:
            self._add(log, before, after)
        adapter = ScanAdapter(self._robot, self.rough_yaw - self._robot.lidar.yaw)
        self.touches += [
            scan.stamp for scan in scans if (adapter.adapt(scan).clearances < _TOUCHING).sum() > 2
        ]
        if scans:
            self._until = max(pairs[-1][1].stamp if pairs else 0.0, scans[-1].stamp - _SECONDS)
        start = log.odometry[0, 0]
        self._moves = [each for each in self._moves if each[0][0] >= start]
        self.failures = [time for time in self.failures if time >= start]
        self.touches = sorted({time for time in self.touches if time >= start})

    def _add(self, log: DriveLog, before: Scan, after: Scan) -> None:
        lidar, times = self._robot.lidar, np.array([before.stamp, after.stamp])
        old, new = (upright_points(scan, self._robot) for scan in (before, after))
        if min(len(old), len(new)) < LEAST_POINTS:
            return
        start, end = log.odometry_at(times)[:, None]
        ((x, y, turned),) = seen_from_lidar(start, end, Pose(lidar.x, lidar.y))
        # The file's yaw may be wrong by anything, so the first matches begin from no travel at all.
        guess = complex(x, y) * cmath.exp(-1j * self.rough_yaw) * (abs(self._heading) > _YAW_KNOWN)
        fit, pose, information = Surface(old).match(new, Pose(guess.real, guess.imag, turned))
        if fit < LEAST_FIT:
            self.failures.append(before.stamp)
            return
        covariance = np.linalg.inv(information / _POINT_NOISE**2 + np.eye(3))
        whitener = np.linalg.cholesky(np.linalg.inv(covariance + np.diag(_LEAST_DOUBT**2))).T
        self._moves.append((times, pose, whitener))
        if math.hypot(x, y) > 0.3 * abs(turned) + 0.02:
            self._heading = _YAW_MEMORY * self._heading + complex(x, y) * complex(pose.x, -pose.y)


def _pairs(log: DriveLog, scans: list[Scan]) -> Iterator[tuple[Scan, Scan]]:
    """Between which the robot moved."""
    stamps = np.array([scan.stamp for scan in scans])
    poses, first = log.odometry_at(stamps), 0
    for last in range(1, np.searchsorted(stamps, log.odometry[-1, 0], "right")):
        seconds, (x, y, yaw) = stamps[last] - stamps[first], poses[last] - poses[first]
        share = max(math.hypot(x, y) / _METRES, abs(yaw) / _RADIANS)
        if (share >= 1 and seconds >= _SHORTEST_SECONDS) or seconds >= _SECONDS:
            if 0.1 < share < 5 and seconds < 2 * _SECONDS:
                yield scans[first], scans[last]
            first = last
