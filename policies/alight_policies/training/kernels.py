"""PPO's networks, gradients and Adam, compiled for the CPU: the twin of autograd.py.

The networks are so small that torch spends most of its time between matrix products. Here a tile of
samples stays in one core's cache from its inputs to its gradients. It is all one file because
Numba's cache notices changes only in a kernel's own.
"""

import math
from typing import Any

import numba
import numpy as np

from alight.geometry import Array
from alight.tasks.normalising import normalised
from alight_policies.training.layout import Plan, UpdateParams

TILE = 64
SHARES = 8
"""Of a minibatch. Each has its own gradient, so that no sum depends on the number of threads."""
_SUMMED_AT_ONCE = 1024

Record = Any
Space = tuple[Array, Array, Array, Array]
"""A thread's own: a tile of units, one of the loss's slopes by them, the tile's samples as they lie
in the rollout, and room for one product."""
f32 = np.float32
_OPTIONS = {"fastmath": {"nsz", "arcp", "contract", "afn", "reassoc"}, "error_model": "numpy"}
_kernel = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)
_parallel_kernel = numba.njit(parallel=True, cache=True, **_OPTIONS)
_normalised = _kernel(normalised)


@_kernel
def _matrix(layer: Record, weights: Array) -> Array:
    first, size = layer.first_weight, layer.inputs * layer.outputs
    return weights[first : first + size].reshape(layer.outputs, layer.inputs)


@_kernel
def _apply(layer: Record, weights: Array, units: Array) -> None:
    out = units[layer.target : layer.target + layer.outputs]
    np.dot(_matrix(layer, weights), units[layer.source : layer.source + layer.inputs], out)
    biases, floor = layer.first_weight + layer.inputs * layer.outputs, f32(-np.inf)
    floor = f32(0) if layer.is_rectified else floor
    for row in range(layer.outputs):
        bias = weights[biases + row]
        for at in range(TILE):
            out[row, at] = max(out[row, at] + bias, floor)


@_kernel
def _apply_back(layer: Record, weights: Array, space: Space, gradient: Array) -> None:
    units, errors, gathered, spare = space
    inputs, outputs, own = layer.inputs, layer.outputs, gradient[layer.first_weight :]
    out, wrong = units[layer.target :], errors[layer.target : layer.target + outputs]
    floor = f32(0) if layer.is_rectified else f32(-np.inf)
    for row in range(outputs):
        total = f32(0)
        for at in range(TILE):
            error = wrong[row, at]
            error = f32(0) if out[row, at] <= floor else error
            wrong[row, at] = error
            total += error
        own[inputs * outputs + row] += total
    # BLAS is twice as fast on a second factor that is not transposed, even with columns to spare.
    if layer.source == 0 and 2 * inputs > gathered.shape[1]:
        product = spare[: outputs * gathered.shape[1]].reshape(outputs, gathered.shape[1])
        np.dot(wrong, gathered, product)
    else:
        product = spare[: outputs * inputs].reshape(outputs, inputs)
        np.dot(wrong, units[layer.source : layer.source + inputs].T, product)
    slopes = _matrix(layer, gradient)
    for row in range(outputs):
        for column in range(inputs):
            slopes[row, column] += product[row, column]
    if layer.passes_back:
        np.dot(_matrix(layer, weights).T, wrong, errors[layer.source : layer.source + inputs])


@_kernel
def _transpose(samples: Array, columns: int, units: Array) -> None:
    for row in range(columns):
        for at in range(len(samples)):
            units[row, at] = samples[at, row]


@_kernel
def _fill(row: Array, value: float) -> None:
    for at in range(TILE):
        row[at] = value


@_kernel
def _add_product(total: Array, a: Array, b: Array) -> None:
    for at in range(TILE):
        total[at] += a[at] * b[at]


@_kernel
def _match(pool: Record, units: Array, probes: Array, out: Array) -> None:
    """Into `out`, each member's dot product with the first rows of `probes`."""
    for member in range(pool.members):
        _fill(out[member], 0)
        for row in range(pool.width):
            _add_product(out[member], units[pool.source + member * pool.width + row], probes[row])


@_kernel
def _blend(pool: Record, units: Array, shares: Array, out: Array) -> None:
    """Into the first rows of `out`, the sum of the members, each times its row of `shares`."""
    for row in range(pool.width):
        _fill(out[row], 0)
        for member in range(pool.members):
            _add_product(out[row], units[pool.source + member * pool.width + row], shares[member])


