"""When and where drones have touched something. They have no bumpers, so a contact is a jolt that
their thrust does not explain, or the operator's mark. All is in the map frame."""

import math
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from alight.flight.states import States
from alight.geometry import GRAVITY, Array
from alight.quadrotor.rotations import up_of
from alight.quadrotor.scalars import clamp
from alight.quadrotor.vectors import components, lengths
from alight.robots.quadrotor import Sensors

_JOLT, _NOISES = 0.08, 6.0  # In m/s, and deviations of the velocity's noise.
_LONGEST_STEP, _STEADY_SECONDS = 0.1, 0.3
_MOST_CLIMB = 1.3 * GRAVITY  # No reading tells the thrust, so any that a drone can give is sound.
_SPIKE_SECONDS, _MARK_SECONDS = 0.2, 1.0  # A spike has passed by then; a person marks so late.
_REELING_SECONDS = 2.0  # What a drone hits as it reels from one contact tells nothing.
_LEVEL = np.array([1, 1, 0])


class Snapshot(NamedTuple):
    time: float
    positions: Array
    velocities: Array
    jolts: Array
    """(n, 3) the change in velocity that nothing explains, over the least that would be a jolt."""
    is_sound: Array


class Contact(NamedTuple):
    drone: int
    positions: Array
    """(k, n, 3) of all drones, in a few steps around it."""
    position: Array
    away: Array
    """The unit vector that leads away from what it has touched."""
    is_felt: bool
    """Otherwise it was only marked, and `away` is merely the way that the drone came."""


class Contacts:
    """Arrays have one row a drone."""

    def __init__(self, count: int) -> None:
        self.history: deque[Snapshot] = deque()
        """Of the last second or so, oldest first."""
        self._leans, self._steady, self._swings = np.zeros((3, count, 3))
        self._suspected: dict[int, tuple[float, bool]] = {}
        self._touched_at = np.full(count, -math.inf)

    def watch(
        self, now: float, own: States, is_sound: Array, marked: Iterable[int], sensors: Sensors
    ) -> list[Contact]:
        """Once a step. A drone `is_sound` (n,) if it flies, and its state is new and believed.
        Returns the contacts that have just become certain."""
        jolts = self._jolts(now, own, is_sound, sensors)
        self.history.append(Snapshot(now, own.positions, own.velocities, jolts, is_sound))
        while now - self.history[0].time > _MARK_SECONDS + _SPIKE_SECONDS:
            self.history.popleft()
        for drone in np.flatnonzero(lengths(jolts) > 1).tolist():
            self._suspected.setdefault(drone, (now, False))
        for drone in marked:
            self._suspected[drone] = self._suspected.get(drone, (now,))[0], True
        due = [x for x, (at, _) in self._suspected.items() if now - at >= _SPIKE_SECONDS]
        contacts = (self._judge(drone, *self._suspected.pop(drone)) for drone in due)
        return [each for each in contacts if each is not None]

    def _jolts(self, now: float, own: States, is_sound: Array, sensors: Sensors) -> Array:
        ups = np.array(up_of(components(own.orientations))).T
        before, self._leans = self._leans, ups * _LEVEL / np.maximum(ups[:, 2:], 0.5)
        swings, self._swings = self._swings, GRAVITY * (self._leans - before)
        if not self.history or not 0 < (seconds := now - self.history[-1].time) < _LONGEST_STEP:
            return np.zeros_like(ups)
        changes = own.velocities - self.history[-1].velocities
        climbs = clamp(changes[:, 2:] / seconds, -_MOST_CLIMB, _MOST_CLIMB)
        thrusts = (before + self._leans) / 2 * (GRAVITY + climbs) + climbs * (1 - _LEVEL)
        counts = (is_sound & self.history[-1].is_sound)[:, None]
        jolts = (changes - (thrusts + self._steady) * seconds) * counts
        # Drag and wind change slowly.
        self._steady += clamp(jolts, -_JOLT, _JOLT) * _LEVEL / _STEADY_SECONDS
        # The attitude is newer than the velocity, which shows while the drone swings round.
        least = (
            _JOLT + _NOISES * sensors.velocity_noise + lengths(swings) * (sensors.delay + seconds)
        )
        return np.asarray(jolts / least[:, None])

    def _judge(self, drone: int, at: float, is_marked: bool) -> Contact | None:
        history = list(self.history)
        jolts = np.array([each.jolts[drone] for each in history])
        times, sizes = np.array([each.time for each in history]), lengths(jolts)
        is_recent = times >= at - _MARK_SECONDS * is_marked
        # Of several jolts the first counts. With none, the greatest hint of one does.
        step = max(int(np.where(is_recent, np.minimum(sizes, 1), -1).argmax()), 1)
        if step >= len(history) or not history[step].is_sound[drone]:
            return None
        is_felt, before = bool(sizes[step] >= 1), history[step - 1].velocities[drone]
        if not (is_marked or _lasts(history[step - 1 :], drone)):
            return None
        last, self._touched_at[drone] = self._touched_at[drone], at
        if at - last < _REELING_SECONDS:
            return None
        away = jolts[step] if is_felt else -before
        near = history[step - 1 : step + 2] if is_felt else history
        positions = np.array([each.positions for each in near])
        away = away / (np.linalg.norm(away) + 1e-9)
        return Contact(drone, positions, history[step].positions[drone], away, is_felt)


def _lasts(history: list[Snapshot], drone: int) -> bool:
    """A spike in the readings is taken back, and a contact is not. `history` begins before both."""
    jolts = np.array([each.jolts[drone] for each in history[1:]])
    is_taken_back = (jolts[1:] @ jolts[0]).min(initial=0) < -0.6 * jolts[0] @ jolts[0]
    return not is_taken_back and all(each.is_sound[drone] for each in history[:3])
