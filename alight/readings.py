"""What plants take and give, as plain data. SI units, REP 103 axes, times in seconds."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from alight.geometry import Array, Pose, Quaternion, Vector3, quaternion_of, yaw_of

MAP_FRAME = "map"
ODOM_FRAME = "odom"
BASE_FRAME = "base_link"
LIDAR_FRAME = "laser"
_NOTICEABLE_SPEED = 0.02  # Metres or radians a second.


class Command(NamedTuple):
    """A velocity in the body frame. Ground robots use `forward` and `turn`."""

    forward: float = 0.0
    turn: float = 0.0
    left: float = 0.0
    up: float = 0.0

    @property
    def is_finite(self) -> bool:
        return all(math.isfinite(part) for part in self)


STOP = Command()


@dataclass(frozen=True)
class Scan:
    """A lidar scan as its driver published it, quirks and all."""

    stamp: float
    angle_min: float
    angle_increment: float
    range_min: float
    range_max: float
    ranges: Array


@dataclass(frozen=True)
class Odometry:
    """A pose in `frame`, and velocities in the body frame."""

    stamp: float
    position: Vector3
    orientation: Quaternion
    linear: Vector3
    angular: Vector3
    frame: str = ODOM_FRAME

    @classmethod
    def planar(
        cls, stamp: float, pose: Pose, speed: float, turn_rate: float, frame: str = ODOM_FRAME
    ) -> "Odometry":
        position, orientation = (pose.x, pose.y, 0.0), quaternion_of(pose.yaw)
        return cls(stamp, position, orientation, (speed, 0.0, 0.0), (0.0, 0.0, turn_rate), frame)

    @cached_property
    def pose(self) -> Pose:
        return Pose(self.position[0], self.position[1], yaw_of(self.orientation))

    @cached_property
    def velocity(self) -> Command:
        return Command(self.linear[0], self.angular[2], self.linear[1], self.linear[2])


@dataclass(frozen=True)
class PoseFix:
    """A localiser's estimate of the robot's pose in `frame`, with its standard deviations."""

    stamp: float
    pose: Pose
    position_sigma: float
    yaw_sigma: float
    frame: str = MAP_FRAME


class Imu(NamedTuple):
    """In base_link's axes. Its yaw counts from wherever it was switched on."""

    orientation: Quaternion
    rates: Vector3
    acceleration: Vector3


class Thumbnail(NamedTuple):
    """A camera's frame, small enough to record."""

    stamp: float
    jpeg: bytes


@dataclass
class Readings:
    """What one robot's sensors have reported since the last time; None is nothing new."""

    odom: Odometry | None = None
    scan: Scan | None = None
    pose: PoseFix | None = None
    contact: bool | None = None
    charge: float | None = None
    """Of the battery, from 0 to 1."""
    volts: float | None = None
    imu: Imu | None = None
    thumbnail: Thumbnail | None = None
    success: bool | None = None
    """Whether the robot is where it should be, as a classifier sees it."""


@dataclass(frozen=True)
class Truth:
    """What only a simulator knows: for training, scoring and the scripted operator."""

    state: Odometry
    touched: bool
    """Whether the robot touched anything during the last `advance`."""
    walkers: Array
    """Moving obstacles (n, 3): x, y, radius."""


def is_plausible(*values: float) -> bool:
    return all(abs(value) < 1e8 for value in values)


def hangs(states: Array, last_states: Array, velocities: Array) -> Array:
    """Along the last axis, whether a robot is said to move, and yet to be exactly as it was: a
    driver may stamp its last reading anew."""
    is_moving = np.abs(velocities).max(axis=-1) > _NOTICEABLE_SPEED
    return np.asarray(is_moving & (states == last_states).all(axis=-1))