@_kernel
def _pool(pool: Record, units: Array) -> None:
    shares = units[pool.shares : pool.shares + pool.members]
    if pool.query < 0:
        for member in range(pool.members):
            _fill(shares[member], 1 / pool.members)
    else:
        _match(pool, units, units[pool.query :], shares)
        for at in range(TILE):
            best, total = shares[0, at], f32(0)
            for member in range(1, pool.members):
                best = max(best, shares[member, at])
            for member in range(pool.members):
                shares[member, at] = np.exp(shares[member, at] - best)
                total += shares[member, at]
            for member in range(pool.members):
                shares[member, at] /= total
    _blend(pool, units, shares, units[pool.target :])


@_kernel
def _pool_back(pool: Record, units: Array, errors: Array) -> None:
    shares, scores, wrong = units[pool.shares :], errors[pool.shares :], errors[pool.target :]
    if pool.query >= 0:
        _match(pool, units, wrong, scores)
        for at in range(TILE):
            mean = f32(0)
            for member in range(pool.members):
                mean += shares[member, at] * scores[member, at]
            for member in range(pool.members):
                scores[member, at] = shares[member, at] * (scores[member, at] - mean)
        _blend(pool, units, scores, errors[pool.query :])
    for member in range(pool.members):
        for row in range(pool.width):
            own = errors[pool.source + member * pool.width + row]
            _fill(own, 0)
            _add_product(own, shares[member], wrong[row])
            if pool.query >= 0:
                _add_product(own, scores[member], units[pool.query + row])


@_kernel
def _forwards(plan: Plan, weights: Array, units: Array) -> int:
    """Returns the first row of the outputs."""
    for layer in plan.encoders:
        _apply(layer, weights, units)
    for pool in plan.pools:
        _pool(pool, units)
    joined = units[plan.trunk[0].source :]
    for row in range(plan.plain):
        for at in range(TILE):
            joined[row, at] = units[row, at]
    for layer in plan.trunk:
        _apply(layer, weights, units)
    return int(plan.trunk[-1].target)


@_kernel
def _backwards(plan: Plan, weights: Array, space: Space, gradient: Array) -> None:
    for layer in plan.trunk[::-1]:
        _apply_back(layer, weights, space, gradient)
    for pool in plan.pools:
        _pool_back(pool, space[0], space[1])
    for layer in plan.encoders:
        _apply_back(layer, weights, space, gradient)


@_kernel
def _act_on_tile(
    actor: Plan,
    critic: Plan,
    weights: Array,
    normalising: Array,
    observations: Array,
    privileged: Array,
    samples: Array,
    out: Array,
    units: Array,
) -> None:
    observed, outputs = observations.shape[1], out.shape[1] - 1
    for at in range(len(observations)):
        for row in range(observed):
            by = normalising[0, row], normalising[1, row], normalising[2, row], normalising[3, row]
            samples[at, row] = _normalised(observations[at, row], *by)
        for row in range(privileged.shape[1]):
            samples[at, observed + row] = privileged[at, row]
    _transpose(samples, observed + privileged.shape[1], units)
    means = units[_forwards(actor, weights, units) :]
    for at in range(len(observations)):
        for row in range(outputs):
            out[at, row] = means[row, at]
    values = units[_forwards(critic, weights, units)]
    for at in range(len(observations)):
        out[at, outputs] = values[at]


