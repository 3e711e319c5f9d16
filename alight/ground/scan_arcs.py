"""The nearest return within each of some arcs of a scan."""

import math
from typing import NamedTuple

import numpy as np

from alight.geometry import Array
from alight.ground.scan import Beams

FARTHEST_STAND_IN = 0.25
"""Radians. An arc that holds no beam takes the nearest, if one is within this of its edge."""
_EDGE = 1e-6  # A beam on an edge belongs to both arcs, so that left and right are treated alike.


class Runs(NamedTuple):
    """Arc k has the beams `order[firsts[k] : ends[k]]`, which are none where the lidar is blind.
    `order` goes round three times, so that every run has a beam on either side."""

    order: Array
    firsts: Array
    ends: Array


class Arcs:
    """`middles` and `halves` (n,) are radians in base_link, and an arc of no width is one beam.
    `tops` (n,) are the metres given where there is no return, or a farther one."""

    def __init__(self, middles: Array, halves: Array, tops: Array) -> None:
        self.middles, self.halves, self.tops = middles, halves, tops
        self._found: tuple[Array, Runs, Array] | None = None

    def runs(self, directions: Array) -> Runs:
        """Among beams of those directions, of which there is at least one."""
        order = np.argsort(angles := directions % math.tau)
        laps = (angles[order] + math.tau * np.arange(-1, 3)[:, None]).ravel()[: 3 * len(order) + 1]
        lows = (self.middles - self.halves - _EDGE) % math.tau
        highs = lows + np.minimum(2 * (self.halves + _EDGE), math.tau)
        firsts, ends = np.searchsorted(laps, lows), np.searchsorted(laps, highs)
        before, after = lows - laps[firsts - 1], laps[firsts] - highs
        stands_in = (firsts == ends) & (np.minimum(before, after) < FARTHEST_STAND_IN)
        firsts -= stands_in & (before < after)
        ends[stands_in] = firsts[stands_in] + 1
        return Runs(np.resize(order, len(laps)), firsts, ends)

    def nearest(self, beams: Beams) -> Array:
        """(n,) metres from the lidar. An arc whose beams all say nothing takes the nearer of the
        two beside it. alight_sim.nav.twin has a compiled twin."""
        if not len(beams.directions):
            return self.tops
        if self._found is None or self._found[0] is not beams.directions:
            runs = self.runs(beams.directions)
            self._found = beams.directions, runs, np.column_stack(runs[1:]).ravel()
        _, (order, firsts, ends), edges = self._found
        ranges = beams.ranges[order]
        least = np.fmin.reduceat(ranges, edges)[::2]
        if (silent := np.isnan(least)).any():
            least[silent] = np.fmin(ranges[firsts - 1], ranges[ends])[silent]
        return np.where(firsts < ends, np.fmin(least, self.tops), self.tops)
