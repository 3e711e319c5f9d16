"""Rigid transforms in three dimensions, and TF's messages of them. Metres and radians."""

import math
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from alight.geometry import Array, Pose, Quaternion, Vector3, quaternion_of, yaw_of

TF_MESSAGE = "tf2_msgs/msg/TFMessage"
_UNTURNED = (0.0, 0.0, 0.0, 1.0)
_LAYOUTS = [[struct.Struct(order + x).unpack_from for x in ("I", "iI", "7d")] for order in "><"]


class Transform(NamedTuple):
    """Where a child frame lies in its parent: `parent_from_child`."""

    at: Vector3 = (0.0, 0.0, 0.0)
    turned: Quaternion = _UNTURNED

    @classmethod
    def level(cls, pose: Pose) -> "Transform":
        return cls((pose.x, pose.y, 0.0), quaternion_of(pose.yaw))

    @classmethod
    def of_rpy(cls, at: Vector3, rpy: Vector3) -> "Transform":
        """Turned about the parent's x, then its y, and then its z, as in URDF."""
        roll, pitch, yaw = (quaternion_of(each)[2:] for each in rpy)
        rolled, pitched = (roll[0], 0.0, 0.0, roll[1]), (0.0, pitch[0], 0.0, pitch[1])
        return cls(at, (0.0, 0.0, *yaw)).compose(cls(turned=pitched)).compose(cls(turned=rolled))

    @property
    def planar(self) -> Pose:
        """Seen from above. The yaw is the direction of the child's x axis."""
        return Pose(self.at[0], self.at[1], yaw_of(self.turned))

    def normalised(self) -> "Transform":
        """A quaternion that was left at zero is no rotation."""
        (x, y, z, w), norm = self.turned, math.hypot(*self.turned)
        return Transform(self.at, (x / norm, y / norm, z / norm, w / norm) if norm else _UNTURNED)

    def compose(self, child: "Transform") -> "Transform":
        """a_from_b.compose(b_from_c) is a_from_c."""
        (x, y, z, w), (i, j, k, r) = self.turned, child.turned
        turned = (
            w * i + x * r + y * k - z * j,
            w * j + y * r + z * i - x * k,
            w * k + z * r + x * j - y * i,
            w * r - x * i - y * j - z * k,
        )
        return Transform(self._moved(*child.at), turned)

    def inverse(self) -> "Transform":
        (x, y, z, w), (a, b, c) = self.turned, self.at
        return Transform(turned=(-x, -y, -z, w)).compose(Transform((-a, -b, -c)))

    def to_parent(self, points: Array) -> Array:
        """Points (n, 3) of the child frame, in the parent frame."""
        with np.errstate(all="ignore"):  # Whoever takes the points refuses those not finite.
            return np.column_stack(self._moved(*points.T))

    def towards(self, other: "Transform", share: float) -> "Transform":
        """`share` of the way to `other`, along a straight line and by the shortest turn."""
        (a, b, c), (d, e, f) = self.at, other.at
        x, y, z, w = self.inverse().compose(other).turned
        sine = math.hypot(x, y, z)
        half = share * math.copysign(math.atan2(sine, abs(w)), w)
        scale = math.sin(half) / (sine or 1.0)
        turn = Transform(turned=(scale * x, scale * y, scale * z, math.cos(half)))
        at = a + share * (d - a), b + share * (e - b), c + share * (f - c)
        return Transform(at, self.turned).compose(turn)

    def _moved(self, a: Any, b: Any, c: Any) -> tuple[Any, Any, Any]:
        x, y, z, w = self.turned
        p, q, r = 2 * (y * c - z * b), 2 * (z * a - x * c), 2 * (x * b - y * a)
        return (
            self.at[0] + a + w * p + y * r - z * q,
            self.at[1] + b + w * q + z * p - x * r,
            self.at[2] + c + w * r + x * q - y * p,
        )


def transforms_in(data: bytes) -> Iterator[tuple[str, str, float, Transform]]:
    """Parent, child, stamp and transform of each in a TFMessage that is serialised as CDR. A busy
    robot sends thousands a second, and rclpy takes three times as long to build their messages."""
    count_at, stamp_at, numbers_at = _LAYOUTS[data[1] & 1]
    body, place = data[4:], 4
    for _ in range(count_at(body)[0]):
        seconds, nanoseconds = stamp_at(body, place)
        place, names = place + 8, []
        for alignment in (4, 8):
            end = place + 4 + count_at(body, place)[0]
            names.append(body[place + 4 : end - 1].decode(errors="replace").lstrip("/"))
            place = end + -end % alignment
        numbers, place = numbers_at(body, place), place + 56
        yield names[0], names[1], seconds + nanoseconds * 1e-9, Transform(numbers[:3], numbers[3:])
