"""Comparing two versions by their last goals, when they no longer take turns."""

import math
from collections.abc import Sequence
from statistics import NormalDist

CLEARLY = 0.95
_PRIOR_GOALS = 4.0


def chance_that_worse(newer: Sequence[bool], older: Sequence[bool]) -> float:
    """From Beta posteriors of their unassisted success. The newer begins as its parent's equal,
    so that a first failure does not condemn it."""
    older_mean, older_variance = _posterior(older, 0.5, 2.0)
    newer_mean, newer_variance = _posterior(newer, older_mean, _PRIOR_GOALS)
    return NormalDist(newer_mean - older_mean, math.sqrt(newer_variance + older_variance)).cdf(0)


def merit(record: Sequence[bool]) -> float:
    return _posterior(record, 0.5, 2.0)[0]


def _posterior(outcomes: Sequence[bool], prior: float, weight: float) -> tuple[float, float]:
    count = len(outcomes) + weight
    mean = (sum(outcomes) + prior * weight) / count
    return mean, mean * (1 - mean) / (count + 1)