@_parallel_kernel
def act(
    actor: Plan,
    critic: Plan,
    weights: Array,
    normalising: Array,
    observations: Array,
    privileged: Array,
    samples: Array,
    out: Array,
    units: Array,
) -> None:
    """As PpoBackend.act. `units` has a tile for each thread."""
    tiles, threads = -(-len(out) // TILE), len(units)
    for index in numba.prange(threads):
        thread = np.int64(index)
        for tile in range(thread * tiles // threads, (thread + 1) * tiles // threads):
            a, b = tile * TILE, (tile + 1) * TILE
            given, own = (observations[a:b], privileged[a:b]), units[thread]
            _act_on_tile(actor, critic, weights, normalising, *given, samples[a:b], out[a:b], own)


@_kernel
def _actor_errors(
    params: UpdateParams, count: int, told: Array, means: Array, errors: Array
) -> float:
    """`told` has the samples' last columns. Returns the summed KL from the old policy."""
    outputs, precision, approx_kl = len(told) - 3, f32(params.noise**-2), 0.0
    overshoot_cost = f32(2 * params.overshoot_cost / outputs)
    for at in range(count):
        log_ratio, advantage = told[outputs, at], told[outputs + 1, at]
        for row in range(outputs):
            log_ratio -= f32(0.5) * precision * (told[row, at] - means[row, at]) ** 2
        ratio = np.exp(log_ratio)
        approx_kl += ratio - 1 - log_ratio
        is_clipped = ratio > 1 + params.clip if advantage > 0 else ratio < 1 - params.clip
        pull = f32(0) if is_clipped else advantage * ratio * precision
        for row in range(outputs):
            mean = means[row, at]
            overshoot = mean - min(max(mean, f32(-1)), f32(1))
            errors[row, at] = overshoot_cost * overshoot - pull * (told[row, at] - mean)
    errors[:outputs, count:] = 0
    return approx_kl


@_kernel
def _learn_from_share(
    actor: Plan,
    critic: Plan,
    weights: Array,
    params: UpdateParams,
    samples: Array,
    chosen: Array,
    gradient: Array,
    losses: Array,
    space: Space,
) -> None:
    """Adds to `gradient`, and to the sums of value loss and KL in `losses`."""
    (units, errors, gathered, _), columns = space, samples.shape[1]
    told = units[columns - 3 - actor.trunk[-1].outputs : columns]
    for first in range(0, len(chosen), TILE):
        count = min(len(chosen) - first, TILE)
        for at in range(count):
            index = np.uint64(chosen[first + at])
            for row in range(columns):
                gathered[at, row] = samples[index, row]
        _transpose(gathered, columns, units)
        row = _forwards(actor, weights, units)
        losses[1] += _actor_errors(params, count, told, units[row:], errors[row:])
        _backwards(actor, weights, space, gradient)
        row, value_loss = _forwards(critic, weights, units), f32(0)
        for at in range(TILE):
            miss = units[row, at] - told[-1, at] if at < count else f32(0)
            errors[row, at], value_loss = f32(2) * miss, value_loss + miss * miss
        losses[0] += value_loss
        _backwards(critic, weights, space, gradient)


@_kernel
def _gather(gradients: Array, first: int, count: int) -> None:
    """Moves a stretch of the shares' sums over `count` samples into the last row, as their mean."""
    total, scale = gradients[SHARES, first : first + _SUMMED_AT_ONCE], f32(1 / count)
    total[:] = 0
    for share in range(SHARES):
        part = gradients[share, first : first + _SUMMED_AT_ONCE]
        for at in range(len(total)):
            total[at] += scale * part[at]
            part[at] = 0


@_kernel
def _descend(
    plan: Plan, params: UpdateParams, step: int, gradient: Array, weights: Array, moments: Array
) -> None:
    own = slice(plan.first_weight, plan.last_weight)
    gradient, weights = gradient[own], weights[own]
    means, squares = moments[0, own], moments[1, own]
    norm = f32(0)
    for at in range(len(gradient)):
        norm += gradient[at] * gradient[at]
    scale = f32(min(params.max_grad_norm / (math.sqrt(norm) + 1e-6), 1.0))
    rate, unbias = f32(params.rate / (1 - 0.9**step)), f32(1 / (1 - 0.999**step))
    for at in range(len(gradient)):
        # A dead unit's moments would fade into subnormal numbers, which are a hundred times slower.
        slope = scale * gradient[at] + f32(1e-15)
        means[at] += f32(0.1) * (slope - means[at])
        squares[at] += f32(0.001) * (slope * slope - squares[at])
        weights[at] -= rate * means[at] / (np.sqrt(squares[at] * unbias) + f32(1e-8))


@_parallel_kernel
def learn(
    actor: Plan,
    critic: Plan,
    weights: Array,
    moments: Array,
    step: int,
    params: UpdateParams,
    samples: Array,
    chosen: Array,
    gradients: Array,
    losses: Array,
    units: Array,
    errors: Array,
    gathered: Array,
    spares: Array,
) -> None:
    """One step of Adam on the `chosen` samples. `gradients` has a row for each share and one more,
    `losses` one for each share, and the rest a part of each thread's Space."""
    threads, count = len(units), len(chosen)
    length = -(-count // (SHARES * TILE)) * TILE
    for index in numba.prange(threads):
        thread = np.int64(index)
        for share in range(thread, SHARES, threads):
            own = chosen[share * length : (share + 1) * length], gradients[share], losses[share]
            space = units[thread], errors[thread], gathered[thread], spares[thread]
            _learn_from_share(actor, critic, weights, params, samples, *own, space)
    for index in numba.prange(-(-len(weights) // _SUMMED_AT_ONCE)):
        _gather(gradients, np.int64(index) * _SUMMED_AT_ONCE, count)
    _descend(actor, params, step, gradients[SHARES], weights, moments)
    _descend(critic, params, step, gradients[SHARES], weights, moments)
