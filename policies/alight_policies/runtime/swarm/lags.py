"""How late one signal follows another, found from the signals: no clock can mislead it."""

import math

import numpy as np

from alight.flight.states import States
from alight.geometry import Array

STEP, SLOTS = 0.04, 42
LONGEST = STEP * (SLOTS - 2)
_MEMORY_SECONDS, _EXPLAINED = 1.0, 0.5
_SLIP_SECONDS, _CRAWL, _JITTER_SECONDS = 6.0, 0.22, 0.06  # The second is in m/s.
_SLOTS = np.arange(SLOTS)[:, None]


class Trail:
    """The recent past of one vector a drone."""

    def __init__(self, count: int) -> None:
        self.values = np.zeros((SLOTS, count, 3))
        """Newest first, STEP apart."""
        self._at = -math.inf

    def advance(self, now: float) -> int:
        """The newest value holds until `now`. Returns by how many slots the rest have aged."""
        steps = int(min((now - self._at) / STEP + 0.5, SLOTS))
        self._at = now if steps == SLOTS else self._at + steps * STEP
        if steps:
            self.values = self.values[np.maximum(_SLOTS[:, 0] - steps, 0)]
        return steps


class LagFinder:
    """Keeps each drone's lag until another explains much more of what has lately been seen."""

    def __init__(self, count: int, noticeable: float) -> None:
        """`noticeable` is the least gain worth a change, as a squared error times seconds."""
        self._errors, self._slots = np.zeros((SLOTS, count)), np.zeros(count, int)
        self._noticeable, self._drones = noticeable, np.arange(count)

    @property
    def lags(self) -> Array:
        """In seconds; zero until one has been found."""
        return STEP * self._slots

    def compare(
        self, errors: Array, is_news: Array, least: float, halts: Array | None = None
    ) -> None:
        """Once a STEP. `errors` (SLOTS, n) are squared, of each lag; no lag is under `least`. A lag
        grows beyond its slot in `halts` (n,) only by explaining much more than that one."""
        self._errors += STEP * is_news * (errors - self._errors / _MEMORY_SECONDS)
        first = min(round(least / STEP), SLOTS - 1)
        slots = np.maximum(self._slots, first)
        # While no answer has come, all longer lags fit alike: the nearest is taken.
        costs = self._errors + 0.05 * self._noticeable * np.abs(_SLOTS - slots)
        if halts is not None:
            costs[(halts < _SLOTS) & (slots < halts)] = math.inf
        best = first + costs[first:].argmin(axis=0)
        kept, offered = self._errors[slots, self._drones], self._errors[best, self._drones]
        self._slots = np.where(offered < _EXPLAINED * kept - self._noticeable, best, self._slots)

    def forget(self, drones: Array) -> None:
        self._errors[:, drones], self._slots[drones] = 0, 0


class Slips:
    """Readings that fall behind cover less of a drone's way than its velocity does in the time
    that passes. Unlike a lag, that shows in a steady cruise, whatever their stamps say."""

    def __init__(self, count: int) -> None:
        self._lost = np.zeros(count)

    @property
    def seconds(self) -> Array:
        """(n,) by which they have lately fallen behind."""
        return np.maximum(self._lost - _JITTER_SECONDS, 0)

    def watch(self, last: States, new: States, passed: Array) -> None:
        """`passed` (n,) are the seconds from `last` to `new`, or zero to leave a drone out."""
        velocities = new.velocities
        ways = (last.velocities + velocities) * passed[:, None] / 2
        short = ((last.positions + ways - new.positions) * velocities).sum(axis=1) * (passed > 0)
        lost = short / (np.square(velocities).sum(axis=1) + _CRAWL**2)
        # It fades, since a queue may empty unseen while the drone hovers.
        kept = self._lost * np.exp(-passed / _SLIP_SECONDS)
        self._lost = np.maximum(kept + lost, -_JITTER_SECONDS)

    def forget(self, drones: Array) -> None:
        self._lost[drones] = 0
