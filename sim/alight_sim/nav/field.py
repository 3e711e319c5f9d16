"""The compiled twin of alight.ground.routes.field: training plans in hundreds of worlds."""

import math

import numpy as np

from alight.geometry import Array
from alight.ground.routes.field import SQUEEZE_COST, Field
from alight_sim.jit import kernel

_CELL_BITS = 28
"""A key is a whole total with its cell in the last bits, so that the heap compares integers."""


def distance_field(costs: Array, target: Array) -> Field:
    padded = np.pad(costs.astype(float), 1, constant_values=math.inf)
    padded[target[0] + 1, target[1] + 1] = min(costs[tuple(target)], SQUEEZE_COST)
    totals, heap = np.full(padded.size, math.inf), np.empty(8 * padded.size, np.int64)
    successors = np.arange(costs.size, dtype=np.int32)
    _spread(padded, int(target[0]) + 1, int(target[1]) + 1, totals, successors, heap)
    return Field(totals.reshape(padded.shape)[1:-1, 1:-1].copy(), successors.reshape(costs.shape))


def passes_through(field: Field, cells: Array) -> Array:
    """Whether the route from each cell meets one of `cells`."""
    meets = cells.flatten()
    _hand_down(field.successors.ravel(), meets, meets.copy())
    return meets.reshape(cells.shape)


@kernel
def _push(heap: Array, size: int, key: int) -> None:
    while size and heap[(size - 1) >> 1] > key:
        heap[size], size = heap[(size - 1) >> 1], (size - 1) >> 1
    heap[size] = key


@kernel
def _pop(heap: Array, size: int) -> int:
    """`size` is what is left."""
    least, at = heap[0], 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += (child + 1 < size) & (heap[child + 1] < heap[child])
        heap[at], at = heap[child], child
    _push(heap, at, heap[size])
    return int(least)


@kernel
def _key(total: float, cell: int) -> int:
    return int(total) << _CELL_BITS | cell


@kernel
def _spread(
    costs: Array, row: int, column: int, totals: Array, successors: Array, heap: Array
) -> None:
    """All but `successors` have a border of one cell. No cost is below 1, so cells whose keys tie
    cannot improve each other."""
    width = costs.shape[1]
    totals[row * width + column], heap[0], size = 0.0, _key(0.0, row * width + column), 1
    while size:
        size -= 1
        key = _pop(heap, size)
        cell = key & ((1 << _CELL_BITS) - 1)
        if key != _key(totals[cell], cell):
            continue
        row = int(np.int64(np.uint32(cell) // np.uint32(width)))
        column = cell - row * width
        for up in (-1, 0, 1):
            for right in (-1, 0, 1):
                cost, other = costs[row + up, column + right], cell + up * width + right
                total = totals[cell] + (cost * math.sqrt(2.0) if up and right else cost)
                # Two blocked cells that meet at a corner are a wall.
                if total < totals[other] and (
                    min(costs[row + up, column], costs[row, column + right]) < math.inf
                ):
                    totals[other] = total
                    own = (row - 1) * (width - 2) + column - 1
                    successors[own + up * (width - 2) + right] = own
                    _push(heap, size, _key(total, other))
                    size += 1


@kernel
def _hand_down(successors: Array, meets: Array, is_known: Array) -> None:
    for start in range(len(successors)):
        end = start
        while not is_known[end] and successors[end] != end:
            end = successors[end]
        cell = start
        while cell != end:
            meets[cell], is_known[cell], cell = meets[end], True, successors[cell]
