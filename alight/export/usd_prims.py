"""Where a plant finds things in the stage."""

from dataclasses import dataclass
from typing import NamedTuple

from alight.geometry import Vector3


class Wheel(NamedTuple):
    joint: str
    sign: int = 1
    """-1 where the joint's positive turn drives the robot backward."""


@dataclass(frozen=True)
class Prims:
    """Paths in the stage, empty for what it lacks."""

    robot: str = ""
    """All of the robot lies below it, and its frame is where base_link starts."""
    articulation: str = ""
    base: str = ""
    """The rigid body that carries the wheels."""
    base_at: Vector3 = (0.0, 0.0, 0.0)
    base_turn: tuple[float, float, float, float] = (1.0, 0.0, 0.0, 0.0)
    """That body's pose in base_link, the quaternion as wxyz. Only an asset's differs from it."""
    left_wheels: tuple[Wheel, ...] = ()
    right_wheels: tuple[Wheel, ...] = ()
    lidar: str = ""
    """A frame of unit scale below `base`, turned as the robot file says: x is the scan's 0."""
    lidar_at: Vector3 = (0.0, 0.0, 0.0)
    """Its origin in base_link."""
    scenery: str = ""
    floors: tuple[str, ...] = ()
    """The colliders that a robot drives on: to touch them is no collision."""
    walkers: tuple[str, ...] = ()
    """Kinematic bodies, with their origins on the floor."""
