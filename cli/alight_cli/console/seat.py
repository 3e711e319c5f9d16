"""Which page drives. There is one seat, and nobody keeps it by doing nothing."""

import math
from collections.abc import Callable

from alight.errors import AlightError
from alight.readings import STOP, Command
from alight_cli.console.orders import Drive

SILENCE = 0.2
"""Seconds without a word from the driver, after which the robot is told to stop."""
_OLDEST_VIEW = 0.5
_ECHO_SECONDS = 0.8  # For so long after the last command, `status` may still tell of it.


class Seat:
    """Times are by the monotonic clock. `send` takes a robot's name and its command."""

    def __init__(self, fastest: Command, send: Callable[[str, Command], None]) -> None:
        self.driver: object | None = None
        self.robot = ""
        self._fastest, self._send, self._heard_at = fastest, send, -math.inf

    def check_free(self, viewer: object) -> None:
        if self.driver not in (None, viewer):
            raise AlightError("somebody else is driving")

    def drive(self, now: float, viewer: object, order: Drive, has_operator: bool) -> None:
        """`has_operator` is what the robot's status says."""
        self.check_free(viewer)
        # That is also what a link delivers when it comes back.
        if not 0 <= now - order.seen < _OLDEST_VIEW:
            self.leave(viewer)
            raise AlightError("the picture is too old to drive by")
        if order.robot != self.robot:
            self.leave(viewer)
        is_own_echo = order.robot == self.robot and now - self._heard_at < _ECHO_SECONDS
        if has_operator and not is_own_echo:
            raise AlightError("somebody else is driving")
        command = Command(*(a * b for a, b in zip(order.sticks, self._fastest, strict=True)))
        # Zeros keep a seat, and take none: after a silence, there is nothing to hand back.
        if self.driver is not None or command != STOP:
            self.driver, self.robot, self._heard_at = viewer, order.robot, now
            self._send(order.robot, command)

    def leave(self, viewer: object) -> bool:
        """Returns whether it was driving."""
        if viewer is None or viewer is not self.driver:
            return False
        self.driver = None
        self._send(self.robot, STOP)
        return True

    def watch(self, now: float) -> None:
        if now - self._heard_at > SILENCE:
            self.leave(self.driver)
