"""Which way the lidar can see. Silence is open floor only on a bearing that is known to work."""

import math

import cv2
import numpy as np

from alight.geometry import Array, Pose
from alight.ground.scan import WIDEST_POST, Beams, beam_directions, is_masked, sector_of
from alight.readings import Scan
from alight.robots.ground import Lidar
from alight_policies.runtime.nav.trust.bearings import (
    BEARINGS,
    OFF_AHEAD,
    bearings_of,
    filtered,
    flags_at,
    nearest_by_bearing,
    odd_degrees,
    runs_of,
)
from alight_policies.runtime.nav.trust.flow import FASTEST_WALK, View

# Degrees: what a post may hide beside the robot's way, and the least gap that matters right in it.
_POST, _GAP = round(math.degrees(WIDEST_POST)) + 4, 9
_WAY, _MIDDLE = 45, 5  # Degrees to either side of the direction of travel.
_MUTE = 41  # Degrees of NaN: fewer may be a wall that is seen edge on.
_LEAST_SIGHT, _MOVED, _STRIDE = 0.8, 0.05, 0.5  # Metres.
SURE_RANGE = 0.8  # Of the lidar's, within which a return does not fade.
# Times in a row that a bearing has missed what it had to see. Only the way ahead is tested.
_DOUBTED, _DEAD, _DEAD_ASIDE = 2, 4, 10


