"""When a bag's scans were really taken. Drivers stamp a sweep at its start, its end or its arrival,
and a slow lidar on a turning robot sees each beam from another heading."""

from dataclasses import replace
from itertools import product

import numpy as np
from scipy.spatial import KDTree

from alight.geometry import Array, Pose
from alight.ground.logs import DriveLog
from alight.ground.scan import ScanAdapter
from alight.ground.scan_matching import surroundings
from alight.readings import Scan
from alight.robots.ground import Robot

_LAGS = np.arange(-5, 13) * 0.05
_LONGEST_SWEEP, _APART_SECONDS = 0.25, 0.7
_PAIRS, _LEAST_TURN, _NEAR, _LEAST_GAIN = 40, 0.15, 0.08, 1.1


def retimed(log: DriveLog, robot: Robot) -> DriveLog:
    """With the lag and the time of a sweep by which odometry best lays the scans of turns onto
    each other. The log as it is, unless that is clearly better."""
    stamps = np.array([scan.stamp for scan in log.scans])
    if len(log.odometry) < 2 or not len(pairs := _turning_pairs(log, stamps)):
        return log
    sweep = min(float(np.median(np.diff(stamps))), _LONGEST_SWEEP)
    scans = [log.scans[index] for index in pairs.ravel()]
    scores = {(lag, 0.0): _overlap(log, robot, scans, lag, 0.0) for lag in _LAGS.tolist()}
    lag, _ = max(scores, key=scores.__getitem__)
    for each in product((lag - 0.05, lag, lag + 0.05), (-sweep, sweep)):
        scores[each] = _overlap(log, robot, scans, *each)
    best = max(scores, key=scores.__getitem__)
    if scores[best] <= _LEAST_GAIN * scores[0.0, 0.0]:
        return log
    return replace(log, scans=_corrected(log, robot, log.scans, *best))


def _turning_pairs(log: DriveLog, stamps: Array) -> Array:
    """(n, 2) indices of scans."""
    later = np.searchsorted(stamps, stamps + _APART_SECONDS).clip(max=len(stamps) - 1)
    yaws = log.odometry_at(stamps)[:, 2]
    first = np.flatnonzero(np.abs(yaws[later] - yaws) > _LEAST_TURN)
    first = first[:: len(first) // _PAIRS + 1]
    return np.column_stack([first, later[first]])


def _corrected(
    log: DriveLog, robot: Robot, scans: list[Scan], lag: float, sweep: float
) -> list[Scan]:
    """`sweep` is the seconds from the first beam to the last, which may be the earlier one."""
    stamps = np.array([scan.stamp for scan in scans]) - lag
    first, last = (log.odometry_at(stamps + side * sweep / 2)[:, 2] for side in (-1, 1))
    turns = (last - first) * (-1 if robot.lidar.upside_down else 1)
    return [
        replace(
            scan,
            stamp=stamp,
            angle_min=scan.angle_min - turn / 2,
            angle_increment=scan.angle_increment + turn / max(len(scan.ranges), 1),
        )
        for scan, stamp, turn in zip(scans, stamps.tolist(), turns.tolist(), strict=True)
    ]


def _overlap(log: DriveLog, robot: Robot, scans: list[Scan], lag: float, sweep: float) -> float:
    """How many points of each second scan lie on those of the one before."""
    adapter, scans = ScanAdapter(robot), _corrected(log, robot, scans, lag, sweep)
    poses = log.odometry_at(np.array([scan.stamp for scan in scans])).tolist()
    seen = [
        Pose(*x).to_parent(surroundings(adapter.adapt(y)))
        for x, y in zip(poses, scans, strict=True)
    ]
    pairs = ((a, b) for a, b in zip(seen[::2], seen[1::2], strict=True) if len(a) and len(b))
    gaps = (KDTree(a).query(b, distance_upper_bound=3 * _NEAR)[0] for a, b in pairs)
    return float(sum(np.exp(-np.square(each / _NEAR)).sum() for each in gaps))
