"""Stamping commands by the clock of the base that takes them.

ros2_control's controllers brake once a command's stamp is older than their timeout, by their own
clock, and from Jazzy on they drop a command that arrives so old. A stamp from a clock that is
behind the base's would never move it, and one from a clock that is ahead would never time out.
"""

import time

from rclpy.node import Node

from alight.core.messages import Message, stamp_of
from alight.core.topics import ODOM
from alight_ros.topics import NEWEST_ONLY, UNSTAMPED, subscribe

_SAME_CLOCK = 0.05  # Seconds. Within that, this computer's own clock is the more exact.


class BaseClock:
    """It goes by the newest reading alone, so it follows a clock that is set, or that runs at a
    simulator's pace. It is behind the base's by as long as that reading took to come."""

    def __init__(self) -> None:
        self._stamp = UNSTAMPED
        self._ahead: float | None = None
        """Of the monotonic clock, in seconds."""

    @classmethod
    def of_odometry(cls, node: Node) -> "BaseClock":
        """For a node that does not otherwise listen to the base."""
        clock = cls()
        subscribe(node, ODOM.type, ODOM.name, clock.hear, NEWEST_ONLY)
        return clock

    def hear(self, reading: Message) -> None:
        """Stamps that are unset, or that stand still, tell of no clock."""
        before, self._stamp = self._stamp, stamp_of(reading)
        if before != self._stamp and min(before, self._stamp) > UNSTAMPED:
            self._ahead = self._stamp - time.monotonic()

    def now(self) -> float:
        """In seconds; UNSTAMPED until the base has been heard."""
        if self._ahead is None:
            return UNSTAMPED
        own, its = time.time(), time.monotonic() + self._ahead
        return own if abs(own - its) < _SAME_CLOCK else its
