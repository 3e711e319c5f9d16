"""Which page drives. One at a time holds the lock, and none keeps it by doing nothing."""

import math
from collections.abc import Callable

from alight.errors import AlightError
from alight.readings import STOP, Command
from alight_cli.console.requests import Drive

SILENCE = 0.2
"""Seconds without a word from the driver, after which the robot is told to stop."""
_ECHO_SECONDS = 0.8  # For so long after the last command, `status` may still tell of it.
Send = Callable[[str, Command], None]


class ControlLock:
    """Times are by the monotonic clock. `send` takes a robot's name and its command, and
    `has_operator` tells what that robot's status says."""

    def __init__(self, fastest: Command, send: Send, has_operator: Callable[[str], bool]) -> None:
        self.driver: object | None = None
        self.robot = ""
        self._fastest, self._send, self._has_operator = fastest, send, has_operator
        self._heard_at = -math.inf
        self._revoked: set[object] = set()

    def check_free(self, now: float, client: object, robot: str) -> None:
        is_own_echo = robot in ("", self.robot) and now - self._heard_at < _ECHO_SECONDS
        if self.driver not in (None, client) or (self._has_operator(robot) and not is_own_echo):
            raise AlightError("somebody else is driving")

    def drive(self, now: float, client: object, request: Drive) -> None:
        self.check_free(now, client, request.robot)
        if client in self._revoked:
            raise AlightError("the link faltered: take over anew")
        if request.robot != self.robot:
            self.leave(client)
        command = Command(*(a * b for a, b in zip(request.sticks, self._fastest, strict=True)))
        if self.driver is not None or command != STOP:
            self.driver, self.robot, self._heard_at = client, request.robot, now
            self._send(request.robot, command)

    def leave(self, client: object) -> bool:
        """Returns whether it was driving."""
        self._revoked.discard(client)
        if client is None or client is not self.driver:
            return False
        self.driver = None
        self._send(self.robot, STOP)
        return True

    def revoke(self, client: object) -> None:
        """Until it lets go: what a link delivers when it comes back must move nothing."""
        self.leave(client)
        self._revoked.add(client)

    def watch(self, now: float) -> None:
        if self.driver is not None and now - self._heard_at > SILENCE:
            self.revoke(self.driver)
