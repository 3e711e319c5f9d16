"""Each drone's newest sound state, and how old it is."""

import math

import numpy as np

from alight.flight.states import States, SwarmReadings
from alight.geometry import Array
from alight.readings import hangs
from alight.robots.quadrotor import Sensors
from alight_policies.runtime.swarm.lags import LONGEST, Slips
from alight_policies.runtime.swarm.reckoning import Reckoning

_ABSURD, _SPIKE_SECONDS = 1e4, 0.15
_CLOCK_SECONDS = 4.0
_RESTING_SPEED, _RESTING_SECONDS = 0.05, 1.0


class Estimates:
    """Arrays have one row a drone. Times are on the pilot's clock, which may not be the stamps'."""

    def __init__(self, count: int) -> None:
        self.own, self.reckoning = States.at_rest(count), Reckoning(count)
        """A position that cannot be believed is replaced by the reckoned one."""
        self.is_news, self._hangs = np.zeros((2, count), bool)
        self.read_at, self.agreed_at, self._moved_at = np.full((3, count), -math.inf)
        """When a state last came, and when one last agreed with the reckoning."""
        self.stamps, self.stamped_late = np.full(count, math.nan), np.zeros(count)
        """The second is in seconds, beyond the usual difference of the two clocks."""
        self.slips = Slips(count)
        self._told, self._skews = np.zeros((count, 13)), np.zeros(count)

    def take(
        self, now: float, readings: SwarmReadings, expected: Array, phases: Array, sensors: Sensors
    ) -> None:
        """`expected` (n, 3) are the velocities that the commands should have brought about."""
        count = len(phases)
        stamps = np.full(count, readings.stamp) if readings.stamps is None else readings.stamps
        told = np.hstack(readings.own)
        is_new = readings.fresh & (np.abs(told) < _ABSURD).all(axis=1) & (stamps != self.stamps)
        told = np.where(is_new[:, None], told, self._told)
        new = States(told[:, :3], told[:, 3:7], told[:, 7:10], told[:, 10:])
        is_new &= np.abs(np.square(new.orientations).sum(axis=1) - 1) < 0.01
        # Told to hold, a drone that hangs would seem sound again.
        moving = np.column_stack([new.velocities, expected, self._hangs])
        np.copyto(self._hangs, hangs(told, self._told, moving), where=is_new)
        is_new &= ~self._hangs
        passed = np.minimum(now - self.read_at, _ABSURD)
        by_stamps = stamps - self.stamps
        is_sane = (by_stamps > 0) & (by_stamps < passed + LONGEST)
        seconds = np.array([passed, np.where(is_sane, by_stamps, passed)])
        is_sound = self.reckoning.follow(self.own, new, seconds, is_new, sensors)
        if (is_free := is_new & self._may_be_moved(now, new, phases)).any():
            self.reckoning.believe(is_free, new)
            self.slips.forget(is_free)
        self.is_news = is_news = is_sound | is_free
        is_off = self.reckoning.is_off
        if (is_distrusted := is_news & self.is_distrusted(now)).any():
            # It may be the velocity that is wrong, so the commands now say how the drone moves.
            by = (expected - new.velocities) * np.minimum(passed, _SPIKE_SECONDS)[:, None]
            self.reckoning.steer(is_distrusted, by)
        new = self._believed(new)
        self.slips.watch(self.own, new, passed * (is_news & ~is_free))
        self.own = new
        self._time(now, stamps, is_sane)
        self._told, self.agreed_at[is_news & ~is_off] = told, now

    def is_distrusted(self, now: float) -> Array:
        """(n,) bool: its estimate has disagreed with the reckoning for longer than a spike."""
        return np.asarray(self.reckoning.is_off & (now - self.agreed_at > _SPIKE_SECONDS))

    def doubt_stamps(self, drones: Array, seconds: float) -> None:
        """Clocks drift apart, so a lateness that only stamps tell of fades with the `seconds`."""
        faded = self.stamped_late * drones * min(seconds / _CLOCK_SECONDS, 1)
        self.stamped_late -= faded
        self._skews += faded

    def _believed(self, new: States) -> States:
        if (is_off := self.reckoning.is_off[:, None]).any():
            new = new._replace(positions=np.where(is_off, self.reckoning.positions, new.positions))
        if self.is_news.all():
            return new
        parts = zip(new, self.own, strict=True)
        return States(*(np.where(self.is_news[:, None], part, old) for part, old in parts))

    def _may_be_moved(self, now: float, new: States, phases: Array) -> Array:
        """On the ground a drone may be carried, and its estimator reset."""
        is_moving = np.abs(new.velocities[:, 2]) > _RESTING_SPEED
        self._moved_at[(phases != "landing") | is_moving] = now
        is_down = (phases == "landed") | (now - self._moved_at > _RESTING_SECONDS)
        return np.asarray(is_down | np.isinf(self.read_at))

    def _time(self, now: float, stamps: Array, is_sane: Array) -> None:
        """Lateness grows no faster than time passes: any other step is of a clock."""
        offsets, is_news = now - stamps, self.is_news
        if not is_sane.all():
            is_first = np.isinf(self.read_at)
            # The pilot's clock may be the stamps' own. If it is merely near, that soon fades.
            kept = np.where(is_first, offsets * ((offsets > 0) & (offsets < LONGEST)), 0.0)
            np.copyto(self._skews, offsets - kept - self.stamped_late, where=is_news & ~is_sane)
        late = np.fmax(offsets - self._skews, 0)
        np.copyto(self.stamped_late, late, where=is_news)
        np.copyto(self._skews, np.minimum(self._skews, offsets), where=is_news)
        np.copyto(self.stamps, stamps, where=is_news)
        self.read_at[is_news] = now
