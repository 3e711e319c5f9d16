"""What the operator has taught the planner: obstacles that the lidar misses, and lanes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from alight.core.grid import Grid
from alight.geometry import Array, resample
from alight.ground.routes.field import DIRECTIONS, Bias, travel_costs
from alight.robots.ground import Footprint

_GUESS_COST = 40.0  # Of a metre through a guessed obstacle: dear, but no wall.
_LANE_COST = 0.3  # Times that of other floor. A lane draws routes, and so can shut no way.
_TIGHTEST = 5.0  # The operator has vouched for a lane, as long as there is room to turn on it.
_LANE_HALF_WIDTH, _ALONG = 0.04, 0.6  # Metres; and the least cosine of a step with the lane.


class Taught(NamedTuple):
    """Metres, in the frame of the routes."""

    solid: Array = np.empty((0, 3))
    guessed: Array = np.empty((0, 3))
    """These two are discs (n, 3): x, y and a radius."""
    lanes: Array = np.empty((0, 2, 2))
    """(n, 2, 2): the start and the end of each."""

    def without_guesses(self) -> "Taught":
        """As if they were solid."""
        return self._replace(solid=np.vstack([self.solid, self.guessed]), guessed=self.guessed[:0])

    def fill(self, grid: Grid) -> None:
        """Makes solid the cells of the solid discs."""
        for window, gaps in _gaps_to(self.solid, grid, grid.resolution):
            grid.solid[window] |= gaps < grid.resolution / 2

    def charge(self, costs: Array, grid: Grid, footprint: Footprint) -> None:
        """Raises the `costs` (rows, columns) about the guessed discs."""
        for window, gaps in _gaps_to(self.guessed, grid, footprint.outer_radius + 0.4):
            dues = np.minimum(travel_costs(gaps, footprint), _GUESS_COST)
            costs[window] = np.maximum(costs[window], dues)

    def bias(self, grid: Grid, is_outward: bool) -> Bias | None:
        """For a field whose routes lead out from its target, or else towards it."""
        cells, cheap = [], []
        for start, end in self.lanes:
            ahead = (end - start) / np.hypot(*(end - start))
            middle = resample(np.array([start, end]), grid.resolution / 2)
            across = np.linspace(-1, 1, 3)[:, None, None] * _LANE_HALF_WIDTH * ahead[::-1] * (-1, 1)
            covered = grid.cells_of((middle + across).reshape(-1, 2))
            cells.append(covered := covered[grid.holds(covered)])
            on_grid = grid.origin._replace(x=0.0, y=0.0).to_child(ahead)[::-1]
            is_along = DIRECTIONS @ on_grid * (1 if is_outward else -1) > _ALONG
            cheap.append(np.broadcast_to(is_along, (len(covered), len(DIRECTIONS))))
        if not cells:
            return None
        rows, steps = np.nonzero(np.vstack(cheap))
        return Bias(np.vstack(cells)[rows], steps, _LANE_COST, _TIGHTEST)


def _gaps_to(discs: Array, grid: Grid, reach: float) -> Iterator[tuple[tuple[slice, ...], Array]]:
    """For each disc, the cells within `reach` of it, and their metres from its rim."""
    for (x, y), radius in zip(grid.origin.to_child(discs[:, :2]), discs[:, 2], strict=True):
        window, offsets = [], []
        for centre, size in zip((y, x), grid.solid.shape, strict=True):
            first = max(int((centre - radius - reach) / grid.resolution), 0)
            end = max(min(int((centre + radius + reach) / grid.resolution) + 1, size), first)
            window.append(slice(first, end))
            offsets.append((np.arange(first, end) + 0.5) * grid.resolution - centre)
        yield tuple(window), np.hypot(offsets[0][:, None], offsets[1]) - radius
