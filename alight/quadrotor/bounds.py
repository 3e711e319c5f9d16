"""How fast each drone may close on each thing. Margins grow with what is unsure."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from alight.geometry import Array
from alight.quadrotor import planes
from alight.quadrotor.braking import Bounds
from alight.quadrotor.motion import Course, Motion
from alight.quadrotor.planes import Others, Planes
from alight.quadrotor.vectors import lengths


class Caution(NamedTuple):
    """Metres from the hull, and seconds."""

    thing_margin: float
    drone_margin: float
    closing_seconds: float
    """A gap may close no faster than in this time."""


BOLD = Caution(0.05, 0.04, 0.12)
"""Behind a policy, which has learned to pass closely."""
CAREFUL = Caution(0.1, 0.25, 0.4)
"""Behind anybody else."""
_QUICK_SECONDS = 0.22  # A drone that answers so soon needs no more than those margins.
_MARGIN_PER_SECOND, _CLOSING_PER_SECOND = 0.1, 0.8
# A soft controller overshoots, and a gust, in m/s^2, carries it along until a command arrives.
_MARGIN_PER_LAG, _GUST = 0.25, 0.5
_MARGIN_FOR_GUSTS = 0.04  # At 1 m/s^2 of braking.
_WASH_MARGIN = 0.1  # Downwash may press a drone down so far before it makes up for it.
# Two drones may set off towards each other unseen. Each leaves the other its half of the gap.
_SHARED_CLOSING = 1.6
# While it is unseen, another drone may swerve: at this speed, and this share of its own.
_QUICK_NEWS, _SWERVE, _SWERVE_SHARE = 0.27, 0.15, 0.3


class Doubts(NamedTuple):
    """Of n drones."""

    delays: Array
    """(n,) seconds from each one's newest state until a command sent now acts."""
    metres: Array
    """(n,) by which each position may be out."""
    offsets: Array
    """(n, 3, 2): the ways to two other places where each may as well be."""


def bounds_among(
    motion: Motion,
    ahead: tuple[Course, Others],
    ceiling: Array | float,
    to_things: Callable[[Array, float], Planes],
    doubts: Doubts,
    cautions: Array,
    radius: float,
    top_speed: float,
) -> Bounds:
    """`to_things` gives the planes within a reach of the ways to stops (n, 3). `cautions` are
    (n, 3), as Caution. The first two bounds are the floor and the ceiling."""
    course, others = ahead
    slow = np.maximum(doubts.delays - _QUICK_SECONDS, 0)[:, None]
    unsure = radius + _MARGIN_PER_SECOND * slow + _MARGIN_FOR_GUSTS / max(motion.braking[0], 0.5)
    unsure += doubts.metres[:, None]
    lag = 1 / motion.gains[0]
    blown = _MARGIN_PER_LAG * max(lag - _QUICK_SECONDS, 0) + _GUST * lag * slow
    margins = cautions[:, :1] + unsure + blown
    apart = cautions[:, 1:2] + 2 * unsure
    seconds, stops = cautions[:, 2:] + _CLOSING_PER_SECOND * slow, motion.stops(course)

    offsets = doubts.offsets
    flat = planes.to_floor_and_ceiling(ceiling, stops)
    flat.gaps[:, 0] -= _WASH_MARGIN
    reach = float((margins + top_speed * seconds).max() + np.abs(offsets).max())
    things = to_things(stops, reach)
    speeds = lengths(others.velocities)
    apart = apart + np.maximum(others.unseen - _QUICK_NEWS, 0) * (_SWERVE + _SWERVE_SHARE * speeds)
    drones = planes.to_others(motion, stops, others, apart)
    shared = np.maximum(_SHARED_CLOSING * others.unseen, seconds)
    normals = np.concatenate([flat.normals, things.normals, drones.normals], axis=1)
    gaps = np.hstack([flat.gaps - margins, things.gaps - margins, drones.gaps - apart])
    gaps[:, : -apart.shape[1]] += np.minimum(normals[:, : -apart.shape[1]] @ motion.leeway, 0)
    # The drone may as well be where its commands have taken it. A slow one has a margin for that.
    nearer = normals @ offsets
    gaps -= np.maximum(np.maximum(nearer[..., 0], nearer[..., 1]) - blown, 0)
    speeds, between = gaps / seconds, gaps[:, -apart.shape[1] :]
    np.copyto(speeds[:, -apart.shape[1] :], between / shared, where=between > 0)
    return Bounds(normals, speeds)
