"""What a scripted operator wants of a ground robot, beyond its getting there untouched."""

import math
from typing import NamedTuple

import numpy as np

from alight.geometry import Array, Pose

_ENTRY = 1.0  # Metres at each end of a corridor, in which a robot may change sides.
_ALONG, _SETTLED = 0.7, 0.97  # Cosines of the heading with the corridor.


class KeepsRight(NamedTuple):
    """In a straight corridor, as if somebody might come the other way."""

    middle: Pose
    """Its x runs along the corridor."""
    length: float
    width: float

    def metres_right(self, pose: Pose) -> float | None:
        """Of the middle line, for a robot that drives along the corridor; None for any other."""
        x, y, yaw = self.middle.inverse().compose(pose)
        is_within = abs(x) < self.length / 2 - _ENTRY and abs(y) < self.width / 2
        if not is_within or abs(math.cos(yaw)) < _ALONG:
            return None
        return -y * math.copysign(1, math.cos(yaw))

    def is_broken(self, pose: Pose, half_width: float) -> bool:
        """Whether a part of the robot is on the wrong side."""
        return (metres := self.metres_right(pose)) is not None and metres < half_width

    def is_shown(self, pose: Pose) -> bool:
        """Whether the robot drives where it should, so that the operator can let go."""
        if (metres := self.metres_right(pose)) is None:
            return abs(self.middle.to_child(pose.position)[0]) > self.length / 2 - _ENTRY
        is_straight = abs(math.cos(pose.yaw - self.middle.yaw)) > _SETTLED
        return is_straight and metres > 0.8 * self.width / 4

    def shifted(self, position: Array, waypoint: Array) -> Array:
        """The waypoint (2,) of a robot at that position, moved to the middle of the right half."""
        (x, y), (ahead, _) = self.middle.to_child([position, waypoint])
        if max(abs(x), abs(ahead)) > self.length / 2 or abs(y) > self.width / 2:
            return waypoint
        return self.middle.to_parent(np.array([ahead, math.copysign(self.width / 4, x - ahead)]))
