"""Robust least squares that says how sure it is, and what comes of an identification."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import least_squares

from alight.geometry import Array

Values = dict[str, float]
SIGMAS = 3.0
"""Randomisation covers so many standard errors."""
_OUTLIER = 2.0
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

    def all_residuals(x: Array) -> Array:
        # A weak pull towards the stock holds what the log says nothing of.
        pull = 0.1 * (x - 1)
        return np.append(residuals(dict(zip(unknowns, stock + (x - 1) * vague, strict=True))), pull)

    first = np.array([(start or {}).get(name, each.stock) for name, each in unknowns.items()])
    bounds = 1 + (np.array([low, high]) - stock) / vague
    first = np.clip(1 + (first - stock) / vague, bounds[0] + 1e-3, bounds[1] - 1e-3)
    found = least_squares(
        all_residuals, first, bounds=bounds, loss="cauchy", f_scale=_OUTLIER, ftol=1e-5, max_nfev=40
    )
    slopes, count = found.jac, len(stretches)
    shares = np.zeros((stretches.max() + 1, len(stock)))
    weighted = found.fun[:count] / (1 + (found.fun[:count] / _OUTLIER) ** 2)
    plain = _slopes(all_residuals, found.x, bounds)[:count]
    np.add.at(shares, stretches, plain * weighted[:, None])
    inverse = np.linalg.pinv(slopes.T @ slopes)
    covariance = inverse @ shares.T @ shares @ inverse + inverse
    values, errors = stock + (found.x - 1) * vague, np.sqrt(np.diag(covariance)) * vague
    named = (dict(zip(unknowns, each.tolist(), strict=True)) for each in (values, errors))
    return Fit(next(named), next(named), float(found.cost))


def _slopes(function: Callable[[Array], Array], x: Array, bounds: Array) -> Array:
    steps = np.where(x + 1e-3 < bounds[1], 1e-3, -1e-3)
    here = function(x)
    return np.column_stack([(function(x + row) - here) / row.sum() for row in np.diag(steps)])


def fit_what_is_told(
    residuals: Callable[[Values], Array],
    unknowns: Mapping[str, Unknown],
    stretches: Array,
    start: Mapping[str, float],
) -> Fit:
    """The others are held at their stock values, as they will be in the robot file. The vaguest
    goes first: of two that stand in for each other, the other may then be told."""
    free, held = dict(unknowns), dict[str, float]()
    while free:
        found = fit(lambda values: residuals(values | held), free, stretches, start)
        # However vague a value is, the log may still rule its stock out.
        vagueness = {
            name: found.errors[name]
            / max(each.vague, abs(found.values[name] - each.stock) / SIGMAS)
            for name, each in free.items()
        }
        if vagueness[name := max(free, key=vagueness.__getitem__)] < 1:
            return found._replace(values=found.values | held)
        held[name], start = free.pop(name).stock, found.values
    return Fit(held, {}, math.inf)
