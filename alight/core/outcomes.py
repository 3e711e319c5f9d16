"""What counts as an unassisted goal, a collision and a takeover.

Each pilot has a Referee for each robot, and puts its counts in `status`. Promotion, the console,
the report and the learner all go by those, so they cannot differ.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from alight.core.status import Status
from alight.piloting import COLLISION_MARK, FAILURE_MARK

_SAME_COLLISION_SECONDS = 1.0
_STALL_SECONDS, _STALL_SPEED, _STALL_SHARE = 1.0, 0.05, 0.1


class Counts(NamedTuple):
    """Of one robot: in one step, or so far."""

    goals: int = 0
    """Those that have been judged."""
    unassisted: int = 0
    collisions: int = 0
    takeovers: int = 0


NOTHING = Counts()


class Signs(NamedTuple):
    """What one step shows of one robot, beyond its Status."""

    mark: str | None = None
    estop: bool | None = None
    contact: bool = False
    """By a bumper."""
    speed: float | None = None
    """What the robot measures of `asked`; None if there is no news of it."""
    asked: float = 0.0
    """The speed that the robot is sent, in m/s. Not to follow it is a stall."""
    may_touch: bool = False
    """Whether a contact is no collision now, as that of a drone that lands."""
    position: Sequence[float] | None = None
    """In the status's frame. Practice returns to the places where goals went wrong."""
    is_repositioning: bool = False


class Touches:
    """Touches that follow each other within a second are one collision."""

    def __init__(self) -> None:
        self._touched_at = -math.inf

    def is_new(self, now: float) -> bool:
        """Of a touch at `now`, in seconds."""
        before, self._touched_at = self._touched_at, now
        return abs(now - before) > _SAME_COLLISION_SECONDS


class Referee:
    """Of one robot.

    A collision is a bumper's contact, no clearance, a second's stall, or the operator's mark. A
    goal is unassisted if it is reached with no takeover, recovery, collision, emergency stop or
    mark of failure. It is judged once: when it first goes wrong, or else at its end. One that is
    withdrawn before that, or on which the robot is only repositioned, does not count.
    """

    def __init__(self) -> None:
        self.counts: dict[str, int] = NOTHING._asdict()
        """So far, for `status`. It is replaced, and never changed."""
        self._touches = Touches()
        self._stalled_since: float | None = None
        self._driver, self._goal_number = "stopped", -1
        self._is_open = self._has_set_out = False

    def watch(self, now: float, status: Status, signs: Signs) -> Counts:
        """What this step adds. `now` is in seconds."""
        touches = self._is_touching(now, status, signs)
        is_unassisted = self._judge(status, signs, touches)
        collides = touches and self._touches.is_new(now)
        takes_over = self._is_taken_over(status, signs)
        if is_unassisted is None and not collides and not takes_over:
            return NOTHING
        goals, unassisted = is_unassisted is not None, is_unassisted is True
        news = Counts(*map(int, (goals, unassisted, collides, takes_over)))
        self.counts = {name: self.counts[name] + more for name, more in news._asdict().items()}
        return news

    def _is_taken_over(self, status: Status, signs: Signs) -> bool:
        # Whoever drives a robot that stood has taken it from nobody.
        was_on_its_own, self._driver = self._driver in ("policy", "recovery"), status.driver
        return was_on_its_own and status.driver == "operator" and not signs.is_repositioning

    def _is_touching(self, now: float, status: Status, signs: Signs) -> bool:
        is_sensed = (signs.contact or status.clearance == 0) and not signs.may_touch
        return self._is_stalled(now, signs) or is_sensed or signs.mark == COLLISION_MARK

    def _is_stalled(self, now: float, signs: Signs) -> bool:
        asked = abs(signs.asked)
        if asked < _STALL_SPEED or abs(signs.speed or 0) > _STALL_SHARE * asked:
            self._stalled_since = None
        elif self._stalled_since is None and signs.speed is not None:
            self._stalled_since = now
        return self._stalled_since is not None and now - self._stalled_since > _STALL_SECONDS

    def _judge(self, status: Status, signs: Signs, touches: bool) -> bool | None:
        """Whether the goal is unassisted, in the one step that settles it."""
        if status.goal_number != self._goal_number:
            self._goal_number, self._has_set_out = status.goal_number, False
            # Before the first, a `goal` is at most the place where the robot holds.
            self._is_open = status.goal_number > 0
        self._is_open &= not signs.is_repositioning
        self._has_set_out |= status.started
        if not (self._is_open and (status.goal is not None or status.event)):
            return None
        # What befalls a robot that still waits for `start` says nothing of the policy.
        has_mishap = self._has_set_out and (touches or signs.estop or signs.mark == FAILURE_MARK)
        is_helped = status.driver in ("operator", "recovery")
        goes_wrong = has_mishap or is_helped or status.event == "abandoned"
        self._is_open = not (goes_wrong or status.event)
        return None if self._is_open else not goes_wrong
