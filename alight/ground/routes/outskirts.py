"""Unseen floor beyond every wall seen so far: from inside a building, it is probably outdoors."""

import math

import cv2
import numpy as np

from alight.core.grid import Grid
from alight.geometry import Array

_COST = 12.0  # Times that of other floor: an outer wall always seems to end just out of sight.
_ROOM_AT_ENDS = 1.0  # Metres.
_SIDES = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])


def charge_outskirts(costs: Array, walls: Grid, explored: Array, ends: Array, band: float) -> None:
    """Raises the `costs` of unseen cells outside the convex hull of the walls and of a route's
    `ends` (2, 2), which are rows and columns. Those over `band` metres outside it are shut, which
    spares the search: nothing stands there to go round."""
    about_ends = ends[:, None, ::-1] + round(_ROOM_AT_ENDS / walls.resolution) * _SIDES
    pixels = about_ends.reshape(-1, 2).astype(np.int32)
    if (solid := cv2.findNonZero(walls.solid.view(np.uint8))) is not None:
        pixels = np.vstack([pixels, solid.reshape(-1, 2)])
    hull, known = cv2.convexHull(pixels), explored.astype(np.uint8)
    cv2.fillConvexPoly(known, hull, (1,))
    costs[known == 0] *= _COST
    if math.isfinite(band):
        cv2.polylines(known, [hull], True, (1,), thickness=2 * math.ceil(band / walls.resolution))
        costs[known == 0] = math.inf
