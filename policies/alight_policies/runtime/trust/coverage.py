"""Which way the lidar can see. Silence is open floor only on a bearing that is known to work."""

import math

import cv2
import numpy as np

from alight.geometry import Array, Pose
from alight.robots import Lidar
from alight.scan import WIDEST_POST, Beams, beam_directions, is_masked, sector_of
from alight_policies.runtime.trust.bearings import (
    BEARINGS,
    OFF_AHEAD,
    bearings_of,
    filtered,
    nearest_by_bearing,
    profile_of,
    runs_of,
)

# Degrees: what a post may hide beside the robot's way, and the least gap that matters right in it.
_POST, _GAP = round(math.degrees(WIDEST_POST)) + 4, 9
_WAY, _MIDDLE = 45, 5  # Degrees to either side of the direction of travel.
_SURE_RANGE = 0.8  # Of the lidar's, within which a return does not fade.
_DOUBTED, _DEAD = 2, 4  # Times in a row that a bearing has missed what it had to see.
_FASTEST_MOVER = 2.0


class Coverage:
    """A bearing is proven by a return, and doubted again once it misses what was just seen."""

    def __init__(self, lidar: Lidar, turn: float = 0.0) -> None:
        self._mount, self._farthest = np.array([lidar.x, lidar.y]), lidar.range_max
        angles = np.linspace(-0.5, 0.5, 4 * BEARINGS) * lidar.field_of_view
        directions = beam_directions(lidar, angles[~is_masked(lidar, angles)]) + turn
        self._in_view = _flags_at(directions)
        self._slit = 2 * math.ceil(math.degrees(lidar.field_of_view / lidar.beams)) + 1
        self._is_proven, self._misses = np.zeros(BEARINGS, bool), np.zeros(BEARINGS, int)
        self._shadows, self._says_open = np.zeros(BEARINGS, bool), False
        self.profile = np.full(BEARINGS, np.inf)
        """The last scan's ranges by bearing."""
        self.unseen = np.ones(BEARINGS, bool)
        self.is_blind_ahead = self.is_blind_behind = True
        self.has_seen_nothing = False
        self.untried: Array | None = None
        """The bearings in the robot's way that should see, and have yet to."""
        self.dead: list[Array] = []
        """Stretches of bearings that should see, and do not."""

    @property
    def dead_ahead(self) -> list[Array]:
        return [run for run in self.dead if _hides_way(run, OFF_AHEAD)]

    @property
    def is_untried_in_the_middle(self) -> bool:
        return self.untried is not None and bool(OFF_AHEAD[self.untried].min() <= 2 * _MIDDLE)

    def add(self, beams: Beams, range_max: float, shadows: Array) -> None:
        """`shadows` are the bearings that the robot's own body hides."""
        self._farthest = range_max if 0 < range_max < math.inf else self._farthest
        profile = profile_of(beams)
        self.profile = np.where(profile < 0.99 * self._farthest, profile, np.inf)
        has_return, is_mute = np.isfinite(self.profile), self._mute_stretches(beams)
        self._is_proven = (self._is_proven & ~is_mute) | has_return
        self._misses = (self._misses + is_mute) * ~has_return
        self._shadows, self.has_seen_nothing = shadows, not self._is_proven.any()
        self._conclude()

    def compare(self, earlier: Array, move: Pose, seconds: float) -> None:
        """With an earlier scan's returns (n, 2), in whose base_link `move` leads to the last."""
        is_silent = np.isinf(self.profile)
        silent = filtered(is_silent, cv2.MORPH_ERODE, self._slit) & self._in_view
        if not silent.any():
            return
        expected = self._expected(earlier, move)
        missed = silent & filtered(np.isfinite(expected), cv2.MORPH_CLOSE, self._slit)
        self._misses += missed
        doubted = missed & (self._misses >= _DOUBTED)
        for run in runs_of(missed):
            # What walks away leaves no hole in a wall, and uncovers only so much at a time.
            is_hole = not is_silent[(run[[0, -1]] + (-self._slit, self._slit)) % BEARINGS].any()
            is_sudden = math.radians(len(run)) * expected[run].min() > _FASTEST_MOVER * seconds
            doubted[run] |= len(run) + self._slit > _GAP and (is_hole or is_sudden)
        if doubted.any():
            for run in runs_of(is_silent):
                self._is_proven[run] &= not doubted[run].any()
            self._conclude()

    def _mute_stretches(self, beams: Beams) -> Array:
        """Some drivers say NaN for no return. One that can say +inf means that it does not know."""
        self._says_open |= bool(np.count_nonzero(np.isinf(beams.ranges)) >= _GAP)
        is_nan = np.isnan(beams.ranges)
        if not self._says_open or np.count_nonzero(is_nan) < _GAP:
            return np.zeros(BEARINGS, bool)
        mute = filtered(_flags_at(beams.directions[is_nan]), cv2.MORPH_CLOSE, self._slit)
        return filtered(mute & ~_flags_at(beams.directions[~is_nan]), cv2.MORPH_OPEN, _GAP)

    def _expected(self, earlier: Array, move: Pose) -> Array:
        """Ranges by bearing. What recedes is left out: if it is dark, it may fade at any range."""
        offsets = move.to_child(earlier) - self._mount
        ranges, before = np.hypot(*offsets.T), np.hypot(*(earlier - self._mount).T)
        is_sure = ranges < np.minimum(before + 0.02, _SURE_RANGE * self._farthest)
        return nearest_by_bearing(bearings_of(offsets[is_sure]), ranges[is_sure])

    def _conclude(self) -> None:
        is_proven, shadows = self._is_proven & ~self._shadows, self._shadows
        self.unseen = filtered(~is_proven, cv2.MORPH_OPEN, self._slit)
        # What a post hides comes out from behind it, as the robot nears.
        runs = [run for run in runs_of(self.unseen) if len(run) > _POST or not shadows[run].any()]
        self.is_blind_ahead = any(_hides_way(run, OFF_AHEAD) for run in runs)
        self.is_blind_behind = any(_hides_way(run, 180 - OFF_AHEAD) for run in runs)
        runs = runs_of(self.unseen & self._in_view & ~shadows)
        self.untried = next((run for run in runs if _hides_way(run, OFF_AHEAD)), None)
        self.dead = [run for run in runs if len(run) >= _GAP and self._misses[run].max() >= _DEAD]


def _flags_at(directions: Array) -> Array:
    return np.bincount(sector_of(directions, BEARINGS), minlength=BEARINGS) > 0


def _hides_way(run: Array, off_course: Array) -> bool:
    least = int(off_course[run].min())
    return (len(run) > _POST and least <= _WAY) or (len(run) >= _GAP and least <= _MIDDLE)
