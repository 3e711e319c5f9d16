"""Starting a pilot without `start`. This needs no ROS."""

import math
from collections.abc import Callable

from alight.errors import AlightError

_DISCOVERY_SECONDS = 1.0  # Of readings, in which other senders of commands are discovered.
_SETTLING_SECONDS = 3.0  # So long a node that is still being discovered may be taken for one.


class Autostart:
    def __init__(self, is_wanted: bool, is_at_once: bool) -> None:
        self.is_pending, self._is_at_once, self._due_at = is_wanted, is_at_once, math.inf

    def cancel(self) -> None:
        """Somebody has started or stopped the robot, and that stands."""
        self.is_pending = False

    def attempt(self, now: float, is_ready: bool, start: Callable[[], None]) -> str:
        """Returns the refusal of `start` once it gives up, and otherwise nothing."""
        if is_ready:
            self._due_at = min(self._due_at, now + _DISCOVERY_SECONDS)
        if now >= self._due_at or self._is_at_once:
            try:
                start()
            except AlightError as error:
                self.is_pending = now <= self._due_at + _SETTLING_SECONDS
                return "" if self.is_pending else str(error)
        return ""
