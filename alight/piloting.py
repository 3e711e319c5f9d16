"""What an operator tells a pilot, and what the pilot decides."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from alight.core.status import Status, write_status
from alight.core.topics import TopicMap
from alight.geometry import Array
from alight.readings import Command

Commands = TypeVar("Commands")

LOW_BATTERY = 0.1
"""The charge below which a robot calls the operator."""
COLLISION_MARK = "collision"
"""The `mark` with which an operator reports a collision that no bumper could."""
SUCCESS_MARK, FAILURE_MARK = "success", "failure"
REPOSITIONING_MARK = "repositioning"
"""It takes over, and nothing is learned from what the operator does until `start`."""
Judge = Literal["pose", "operator", "topic"]
"""What tells that a goal is reached: being there, the mark `success`, or the topic `success`."""
AWAITS_MARK = "at the goal: mark success or failure"
AWAITS_SUCCESS = "at the goal: looking for success"
"""The reasons of a robot that stands until it is judged."""


@dataclass
class OperatorInput:
    """What the operator has sent since the last step; None is nothing."""

    teleop: Command | None = None
    estop: bool | None = None
    mark: str | None = None
    release: bool = False
    """Hands the robot back to the policy."""
    is_direct: bool = False
    """Whether `teleop` and `release` are of a gamepad that drives the base past the pilot."""


@dataclass(frozen=True)
class Step(Generic[Commands]):
    """What a pilot decides in one step. Sequences and arrays have one row a robot."""

    topics: TopicMap
    commands: Commands
    """What the plant gets, after the safety filter."""
    proposed: Commands | None
    """What the policy would send, whoever drives."""
    requests: Mapping[int, str]
    """By robot, which of the plant's services to call."""
    statuses: Sequence[Status]
    policy_version: int
    """In a group this is the incumbent's, and a robot that tries a candidate has another."""
    policy_digest: str
    has_acted: bool
    """Whether it was the policy's turn, as it is once a control period."""
    observations: Array | None
    """(robots, inputs), in such a step, while there is something to do."""
    actions: Array | None
    """(robots, outputs), with observations: what the policy or the operator chose, in the
    policy's terms. NaN where neither did."""

    @property
    def names(self) -> Sequence[str]:
        return self.topics.names

    @property
    def policy_status(self) -> dict[str, Any]:
        return {"policy_version": self.policy_version, "policy_digest": self.policy_digest}

    def status(self) -> dict[str, Any]:
        """The JSON document of the `status` topic."""
        return write_status(dict(zip(self.names, self.statuses, strict=True)), self.policy_status)


class Decision(Step[Any]):
    """The step of a lone robot. Each key of its `status`, such as `event`, is an attribute too."""

    @property
    def command(self) -> Any:
        return self.commands

    @property
    def human(self) -> Command | None:
        values = self.statuses[0].human
        return None if values is None else Command(*values)

    @property
    def observation(self) -> Array | None:
        return None if self.observations is None else self.observations[0]

    @property
    def action(self) -> Array | None:
        is_chosen = self.actions is not None and not math.isnan(self.actions[0, 0])
        return self.actions[0] if self.actions is not None and is_chosen else None

    def __getattr__(self, key: str) -> Any:
        status = object.__getattribute__(self, "statuses")[0]
        return status.extra[key] if key in status.extra else getattr(status, key)