class Coverage:
    """A bearing is proven by a return, and doubted again once it misses what was just seen."""

    def __init__(self, lidar: Lidar, turn: float = 0.0) -> None:
        self._farthest, self._degrees = lidar.range_max, 0
        self._is_proven, self._misses = np.zeros(BEARINGS, bool), np.zeros(BEARINGS, int)
        self.use_lidar(lidar, turn)
        self._shadows, self._says_open = np.zeros(BEARINGS, bool), False
        self.profile = np.full(BEARINGS, np.inf)
        """The last scan's ranges by bearing."""
        self.unseen = np.ones(BEARINGS, bool)
        self.is_blind_ahead = self.is_blind_behind = True
        self.has_seen_nothing = False
        self.sight = _LEAST_SIGHT
        """Metres to which the lidar has been seen to reach. No floor beyond is known to be free."""
        self.lapses = 0.0
        """About how often bearings have come into doubt in the last twenty scans."""
        self.untried: Array | None = None
        """The bearings in the robot's way that should see, and have yet to."""
        self.dead: list[Array] = []
        """Stretches of bearings that should see, and do not."""

    def use_lidar(self, lidar: Lidar, turn: float) -> None:
        """What is known of each bearing turns with the lidar."""
        self._mount = np.array([lidar.x, lidar.y])
        angles = np.linspace(-0.5, 0.5, 4 * BEARINGS) * lidar.field_of_view
        directions = beam_directions(lidar, angles[~is_masked(lidar, angles)]) + turn
        self._in_view = _flags_towards(directions)
        self._slit = odd_degrees(2 * lidar.field_of_view / lidar.beams)
        before, self._degrees = self._degrees, round(math.degrees(lidar.yaw + turn))
        self._is_proven = np.roll(self._is_proven, self._degrees - before) & self._in_view
        self._misses = np.roll(self._misses, self._degrees - before)

    @property
    def dead_ahead(self) -> list[Array]:
        return [run for run in self.dead if _hides_way(run, OFF_AHEAD)]

    @property
    def is_untried_in_the_middle(self) -> bool:
        return self.untried is not None and bool(OFF_AHEAD[self.untried].min() <= 2 * _MIDDLE)

    def add(self, beams: Beams, scan: Scan, shadows: Array) -> None:
        """`shadows` are the bearings that the robot's own body hides."""
        self._farthest = scan.range_max if 0 < scan.range_max < math.inf else self._farthest
        self._says_open |= bool(np.count_nonzero(scan.ranges == np.inf) >= _GAP)
        profile = nearest_by_bearing(sector_of(beams.directions, BEARINGS), beams.ranges)
        self.profile = np.where(profile < 0.99 * self._farthest, profile, np.inf)
        has_return, is_mute = np.isfinite(self.profile), self._mute_stretches(beams)
        self._is_proven = (self._is_proven & ~is_mute) | has_return
        self._misses = (self._misses + is_mute) * ~has_return
        self.sight, self.lapses = max(self.sight, self._farthest_return()), 0.95 * self.lapses
        self._shadows, self.has_seen_nothing = shadows, not self._is_proven.any()
        self._conclude()

    def compare(self, before: View, after: View, move: Pose, counts: bool) -> None:
        """`after` is the last scan, and `move` leads to it. Only one comparison of each stretch of
        time `counts` towards a bearing's misses."""
        is_silent = np.isinf(self.profile)
        silent = filtered(is_silent, cv2.MORPH_ERODE, self._slit) & self._in_view
        if not silent.any() or not self._missed(before.returns, move, silent).any():
            return
        missed = self._missed(self._standing(before, after, move), move, silent)
        self._misses += missed & counts
        doubted = missed & (self._misses >= _DOUBTED)
        for run in runs_of(missed):
            doubted[run] |= len(run) + self._slit > _GAP
        if (doubted & self._is_proven).any():
            self.lapses, self.sight = self.lapses + 1, self._farthest_return()
        if doubted.any():
            for run in runs_of(is_silent):
                self._is_proven[run] &= not doubted[run].any()
            self._conclude()

    def _standing(self, before: View, after: View, move: Pose) -> Array:
        """The earlier returns, without those that may have walked to where there are new ones."""
        earlier, later = before.returns @ (1, 1j), move.to_parent(after.outline)
        later = later[self._is_proven[bearings_of(later - self._mount)]] @ (1, 1j)
        gaps = np.abs(later[:, None] - earlier)
        is_new = gaps.min(axis=1) > _MOVED + 0.03 * np.abs(later)
        stride = _STRIDE + FASTEST_WALK * (after.stamp - before.stamp)
        return before.returns[gaps[is_new].min(axis=0, initial=np.inf) > stride]

    def _farthest_return(self) -> float:
        return float(self.profile.max(initial=_LEAST_SIGHT, where=self.profile < np.inf))

    def _mute_stretches(self, beams: Beams) -> Array:
        """Some drivers say NaN for no return. One that can say +inf means that it does not know."""
        is_nan = np.isnan(beams.ranges)
        if not self._says_open or np.count_nonzero(is_nan) < _GAP:
            return np.zeros(BEARINGS, bool)
        mute = filtered(_flags_towards(beams.directions[is_nan]), cv2.MORPH_CLOSE, self._slit)
        return filtered(mute & ~_flags_towards(beams.directions[~is_nan]), cv2.MORPH_OPEN, _MUTE)

    def _missed(self, earlier: Array, move: Pose, silent: Array) -> Array:
        """By bearing. What recedes is left out: if it is dark, it may fade at any range."""
        offsets = move.to_child(earlier) - self._mount
        ranges, before = np.hypot(*offsets.T), np.hypot(*(earlier - self._mount).T)
        is_sure = ranges < np.minimum(before + 0.02, SURE_RANGE * self._farthest)
        expected = flags_at(bearings_of(offsets[is_sure]))
        return np.asarray(silent & filtered(expected, cv2.MORPH_CLOSE, self._slit))

    def _conclude(self) -> None:
        is_proven, shadows = self._is_proven & ~self._shadows, self._shadows
        self.unseen = filtered(~is_proven, cv2.MORPH_OPEN, self._slit)
        # What a post hides comes out from behind it, as the robot nears.
        runs = [run for run in runs_of(self.unseen) if len(run) > _POST or not shadows[run].any()]
        self.is_blind_ahead = any(_hides_way(run, OFF_AHEAD) for run in runs)
        self.is_blind_behind = any(_hides_way(run, 180 - OFF_AHEAD) for run in runs)
        runs = runs_of(self.unseen & self._in_view & ~shadows)
        self.untried = next((run for run in runs if _hides_way(run, OFF_AHEAD)), None)
        self.dead = [
            run
            for run in runs
            if len(run) >= _GAP
            and self._misses[run].max() >= (_DEAD if _hides_way(run, OFF_AHEAD) else _DEAD_ASIDE)
        ]


def _flags_towards(directions: Array) -> Array:
    return flags_at(sector_of(directions, BEARINGS))


def _hides_way(run: Array, off_course: Array) -> bool:
    least = int(off_course[run].min())
    return (len(run) > _POST and least <= _WAY) or (len(run) >= _GAP and least <= _MIDDLE)
