"""Which drones of one room are near each other, so that a thousand need not try every pair."""

from typing import NamedTuple

import numpy as np

from alight.flight.states import OFF
from alight.geometry import Array
from alight.quadrotor.scalars import ONE, ZERO, Real, f32
from alight_sim.jit import kernel
from alight_sim.quadrotor.fast.forces import wash_below, wash_width
from alight_sim.quadrotor.fast.records import Airframe

_WIDTHS = f32(5.0)  # So far aside, next to nothing of a downwash is left.


class Crowd(NamedTuple):
    order: Array
    """The drones' indices, by rising x."""
    places: Array
    """(4, drones) in that order: x, y, z, and 1 where the motors are on."""
    clearings: Array
    """(drones, 4): the centre and radius of a ball within which each can touch no prism."""

    @classmethod
    def of(cls, drones: int) -> "Crowd":
        return cls(np.arange(drones), np.zeros((4, drones), f32), np.zeros((drones, 4), f32))


@kernel
def line_up(drones: Array, crowd: Crowd) -> None:
    """By insertion, since the order hardly changes from one step to the next."""
    order, xs = crowd.order, crowd.places[0]
    for rank in range(len(drones)):
        index, at = order[rank], rank
        x = drones[index].position[0, 0]
        while at and xs[at - 1] > x:
            order[at], xs[at] = order[at - 1], xs[at - 1]
            at -= 1
        order[at], xs[at] = index, x


@kernel
def first_beyond(crowd: Crowd, x: Real) -> int:
    """The least rank whose drone has a greater x."""
    low, high = 0, len(crowd.order)
    while low < high:
        middle = (low + high) >> 1
        low, high = (low, middle) if crowd.places[0, middle] > x else (middle + 1, high)
    return low


@kernel
def blow(drones: Array, air: Airframe, crowd: Crowd) -> None:
    """Sets the first lane's `downwash`, as forces.meet does in every lane."""
    line_up(drones, crowd)
    places, highest = crowd.places, f32(-np.inf)
    for rank in range(len(drones)):
        drone = drones[crowd.order[rank]]
        places[1, rank], places[2, rank] = drone.position[1, 0], drone.position[2, 0]
        places[3, rank] = ZERO if drone.mode[0] == OFF else ONE
        highest = max(highest, places[2, rank])
    for rank in range(len(drones)):
        x, y, z, total = places[0, rank], places[1, rank], places[2, rank], ZERO
        reach = _WIDTHS * max(wash_width(air, highest - z), wash_width(air, ZERO))
        near = slice(first_beyond(crowd, x - reach), first_beyond(crowd, x + reach))
        xs, ys, zs, blowing = places[0][near], places[1][near], places[2][near], places[3][near]
        for other in range(len(xs)):
            ahead, left = xs[other] - x, ys[other] - y
            total += blowing[other] * wash_below(air, ahead * ahead + left * left, zs[other] - z)
        drones[crowd.order[rank]].downwash[0] = total
