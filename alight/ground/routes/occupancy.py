"""A map as it comes on a topic: SLAM's is graded, unfinished, and changes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from alight.core.grid import Grid
from alight.core.messages import Message, pose_of
from alight.errors import AlightError

# Per cent. Cartographer starts a cell at 49 for a miss and at 55 for a hit. The upper one is
# map_saver's occupied_thresh.
_FREE_BELOW, _OCCUPIED_FROM = 50, 65


class Occupancy(NamedTuple):
    walls: Grid
    """Solid where the floor is not known to be free, as in a map file."""
    occupied: Grid
    """Solid only where something is known to stand."""


def occupancy_of(message: Message) -> Occupancy:
    """From an OccupancyGrid."""
    info, cells = message.info, np.asarray(message.data, np.int8)
    origin = pose_of(info.origin.position, info.origin.orientation)
    is_placed = 0.001 <= info.resolution <= 2 and np.isfinite(origin).all()
    if not is_placed or not cells.size or cells.size != info.width * info.height:
        raise AlightError("its size, resolution or origin is impossible")
    cells = cells.reshape(info.height, info.width)
    walls = Grid((cells < 0) | (cells >= _FREE_BELOW), round(info.resolution, 6), origin)
    return Occupancy(walls, replace(walls, solid=cells >= _OCCUPIED_FROM))
