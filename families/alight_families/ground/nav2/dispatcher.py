"""Which action's goal the pilot is driving to. It is one at a time, and the newest wins."""

from collections.abc import Callable
from typing import NamedTuple

from alight.core.messages import Fields
from alight_families.ground.nav2.action import PREEMPTED, Action, Outcome, RefusedError
from alight_families.ground.nav2.actions import FollowPath
from alight_policies.runtime.nav.behaviour import NavBehaviour


class Client(NamedTuple):
    """Of one goal."""

    send_feedback: Callable[[Fields], None]
    send_result: Callable[[Outcome, Fields], None]


class _Active(NamedTuple):
    action: Action
    client: Client
    began_at: float


class Dispatcher:
    """Each goal that it takes gets exactly one result. Stamps are seconds by the node's clock."""

    def __init__(self, behaviour: NavBehaviour) -> None:
        self._behaviour = behaviour
        self._active: _Active | None = None

    @property
    def action(self) -> Action | None:
        return self._active and self._active.action

    def take(self, action: Action, client: Client, stamp: float) -> None:
        self.advance()
        try:
            action.begin()
        except RefusedError as error:
            client.send_result(error.outcome, action.result(error.outcome))
            # Its sender has given up the path before this one, and could no longer cancel it.
            if isinstance(action, FollowPath) and isinstance(self.action, FollowPath):
                self.cancel(self.action, PREEMPTED)
        else:
            self._end(PREEMPTED)
            self._active = _Active(action, client, stamp)

    def give_way(self, give_goal: Callable[[], None]) -> None:
        """To a goal from a topic, unless `give_goal` raises."""
        self.advance()
        give_goal()
        self._end(PREEMPTED)

    def cancel(self, action: Action, outcome: Outcome) -> None:
        """Stops the robot, unless another goal has taken that one's place."""
        self.advance()
        if action is self.action:
            self._behaviour.cancel_goal()
            self._end(outcome)

    def advance(self) -> None:
        if self._active is not None and (outcome := self._active.action.advance()) is not None:
            self._end(outcome)

    def report(self, pose: Fields, stamp: float) -> None:
        """`pose` is the robot's PoseStamped."""
        if self._active is not None:
            action, client, began_at = self._active
            client.send_feedback(action.feedback(pose, max(stamp - began_at, 0.0)))

    def _end(self, outcome: Outcome) -> None:
        active, self._active = self._active, None
        if active is not None:
            active.client.send_result(outcome, active.action.result(outcome))
