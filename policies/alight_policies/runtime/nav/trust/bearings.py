"""The directions round a lidar, a degree apart, counter-clockwise from base_link's x."""

import math

import cv2
import numpy as np

from alight.geometry import Array
from alight.ground.scan import sector_of

BEARINGS = 360
RAYS = np.exp(1j * np.radians(np.arange(BEARINGS)))[:, None].view(float)
"""(360, 2) unit vectors."""
OFF_AHEAD = np.abs((np.arange(BEARINGS) + 180) % 360 - 180)
"""Degrees from straight ahead."""


def bearings_of(offsets: Array) -> Array:
    """Of points (n, 2) that are relative to the lidar."""
    return sector_of(np.arctan2(offsets[:, 1], offsets[:, 0]), BEARINGS)


def flags_at(bearings: Array) -> Array:
    """By bearing, whether it is among them."""
    return np.bincount(bearings, minlength=BEARINGS) > 0


def nearest_by_bearing(bearings: Array, ranges: Array) -> Array:
    """+inf where there is none."""
    nearest = np.full(BEARINGS, np.inf)
    np.fmin.at(nearest, bearings, ranges)
    return nearest


def filtered(values: Array, operation: int, width: int) -> Array:
    """One of OpenCV's morphological operations, round the circle. `width` is odd."""
    lapped = np.concatenate([values[-width:], values, values[:width]]).astype(np.float32)
    result = cv2.morphologyEx(lapped[None], operation, np.ones((1, width), np.uint8))
    return np.asarray(result[0, width:-width].astype(values.dtype))


def runs_of(flags: Array) -> list[Array]:
    """The bearings of each unbroken run."""
    if not flags.any():
        return []
    order = np.roll(np.arange(BEARINGS), -int(flags.argmin()))
    edges = np.flatnonzero(np.diff(flags[order], prepend=False, append=False))
    return [order[first:end] for first, end in edges.reshape(-1, 2)]


def in_words(run: Array) -> str:
    first, last = ((int(each) + 180) % 360 - 180 for each in (run[0], run[-1]))
    return f"from {first} to {last} degrees (0 is ahead, and left is positive)"


def odd_degrees(radians: float) -> int:
    return 2 * math.ceil(math.degrees(radians) / 2) + 1
