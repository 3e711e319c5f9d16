"""From a recording to transitions. Rewards come from the recording alone."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from alight import messages
from alight.geometry import Array
from alight.piloting import COLLISION_MARK
from alight.recording.reader import RecordedStep
from alight.tasks.task import Task
from alight_policies.finetuning.settings import Recipe

_GAP_PERIODS = 1.8
_SAME_COLLISION_SECONDS = 1.0
_STALL_SECONDS, _STALL_SPEED, _STALL_SHARE = 1.0, 0.05, 0.1


class Transition(NamedTuple):
    observation: Array
    action: Array
    """That of whoever drove. The safety stage comes after it, as part of the robot."""
    reward: float
    """Discounted, over up to `return_steps` steps."""
    following: Array
    discount: float
    """Of the value of `following`; zero where the episode ended."""
    is_human: bool


class CollisionDetector:
    """By the bumper, the operator's mark, a return that touches the footprint, or a stall."""

    def __init__(self) -> None:
        self._touched_at = -math.inf
        self._stalled_since: float | None = None

    def begins(self, step: RecordedStep) -> bool:
        contact, mark = step.message("contact"), step.message("mark")
        is_touching = (
            self._is_stalled(step)
            or step.status["clearance"] == 0
            or (contact is not None and contact.data)
            or (mark is not None and mark.data == COLLISION_MARK)
        )
        is_new = is_touching and abs(step.time - self._touched_at) > _SAME_COLLISION_SECONDS
        if is_touching:
            self._touched_at = step.time
        return is_new

    def _is_stalled(self, step: RecordedStep) -> bool:
        if (odom := step.message("odom")) is not None:
            asked = abs(step.status["command"][0])
            moving = abs(messages.odometry_of(odom).velocity.forward)
            if asked < _STALL_SPEED or moving > _STALL_SHARE * asked:
                self._stalled_since = None
            elif self._stalled_since is None:
                self._stalled_since = step.time
        return self._stalled_since is not None and step.time - self._stalled_since > _STALL_SECONDS


@dataclass
class _Acted:
    step: RecordedStep
    observation: Array
    action: Array
    reward: float = 0.0


class Experience:
    """Returns are cut at the end of a goal, a collision, a change of driver and a gap."""

    def __init__(self, recipe: Recipe, task: Task) -> None:
        self.takeovers = self.collisions = 0
        self._recipe, self._task, self._period = recipe, task, 1 / task.control_rate
        self._discount = recipe.discount_per_second**self._period
        self._collisions = CollisionDetector()
        self._open: deque[_Acted] = deque()

    def add(self, step: RecordedStep) -> Iterator[Transition]:
        """The transitions that this step completes."""
        collided = self._collisions.begins(step)
        self.collisions += collided
        seen, done = step.message("observation"), step.message("action")
        if self._open:
            yield from self._settle(step, collided, None if seen is None else seen.data)
        if seen is not None and done is not None:
            self._open.append(_Acted(step, seen.data, done.data))

    def _settle(
        self, step: RecordedStep, collided: bool, observation: Array | None
    ) -> Iterator[Transition]:
        last, status, recipe = self._open[-1], step.status, self._recipe
        is_next = (
            step.part == last.step.part
            and 0 <= step.time - last.step.time < _GAP_PERIODS * self._period
            and not status["pose_jumped"]
            and status["goal_number"] == last.step.status["goal_number"]
        )
        drove = last.step.status["driver"]
        if is_next and observation is not None:
            last.reward = recipe.headway_reward * self._period * self._task.headway(observation)
        if not is_next:
            # What the last action led to is unknown, so only its observation is of use.
            yield from self._close(self._open.pop().observation)
        elif collided or status["event"] == "reached":
            last.reward = recipe.collision_reward if collided else recipe.success_reward
            yield from self._close(None)
        elif status["driver"] != drove or status["event"]:
            is_rescue = status["driver"] in ("operator", "recovery") or "estop" in step.entries
            if drove == "policy" and is_rescue:
                last.reward = recipe.rescue_reward
                self.takeovers += status["driver"] == "operator"
            # A takeover between two periods has no observation; the last one is nearly as good.
            yield from self._close(last.observation if observation is None else observation)
        elif observation is not None and "action" not in step.entries:  # The operator idles.
            yield from self._close(observation)
        elif observation is not None and len(self._open) == recipe.return_steps:
            yield self._oldest(observation)

    def _close(self, following: Array | None) -> Iterator[Transition]:
        while self._open:
            yield self._oldest(following)

    def _oldest(self, following: Array | None) -> Transition:
        reward = sum(each.reward * self._discount**age for age, each in enumerate(self._open))
        discount = 0.0 if following is None else self._discount ** len(self._open)
        first = self._open.popleft()
        following = first.observation if following is None else following
        is_human = first.step.status["driver"] == "operator"
        return Transition(first.observation, first.action, reward, following, discount, is_human)
