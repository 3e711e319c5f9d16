"""What a drive's scans tell: how the lidar moved, and how noisy it is."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from alight.geometry import Array, Pose
from alight.ground.logs import DriveLog
from alight.ground.scan import ScanAdapter, is_masked
from alight.ground.scan_matching import LEAST_FIT, LEAST_POINTS, Surface, angles_of, points_of
from alight.readings import Scan
from alight.robots.ground import Lidar, Robot
from alight.util.progress import tracked

_METRES, _RADIANS, _SECONDS = 0.25, 0.35, 1.0  # A move ends at the first of these.
_MOST_MOVES, _SCOUTED_MOVES, _MOST_SCANS = 600, 20, 1500
_FEWEST_BEAMS = 1000
_TOUCHING, _TOUCH_SECONDS = 0.01, np.array([-0.3, 0.1])
_POINT_NOISE, _LEAST_DOUBT = 0.03, np.array([0.003, 0.003, 0.002])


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


def lidar_moves(log: DriveLog, robot: Robot) -> tuple[Moves, float]:
    """Those that the scans tell, and roughly the lidar's yaw."""
    pairs = _pairs(log)
    pairs = pairs[:: len(pairs) // _MOST_MOVES + 1]
    times = np.array([scan.stamp for scan in log.scans])[pairs]
    ends = log.odometry_at(times[:, 0]), log.odometry_at(times[:, 1])
    yaw = _rough_yaw(log, robot, pairs, ends)
    guesses = seen_from_lidar(*ends, Pose(robot.lidar.x, robot.lidar.y, yaw))
    kept, poses, whiteners = [], [], []
    for index, pair in enumerate(tracked("matching scans", pairs)):
        if (match := _match(log, robot, pair, Pose(*guesses[index]))) is not None:
            kept.append(index)
            poses.append(match[0])
            whiteners.append(match[1])
    return Moves(times[kept], np.reshape(poses, (-1, 3)), np.reshape(whiteners, (-1, 3, 3))), yaw


def touches(log: DriveLog, robot: Robot, yaw: float, spans: Array) -> Array:
    """In or just before which spans (n, 2) of time something was as good as touching the robot."""
    adapter = ScanAdapter(robot, yaw - robot.lidar.yaw)
    times = [x.stamp for x in log.scans if (adapter.adapt(x).clearances < _TOUCHING).sum() > 2]
    first, last = np.searchsorted(times, (spans + _TOUCH_SECONDS).T)
    return np.asarray(last > first)


def _pairs(log: DriveLog) -> Array:
    """(n, 2) indices of scans, between which the robot moved."""
    stamps = np.array([scan.stamp for scan in log.scans])
    poses, pairs, first = log.odometry_at(stamps), [], 0
    for last in range(1, len(stamps)):
        seconds, (x, y, yaw) = stamps[last] - stamps[first], poses[last] - poses[first]
        share = max(math.hypot(x, y) / _METRES, abs(yaw) / _RADIANS)
        if share >= 1 or seconds >= _SECONDS:
            if 0.1 < share < 4 and seconds < 2 * _SECONDS:
                pairs.append((first, last))
            first = last
    return np.reshape(pairs, (-1, 2)).astype(int)


def _rough_yaw(log: DriveLog, robot: Robot, pairs: Array, ends: tuple[Array, Array]) -> float:
    """The file's may be wrong by anything, so these matches begin from no travel at all."""
    moves, total = seen_from_lidar(*ends, Pose(robot.lidar.x, robot.lidar.y)), 0j
    straight = np.flatnonzero(np.hypot(moves[:, 0], moves[:, 1]) > 0.3 * np.abs(moves[:, 2]) + 0.02)
    for index in straight[:: len(straight) // _SCOUTED_MOVES + 1]:
        if match := _match(log, robot, pairs[index], Pose(yaw=moves[index, 2])):
            total += complex(*moves[index, :2]) * complex(*match[0][:2]).conjugate()
    turned = np.angle(total) - robot.lidar.yaw if total else 0.0
    return robot.lidar.yaw + math.remainder(turned, math.tau)


def _match(log: DriveLog, robot: Robot, pair: Array, guess: Pose) -> tuple[Pose, Array] | None:
    before, after = (upright_points(log.scans[index], robot) for index in pair)
    if min(len(before), len(after)) < LEAST_POINTS:
        return None
    fit, pose, information = Surface(before).match(after, guess)
    if fit < LEAST_FIT:
        return None
    covariance = np.linalg.inv(information / _POINT_NOISE**2 + np.eye(3)) + np.diag(_LEAST_DOUBT**2)
    return pose, np.linalg.cholesky(np.linalg.inv(covariance)).T


def noise_and_dropout(scans: Sequence[Scan], lidar: Lidar) -> tuple[Array, Array]:
    """Each as a value and its standard error, or as NaN. Both are of beams whose neighbours lie on
    one surface, where a beam should have come back, and with a range that those foretell."""
    scans = [each for each in scans if len(each.ranges) == len(scans[len(scans) // 2].ranges)]
    scans = scans[:: len(scans) // _MOST_SCANS + 1]
    ranges, first = np.array([each.ranges for each in scans], float), scans[0]
    is_valid = (ranges > max(first.range_min, 0)) & (ranges < (first.range_max or lidar.range_max))
    # A beam that never comes back is blocked by the robot itself.
    is_used = ~is_masked(lidar, angles_of(first)) & (is_valid.mean(axis=0) > 0.02)
    ranges[~(is_valid & is_used)] = np.nan
    a, b, middle, c, d = (ranges[:, i : ranges.shape[1] - 4 + i] for i in range(5))
    surprises = (middle - (4 * (b + c) - a - d) / 6) / math.sqrt(1 + 34 / 36)
    if np.isfinite(surprises).sum() < _FEWEST_BEAMS:
        return np.full(2, np.nan), np.full(2, np.nan)
    rough = 1.5 * np.nanmedian(np.abs(surprises))
    # Of Gaussian noise, these slopes are independent of the surprise, so they select without bias.
    is_smooth = np.maximum(np.abs(d - a), np.abs(c - b)) < 0.02 + 3 * rough
    sample = surprises[is_smooth & (np.abs(surprises) <= 4 * rough)]
    noise = math.sqrt(np.mean(sample**2)) if len(sample) > _FEWEST_BEAMS / 2 else math.nan
    is_due = (np.abs(c - b) < 0.3) & is_used[2:-2]
    is_due &= np.minimum(b, c) > first.range_min + 5 * rough
    is_due &= np.maximum(b, c) < 0.9 * (first.range_max or lidar.range_max)
    count = max(int(is_due.sum()), 1)
    dropout = np.isnan(middle[is_due]).sum() / count if count > _FEWEST_BEAMS else math.nan
    errors = noise / math.sqrt(len(sample) / 2 + 1), math.sqrt((dropout + 1 / count) / count)
    return np.array([noise, errors[0]]), np.array([dropout, errors[1]])
