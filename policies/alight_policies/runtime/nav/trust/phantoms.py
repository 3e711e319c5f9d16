"""Returns that are no obstacles: the robot's own posts, and specks."""

import cmath
import math
from collections import deque

import cv2
import numpy as np

from alight.geometry import Array, Pose
from alight.ground.scan import WIDEST_POST, Beams, sector_of
from alight.robots.ground import Robot
from alight_policies.runtime.nav.trust.bearings import (
    BEARINGS,
    RAYS,
    filtered,
    flags_at,
    nearest_by_bearing,
    odd_degrees,
)

_NEAR = 0.08  # Metres from the footprint: what is farther is no part of the robot.
_INSIDE = 0.004  # Metres, on average, that no obstacle can be.
_CARRIED, _MOST_CARRIED_AT_ONCE = 0.15, 0.025
_AVERAGED_SCANS = 20
_STANDS_OUT = 0.06  # Metres before what lies on both sides.
_WIDEST_SPECK, _WIDE_SPECKS_WITHIN = math.radians(3.4), 1.5  # Farther off, that may be a leg.
_SAME_PLACE = 0.03
_EARLIER_SCANS, _MANY_SPECKS = 3, 5.0


class OwnBody:
    """Something narrow and near is a part of the robot if it lies inside the footprint on average,
    or has been carried along."""

    def __init__(self, robot: Robot) -> None:
        self.shadows = np.zeros(BEARINGS, bool)
        """By bearing, where the robot hides the view."""
        self.use_model(robot)
        self._ranges, self._scans, self._carried = np.zeros((3, BEARINGS))
        self._pose = Pose()
        self.suspects = np.zeros(BEARINGS, bool)
        """By bearing, what may be a post too, if only the robot could move to find out."""

    def use_model(self, robot: Robot) -> None:
        self._footprint, self._mount = robot.footprint, (robot.lidar.x, robot.lidar.y)
        self._tolerance = 0.01 + 5 * robot.lidar.noise

    def turn(self, radians: float) -> None:
        """With the lidar, on whose own bearings the posts stay."""
        for each in self.shadows, self.suspects, self._ranges, self._scans, self._carried:
            each[:] = np.roll(each, round(math.degrees(radians)))

    def removed_from(self, beams: Beams, pose: Pose) -> Beams:
        """`pose` is odometry's at the scan."""
        move, self._pose = self._pose.inverse().compose(pose), pose
        if not beams.sees_body and not np.count_nonzero(beams.clearances < _NEAR):
            self._scans[:] = self.shadows[:] = self.suspects[:] = 0
            return beams
        bearings = sector_of(beams.directions, BEARINGS)
        # Unlike `ranges`, these tell of the beams that end deep inside the footprint too.
        ranges = np.hypot(*(beams.points - self._mount).T)
        self._learn(bearings, ranges, move)
        if not self.shadows.any():
            return beams
        posts = np.where(self.shadows, self._ranges, 0.0)
        farthest = filtered(posts, cv2.MORPH_DILATE, 5)[bearings]
        return beams.without((farthest > 0) & (ranges < farthest + self._tolerance))

    def _learn(self, bearings: Array, ranges: Array, move: Pose) -> None:
        nearest = nearest_by_bearing(bearings, ranges)
        is_first = np.isfinite(ranges) & (ranges < nearest[bearings] + self._tolerance)
        counts = np.bincount(bearings[is_first], minlength=BEARINGS)
        seen = np.bincount(bearings[is_first], ranges[is_first], BEARINGS) / np.maximum(counts, 1)
        is_heard = flags_at(bearings[~np.isnan(ranges)])
        is_new = is_heard & (np.abs(seen - self._ranges) > self._tolerance)
        self._scans[is_new] = self._carried[is_new] = 0
        self._scans = np.minimum(self._scans + (counts > 0), _AVERAGED_SCANS)
        self._ranges += is_heard * (seen - self._ranges) / np.maximum(self._scans, 1)

        points = RAYS * self._ranges[:, None] + self._mount
        clearances = np.where(self._scans > 0, self._footprint.clearance(*points.T), np.inf)
        ranges = np.where(self._scans > 0, self._ranges, np.inf)
        behind = filtered(ranges, cv2.MORPH_CLOSE, odd_degrees(WIDEST_POST))
        is_post = (clearances < _NEAR) & (behind > ranges + _STANDS_OUT)
        moved = np.minimum(np.hypot(*(move.to_parent(points) - points).T), _MOST_CARRIED_AT_ONCE)
        self._carried = np.where(self._scans > 1, self._carried + moved * is_post, 0.0)
        is_own = (clearances < -_INSIDE) | (self._carried > _CARRIED)
        self.shadows = (is_post & is_own) | (self.shadows & (self._scans > 1))
        self.suspects = is_post & ~self.shadows & (clearances < _NEAR / 2)


def _stands_out(ranges: Array, width: int) -> Array:
    """Which beams are in a run of fewer than `width` that lies before what is on both sides."""
    behind = cv2.morphologyEx(ranges[None], cv2.MORPH_CLOSE, np.ones((1, width), np.uint8))[0]
    return np.asarray(behind > ranges + _STANDS_OUT)


class Specks:
    """A return of a beam or two, with nothing beside it, counts once an earlier scan has had one
    in the same place. So a chair's leg does, and sunlight or dust does not."""

    def __init__(self) -> None:
        self.share = 0.0
        """Of the beams lately."""
        self._earlier: deque[Array] = deque(maxlen=_EARLIER_SCANS)
        self._last: tuple[Beams, Pose] | None = None

    def forget(self) -> None:
        self._earlier.clear()
        self._last = None

    def removed_from(self, beams: Beams, pose: Pose) -> Beams:
        """`pose` is odometry's at the scan."""
        self.catch_up()
        self._last, (valid,) = (beams, pose), (~np.isnan(beams.ranges)).nonzero()
        ranges, specks = beams.ranges[valid], valid[:0]
        if len(valid) > 2 and self._earlier:
            spacing = abs(float(beams.directions[1] - beams.directions[0]))
            is_lone = _stands_out(ranges, 3)
            if (width := int(_WIDEST_SPECK / max(spacing, 1e-4)) | 1) > 3:
                is_lone |= _stands_out(ranges, width) & (ranges < _WIDE_SPECKS_WITHIN)
            specks = self._never_seen(beams, valid[is_lone], pose, spacing)
        self.share += 0.1 * (len(specks) / len(beams.ranges) - self.share)
        return beams.without(specks) if len(specks) else beams

    def catch_up(self) -> None:
        """What only the next scan needs."""
        if self._last is not None:
            (beams, pose), self._last = self._last, None
            returns = beams.points[np.isfinite(beams.ranges)]
            self._earlier.appendleft(pose.to_parent(returns) @ (1, 1j))

    def _never_seen(self, beams: Beams, lone: Array, pose: Pose, spacing: float) -> Array:
        if not len(lone):
            return lone
        radii = _SAME_PLACE + max(1.5 * spacing, 0.02) * beams.ranges[lone]
        places = beams.points[lone].view(complex) * cmath.rect(1, pose.yaw) + complex(*pose[:2])
        # Among many specks, some meet by chance.
        wanting = 1 + (self.share * len(beams.ranges) > _MANY_SPECKS)
        for returns in self._earlier:
            wanting = wanting - (np.abs(places - returns).min(axis=1, initial=np.inf) < radii)
            if not np.count_nonzero(is_speck := wanting > 0):
                break
        return np.asarray(lone[is_speck])
