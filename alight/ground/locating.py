"""Where each scan of a drive was taken, by laying it onto the scans before it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from alight.geometry import Array, Pose
from alight.ground.logs import DriveLog, poses_at
from alight.ground.scan import ScanAdapter
from alight.ground.views import Matcher, Spacing, View
from alight.readings import Scan
from alight.robots.ground import Robot
from alight.util.progress import tracked

_FIX_SECONDS = 1.0  # An older one knows less than the scans since.


class Located(NamedTuple):
    views: list[View]
    track: Array
    """(n, 4): time, x, y and unwrapped yaw, of each scan that was tried."""
    held: float
    """The share of those that odometry or the walls held in every direction."""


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
    adapter, matcher = ScanAdapter(robot), Matcher(has_odometry=len(log.odometry) > 1)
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
    return Located(matcher.views, track, 1 - matcher.loose / len(track))


def _guided(log: DriveLog) -> Iterator[tuple[Scan, Pose | None]]:
    """The scans to match, with their poses by odometry, or else by the commands."""
    stamps = np.array([scan.stamp for scan in log.scans])
    if len(log.odometry) > 1:
        spacing = Spacing()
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
