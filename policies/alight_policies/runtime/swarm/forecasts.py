"""How well a model predicts where its commands take each drone."""

import math

import numpy as np

from alight.flight.states import States
from alight.geometry import Array
from alight.quadrotor.motion import Course
from alight.quadrotor.scalars import clamp
from alight.quadrotor.vectors import lengths
from alight_policies.runtime.swarm.foresight import Foresight, trimming
from alight_policies.runtime.swarm.lags import SLOTS, STEP

_HORIZON = 25  # Steps: about as long as a slow drone takes to stop.
_MOST_STEPS = 3  # After a longer pause, nobody knows what the drones were following.
# A model stands for several drones: its slowest and its quickest, each with and without a
# controller that integrates its error.
_IS_QUICK, _TRIMS = np.array([[0, 1, 0, 1], [0, 0, 1, 1]])[..., None, None]
_SOONER, _TRIM_KEPT = 4, 0.99  # The first is in steps.
_DRAG_SHARE = 0.05  # Of its way, by which a drone's unknown drag puts it out.


class Forecasts:
    """In each step one forecast begins from the measured state, and the oldest is compared with
    it. What lies between the drones that the model stands for is no error. Arrays have one row a
    drone, in the map frame."""

    def __init__(self, foresight: Foresight, count: int) -> None:
        self._foresight, self._at, self._oldest = foresight, -math.inf, 0
        positions, velocities, self._trims = np.zeros((3, _HORIZON, len(_TRIMS), count, 3))
        self._courses, self._trim = Course(positions, velocities), np.zeros((count, 3))
        self._speeds, self._told_for = np.zeros((_HORIZON, count)), np.zeros((count, 3), int)

    def errors(self, now: float, own: States, is_told: Array, is_news: Array) -> Array:
        """Once a step: (n,) metres, or NaN where nothing was measured. Only an axis that `is_told`
        (n, 3) what to do throughout a forecast counts, and only a state that `is_news` (n,)."""
        steps = int(min((now - self._at) / STEP + 0.5, _MOST_STEPS + 1))
        self._told_for = (self._told_for + steps) * is_told * (steps <= _MOST_STEPS)
        self._at = now if steps > _MOST_STEPS else self._at + steps * STEP
        errors, self._trim = np.full(len(is_news), math.nan), self._trim * is_told
        for ago in range(steps, 0, -1):
            self._advance(ago, own)
            self._oldest = oldest = (self._oldest + 1) % _HORIZON
            # An old state, or one of another moment, says nothing of the model.
            measured = np.where(is_news[:, None] & (ago == 1), own.positions, math.nan)
            errors = self._misses(measured, self._courses.positions[oldest])
            self._courses.positions[oldest] = measured
            self._courses.velocities[oldest] = own.velocities
            self._trims[oldest], self._speeds[oldest] = self._trim, lengths(own.velocities)
        return errors

    def _advance(self, ago: int, own: States) -> None:
        """Over the step that began so many steps ago."""
        foresight, motion = self._foresight, self._foresight.motion
        slots = np.rint((motion.delay + foresight.lateness) / STEP).astype(int) + ago
        slots = clamp(slots - _SOONER * _IS_QUICK[..., 0], 1, SLOTS - 1)
        acting = foresight.sent[slots, np.arange(len(self._trim))]
        self._trim = _TRIM_KEPT * self._trim + trimming(motion, acting[-1] - own.velocities)
        self._trims += trimming(motion, acting - self._courses.velocities)
        # The wind that leaves one drone so little to brake with helps another.
        most = motion.braking + 2 * _IS_QUICK * (motion.accelerations - motion.braking)
        drones = motion._replace(accelerations=most, push=np.zeros(3))
        self._courses = drones.after(self._courses, acting + _TRIMS * self._trims, STEP)

    def _misses(self, measured: Array, foreseen: Array) -> Array:
        counts = self._told_for > _HORIZON
        misses = measured - clamp(measured, foreseen.min(axis=0), foreseen.max(axis=0))
        beyond = lengths(misses * counts) - _DRAG_SHARE * STEP * self._speeds.sum(axis=0)
        return np.where(counts[:, 0], np.maximum(beyond, 0), math.nan)
