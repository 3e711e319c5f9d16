"""The noise on a policy's actions while it practises."""

import math

import numpy as np

from alight.geometry import Array

_SECONDS = 0.4


class Exploration:
    """It wanders slowly. Noise that is new in every period is smoothed away by the robot's
    inertia, and shows a critic nothing."""

    def __init__(self, sigma: float, control_rate: float) -> None:
        self._kept = math.exp(-1 / (control_rate * _SECONDS))
        self._fresh = sigma * math.sqrt(1 - self._kept**2)
        self._noise: Array = np.zeros(())

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        """Once a period."""
        self._noise = self._kept * self._noise + rng.normal(0, self._fresh, shape)
        return self._noise
