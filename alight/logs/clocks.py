"""Putting a sensor's stamps on the recorder's clock."""

import numpy as np
from scipy.ndimage import median_filter

from alight.geometry import Array

_SAME_CLOCK_SECONDS = 0.3


def taken_at(stamps: Array, recorded: Array, raw: Array) -> Array:
    """When readings were taken, on the timeline of `recorded`; `raw` is the same before the bag
    shifted it. Stamps are steadier than times of arrival, but may be of another clock, or unset."""
    if len(stamps) < 2 or np.median(np.diff(stamps)) <= 0:
        return recorded
    ages = raw - stamps
    usual = median_filter(ages, size=101, mode="reflect")
    ages = np.where(np.abs(usual) < _SAME_CLOCK_SECONDS, ages, ages - usual)
    return np.asarray(recorded - np.where(np.abs(ages) < _SAME_CLOCK_SECONDS, ages, 0.0))


def as_late_as(commands: Array, taken: Array, recorded: Array) -> Array:
    """Commands (n, any), whose first column is their time, moved back by as much as odometry was.
    A delay then runs from a command sent to a reading received, whatever the clocks' offset."""
    moved = commands.copy()
    moved[:, 0] -= np.median(recorded - taken) if len(taken) else 0.0
    return moved


def rising(times: Array) -> Array:
    """Which times are later than all before them."""
    return np.asarray(times > np.maximum.accumulate(np.append(-np.inf, times[:-1])))
