"""Whether a goal is reached: by the pose, by the operator's mark, or by what a classifier sees."""

import math

from alight.core.status import GoalEvent
from alight.piloting import AWAITS_MARK, AWAITS_SUCCESS, FAILURE_MARK, SUCCESS_MARK, Judge
from alight.tasks.nav.outcome import ARRIVAL_RADIUS

NEARLY_THERE = 1.0  # Metres of route left: to pass the goal early on a loop is not to arrive.
_FRESH_SECONDS, _LOOKING_SECONDS = 0.5, 1.5


class Arrival:
    """Unless the pose is the judge, a robot that has arrived stands until it is judged. Success
    counts only in a route's last metre, since a mat that it merely crosses looks the same."""

    def __init__(self, judge: Judge) -> None:
        self._judge, self._heard_at = judge, -math.inf
        self.forget()

    def forget(self) -> None:
        """What was said of one goal says nothing of the next."""
        self._seen_at = self._marked_at = -math.inf
        self._mark, self.warning = "", ""
        self._stands_since: float | None = None

    @property
    def reason_to_stand(self) -> str:
        if self._stands_since is None:
            return ""
        return AWAITS_MARK if self._judge == "operator" else AWAITS_SUCCESS

    def hear(self, now: float, success: bool | None, mark: str | None) -> None:
        if success is not None and self._judge == "topic":
            self._heard_at, self._seen_at = now, now if success else -math.inf
        if mark in (SUCCESS_MARK, FAILURE_MARK):
            self._mark, self._marked_at = mark, now

    def verdict(
        self, now: float, distance: float, route_left: float, is_on_its_own: bool, is_aligned: bool
    ) -> GoalEvent | None:
        """Once a control period. `distance` is to the goal. A robot that is stopped or taken over
        is not on its own, and then no time counts against it."""
        is_there = distance < ARRIVAL_RADIUS and route_left < NEARLY_THERE and is_aligned
        if self._judge == "pose":
            return "reached" if is_there else None
        if max(distance, route_left) >= NEARLY_THERE:
            self.forget()
            return None
        if now - self._marked_at < _FRESH_SECONDS:
            return "reached" if self._mark == SUCCESS_MARK else "abandoned"
        if now - self._seen_at < _FRESH_SECONDS and is_aligned:
            return "reached"
        if self._stands_since is None:
            self._stands_since = now if is_there else None
        elif self._judge == "topic":
            # A dead camera is no failure of the policy.
            is_silent = now - self._heard_at > _LOOKING_SECONDS
            self.warning = "nothing comes on success: mark this goal" if is_silent else ""
            if is_silent or not is_on_its_own:
                self._stands_since = now
            elif (
                now - self._stands_since > _LOOKING_SECONDS and self._heard_at > self._stands_since
            ):
                return "abandoned"
        return None
