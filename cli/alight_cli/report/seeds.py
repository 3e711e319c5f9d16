"""Aggregating over seeds, as in Agarwal, Schwarzer, Castro, Courville and Bellemare, "Deep
Reinforcement Learning at the Edge of the Statistical Precipice", 2021."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from alight.geometry import Array

_RESAMPLES = 4000
_BAND_POINTS = 100


class Estimate(NamedTuple):
    """With its 95% interval."""

    value: float
    low: float
    high: float


class Curve(NamedTuple):
    x: Array
    """(n,), rising."""
    y: Array
    """(n,), NaN where there is no figure."""


def interquartile_mean(values: ArrayLike) -> Array:
    """Along the last axis: the mean without the lowest and highest quarter, each rounded down."""
    ordered = np.sort(values, axis=-1)
    count = ordered.shape[-1]
    return np.asarray(ordered[..., count // 4 : count - count // 4].mean(axis=-1))


def over_seeds(values: ArrayLike) -> Estimate | None:
    """The interquartile mean of one figure a seed, and its percentile bootstrap interval, which
    is the same at every call and in any order. NaN is left out, and two must remain."""
    known = np.sort(np.asarray(values, float))
    known = known[np.isfinite(known)]
    if len(known) < 2:
        return None
    resampled = np.random.default_rng(0).choice(known, (_RESAMPLES, len(known)))
    low, high = np.percentile(interquartile_mean(resampled), [2.5, 97.5]).tolist()
    return Estimate(float(interquartile_mean(known)), low, high)


def band_over_seeds(curves: Sequence[Curve]) -> Array:
    """(4, n): x, the estimate, and its interval's ends. Only as far as every seed got, lest a
    run's end look like a change in the rest."""
    x = np.unique(np.concatenate([curve.x for curve in curves]))
    x = x[(x >= max(curve.x[0] for curve in curves)) & (x <= min(curve.x[-1] for curve in curves))]
    if len(x) > _BAND_POINTS:
        x = np.linspace(x[0], x[-1], _BAND_POINTS)
    columns = np.array([np.interp(x, *curve) for curve in curves]).T
    estimates = [over_seeds(column) or (np.nan,) * 3 for column in columns]
    return np.vstack([x, np.reshape(estimates, (-1, 3)).T])
