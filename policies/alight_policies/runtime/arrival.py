"""Whether a goal is reached: by the pose, by the operator's mark, or by what a classifier sees."""

import math

from alight.piloting import (
    AWAITS_MARK,
    AWAITS_SUCCESS,
    FAILURE_MARK,
    SUCCESS_MARK,
    GoalEvent,
    Judge,
)
from alight.tasks.nav.outcome import ARRIVAL_RADIUS

_NEARLY_THERE = 1.0  # Metres of route left: to pass the goal early on a loop is not to arrive.
_FRESH_SECONDS, _LOOKING_SECONDS = 0.5, 1.5


class Arrival:
    """Unless the pose is the judge, a robot that has arrived stands until it is judged. Success
    counts only in a route's last metre, since a mat that it merely crosses looks the same."""

    def __init__(self, judge: Judge) -> None:
        self._judge, self._seen_at = judge, -math.inf
        self._mark: str | None = None
        self._stands_since: float | None = None

    @property
    def reason_to_stand(self) -> str:
        if self._stands_since is None:
            return ""
        return AWAITS_MARK if self._judge == "operator" else AWAITS_SUCCESS

    def hear(self, now: float, success: bool | None, mark: str | None) -> None:
        if success is not None and self._judge == "topic":
            self._seen_at = now if success else -math.inf
        if mark in (SUCCESS_MARK, FAILURE_MARK):
            self._mark = mark

    def forget(self) -> None:
        self._stands_since = None

    def verdict(
        self, now: float, distance: float, route_left: float, is_taken_over: bool
    ) -> GoalEvent | None:
        """Once a control period. `distance` is to the goal, and infinite without one."""
        mark, self._mark = self._mark, None
        is_there = distance < ARRIVAL_RADIUS and route_left < _NEARLY_THERE
        if self._judge == "pose":
            return "reached" if is_there else None
        is_near = max(distance, route_left) < _NEARLY_THERE or self._stands_since is not None
        if is_near and mark is not None:
            return "reached" if mark == SUCCESS_MARK else "abandoned"
        if is_near and now - self._seen_at < _FRESH_SECONDS:
            return "reached"
        if is_taken_over:
            self.forget()
        elif self._stands_since is None:
            self._stands_since = now if is_there else None
        elif self._judge == "topic" and now - self._stands_since > _LOOKING_SECONDS:
            return "abandoned"
        return None
