"""Telling a long way round from a search that leads nowhere."""

import math

from alight.geometry import Pose
from alight.tasks.nav.outcome import time_limit

_CELL, _SPARE_SECONDS = 0.5, 20.0
_LONGEST_SEARCH = 600.0  # Seconds. Along an endless wall, there is always new floor.


class Headway:
    """A robot makes headway while it comes onto floor that is new to this goal. Over old floor it
    has the time for the longest route that it has had since, as out of a dead end."""

    def __init__(self, top_speed: float) -> None:
        self._top_speed, self._visited = top_speed, set[tuple[float, float]]()
        self._seconds = self._longest_route = 0.0
        self._seconds_left = math.nan

    def has_ended(self, pose: Pose, route_left: float, period: float) -> bool:
        """Once a control period in which the robot is on its own and has a route."""
        if not self._visited:
            self._seconds_left = _LONGEST_SEARCH + 10 * time_limit(route_left, self._top_speed)
        if (cell := (pose.x // _CELL, pose.y // _CELL)) not in self._visited:
            self._visited.add(cell)
            self._seconds = self._longest_route = 0.0
        self._seconds, self._seconds_left = self._seconds + period, self._seconds_left - period
        self._longest_route = max(self._longest_route, route_left)
        allowed = _SPARE_SECONDS + time_limit(self._longest_route, self._top_speed)
        return self._seconds > allowed or self._seconds_left < 0
