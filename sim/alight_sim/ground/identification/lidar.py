"""What scans tell of the lidar itself: its noise, dropouts, rate and beams."""

import math
from collections.abc import Sequence

import numpy as np

from alight.geometry import Array
from alight.ground.logs import DriveLog
from alight.ground.scan import is_masked
from alight.ground.scan_matching import angles_of
from alight.readings import Scan
from alight.robots.ground import Lidar
from alight_sim.fitting import Values

_MOST_SCANS, _FEWEST_BEAMS = 1500, 1000
_BIASES = {"lidar_noise": 0.03, "lidar_dropout": 0.01, "lidar_rate": 0.002}
"""As shares: surfaces are not quite smooth, and clocks not quite right."""


def lidar_values(log: DriveLog, lidar: Lidar) -> tuple[Values, Values]:
    """Those that the log tells, and their standard errors."""
    if not log.scans:
        return {}, {}
    noise, dropout = _noise_and_dropout(log.scans, lidar)
    counts = [len(scan.ranges) for scan in log.scans]
    found = {
        "lidar_noise": np.minimum(noise, 0.2),
        "lidar_dropout": np.minimum(dropout, 0.2),
        "lidar_rate": _rate(log, lidar),
        "lidar_beams": np.array([np.clip(round(np.median(counts)), 16, 8192), np.std(counts)]),
    }
    told = {name: each.tolist() for name, each in found.items() if np.isfinite(each).all()}
    errors = {x: math.hypot(y[1], _BIASES.get(x, 0) * y[0]) for x, y in told.items()}
    return {x: y[0] for x, y in told.items()}, errors


def _rate(log: DriveLog, lidar: Lidar) -> Array:
    """With its standard error, or NaN."""
    gaps = np.diff(log.scan_times)
    if len(gaps) < 10 or (usual := np.median(gaps)) <= 0:
        return np.full(2, np.nan)
    gaps = gaps[gaps < 3 * usual + 0.015]  # The others are breaks in the log.
    rate = 1 / gaps.mean()
    # A recording has only the newest scan of each step, and so hides a faster lidar.
    if rate * log.period > 0.95 and lidar.rate > 0.95 * rate:
        return np.full(2, np.nan)
    return np.array([np.clip(rate, 2, 100), rate**2 * gaps.std() / math.sqrt(len(gaps))])


def _noise_and_dropout(scans: Sequence[Scan], lidar: Lidar) -> tuple[Array, Array]:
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
