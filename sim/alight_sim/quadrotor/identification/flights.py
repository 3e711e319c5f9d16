"""A drone's log on even steps, and the steps of it in which the drone flew freely."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d
from scipy.signal import lfilter

from alight.geometry import GRAVITY, Array
from alight.quadrotor.logs import FlightLog
from alight.quadrotor.rotations import heading_of, to_world, up_of
from alight.quadrotor.vectors import components

LOWEST, PIECE_SECONDS, CHECK_SECONDS = 0.2, 2.0, 0.1
_LEAD_SECONDS = 1.0  # For the commands that are still on their way.
_LONGEST_GAP, _LONGEST_SECONDS, _PIECES_IN_A_ROW = 0.25, 3600.0, 5
_JOLT, _JOLT_SECONDS, _SHAKEN_SECONDS = 0.15, 0.08, 0.3  # The first in m/s.
_MOVING = 0.1  # In m/s.
_BY_STEP = "times", "velocities", "ups", "headings", "commands", "felt", "is_free", "is_used"


@dataclass(frozen=True)
class Flight:
    """Whole pieces of PIECE_SECONDS, with a row a step. Vectors are in the map frame, and a level
    one is a complex number, x + iy."""

    step: float
    times: Array
    """As in the log."""
    velocities: Array
    """(n, 3)."""
    ups: Array
    """(n, 3): the body's z."""
    headings: Array
    """Unit level vectors."""
    commands: Array
    """(n, 4), as in FlightLog: the mean around each step."""
    felt: Array
    """The level vector of what an accelerometer felt in the rotors' plane; 0 without one."""
    is_free: Array
    """It flew, was logged without gaps, and touched nothing."""
    is_used: Array
    """It is not held out, and suits the model that is fitted."""

    @classmethod
    def of(cls, log: FlightLog, commands: Array, step: float, most_seconds: float) -> "Flight":
        """Of a longer log, runs of pieces are taken that are evenly spread over its flight."""
        times, is_free = _times_of(log, commands, step, most_seconds)
        turns = components(log.orientations / np.linalg.norm(log.orientations, axis=1)[:, None])
        forward, left = np.zeros((2, len(log.times))) if log.forces is None else log.forces.T[:2]
        felt = to_world(turns, (forward, left, 0.0))[:2]
        logged = np.column_stack([log.velocities, *up_of(turns), *heading_of(turns), *felt])
        table = np.column_stack([np.interp(times, log.times, each) for each in logged.T])
        velocities, ups, headings = table[:, :3], table[:, 3:6], level(table[:, 6:])
        is_free &= ups[:, 2] > 0.3
        is_free &= ~_is_jolted(velocities, ups, is_free, step)
        is_used = np.ones_like(is_free)
        held = _held(commands, times, step)
        return cls(
            step, times, velocities, ups, headings, held, level(table[:, 8:]), is_free, is_used
        )

    @classmethod
    def joined(cls, flights: Sequence["Flight"]) -> "Flight":
        """One after the other. The last step of each is never free."""
        parts: Any = {x: np.concatenate([getattr(each, x) for each in flights]) for x in _BY_STEP}
        return replace(flights[0], **parts)

    def liveliest(self, seconds: float) -> "Flight":
        """The stretch of that length in which the commands changed most."""
        count, piece = round(seconds / PIECE_SECONDS), self.steps_in(PIECE_SECONDS)
        changes = np.abs(self.steady(level(self.commands))) * self.is_settled
        sums = np.convolve(changes.reshape(-1, piece).sum(axis=1), np.ones(count), "valid")
        first = int(sums.argmax()) if count * piece < len(self.times) else 0
        steps = slice(first * piece, (first + count) * piece)
        parts: Any = {name: getattr(self, name)[steps].copy() for name in _BY_STEP}
        parts["is_free"][-1] = False
        return replace(self, **parts)

    def steps_in(self, seconds: float) -> int:
        return round(seconds / self.step)

    @cached_property
    def is_settled(self) -> Array:
        """It is used, and has been free for long enough that all that acts on it is known."""
        lead = self.steps_in(_LEAD_SECONDS) | 1
        is_free = minimum_filter1d(self.is_free, lead, mode="constant", origin=lead // 2)
        return np.asarray(is_free & self.is_used)

    @cached_property
    def checks(self) -> tuple[Array, Array]:
        """The first and last steps of the intervals over which a model is compared with it."""
        length = self.steps_in(CHECK_SECONDS)
        firsts = np.arange(0, len(self.is_free) - length, length)
        firsts = firsts[self.is_settled[firsts] & self.is_settled[firsts + length - 1]]
        firsts = firsts[self.is_free[firsts + length]]
        return firsts, firsts + length

    @cached_property
    def pieces(self) -> Array:
        """The number of each check's piece."""
        return np.asarray(self.checks[0] // self.steps_in(PIECE_SECONDS))

    @property
    def moving_seconds(self) -> float:
        speeds = np.linalg.norm(self.velocities[self.checks[0]], axis=1)
        return CHECK_SECONDS * int((speeds > _MOVING).sum())

    def delayed(self, series: Array, seconds: float) -> Array:
        steps = np.arange(len(series))
        return np.asarray(np.interp(steps - seconds / self.step, steps, series))

    def lagging(self, series: Array, seconds: float) -> Array:
        """Through a first-order lag, as if the series were straight between its steps."""
        ratio = max(seconds, 1e-4) / self.step
        kept = math.exp(-1 / ratio)
        newest = 1 - ratio * (1 - kept)
        return np.asarray(lfilter([newest, 1 - kept - newest], [1, -kept], series))

    def gained(self, accelerations: Array, trailing: float = 0.0) -> Array:
        """In each check, by a velocity that is logged `trailing` seconds late."""
        sums = self.step * (np.cumsum(accelerations) - accelerations / 2)
        sums = self.delayed(sums, trailing) if trailing else sums
        return np.asarray(sums[self.checks[1]] - sums[self.checks[0]])

    def steady(self, series: Array) -> Array:
        """Less its mean in each piece."""
        pieces = series.reshape(-1, self.steps_in(PIECE_SECONDS))
        return np.asarray(pieces - pieces.mean(axis=1, keepdims=True)).ravel()

    def without_trends(self, misses: Array) -> Array:
        """One for each check, less their mean in its piece."""
        pieces = self.pieces
        sums = np.zeros(pieces.max(initial=0) + 1, misses.dtype)
        np.add.at(sums, pieces, misses)
        return np.asarray(misses - sums[pieces] / np.bincount(pieces)[pieces])


def level(vectors: Array) -> Array:
    return np.asarray(vectors[:, 0] + 1j * vectors[:, 1])


def scatter_of(misses: Any) -> float:
    """A standard deviation that a few outliers do not change. Level vectors count by part."""
    parts = np.ascontiguousarray(misses).view(float)
    return 1.48 * float(np.median(np.abs(parts))) if len(parts) else 0.0


def _times_of(
    log: FlightLog, commands: Array, step: float, most_seconds: float
) -> tuple[Array, Array]:
    """Of the steps that are taken, and whether the drone was aloft and logged in each."""
    piece, seconds = round(PIECE_SECONDS / step), min(np.ptp(log.times), _LONGEST_SECONDS)
    times = log.times[0] + step * np.arange(piece * (int(seconds / PIECE_SECONDS) + 1))
    is_free = np.interp(times, log.times, log.heights) > LOWEST
    for stamps in filter(len, (log.times, commands[:, 0])):
        gaps = np.diff(stamps, prepend=-np.inf, append=np.inf)
        is_free &= gaps[np.searchsorted(stamps, times, "right")] < _LONGEST_GAP
    runs = np.arange(len(times)) // (piece * _PIECES_IN_A_ROW)
    flown, most = np.unique(runs[is_free]), int(most_seconds / PIECE_SECONDS / _PIECES_IN_A_ROW)
    if len(flown) > most:
        flown = flown[np.linspace(0, len(flown) - 1, most).astype(int)]
    is_taken = np.isin(runs, flown if len(flown) else 0)
    is_free &= np.append(is_taken[1:], False)
    return times[is_taken], is_free[is_taken]


def _held(commands: Array, times: Array, step: float) -> Array:
    """Each holds until the next. Means keep the times at which they changed."""
    if len(commands) < 2:
        return np.zeros((len(times), 4))
    stamps = commands[:, 0]
    sums = np.cumsum(np.diff(stamps)[:, None] * commands[:-1, 1:], axis=0)
    around = times + np.array([[-step / 2], [step / 2]])
    ends = np.array([np.interp(around, stamps, np.append(0, each)) for each in sums.T])
    return np.asarray((ends[:, 1] - ends[:, 0]).T / step)


def _is_jolted(velocities: Array, ups: Array, is_free: Array, step: float) -> Array:
    """Around a contact, which changes the level velocity as no tilt and no wind does."""
    tilted = np.cumsum(GRAVITY * step * level(ups) / np.maximum(ups[:, 2], 0.3))
    unexplained, steps = level(velocities) - tilted, round(_JOLT_SECONDS / step)
    jolts, swerves = (np.roll(x, -steps) - 2 * x + np.roll(x, steps) for x in (unexplained, tilted))
    # In a sudden swerve, the least error of timing would pass for a jolt.
    allowed = 2 * maximum_filter1d(np.abs(swerves), 2 * steps + 1)
    is_jolted = np.abs(jolts) > allowed + max(_JOLT, 6 * scatter_of(jolts[is_free]))
    return np.asarray(maximum_filter1d(is_jolted, 2 * round(_SHAKEN_SECONDS / step) + 1))
