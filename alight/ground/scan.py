"""The scan adapter: any lidar's scan as points around the robot, and as clearance by sector."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from alight.geometry import Array
from alight.readings import Scan
from alight.robots.ground import Lidar, Robot

_OWN_BODY_DEPTH = 0.01  # A return this deep in the footprint is not an obstacle touching it...
WIDEST_POST = math.radians(20)  # ...unless so many are, that something covers the lidar.
_SAME_SURFACE = 0.08  # Metres.


@dataclass(frozen=True)
class Beams:
    """A scan in base_link, in the order of its beams; masked ones are left out."""

    directions: Array
    """(n,) radians."""
    ranges: Array
    """(n,) metres from the lidar; +inf for no return, NaN where the beam says nothing."""
    points: Array
    """(n, 2) where each beam ends, even on the robot's own body; else not finite."""
    clearances: Array
    """(n,) metres from the footprint to that point, at least 0; +inf and NaN as in `ranges`."""
    sees_body: bool = False
    """Whether some beams end on the robot itself."""

    @property
    def share_valid(self) -> float:
        return np.count_nonzero(~np.isnan(self.ranges)) / max(len(self.ranges), 1)

    @property
    def clearance(self) -> float:
        """The least. One noisy beam makes no touch: those beside it must bear that out."""
        least = float(np.fmin.reduce(self.clearances, initial=np.inf))
        if least == 0:
            nearest = int(np.nanargmin(self.clearances))
            beside = self.clearances[max(nearest - 3, 0) : nearest + 4]
            least = float(np.median(beside[beside < _SAME_SURFACE]))
        return least

    def obstacles(self, within: float) -> Array:
        """The points (m, 2) that are at most that far from the footprint."""
        return self.points[self.clearances <= within]

    def without(self, ignored: Array) -> "Beams":
        """As if the beams with those flags or indices said nothing."""
        ranges, clearances = self.ranges.copy(), self.clearances.copy()
        ranges[ignored] = clearances[ignored] = np.nan
        return replace(self, ranges=ranges, clearances=clearances)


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


def _fan_of(lidar: Lidar, first: float, increment: float, count: int) -> tuple[Any, ...]:
    """Which beams count, and their directions with cosines and sines. No sine is 0, so that an
    endless range times it is endless too."""
    angles = first + increment * np.arange(count)
    kept = ~is_masked(lidar, angles) & np.isfinite(angles)
    directions = beam_directions(lidar, angles[kept])
    sines = np.where(directions == 0, 1e-300, np.sin(directions))
    return slice(None) if kept.all() else kept, directions, np.cos(directions), sines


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
        too_close = reported == -np.inf
        ranges = self._ranges(reported, too_close, scan)
        points = np.empty((len(ranges), 2))
        points[:, 0] = x = self._lidar.x + ranges * cos
        points[:, 1] = y = self._lidar.y + ranges * sin
        clearances = self._footprint.clearance(x, y)
        inside = (clearances < -_OWN_BODY_DEPTH) > too_close
        if sees_body := bool(np.count_nonzero(inside)):
            own_body = _narrow_runs(inside, abs(scan.angle_increment))
            ranges[own_body] = clearances[own_body] = np.nan
        return Beams(directions, ranges, points, np.maximum(clearances, 0.0), sees_body)

    def _ranges(self, reported: Array, too_close: Array, scan: Scan) -> Array:
        """REP 117 out of every driver's habits, with "too close" at the least range."""
        farthest = scan.range_max if scan.range_max > 0 else self._lidar.range_max
        nearest = scan.range_min if scan.range_min > 0 else self._lidar.range_min
        ranges = reported.copy()
        ranges[reported < scan.range_min] = np.nan
        ranges[(reported <= 0) | (reported >= farthest * (1 - 1e-6))] = np.inf
        ranges[too_close] = nearest
        return ranges


def _narrow_runs(flags: Array, increment: float) -> Array:
    """Those of `flags` whose unbroken run of beams is no wider than a post."""
    run = np.cumsum(~flags)
    widths = np.bincount(run, weights=flags) * increment
    return flags & (widths[run] <= WIDEST_POST)


def sector_clearances(beams: Beams, sectors: int, sight: float) -> Array:
    """The least clearance (sectors,) among the beams of each sector; +inf where none ends within
    `sight` of the lidar. A sector without a valid beam takes the lesser of its neighbours'."""
    order, starts, seen = _by_sector(beams.directions.tobytes(), sectors)
    least = np.full(sectors, np.nan)
    if len(order):
        in_sight = np.where(beams.ranges > sight, np.inf, beams.clearances)
        least[seen] = np.fmin.reduceat(in_sight[order], starts)
    if len(empty := np.isnan(least).nonzero()[0]):
        least[empty] = np.inf
        least[empty] = np.minimum(least[empty - 1], least[(empty + 1) % sectors])
    return least


@lru_cache(4)
def _by_sector(directions: bytes, sectors: int) -> tuple[Array, Array, Array]:
    """The beams in the order of their sectors, where each sector begins, and its number."""
    sector = sector_of(np.frombuffer(directions), sectors)
    order = sector.argsort()
    seen, starts = np.unique(sector[order], return_index=True)
    return order, starts, seen
