"""Ranges that a driver sends again under a new stamp."""

import math
from dataclasses import replace

import cv2
import numpy as np

from alight.geometry import Pose
from alight.readings import Scan
from alight.robots.ground import Lidar

_NOTICEABLE_MOTION = 0.01  # Metres or radians.
_NARROWEST, _FEWEST = math.radians(9), 9


class FrozenRanges:
    """Noisy ranges never repeat from another place, so a stretch that does says nothing."""

    def __init__(self, lidar: Lidar) -> None:
        self._is_noisy = bool(lidar.noise)
        self._ranges, self._pose = np.empty(0), Pose()

    def thawed(self, scan: Scan, pose: Pose) -> Scan:
        """With NaN for what is frozen. `pose` is odometry's at the scan."""
        ranges, before, self._ranges = scan.ranges, self._ranges, scan.ranges.copy()
        is_alike = self._is_noisy and len(before) == len(ranges) and scan.angle_increment
        is_same = (ranges == before) & (ranges < scan.range_max) if is_alike else np.zeros(0, bool)
        if np.count_nonzero(is_same) >= _FEWEST:
            is_same &= ranges > scan.range_min
            width = max(int(min(_NARROWEST / abs(scan.angle_increment), len(ranges))), _FEWEST) | 1
            # Beams with no return lie among frozen ones, and must not break their stretch.
            flags = (is_same | (np.isnan(ranges) & np.isnan(before))).astype(np.uint8)[None]
            stretches = cv2.morphologyEx(flags, cv2.MORPH_OPEN, np.ones((1, width), np.uint8))[0]
            is_same &= stretches > 0
        if np.count_nonzero(is_same) < _FEWEST:
            self._pose = pose
            return scan
        if max(map(abs, self._pose.inverse().compose(pose))) <= _NOTICEABLE_MOTION:
            return scan
        is_whole = np.array_equal(ranges, before, equal_nan=True)
        return replace(scan, ranges=np.where(is_same | is_whole, np.nan, ranges))
