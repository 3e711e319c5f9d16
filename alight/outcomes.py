"""What counts as an unassisted goal, a collision and a takeover.

Each pilot has a Referee for each robot, and puts its counts in `status`. Promotion, the console,
the report and the learner all go by those, so they cannot differ.
"""

import math
from typing import Any, NamedTuple

from alight.piloting import COLLISION_MARK, FAILURE_MARK, Driver, GoalEvent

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
    """What one step of a pilot shows of one robot. The first five are as in its `status`."""

    driver: Driver
    started: bool
    goal_number: int
    event: GoalEvent | None
    clearance: float | None
    """Metres to the nearest solid thing, which a geofence is not."""
    has_goal: bool
    mark: str | None = None
    estop: bool | None = None
    is_repositioning: bool = False
    flies: bool = False
    contact: bool = False
    """By a bumper."""
    asked: float = 0.0
    """The forward speed that a ground robot is sent, in m/s."""
    speed: float | None = None
    """The forward speed that its odometry gives; None if there is no news of it."""


def robots_of(status: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The status of each drone by its name, or a ground robot's under an empty one."""
    return status.get("drones") or {"": status}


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

    def watch(self, now: float, signs: Signs) -> Counts:
        """What this step adds. `now` is in seconds."""
        touches = self._is_touching(now, signs)
        is_unassisted = self._judge(signs, touches)
        collides = touches and self._touches.is_new(now)
        takes_over = self._is_taken_over(signs)
        if is_unassisted is None and not collides and not takes_over:
            return NOTHING
        goals, unassisted = is_unassisted is not None, is_unassisted is True
        news = Counts(*map(int, (goals, unassisted, collides, takes_over)))
        self.counts = {name: self.counts[name] + more for name, more in news._asdict().items()}
        return news

    def _is_taken_over(self, signs: Signs) -> bool:
        # Whoever drives a robot that stood has taken it from nobody.
        was_on_its_own, self._driver = self._driver in ("policy", "recovery"), signs.driver
        return was_on_its_own and signs.driver == "operator" and not signs.is_repositioning

    def _is_touching(self, now: float, signs: Signs) -> bool:
        # A drone that nobody flies lands, and the floor is then no obstacle.
        is_sensed = (signs.contact or signs.clearance == 0) and not (
            signs.flies and signs.driver == "stopped"
        )
        return self._is_stalled(now, signs) or is_sensed or signs.mark == COLLISION_MARK

    def _is_stalled(self, now: float, signs: Signs) -> bool:
        asked = abs(signs.asked)
        if asked < _STALL_SPEED or abs(signs.speed or 0) > _STALL_SHARE * asked:
            self._stalled_since = None
        elif self._stalled_since is None and signs.speed is not None:
            self._stalled_since = now
        return self._stalled_since is not None and now - self._stalled_since > _STALL_SECONDS

    def _judge(self, signs: Signs, touches: bool) -> bool | None:
        """Whether the goal is unassisted, in the one step that settles it."""
        if signs.goal_number != self._goal_number:
            self._goal_number, self._has_set_out = signs.goal_number, False
            # Until its first goal, a drone's `goal` is only the place where it hovers.
            self._is_open = not (signs.flies and signs.goal_number == 0)
        self._is_open &= not signs.is_repositioning
        self._has_set_out |= signs.started
        if not (self._is_open and (signs.has_goal or signs.event)):
            return None
        # What befalls a robot that still waits for `start` says nothing of the policy.
        has_mishap = self._has_set_out and (touches or signs.estop or signs.mark == FAILURE_MARK)
        is_helped = signs.driver in ("operator", "recovery")
        goes_wrong = has_mishap or is_helped or signs.event == "abandoned"
        self._is_open = not (goes_wrong or signs.event)
        return None if self._is_open else not goes_wrong
