"""What a drone knows of the others: only what the radio delivers."""

import math
from collections.abc import Sequence

import numpy as np

from alight.flight.states import Broadcast
from alight.geometry import Array
from alight.quadrotor.autopilot import HOLD_SECONDS
from alight.quadrotor.motion import Motion
from alight.quadrotor.planes import FAR
from alight.quadrotor.vectors import lengths
from alight.readings import hangs
from alight.worlds.world import Cylinder

LOST_AFTER = 0.5
"""Seconds without news, after which a drone is an obstacle."""
_COLUMN_RADIUS, _COLUMN_HEADROOM, _NOTICING_SECONDS = 0.2, 0.3, 0.25
_STEADYING_SECONDS, _TWIST_ERROR = 0.1, 0.7
_LEAP, _NOISES, _ACCELERATION, _SPIKE_SECONDS = 0.15, 6.0, 6.0, 0.15
_ON_THE_FLOOR, _LANDING_SPEED = 0.15, 0.25


def landing_seconds(heights: Array) -> Array:
    """The longest that drones take to hold, and come down."""
    return 2 * HOLD_SECONDS + heights / _LANDING_SPEED


class Neighbours:
    """One row a drone. The pilot's own come first; any others are added as they are heard of."""

    def __init__(self, own_names: Sequence[str]) -> None:
        self.names, count = list(own_names), len(own_names)
        self.positions, self._told = np.full((2, count, 3), FAR)
        self.velocities = np.zeros((count, 3))
        """Differenced, as a policy knows them: peers on board hear of nothing but positions."""
        self.steady_velocities = np.zeros((count, 3))
        """As told where that fits the positions, or else smoothed."""
        self.is_off = np.zeros(count, bool)
        """Its position has leapt, and is not believed until it is back or has had time to land."""
        self.stamps, self._leaps = np.full(count, math.nan), np.zeros((count, 3))
        self._heard_at, self._told_at = np.full((2, count), -math.inf)
        self._selves = np.diag_indices(count)
        self._rows: tuple[tuple[str, ...], Array] = (), np.zeros(0, int)

    def hear(self, now: float, broadcast: Broadcast, noise: float) -> None:
        """`noise` is the standard deviation of a position."""
        rows, (told, _, twists, _) = self._rows_of(broadcast.names), broadcast.states
        # A stream that repeats its stamp is frozen, and no news.
        is_news = (np.abs(told) < 10 * FAR).all(axis=1) & (self.stamps[rows] != broadcast.stamp)
        # So is one that has a drone fly, and stay exactly where it was.
        is_news &= ~hangs(told, self._told[rows], twists)
        if (is_lost := self.is_lost(now)[rows]).any():
            # Once it holds, it would seem to be back where its position froze.
            is_news &= ~(is_lost & hangs(told, self._told[rows], self.steady_velocities[rows]))
        rows, told, twists = rows[is_news], told[is_news], twists[is_news]
        seconds, moves = broadcast.stamp - self.stamps[rows], told - self._told[rows]
        is_timed = (seconds > 0) & (seconds < LOST_AFTER)
        # After a queue has been emptied, more has happened than the time since the last news.
        passed = np.maximum(now - self._told_at[rows], np.where(seconds < 4, seconds, 0))
        is_believed, is_smooth = self._judge(now, rows, moves, np.minimum(passed, 10), noise)
        self._told[rows], self._told_at[rows], self.stamps[rows] = told, now, broadcast.stamp
        seconds = np.where(is_timed, seconds, math.inf)[:, None]
        steady = self.steady_velocities[rows]
        velocities = np.where(is_smooth[:, None], moves / seconds, steady * is_timed[:, None])
        steady += (velocities - steady) * np.minimum(seconds / _STEADYING_SECONDS, 1)
        fits = twists.any(axis=1) & (np.abs(twists - velocities).max(axis=1) < _TWIST_ERROR)
        steady[fits], rows = twists[fits], rows[is_believed]
        self.velocities[rows] = velocities[is_believed]
        self.steady_velocities[rows] = steady[is_believed]
        self.positions[rows], self._heard_at[rows] = told[is_believed], now

    def _judge(
        self, now: float, rows: Array, moves: Array, seconds: Array, noise: float
    ) -> tuple[Array, Array]:
        """Which positions are believed, and which have moved as a drone can."""
        speeds = lengths(self.steady_velocities[rows])
        reach = _LEAP + _NOISES * noise + (speeds + _ACCELERATION * seconds) * seconds
        is_smooth = np.square(moves).sum(axis=1) < reach * reach
        if is_smooth.all() and not self._leaps.any():
            return is_smooth, is_smooth
        leaps = self._leaps[rows] + moves * ~is_smooth[:, None]
        unheard = now - self._heard_at[rows]
        is_down = (self.positions[rows, 2] < _ON_THE_FLOOR) | self._has_landed(now)[rows]
        is_back = ~is_smooth & (np.square(leaps).sum(axis=1) < reach * reach)
        leaps[is_down | is_back] = 0
        is_believed = ~leaps.any(axis=1)
        self._leaps[rows], self.is_off[rows] = leaps, ~is_believed & (unheard > _SPIKE_SECONDS)
        return is_believed, is_smooth

    def _has_landed(self, now: float) -> Array:
        """(all,) bool: it has been unheard for as long as it takes to hold, and come down."""
        return np.asarray(now - self._heard_at > landing_seconds(self.positions[:, 2]))

    def silences(self, now: float) -> Array:
        """(all,) seconds since each was heard of, up to when it is lost."""
        return np.minimum(now - self._heard_at, LOST_AFTER)

    def is_lost(self, now: float) -> Array:
        """(all,) bool, also of those never heard of."""
        return np.asarray(now - self._heard_at > LOST_AFTER)

    def columns(self, now: float, motion: Motion) -> dict[int, Cylinder]:
        """By row. A lost drone brakes, holds and lands: it may be anywhere below where it stops."""
        lost = np.flatnonzero(self.is_lost(now) & np.isfinite(self._heard_at)).tolist()
        if not lost:
            return {}
        velocities = self.steady_velocities[lost]
        ways = velocities * (motion.stopping_seconds(velocities) + motion.delay + _NOTICING_SECONDS)
        stops, slides = self.positions[lost] + ways, np.hypot(*ways[:, :2].T)
        heights = np.maximum(stops[:, 2], self.positions[lost, 2])
        tops = np.where(self._has_landed(now)[lost], 0, heights) + _COLUMN_HEADROOM
        return {
            row: Cylinder(x, y, _COLUMN_RADIUS + min(slide / 2, 0.4), 0.0, top)
            for row, (x, y, _), slide, top in zip(lost, stops.tolist(), slides, tops, strict=True)
        }

    def offsets(self, now: float, own_positions: Array) -> Array:
        """(own, all, 3) to each drone that is heard of; far away for the rest, and for itself."""
        # Laid out axis by axis, since NumPy is several times slower along rows of three.
        planes = np.subtract(self.positions.T[:, None], own_positions.T[:, :, None], order="C")
        offsets = planes.transpose(1, 2, 0)
        if (is_lost := self.is_lost(now)).any():
            offsets[:, is_lost] = FAR
        offsets[self._selves] = FAR
        return offsets

    def _rows_of(self, names: tuple[str, ...]) -> Array:
        if names != self._rows[0]:
            newcomers = Neighbours([x for x in dict.fromkeys(names) if x not in self.names])
            self.names += newcomers.names
            for field, rows in vars(newcomers).items():
                if isinstance(rows, np.ndarray):
                    setattr(self, field, np.concatenate([getattr(self, field), rows]))
            self._rows = names, np.array([self.names.index(name) for name in names], int)
        return self._rows[1]
