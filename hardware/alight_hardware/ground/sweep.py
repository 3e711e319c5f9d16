"""From a spinning lidar's returns to scans."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alight.geometry import Array, Pose
from alight.readings import Scan
from alight.robots.ground import Lidar
from alight_hardware.lidars.lidar import Return

_KEPT_TURNS = 1.25  # While the robot turns, one turn of its lidar does not go all round.
_OLDEST_SECONDS = 1.0
_FAR = 1e3


class _Piece(NamedTuple):
    time: float
    sensor: Pose
    angles: Array
    """Radians, unwrapped: they tell how far the lidar has spun."""
    metres: Array


class Sweep:
    """A turn takes a tenth of a second or more, in which the robot moves on. So each return is put
    where it would be seen from at the turn's end, by odometry, and the scan is stamped then."""

    def __init__(self, mount: Lidar) -> None:
        self._mount = mount
        self._pieces: deque[_Piece] = deque()
        self._began_at = math.nan

    def add(self, now: float, returns: Sequence[Return], pose: Pose) -> bool:
        """`pose` is that of base_link. Returns whether a turn is complete."""
        pieces, mount = self._pieces, self._mount
        while pieces and now - pieces[0].time > _OLDEST_SECONDS:
            pieces.popleft()
        if not returns:
            return False
        degrees, millimetres = np.array(returns, float).T
        angles = np.radians(degrees)
        last = pieces[-1].angles[-1] if pieces else angles[0]
        steps = (np.diff(angles, prepend=last) + math.pi) % math.tau - math.pi
        if not pieces:
            self._began_at = last
        sensor = pose.compose(Pose(mount.x, mount.y, mount.yaw))
        pieces.append(_Piece(now, sensor, angles := last + steps.cumsum(), millimetres / 1000))
        turns = math.trunc((angles[-1] - self._began_at) / math.tau)
        self._began_at += turns * math.tau
        return turns != 0

    def scan(self, stamp: float, reach: tuple[float, float]) -> Scan:
        """With the robot file's beams, by REP 117: one that no return fell into is NaN."""
        pieces, beams = self._pieces, self._mount.beams
        while abs(pieces[0].angles[-1] - pieces[-1].angles[-1]) > _KEPT_TURNS * math.tau:
            pieces.popleft()
        spun = np.concatenate([each.angles for each in pieces])
        metres = np.concatenate([each.metres for each in pieces])
        is_void = (metres == 0) | (metres > reach[1])
        angles, moved = self._seen_now(spun, np.where(is_void, _FAR, metres))
        ranges = np.where(is_void, np.inf, np.where(metres < reach[0], -np.inf, moved.clip(*reach)))
        first, increment = self._mount.beam_pattern(beams)
        bins = ((angles - first + increment / 2) % math.tau / increment).astype(int)
        ages = np.where(bins < beams, np.abs(spun - spun[-1]) / math.tau, np.inf)
        newer, older = np.full((2, beams), np.nan, np.float32)
        for nearest, chosen in (newer, ages < 1), (older, ages < _KEPT_TURNS):
            np.fmin.at(nearest, bins[chosen], ranges[chosen].astype(np.float32))
        filled = np.where(np.isnan(newer), older, newer)
        # As float32, which is what the limits will be in a message.
        least, greatest = np.array(reach, np.float32).tolist()
        return Scan(stamp, first, increment, least, greatest, filled)

    def _seen_now(self, angles: Array, metres: Array) -> tuple[Array, Array]:
        now_from_odom = self._pieces[-1].sensor.inverse()
        sense = -1 if self._mount.upside_down else 1
        then = [now_from_odom.compose(each.sensor) for each in self._pieces]
        x, y, yaw = np.repeat(then, [len(each.angles) for each in self._pieces], axis=0).T
        directions = yaw + sense * angles
        x, y = x + metres * np.cos(directions), y + metres * np.sin(directions)
        return sense * np.arctan2(y, x), np.hypot(x, y)
