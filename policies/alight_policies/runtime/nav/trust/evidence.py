"""Weighing hypotheses against readings, a few of which are wild."""

import numpy as np

from alight.geometry import Array

RULED_OUT = 5.0
"""The cost from which a hypothesis is no longer entertained."""
_HOPELESS = 14.0  # No cost grows beyond it, so that what has changed is soon found.
_FREEDOM = 6.0


def surprise(squared_error: Array) -> Array:
    """The cost of an error in standard deviations, by Student's t: no outlier decides alone."""
    return np.asarray((_FREEDOM + 1) / 2 * np.log1p(squared_error / _FREEDOM))


class Evidence:
    """The negative log-likelihood of each hypothesis, less that of the best."""

    def __init__(self, shape: int | tuple[int, ...]) -> None:
        self.costs = np.zeros(shape)

    @property
    def plausible(self) -> Array:
        return self.costs < RULED_OUT

    def add(self, costs: Array, kept_share: float = 1.0) -> None:
        """`kept_share` of the costs so far outlasts this reading."""
        costs = kept_share * self.costs + costs
        self.costs = np.minimum(costs - costs.min(), _HOPELESS)

    def forget(self) -> None:
        self.costs[:] = 0.0
