"""Cheapest ways over a grid, from everywhere to one cell."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from alight.geometry import Array
from alight.robots.ground import Footprint

SQUEEZE_COST = 200.0  # Of a metre in a gap that the robot seems not to fit. Open floor costs 1.
_STEPS = np.array([(-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)])
DIRECTIONS = _STEPS / np.hypot(*_STEPS.T)[:, None]
"""(8, 2) unit vectors, in rows and columns, to a cell's neighbours."""


def planning_resolution(footprint: Footprint) -> float:
    return 0.05 if footprint.inner_radius < 0.2 else 0.075


def travel_costs(clearances: Array, footprint: Footprint) -> Array:
    """The cost of a metre at each clearance of base_link: routes keep to the middle of passages,
    and avoid those in which the robot could not turn."""
    inner, outer = footprint.inner_radius, footprint.outer_radius
    knots = [inner, inner + 0.04, outer + 0.06, outer + 0.15, outer + 0.4]
    return np.interp(clearances, knots, [SQUEEZE_COST, 30.0, 3.0, 1.5, 1.0])


@dataclass(frozen=True)
class Field:
    totals: Array
    """(rows, columns) cost to the target in cells; +inf where there is no way."""
    successors: Array
    """(rows, columns) flat index of the next cell; a cell's own at the target or with no way."""

    def trace(self, cell: Array) -> Array:
        """Rows and columns (n, 2) from a cell to the target."""
        columns, successors = self.totals.shape[1], self.successors.ravel()
        path = [int(cell[0] * columns + cell[1])]
        while (following := int(successors[path[-1]])) != path[-1]:
            path.append(following)
        return np.column_stack(np.divmod(path, columns))


class Bias(NamedTuple):
    """Steps, away from the target, that cost less than others."""

    cells: Array
    """(n, 2): the row and the column that each leaves."""
    directions: Array
    """(n,) indices into DIRECTIONS."""
    factor: float
    """Of the cost of open floor, which each costs unless its own is over `tightest` times that."""
    tightest: float


def distance_field(costs: Array, target: Array, bias: Bias | None = None) -> Field:
    """Dijkstra over eight neighbours. `costs` (rows, columns) is +inf where there is no passing;
    `target` is a row and a column."""
    # A pilot does without SciPy: its planner is another process.
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import dijkstra

    padded = np.pad(costs, 1, constant_values=math.inf)
    padded[target[0] + 1, target[1] + 1] = min(costs[tuple(target)], SQUEEZE_COST)
    width = padded.shape[1]
    cells = np.flatnonzero(np.isfinite(padded))
    node_of = np.zeros(padded.size, np.int32)
    node_of[cells] = np.arange(len(cells))
    neighbours = cells[:, None] + _STEPS @ (width, 1)
    weights = padded.ravel()[neighbours] * np.hypot(*_STEPS.T)
    # Two blocked cells that meet at a corner are a wall.
    blocked = np.isinf(weights)
    for diagonal, first, second in ((0, 1, 3), (2, 1, 4), (5, 3, 6), (7, 4, 6)):
        weights[blocked[:, first] & blocked[:, second], diagonal] = math.inf
    if bias is not None:
        biased = (bias.cells + 1) @ (width, 1)
        is_open = np.isfinite(padded.ravel()[biased])
        steps = node_of[biased[is_open]], bias.directions[is_open]
        as_if_open = np.minimum(weights[steps], np.hypot(*_STEPS.T)[steps[1]])
        weights[steps] = bias.factor * np.maximum(as_if_open, weights[steps] / bias.tightest)
    row_starts = np.arange(0, weights.size + 1, len(_STEPS))
    graph = csr_matrix(
        (weights.ravel(), node_of[neighbours].ravel(), row_starts), shape=(len(cells),) * 2
    )
    source = node_of[(target[0] + 1) * width + target[1] + 1]
    node_totals, previous = dijkstra(graph, indices=source, return_predecessors=True)

    rows, columns = np.divmod(cells, width)
    unpadded = (rows - 1) * costs.shape[1] + columns - 1
    totals = np.full(costs.size, math.inf)
    totals[unpadded] = node_totals
    successors = np.arange(costs.size, dtype=np.int32)
    linked = np.isfinite(node_totals) & (previous >= 0)
    successors[unpadded[linked]] = unpadded[previous[linked]]
    return Field(totals.reshape(costs.shape), successors.reshape(costs.shape))
