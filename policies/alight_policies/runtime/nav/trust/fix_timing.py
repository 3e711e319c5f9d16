"""When each fix of `pose` was true, whatever its stamp says."""

import math
from collections import deque

import numpy as np

from alight.geometry import Pose
from alight.readings import PoseFix
from alight_policies.runtime.nav.trust.evidence import RULED_OUT, Evidence, surprise
from alight_policies.runtime.nav.trust.odometry import OdometryCheck

_AGES = np.arange(0.0, 3.2, 0.05)
_RECENT = -0.3, 2.0  # Seconds of age, beyond which a stamp must be from another clock.
_SHORTEST, _LONGEST = 0.3, 0.9  # Seconds between two fixes that are compared.
_SLACK, _SLACK_SHARE = 0.06, 0.15  # In metres and in radians.
_VAGUE = 0.6


class FixTiming:
    """The way from fix to fix is compared with odometry's: as stamped, and for each age."""

    def __init__(self, odometry: OdometryCheck) -> None:
        self._odometry, self._evidence = odometry, Evidence(1 + len(_AGES))
        self._age: float | None = None
        self._before: tuple[Pose, float, float] | None = None
        self._last: tuple[Pose, float, float] | None = None
        self.held: deque[tuple[float, PoseFix]] = deque()
        """Fixes that wait, after their arrival."""
        self._waited = 0.0

    def held_back(self, now: float, fix: PoseFix | None, seconds: float) -> PoseFix | None:
        """The newest fix that has waited for as long as odometry may be late. A fix can be placed
        in odometry's past, and not in its future."""
        if fix is not None:
            self.held.append((now, fix))
        due = None
        while self.held and self.held[0][0] <= now - seconds:
            arrived_at, due = self.held.popleft()
            self._waited = now - arrived_at
        return due

    def stamp_of(self, fix: PoseFix, newest: float, scans_offset: float | None) -> float:
        """On the clock of odometry, whose last stamp is `newest`. A localiser stamps by that or by
        the scans', which is `scans_offset` behind: the likelier makes the fix recent."""
        arrival = newest - self._waited
        stamps = (arrival,) if scans_offset is None else (fix.stamp, fix.stamp + scans_offset)
        stamp = min(stamps, key=lambda each: abs(newest - each))
        stamp = stamp if _RECENT[0] < newest - stamp < _RECENT[1] else arrival
        self._last = fix.pose, stamp, newest
        return stamp if self._age is None else newest - self._age

    def inspect(self) -> None:
        last, self._last = self._last, None
        if last is None or (self._before and 0 <= last[2] - self._before[2] < _SHORTEST):
            return
        before, self._before = self._before, last
        if before is None or not 0 < last[2] - before[2] < _LONGEST:
            return
        stamps = np.array([[stamp, *(newest - _AGES)] for _, stamp, newest in (before, last)])
        x, y, yaw = self._odometry.moves(stamps)
        move = before[0].inverse().compose(last[0])
        seen = np.array([[math.hypot(move.x, move.y)], [move.yaw]])
        driven = np.array([np.hypot(x, y), yaw])
        slack = _SLACK + _SLACK_SHARE * np.maximum(np.abs(seen), np.abs(driven))
        self._evidence.add(surprise(((driven - seen) / slack) ** 2).sum(axis=0))
        costs, plausible = self._evidence.costs, _AGES[self._evidence.plausible[1:]]
        if costs[0] < RULED_OUT:
            self._age = None
        elif np.ptp(plausible) < _VAGUE:
            self._age = float(np.average(_AGES, weights=np.exp(-costs[1:])))
