"""What a swarm's plant takes and gives, as arrays with one row a drone. SI units."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from alight.geometry import Array
from alight.quadrotor.airspace import Surroundings
from alight.quadrotor.rotations import to_body, to_world
from alight.quadrotor.vectors import components
from alight.readings import MAP_FRAME, Odometry

OFF, VELOCITY, ROTORS, SILENT, GOAL = range(5)
"""What a drone's motors follow. As a command, SILENT sends nothing. A GOAL is for a real drone's
policy on board."""


class States(NamedTuple):
    """In the map frame, which all drones of a swarm share."""

    positions: Array
    """(n, 3)."""
    orientations: Array
    """(n, 4): x, y, z, w."""
    velocities: Array
    """(n, 3)."""
    rates: Array
    """(n, 3), about the body's axes."""

    @classmethod
    def at_rest(cls, count: int) -> "States":
        level = np.tile((0.0, 0.0, 0.0, 1.0), (count, 1))
        return cls(np.zeros((count, 3)), level, np.zeros((count, 3)), np.zeros((count, 3)))

    def odometries(self, stamp: float) -> list[Odometry]:
        linear = np.array(to_body(components(self.orientations), components(self.velocities))).T
        columns = self.positions, self.orientations, linear, self.rates
        rows = zip(*(map(tuple, column.tolist()) for column in columns), strict=True)
        return [Odometry(stamp, at, turned, v, w, MAP_FRAME) for at, turned, v, w in rows]

    def put(self, drone: int, odometry: Odometry) -> None:
        self.positions[drone], self.orientations[drone] = odometry.position, odometry.orientation
        self.velocities[drone] = to_world(odometry.orientation, odometry.linear)
        self.rates[drone] = odometry.angular


class Broadcast(NamedTuple):
    """What the radio tells every drone of the others: `/swarm/states`."""

    stamp: float
    """When it was true."""
    names: tuple[str, ...]
    """Of the drones that are live."""
    states: States


@dataclass
class SwarmReadings:
    """What has been reported since the last time."""

    stamp: float
    own: States
    """Each drone's own estimate: its `odom`."""
    fresh: Array
    """(n,) bool: the rows of `own` that are new."""
    broadcast: Broadcast | None = None
    charges: Array | None = None
    """(n,) from 0 to 1, and NaN where nothing is new."""
    volts: Array | None = None
    stamps: Array | None = None
    """(n,) of the rows of `own`, where they are not all of one `stamp`."""


class Sight(NamedTuple):
    """What n drones know of their goals and of the room, in the world frame."""

    goals: Array
    """(n, 3)."""
    goal_velocities: Array
    offsets: Array
    """(n, others, 3) to where the others were last heard to be; far away for the drone itself."""
    other_velocities: Array
    """(others, 3)."""
    surroundings: Surroundings
    speed_limit: float
    actions: Array | None = None
    """(n, outputs): each drone's last, if it has had one."""


class Commands(NamedTuple):
    kinds: Array
    """(n,) VELOCITY, ROTORS, GOAL or SILENT."""
    values: Array
    """(n, 4). A velocity is forward, left, up and the turn rate, in the heading frame. Thrusts are
    shares of full thrust: front right, rear right, rear left, front left. A goal is x, y and z in
    the map frame."""

    @classmethod
    def silent(cls, count: int) -> "Commands":
        return cls(np.full(count, SILENT), np.zeros((count, 4)))

    @property
    def is_sent(self) -> Array:
        return self.kinds != SILENT

    def only(self, drones: Array) -> "Commands":
        """A copy, in which all but the drones (n,) bool are silent."""
        return Commands(np.where(drones, self.kinds, SILENT), self.values.copy())


class SwarmTruth(NamedTuple):
    """What only a simulator knows."""

    states: States
    touched: Array
    """(n,) bool: it touched anything during the last `advance`."""
