"""One goal of one of Nav2's actions, from its request to its result."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from alight.core.messages import Fields, Message, stamp_of
from alight.errors import AlightError
from alight.geometry import Array, Pose
from alight_policies.runtime.nav.behaviour import NavBehaviour

Placer = Callable[[Sequence[Message], str, float], tuple[Array, str]]
"""From Pose messages, their frame and stamp to (n, 3) x, y and yaw, and map or odom."""


class Outcome(NamedTuple):
    cause: str
    """An Ending's, or "empty" for a request with no poses."""
    reason: str = ""

    @property
    def is_success(self) -> bool:
        return self.cause == "reached"


PREEMPTED = Outcome("cancelled", "pre-empted by a newer goal")


class RefusedError(AlightError):
    def __init__(self, cause: str, reason: object) -> None:
        super().__init__(f"goal refused: {reason}")
        self.outcome = Outcome(cause, str(self))


class Action:
    """A subclass has what is particular to one action. `interface` is its class in the nav2_msgs
    that is installed, whose fields differ between distributions."""

    name: ClassVar[str]
    error_codes: ClassVar[Mapping[str, int]]
    """By cause. That of "other" serves for those that have none."""

    def __init__(
        self, interface: Any, request: Message, behaviour: NavBehaviour, place: Placer
    ) -> None:
        self._interface, self._request = interface, request
        self._behaviour, self._place = behaviour, place
        self.behavior_tree: str = getattr(request, "behavior_tree", "")
        self._localiser, self._number = behaviour.sensors.localiser, 0

    def begin(self) -> None:
        """Gives the pilot its goal, or raises RefusedError and leaves it the one that it has."""
        raise NotImplementedError

    def advance(self) -> Outcome | None:
        """None while it goes on."""
        if (ending := self._behaviour.ending) is not None and ending.number == self._number:
            return Outcome(ending.cause, ending.reason)
        return None if self._behaviour.navigator.goal_number == self._number else PREEMPTED

    def feedback(self, pose: Fields, seconds: float) -> Fields:
        """`pose` is the robot's PoseStamped, and `seconds` have passed since it began."""
        return known_to(self._interface.Feedback, self._feedback(pose, seconds))

    def result(self, outcome: Outcome) -> Fields:
        return known_to(self._interface.Result, self._result(outcome))

    def _feedback(self, pose: Fields, seconds: float) -> Fields:
        """The fields of every distribution."""
        raise NotImplementedError

    def _result(self, outcome: Outcome) -> Fields:
        """The fields of every distribution. Nav2 gives a goal that is pre-empted no error code."""
        codes = {"reached": 0, "cancelled": 0, **self.error_codes}
        reason = "" if outcome.is_success else outcome.reason
        return {"error_code": codes.get(outcome.cause, codes["other"]), "error_msg": reason}

    @property
    def _speed(self) -> float:
        return abs(float(self._behaviour.sensors.velocity.forward))

    def _placed(self, poses: Sequence[Message], frame: str, stamp: float) -> tuple[Array, str]:
        if not poses:
            raise RefusedError("empty", "it has no poses")
        try:
            return self._place(poses, frame, stamp)
        except AlightError as error:
            raise RefusedError("no_pose", error) from None

    def _go_through(self, poses: Sequence[Message], frame: str = "", is_now: bool = False) -> None:
        """PoseStamped messages, of which the last is the goal. `frame` is for those with none.
        With `is_now`, their stamps do not count."""
        parts = [
            self._placed([x.pose], x.header.frame_id or frame, 0.0 if is_now else stamp_of(x))
            for x in poses
        ]
        placed, frame = self._joined(parts) if parts else self._placed([], frame, 0.0)
        self._give(self._behaviour.go_to, placed[-1, :2], frame, placed[-1, 2], placed[:-1, :2])

    def _joined(self, parts: Sequence[tuple[Array, str]]) -> tuple[Array, str]:
        if len({frame for _, frame in parts}) == 1:
            return np.vstack([placed for placed, _ in parts]), parts[0][1]
        if not self._localiser.is_localised:
            raise RefusedError("no_pose", "it mixes map and odom, and no pose has come")
        from_fixed = self._localiser.from_fixed
        moved = [(from_fixed(frame) or Pose()).compose(Pose(*x[0])) for x, frame in parts]
        return np.array(moved), self._localiser.frame

    def _give(
        self, order: Callable[..., None], where: Array, frame: str, heading: float, *more: Array
    ) -> None:
        try:
            order(where, frame, float(heading), *more)
        except AlightError as error:  # It lies beyond the geofence, or nowhere at all.
            raise RefusedError("outside_map", error) from None
        self._number = self._behaviour.navigator.goal_number


def known_to(message_class: Any, fields: Fields) -> Fields:
    """Those of the fields that it has."""
    known = message_class.get_fields_and_field_types()
    return {name: value for name, value in fields.items() if name in known}
