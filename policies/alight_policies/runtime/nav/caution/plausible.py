"""Which lags and accelerations the speeds of `odom` have yet to rule out."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from alight.geometry import Array
from alight.robots.ground import Robot
from alight_policies.runtime.nav.motion import Accelerations, CommandLog, within_reach
from alight_policies.runtime.nav.trust.evidence import RULED_OUT, Evidence, surprise

_STEP = 0.033  # Seconds, between two delays and of the integration.
_DELAYS = np.arange(0.0, 0.9, _STEP)
_LAGS = np.array([0.02, 0.05, 0.08, 0.11, 0.15, 0.2, 0.27, 0.36, 0.47, 0.6])
_SHARES = 1.25 ** np.arange(-9.0, 3.0)  # Of the stated accelerations.
_BETWEEN = 0.9  # The truth may lie this far below the weakest share that is plausible.
_NOISE, _NOISE_SHARE, _TIMING = np.array([0.006, 0.03]), 0.025, 0.15  # m/s and rad/s; two shares.
# A robot may settle this far from its command: by axis, shares of the speed and of the turn rate.
_SETTLING = np.array([[0.08, 0.0], [0.3, 0.3]])
_EACH = (slice(None), None, None, None)


class Bounds(NamedTuple):
    lag: float
    """The most that is plausible."""
    weakest: Accelerations
    strongest: Accelerations
    """In speeding up or in slowing down, whichever is the weaker."""


class Plausible:
    """It predicts each speed with every drivetrain of a grid, and weighs their errors. Speeding up
    and slowing down are weighed apart, so that the one vouches nothing for the other."""

    def __init__(self, stated: Robot, sent: CommandLog) -> None:
        self._sent, shape = sent, (len(_SHARES), len(_LAGS), len(_DELAYS))
        self._limits = np.outer(Accelerations.of(stated), _SHARES)
        self._evidence = [[Evidence(shape) for _ in ("faster", "slower")] for _ in range(2)]
        self._predicted = np.zeros((2, 2, *shape), np.float32)
        """The least and the most speeds, by axis and drivetrain."""

    def begin_at(self, speeds: Array) -> None:
        """After a gap in the readings."""
        self._predicted[:] = speeds[_EACH]

    def add(self, now: float, seconds: float, before: Array, after: Array, robot: Robot) -> None:
        """The forward speed and the turn rate that the wheels had, `seconds` apart."""
        low, high = self._advanced(now, seconds, robot)
        noise = _NOISE + _NOISE_SHARE * np.abs(after)
        spread = (noise + _TIMING * np.abs(after - before)).astype(np.float32)[_EACH]
        measured = after.astype(np.float32)[_EACH]
        costs = surprise((np.maximum(np.maximum(low - measured, measured - high), 0) / spread) ** 2)
        # Each goes on from its own prediction as far as noise allows, so small errors add up.
        np.clip(self._predicted, measured - spread, measured + spread, out=self._predicted)
        for axis, evidence in enumerate(self._evidence):
            evidence[int((after[axis] - before[axis]) * before[axis] < 0)].add(costs[axis] / 2)
        vars(self).pop("bounds", None)

    def evidence_against(self, lag: float, acceleration: float) -> float:
        """The log of the odds by which the forward speeds favour a drivetrain slower than that."""
        is_strong = self._limits[0] >= min(acceleration, self._limits[0, -1])
        is_quick = max(lag + 1e-3, _LAGS[0]) >= _LAGS
        costs = np.array([each.costs for each in self._evidence[0]])
        quick = costs[:, is_strong].min(axis=1).sum(axis=0)[is_quick]
        return float(quick.min() - costs.min(axis=1).sum(axis=0).min())

    def _advanced(self, now: float, seconds: float, robot: Robot) -> Array:
        steps = max(round(seconds / _STEP), 1)
        step = seconds / steps
        told = self._sent.means(now - step * np.arange(steps)[::-1, None] - _DELAYS, step)
        told = within_reach(robot, told)
        slack = np.tensordot(_SETTLING, np.abs(told), 1)
        targets = np.array([told - slack, told + slack], np.float32)[:, :, :, None, None]
        gains = -np.expm1(-step / _LAGS[:, None]).astype(np.float32)
        most = (step * self._limits[..., None, None]).astype(np.float32)
        for index in range(steps):
            change = (targets[:, :, index] - self._predicted) * gains
            self._predicted += np.maximum(np.minimum(change, most), -most)
        return self._predicted

    @cached_property
    def bounds(self) -> Bounds:
        weakest, strongest, timings = [], [], []
        for limits, (faster, slower) in zip(self._limits, self._evidence, strict=True):
            timing = faster.costs.min(axis=0) + slower.costs.min(axis=0)
            others = timing - timing.min()
            shares = [
                ((each.costs - each.costs.min(axis=0) + others).min(axis=(1, 2)) < RULED_OUT)
                for each in (faster, slower)
            ]
            weakest.append(_BETWEEN * float(limits[(shares[0] | shares[1]).argmax()]))
            strongest.append(min(float(limits[each][-1]) for each in shares))
            timings.append(others < RULED_OUT)
        lag = float(_LAGS[timings[0].any(axis=1)].max())
        return Bounds(lag, Accelerations(*weakest), Accelerations(*strongest))
