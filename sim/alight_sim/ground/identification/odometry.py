"""A log's odometry as steps that a model can be held against."""

from dataclasses import replace

import numpy as np

from alight.geometry import Array
from alight.ground.logs import DriveLog

_STALE_SECONDS = 0.45
_STEP_SECONDS, _JITTERY_STEP_SECONDS = 0.095, 0.45
_JITTER, _MOVING = 0.15, 0.03


def without_repeats(log: DriveLog) -> DriveLog:
    """Some drivers send their last pose or scan again, with a new stamp, until they have a new one.
    A pose that stays for longer than that is of a robot that stands."""
    track = log.odometry
    is_new = np.append(True, np.diff(track[:, 1:], axis=0).any(axis=1))[: len(track)]
    lasted = np.diff(track[is_new, 0], append=np.inf)[np.cumsum(is_new) - 1]
    scans = log.scans[:1] + [
        scan
        for last, scan in zip(log.scans, log.scans[1:], strict=False)
        if not np.array_equal(last.ranges, scan.ranges, equal_nan=True)
    ]
    is_whole = len(log.scan_times) == len(log.scans)
    times = np.array([scan.stamp for scan in scans]) if is_whole else log.scan_times
    track = track[is_new | (lasted > _STALE_SECONDS)]
    return replace(log, odometry=track, scans=scans, scan_times=times)


def steps_of(track: Array) -> tuple[Array, Array]:
    """From rows of time, x, y and yaw: times (n + 1,), and between them the length of the arc and
    the turn (n, 2). Stamps that jitter, as those of a wireless link do, get longer steps."""
    times, steps = _steps(track, _STEP_SECONDS)
    speeds = np.hypot(steps[:, 0], steps[:, 1] / 4) / np.diff(times)
    is_moving = speeds[1:-1] > _MOVING
    kinks = np.abs(np.diff(speeds, 2))[is_moving] / speeds[1:-1][is_moving]
    is_jittery = len(kinks) > 0 and np.quantile(kinks, 0.35) > _JITTER
    return _steps(track, _JITTERY_STEP_SECONDS) if is_jittery else (times, steps)


def _steps(track: Array, shortest: float) -> tuple[Array, Array]:
    rows, times = [0], track[:, 0].tolist()
    for row, time in enumerate(times):
        rows += [row] * (time - times[rows[-1]] >= shortest)
    track = track[rows]
    (x, y, turned), heading = np.diff(track[:, 1:], axis=0).T, (track[1:, 3] + track[:-1, 3]) / 2
    chords = x * np.cos(heading) + y * np.sin(heading)
    arcs = chords / np.sinc(turned.clip(-3, 3) / (2 * np.pi))
    return track[:, 0], np.column_stack([arcs, turned])
