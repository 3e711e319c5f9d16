"""Robust least squares that says how sure it is, and what comes of an identification."""

import math
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from alight.geometry import Array

Values = dict[str, float]
SIGMAS = 3.0
"""Randomisation covers so many standard errors."""
_OUTLIER = 2.0
_PULL = 0.01
"""Towards the stock, which holds what the log says nothing of."""
_MOST_STEPS, _MOST_RETRIES, _REWEIGHTINGS = 25, 4, 5
_NUDGE, _SETTLED = 0.01, 0.3
_STRETCH_SECONDS, _FEWEST_STRETCHES, _HELD_OUT_EVERY = 5.0, 16, 4


class Unknown(NamedTuple):
    stock: float
    low: float
    high: float
    vague: float
    """A standard error beyond this says nothing, and then the stock value stays."""


class Fit(NamedTuple):
    values: Values
    errors: Values
    """Standard errors, of those that were not held."""
    cost: float


class Trace(NamedTuple):
    """A quantity on the held-out stretches, for the plot."""

    label: str
    times: Array
    measured: Array
    before: Array
    after: Array


class Identified(NamedTuple):
    parameters: Values
    errors: Values
    """As `stated`."""
    untold: dict[str, str]
    """What the log cannot tell, and why."""
    changes: dict[str, Any]
    """To the robot file, by section and key."""
    error_before: float
    error_after: float
    error_meaning: str
    traces: list[Trace]
    warnings: tuple[str, ...] = ()
    """What no fit explains, and what to check."""


def stated(standard_error: float, bias: float = 0.0) -> float:
    """An error that holds the truth at least nine times in ten. `bias` is the usual size of what
    the model gets wrong, which no amount of data averages out."""
    return 2 * math.hypot(standard_error, bias)


def stretches_of(times: Array) -> Array:
    """Numbers them, so that even a short log has several."""
    length = min(_STRETCH_SECONDS, np.ptp(times) / _FEWEST_STRETCHES + 1e-9)
    return np.asarray(np.unique((times - times.min()) // length, return_inverse=True)[1])


def is_held_out(stretches: Array) -> Array:
    return np.asarray(stretches % _HELD_OUT_EVERY == _HELD_OUT_EVERY - 2)


def fit(
    residuals: Callable[[Values], Array],
    unknowns: Mapping[str, Unknown],
    stretches: Array,
    start: Mapping[str, float] | None = None,
) -> Fit:
    """`residuals` are in units of their usual size, and `stretches` has the number of each one's.
    Neighbours are far from independent, so errors come from the scatter of stretches."""
    stock, low, high, vague = np.array(list(unknowns.values())).T

    def at(x: Array) -> Array:
        return residuals(dict(zip(unknowns, (stock + x * vague).tolist(), strict=True)))

    first = np.array([(start or {}).get(name, each.stock) for name, each in unknowns.items()])
    bounds = (np.array([low, high]) - stock) / vague
    x, here, slopes = _minimise(at, np.clip((first - stock) / vague, *bounds), bounds)
    squares = (here / _OUTLIER) ** 2
    shares = np.zeros((stretches.max() + 1, len(stock)))
    np.add.at(shares, stretches, slopes * (here / (1 + squares))[:, None])
    curvatures = np.maximum(1 - squares, 0) / (1 + squares) ** 2
    inverse = np.linalg.inv(slopes.T * curvatures @ slopes + _PULL * np.eye(len(x)))
    covariance = inverse @ shares.T @ shares @ inverse + inverse
    values, errors = stock + x * vague, np.sqrt(np.diag(covariance)) * vague
    named = (dict(zip(unknowns, each.tolist(), strict=True)) for each in (values, errors))
    return Fit(next(named), next(named), _cost(here, x))


def losses(residuals: Array) -> Array:
    """Cauchy's: half the square of a usual residual, and little more for an outlier."""
    return np.asarray(_OUTLIER**2 / 2 * np.log1p((residuals / _OUTLIER) ** 2))


def spread(residuals: Array) -> Array:
    """The standard deviation of each column, but for its outliers."""
    return np.asarray(1.48 * np.median(np.abs(residuals), axis=0))


def _cost(residuals: Array, x: Array) -> float:
    # The pull grows ever more slowly, so as not to bias a value that lies far from its stock.
    return float(losses(residuals).sum() + _PULL * losses(x).sum())


def _minimise(
    function: Callable[[Array], Array], x: Array, bounds: Array
) -> tuple[Array, Array, Array]:
    """Levenberg-Marquardt. Returns the best x, and the residuals and their slopes there."""
    here, damping = function(x), 0.0
    for _ in range(_MOST_STEPS):
        slopes, cost = _slopes(function, x, here, bounds), _cost(here, x)
        for _ in range(_MOST_RETRIES):
            tried = _linear_best(here, slopes, x, bounds, damping)
            if (gain := cost - _cost(there := function(tried), tried)) > -_SETTLED / 10:
                break
            damping = 10 * damping + 0.03
        if gain > 0:
            x, here, damping = tried, there, damping / 10
        if not gain > max(_SETTLED, 1e-4 * cost):
            break
    return x, here, slopes


def _linear_best(here: Array, slopes: Array, x: Array, bounds: Array, damping: float) -> Array:
    """Were the residuals linear. Reweighting is far cheaper than finding their slopes anew."""
    best = x
    for _ in range(_REWEIGHTINGS):
        residuals = here + slopes @ (best - x)
        weighted = slopes.T / (1 + (residuals / _OUTLIER) ** 2)
        pull = _PULL / (1 + (best / _OUTLIER) ** 2)
        curvature = weighted @ slopes + np.diag(pull)
        brake = damping * (np.diag(curvature) + 1)
        downhill = -(weighted @ residuals + pull * best + brake * (best - x))
        is_free = np.where(downhill < 0, best > bounds[0], best < bounds[1])
        step = np.zeros(len(x))
        matrix = (curvature + np.diag(brake))[np.ix_(is_free, is_free)]
        step[is_free] = np.linalg.solve(matrix, downhill[is_free])
        best = np.clip(best + step, *bounds)
    return best


def _slopes(function: Callable[[Array], Array], x: Array, here: Array, bounds: Array) -> Array:
    steps = np.where(x + _NUDGE < bounds[1], _NUDGE, -_NUDGE)
    return np.column_stack([(function(x + row) - here) / row.sum() for row in np.diag(steps)])


def fit_what_is_told(
    residuals: Callable[[Values], Array],
    unknowns: Mapping[str, Unknown],
    stretches: Array,
    start: Mapping[str, float],
    nuisances: Collection[str] = (),
) -> Fit:
    """The others are held at their stock values, as they will be in the robot file. The vaguest
    goes first: of two that stand in for each other, the other may then be told. `nuisances` go
    into no file, and are never held, so that doubt about them counts in the others' errors."""
    free, held = dict(unknowns), dict[str, float]()
    while free:
        found = fit(lambda values: residuals(values | held), free, stretches, start)
        # However vague a value is, the log may still rule its stock out.
        vagueness = {
            name: found.errors[name]
            / max(each.vague, abs(found.values[name] - each.stock) / SIGMAS)
            for name, each in free.items()
            if name not in nuisances
        }
        if not vagueness or vagueness[name := max(vagueness, key=vagueness.__getitem__)] < 1:
            return found._replace(values=found.values | held)
        held[name], start = free.pop(name).stock, found.values
    return Fit(held, {}, math.inf)
