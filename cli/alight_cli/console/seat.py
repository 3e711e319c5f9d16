"""Which page drives. There is one seat, and nobody keeps it by doing nothing."""

import math
from collections.abc import Callable

from alight.errors import AlightError
from alight.readings import STOP, Command
from alight_cli.console.orders import Drive

SILENCE = 0.2
"""Seconds without a word from the driver, after which the robot is told to stop."""
_ECHO_SECONDS = 0.8  # For so long after the last command, `status` may still tell of it.


class Seat:
    """Times are by the monotonic clock. `send` takes a robot's name and its command, and
    `has_operator` tells what that robot's status says."""

    def __init__(
        self,
        fastest: Command,
        send: Callable[[str, Command], None],
        has_operator: Callable[[str], bool],
    ) -> None:
        self.driver: object | None = None
        self.robot = ""
        self._fastest, self._send, self._has_operator = fastest, send, has_operator
        self._heard_at = -math.inf
        self._unseated: set[object] = set()

    def check_free(self, now: float, viewer: object, robot: str) -> None:
        is_own_echo = robot in ("", self.robot) and now - self._heard_at < _ECHO_SECONDS
        if self.driver not in (None, viewer) or (self._has_operator(robot) and not is_own_echo):
            raise AlightError("somebody else is driving")

    def drive(self, now: float, viewer: object, order: Drive) -> None:
        self.check_free(now, viewer, order.robot)
        if viewer in self._unseated:
            raise AlightError("the link faltered: take over anew")
        if order.robot != self.robot:
            self.leave(viewer)
        command = Command(*(a * b for a, b in zip(order.sticks, self._fastest, strict=True)))
        if self.driver is not None or command != STOP:
            self.driver, self.robot, self._heard_at = viewer, order.robot, now
            self._send(order.robot, command)

    def leave(self, viewer: object) -> bool:
        """Returns whether it was driving."""
        self._unseated.discard(viewer)
        if viewer is None or viewer is not self.driver:
            return False
        self.driver = None
        self._send(self.robot, STOP)
        return True

    def unseat(self, viewer: object) -> None:
        """Until it lets go: what a link delivers when it comes back must move nothing."""
        self.leave(viewer)
        self._unseated.add(viewer)

    def watch(self, now: float) -> None:
        if self.driver is not None and now - self._heard_at > SILENCE:
            self.unseat(self.driver)
