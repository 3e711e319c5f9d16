"""What the fits of a drone's parts have in common."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from alight.geometry import Array
from alight_sim.fitting import SIGMAS, Fit, Unknown, Values, fit
from alight_sim.quadrotor.identification.flights import PIECE_SECONDS, Flight, scatter_of

_TRIM_PASSES = 3
_NOTICED, _FEWEST_LIMITED = 4.0, 12  # In usual misses, and in checks.


class Estimate(NamedTuple):
    value: float
    error: float
    """A standard error."""


Told = dict[str, Estimate]


class Part(NamedTuple):
    """The fit of one part of a drone's model."""

    values: Values
    told: Told
    """Those that the flight determines."""
    miss: float
    """The usual one."""

    def doubted(self, doubts: Mapping[str, tuple[float, float]], usual: float) -> "Part":
        """With only those values told, and `widened` so; more if it misses by more than usual."""
        factor = max(self.miss / usual, 1.0)
        told = {
            name: widened(self.told[name], factor * share, factor * least)
            for name, (share, least) in doubts.items()
            if name in self.told
        }
        return self._replace(told=told)


def fit_part(
    misses: Callable[[Values], Array],
    unknowns: Mapping[str, Unknown],
    flight: Flight,
    starts: Sequence[Values],
    usual: float,
    limit: str = "",
    solve: Callable[..., Fit] = fit,
) -> Part:
    """`misses` has a number or a level vector for each of the flight's checks, of about the size
    `usual` with the usual sensors. The search begins at the best of `starts`. A `limit` is told
    only if it was reached."""
    stock = {name: each.stock for name, each in unknowns.items()}
    start = min((stock | each for each in starts), key=lambda x: np.abs(misses(x)).sum())
    first = misses(start)
    pieces = np.unique(flight.pieces, return_inverse=True)[1].repeat(1 + np.iscomplexobj(first))
    usual = max(usual, scatter_of(first) / 2)
    found = solve(lambda values: misses(values).view(float) / usual, unknowns, pieces, start)
    told = {
        name: Estimate(value, error)
        for name, value in found.values.items()
        # However vague a value is, the flight may still rule its stock out.
        if (error := found.errors.get(name, math.inf))
        < max(unknowns[name].vague, abs(value - stock[name]) / SIGMAS)
    }
    left = misses(found.values)
    if limit in told and not _is_reached(
        left, misses(found.values | {limit: unknowns[limit].high})
    ):
        del told[limit]
    return Part(found.values, told, scatter_of(left))


def _is_reached(misses: Array, unlimited: Array) -> bool:
    """Without the limit, many checks would be missed by far more."""
    is_changed = np.abs(unlimited - misses) > _NOTICED * scatter_of(misses)
    if is_changed.sum() < _FEWEST_LIMITED:
        return False
    return bool(np.abs(misses[is_changed]).sum() < np.abs(unlimited[is_changed]).sum() / 2)


def widened(estimate: Estimate, share: float = 0.0, least: float = 0.0) -> Estimate:
    """By what is wrong with the model itself, which no scatter shows."""
    return estimate._replace(error=math.hypot(estimate.error, share * estimate.value, least))


def mean_of(estimates: Sequence[Estimate]) -> Estimate:
    """Of a swarm. Its drones may err alike, so only half of each variance averages out."""
    values, errors = np.array(estimates).T
    count = len(values)
    scatter = values.var(ddof=1) if count > 1 else 0.0
    variance = max(scatter / count, np.square(errors).mean() * (1 + 1 / count) / 2)
    return Estimate(float(values.mean()), math.sqrt(variance))


def trimmed(flight: Flight, demands: Array, kept: Callable[[Array], Array], given: Array) -> Array:
    """A controller's `demands`, with the constant that its integrator held in each piece: that
    under which the share that a limit `kept` of them has the mean of what was `given`."""
    shape = -1, flight.steps_in(PIECE_SECONDS)
    demands, weights = demands.reshape(shape), flight.is_settled.reshape(shape).astype(float)
    wanted, least = (weights * given.reshape(shape)).sum(axis=1), 0.2 * weights.sum(axis=1) + 1e-9
    shares = weights
    for number in range(_TRIM_PASSES):
        shares = weights * kept(demands) if number else shares
        slopes = np.maximum(np.einsum("ij,ij->i", shares, shares), least)
        demands = demands + ((wanted - (shares * demands).sum(axis=1)) / slopes)[:, None]
    return demands.ravel()
