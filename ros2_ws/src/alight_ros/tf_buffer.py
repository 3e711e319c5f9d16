"""TF's history in tf2's own buffer. Importing this fails where tf2_ros is not installed."""

import math

from geometry_msgs.msg import TransformStamped
from rclpy.time import Time
from tf2_ros import Buffer, TransformException

from alight.core import messages
from alight.core.frames import History, Link
from alight.core.transforms import Transform


class BufferHistory(History):
    """tf2_ros's listener is not used: it would wake the node for each message."""

    def __init__(self) -> None:
        self._buffer, self._message = Buffer(), TransformStamped()

    def add(self, child: str, link: Link) -> None:
        message, buffer = self._message, self._buffer
        stamp, at, turn = (
            message.header.stamp,
            message.transform.translation,
            message.transform.rotation,
        )
        message.header.frame_id, message.child_frame_id = link.parent, child
        stamp.sec, stamp.nanosec = messages.time_fields(max(link.stamp, 0.0)).values()
        (at.x, at.y, at.z), (turn.x, turn.y, turn.z, turn.w) = link.transform
        is_timeless = link.heard_at == math.inf or link.stamp <= 0  # It would never be dropped.
        (buffer.set_transform_static if is_timeless else buffer.set_transform)(message, "alight")

    def forget(self, child: str) -> None:
        """tf2 can only forget all moving frames at once."""
        self._buffer.clear()

    def at(self, parent: str, child: str, stamp: float) -> Transform | None:
        time = Time(nanoseconds=round(max(stamp, 0.0) * 1e9))
        try:
            found = self._buffer.lookup_transform_core(parent, child, time).transform
        except TransformException:
            return None
        return Transform(messages.xyz_of(found.translation), messages.xyzw_of(found.rotation))
