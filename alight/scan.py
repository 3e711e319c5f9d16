"""The scan adapter: any lidar's scan as points around the robot, and as clearance by sector."""

import math
from dataclasses import dataclass

import numpy as np

from alight.geometry import Array, Pose
from alight.readings import Scan
from alight.robots import Lidar, Robot

_OWN_BODY_DEPTH = 0.01  # A return this deep in the footprint is not an obstacle touching it...
_WIDEST_POST = math.radians(20)  # ...unless so many are, that something covers the lidar.


@dataclass(frozen=True)
class Beams:
    """A scan in base_link, in the order of its beams; masked ones are left out."""

    directions: Array
    """(n,) radians."""
    ranges: Array
    """(n,) metres from the lidar; +inf for no return, NaN where the beam says nothing."""
    points: Array
    """(n, 2) where each beam ends; not finite where its range is not."""
    clearances: Array
    """(n,) metres from the footprint to that point, at least 0; +inf and NaN as in `ranges`."""

    @property
    def share_valid(self) -> float:
        return 1.0 - float(np.isnan(self.ranges).mean()) if len(self.ranges) else 0.0

    def obstacles(self, within: float) -> Array:
        """The points (m, 2) that are at most that far from the footprint."""
        return self.points[self.clearances <= within]


def beam_directions(lidar: Lidar, angles: Array) -> Array:
    """A scan's own angles as directions in base_link."""
    return lidar.yaw + (-angles if lidar.upside_down else angles)


def is_masked(lidar: Lidar, angles: Array) -> Array:
    masked = np.zeros(len(angles), bool)
    for first, last in lidar.masked:
        masked |= (angles - first) % math.tau <= (last - first) % math.tau
    return masked


def sector_of(directions: Array, sectors: int) -> Array:
    """Sector 0 is centred straight ahead, and they count counter-clockwise."""
    return np.floor(directions * (sectors / math.tau) + 0.5).astype(np.int64) % sectors


def _fan_of(lidar: Lidar, first: float, increment: float, count: int) -> tuple[Array, ...]:
    """Which beams count, and their directions with cosines and sines."""
    angles = first + increment * np.arange(count)
    kept = ~is_masked(lidar, angles) & np.isfinite(angles)
    directions = beam_directions(lidar, angles[kept])
    return kept, directions, np.cos(directions), np.sin(directions)


class ScanAdapter:
    """Reads scans of any beam count, order and convention, for the lidar in a robot file."""

    def __init__(self, robot: Robot, turn: float = 0.0) -> None:
        """`turn` is how many radians the lidar's true yaw exceeds the file's."""
        self._lidar = robot.with_lidar_yaw(robot.lidar.yaw + turn).lidar
        self._footprint = robot.footprint
        self._pattern = 0.0, 0.0, 0
        self._fan = _fan_of(self._lidar, *self._pattern)

    def adapt(self, scan: Scan) -> Beams:
        # angle_max is never used: some drivers send one beam more than it implies.
        pattern = scan.angle_min, scan.angle_increment, len(scan.ranges)
        if pattern != self._pattern:
            self._pattern, self._fan = pattern, _fan_of(self._lidar, *pattern)
        kept, directions, cos, sin = self._fan
        reported = np.asarray(scan.ranges, float)[kept]
        ranges = self._ranges(reported, scan)
        with np.errstate(invalid="ignore"):
            x, y = self._lidar.x + ranges * cos, self._lidar.y + ranges * sin
            clearances = np.where(np.isfinite(ranges), self._footprint.clearance(x, y), ranges)
        too_close = reported == -np.inf
        inside = (clearances < -_OWN_BODY_DEPTH) & ~too_close
        if inside.any():
            own_body = _narrow_runs(inside, abs(scan.angle_increment))
            ranges[own_body] = clearances[own_body] = np.nan
        return Beams(directions, ranges, np.column_stack([x, y]), np.maximum(clearances, 0.0))

    def is_hidden(self, points: Array, scan: Scan) -> Array:
        """Which points (n, 2) of base_link lie outside the scan's angles, or too near for it."""
        lidar, span = self._lidar, scan.angle_increment * len(scan.ranges)
        x, y = (points - (lidar.x, lidar.y)).T
        middle = beam_directions(lidar, np.array(scan.angle_min + span / 2))
        off_middle = np.abs((np.arctan2(y, x) - middle + math.pi) % math.tau - math.pi)
        is_outside = (off_middle > abs(span) / 2) & (not _is_all_round(scan))
        return is_outside | (np.hypot(x, y) < max(scan.range_min, lidar.range_min))

    def shows_all_of(self, earlier: Beams, motion: Pose, scan: Scan) -> bool:
        """A quick way to tell that no earlier point is hidden, after the robot has moved so."""
        lidar = self._lidar
        moved = math.hypot(motion.x, motion.y) + abs(motion.yaw) * math.hypot(lidar.x, lidar.y)
        nearest = max(scan.range_min, lidar.range_min) + moved
        return _is_all_round(scan) and not (earlier.ranges <= nearest).any()

    def _ranges(self, reported: Array, scan: Scan) -> Array:
        """REP 117 out of every driver's habits, with "too close" at the least range."""
        farthest = scan.range_max if scan.range_max > 0 else self._lidar.range_max
        ranges = reported.copy()
        ranges[reported < scan.range_min] = np.nan
        ranges[(reported <= 0) | (reported > farthest)] = np.inf
        ranges[reported == -np.inf] = (
            scan.range_min if scan.range_min > 0 else self._lidar.range_min
        )
        return ranges


def _is_all_round(scan: Scan) -> bool:
    return abs(scan.angle_increment) * len(scan.ranges) >= math.tau - 0.1


def _narrow_runs(flags: Array, increment: float) -> Array:
    """Those of `flags` whose unbroken run of beams is no wider than a post."""
    run = np.cumsum(~flags)
    widths = np.bincount(run, weights=flags) * increment
    return flags & (widths[run] <= _WIDEST_POST)


def sector_clearances(beams: Beams, sectors: int, sight: float) -> Array:
    """The least clearance (sectors,) among the beams of each sector; +inf where none ends within
    `sight` of the lidar. A sector without a valid beam takes the lesser of its neighbours'."""
    valid = ~np.isnan(beams.ranges)
    sector = sector_of(beams.directions[valid], sectors)
    least = np.full(sectors, np.inf)
    np.minimum.at(least, sector, np.where(beams.ranges <= sight, beams.clearances, np.inf)[valid])
    empty = np.flatnonzero(np.bincount(sector, minlength=sectors) == 0)
    least[empty] = np.minimum(least[empty - 1], least[(empty + 1) % sectors])
    return least
