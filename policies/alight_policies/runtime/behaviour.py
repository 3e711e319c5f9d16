"""What a family gives the pilot: its task at run time, and its safety filter.

Pilot.step calls the methods of a Behaviour in the order in which they stand here.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from alight.core.family import family_of
from alight.core.outcomes import Signs
from alight.core.status import ControlMode, Status
from alight.core.topics import LONE, TopicMap
from alight.geometry import Array
from alight.piloting import OperatorInput
from alight.readings import Command
from alight.tasks.config import read_config
from alight_policies.runtime.lessons import Lessons
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.practice import Practice
from alight_policies.runtime.takeover import WAITING, TakeoverArbiter

NO_GOAL, NOBODY_DRIVES = "no goal", "there is no policy: drive it"
_STALE_PERIODS = 3


class PilotSetup(NamedTuple):
    policy: Policy | None
    """Without one, only the operator drives, unless the family has a classical baseline."""
    robot: Any
    names: Sequence[str] = LONE
    picks_goals: bool = False
    """Whether a robot goes to goals of its own until one comes from outside."""
    seed: int = 0
    practice: Practice | None = None
    """For fine-tuning: it chooses the policy for each goal, and adds noise to its actions."""
    is_recorded: bool = False
    task: Any = None
    """Without a policy: one that a settings file describes, in place of the family's first."""
    lessons: Lessons = Lessons()
    """Without practice: those of an earlier one, in the same place."""

    @property
    def current_lessons(self) -> Lessons:
        return self.lessons if self.practice is None else self.practice.lessons


def task_for(policy: Policy | None, robot: Any, config: str = "") -> Any:
    """The policy's on that robot. Without one, that of a settings file, or the family's first."""
    if policy and config:
        raise policy.refusal("has its own settings. Leave config out, or give policy:=none")
    return policy.task_on(robot) if policy else read_config(config or None).task_on(robot)


@dataclass(slots=True)
class Control:
    """Who drives one robot in this step. The behaviour and the safety filter may change it."""

    mode: ControlMode
    reason: str = ""
    """Why the robot is stopped or slowed."""
    teleop: Command | None = None
    """What the operator asks for, while they drive."""
    is_policys_action: bool = True
    """False where something else stands in for the policy, so that nothing is learned of it."""
    is_direct: bool = False
    """Whether `teleop` has gone straight to the base, so that no filter can change it."""


class SafetyFilter(Protocol):
    """The last stage before the plant, whoever drives."""

    def filter(self, now: float, wanted: Any, controls: Sequence[Control]) -> Any:
        """The commands to send. Where it holds a robot back, it says why in `controls`."""

    def stop(self, now: float) -> Any:
        """The commands that stop all robots: zero velocity, a hover, or held joints."""


class Behaviour(ABC):
    """Sequences and arrays have one row a robot. The defaults suit a lone robot."""

    idle_reasons = frozenset({WAITING, NO_GOAL, NOBODY_DRIVES})
    """A robot that stands for one of these is well."""
    is_reactive = False
    """Whether takeover and safety also act between two actions of the policy."""

    def __init__(self, setup: PilotSetup) -> None:
        family, policy, robot = family_of(setup.robot), setup.policy, setup.robot
        self.setup, self.robot = setup, robot
        self.task = setup.task or task_for(policy, robot)
        self.period: float = 1 / self.task.control_rate
        self.topics, self.teleop = family.topics(setup.names), family.teleop(robot)
        if not self.topics.is_lone and not self._serves_groups():
            raise family.lacks("behaviour and topics for a group of robots")
        self.arbiters = [TakeoverArbiter(self.teleop) for _ in setup.names]
        self.random = np.random.default_rng([setup.seed, *"".join(setup.names).encode()])
        self.sensed_at = -math.inf
        """When readings last came. `sense` sets it."""
        self.goal_number = 0
        """A lone robot's. Count it up with each new goal."""
        self.requests: Mapping[int, str] = {}
        """By robot, which of the plant's services to call after this step."""

    def start(self, robot: int) -> None:
        self.arbiters[robot].start()

    def stop(self, robot: int, reason: str) -> None:
        self.arbiters[robot].stop(reason)

    def set_goal(self, topic: str, robot: int, value: Any) -> None:
        """Takes what came on one of the topics `goals`, or raises AlightError."""
        raise NotImplementedError(f"{type(self).__name__} takes no {topic}")

    def use_model(self, robot: Any) -> None:  # noqa: B027
        """Is told what has been learned of the robot, for its safety filter to go by."""

    @abstractmethod
    def sense(self, now: float, readings: Any) -> None:
        """Takes what the sensors have reported since the last step, which may be nothing."""

    def stop_reasons(self, now: float, operator: Mapping[int, OperatorInput]) -> Sequence[str]:
        """Why each robot must stand, whoever would drive it; empty if it need not."""
        is_stale = now - self.sensed_at > _STALE_PERIODS * self.period
        return ["its readings are stale" if is_stale else ""] * len(self.arbiters)

    def is_due(self, now: float) -> bool:
        """Whether the policy acts in this step."""
        return True

    @abstractmethod
    def observe(self, now: float, controls: Sequence[Control]) -> Array | None:
        """Moves the goals on. Returns (robots, inputs) float32, or None with nothing to do."""

    @property
    def goal_numbers(self) -> Sequence[int]:
        """Each robot's. Its policy changes only between two goals."""
        return [self.goal_number]

    def use_policy(self, policy: Policy) -> None:  # noqa: B027
        """A lone robot is told which version is about to act."""

    @abstractmethod
    def propose(self, actions: Array | None) -> Any:
        """The commands that actions (robots, outputs) within [-1, 1] mean; None for none."""

    def select(self, now: float, controls: Sequence[Control], proposed: Any) -> Any:
        """The commands that are wanted, by whoever drives; None to stop."""
        (control,) = controls
        if control.teleop is not None:
            return self.from_teleop(control.teleop)
        if control.mode == "policy" and proposed is None:
            control.mode = "stopped"
            control.reason = NO_GOAL if self.setup.policy else NOBODY_DRIVES
        return proposed if control.mode == "policy" else None

    def from_teleop(self, teleop: Command) -> Any:
        """The command that the operator means."""
        return teleop

    def note_sent(self, now: float, commands: Any) -> None:  # noqa: B027
        """Is told what passed the safety filter."""

    @abstractmethod
    def action_of(self, teleop: Command) -> Array | None:
        """Labels an intervention: the action (outputs,) that comes nearest to it, if any does."""

    def in_training_range(self, controls: Sequence[Control]) -> Sequence[bool]:
        """Which robots should now see inputs like those of training."""
        return [each.mode == "policy" for each in controls]

    @abstractmethod
    def report(self, now: float, statuses: Sequence[Status]) -> Sequence[Signs] | None:
        """Fills in each robot's `goal`, `frame` and `event`, and what else it knows. It may return
        further signs of collisions."""

    def catch_up(self) -> None:  # noqa: B027
        """The work that a step has put off, for once its command is on its way."""

    def _serves_groups(self) -> bool:
        """These defaults would stop only the first robot, and take one's readings for all."""
        own, topics = type(self), type(self.topics)
        is_own = (
            own.select is not Behaviour.select and own.stop_reasons is not Behaviour.stop_reasons
        )
        return is_own and topics.split_commands is not TopicMap.split_commands
