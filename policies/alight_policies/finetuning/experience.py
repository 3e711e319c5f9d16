"""From a recording to transitions. Rewards come from the recording alone."""

import json
import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from alight.core.outcomes import NOTHING
from alight.core.training import Calibrator
from alight.errors import AlightError
from alight.geometry import Array
from alight.piloting import AWAITS_MARK, AWAITS_SUCCESS
from alight.recording.inspection import files_of
from alight.recording.reader import RecordedStep, RecordingReader
from alight.recording.robot_steps import RecordedCounts, RobotStep, robot_steps
from alight.tasks.task import Task, make_task
from alight.tasks.terms import TaskSettings
from alight_policies.finetuning.settings import Recipe
from alight_policies.runtime.policy import Policy

STEPS_AT_A_TIME = 500
_GAP_PERIODS = 1.8
_RETURN_SECONDS = 10.0  # Later rewards are discounted to next to nothing.


class Transition(NamedTuple):
    observation: Array
    action: Array
    reward: float
    """Discounted, over up to `return_seconds`."""
    next_observation: Array
    discount: float
    """Of the next value; zero after a collision, or a verdict that may earn reward."""
    is_human: bool
    monte_carlo_return: float
    """The discounted rewards that really followed, for a conservative recipe."""


@dataclass
class _Acted:
    step: RobotStep
    observation: Array
    action: Array
    reward: float = 0.0


class RobotExperience:
    """Of one robot. Returns are cut at a goal's end, a collision, a change of driver and a gap."""

    def __init__(self, recipe: Recipe, task: Task, counts: Counter[str]) -> None:
        self._recipe, self._task, self._period = recipe, task, 1 / task.control_rate
        self._discount, self._counts = recipe.discount_per_second**self._period, counts
        self._span = max(round(recipe.return_seconds / self._period), 1)
        self._kept = round(_RETURN_SECONDS / self._period) if recipe.conservatism else self._span
        self._recorded = RecordedCounts()
        self._open: deque[_Acted] = deque()
        self._pending_at = 0.0
        """When the last action was taken, or last waited for its verdict."""

    def add(self, step: RobotStep) -> Iterator[Transition]:
        """The transitions that this step completes."""
        news = self._recorded.news(step)
        if news != NOTHING:
            self._counts.update(news._asdict())
        collided = bool(news.collisions)
        if self._open and not collided and self._awaits_reward(step):
            self._pending_at = step.time
        elif self._open:
            yield from self._settle(step, collided)
        if step.observation is not None and step.action is not None:
            self._open.append(_Acted(step, step.observation, step.action))
            self._pending_at = step.time

    def finish(self) -> Iterator[Transition]:
        """What the last action led to is unknown, so only its observation is of use."""
        if self._open:
            yield from self._close(self._open.pop().observation)

    def _awaits_reward(self, step: RobotStep) -> bool:
        """The robot stands for its verdict, or the operator has let go to give one."""
        if not self._recipe.success_reward or step.action is not None or step.status.event:
            return False
        last = self._open[-1].step
        has_waited = last.status.driver == "operator" or self._pending_at > last.time
        is_waiting = has_waited or step.status.reason in (AWAITS_MARK, AWAITS_SUCCESS)
        return is_waiting and self._follows(step)

    def _follows(self, step: RobotStep) -> bool:
        last = self._open[-1].step
        return (
            step.part == last.part
            and 0 <= step.time - self._pending_at < _GAP_PERIODS * self._period
            and not step.status.extra.get("pose_jumped")
            and step.status.goal_number == last.status.goal_number
        )

    def _settle(self, step: RobotStep, collided: bool) -> Iterator[Transition]:
        last, status, recipe = self._open[-1], step.status, self._recipe
        observation, drove = step.observation, last.step.status.driver
        is_next = self._follows(step)
        if is_next and observation is not None:
            headway = status.extra.get("headway")  # Where the observation does not tell it.
            headway = self._task.headway(observation) if headway is None else headway
            last.reward = recipe.headway_reward * self._period * headway
        if not is_next:
            yield from self.finish()
        elif collided and recipe.collision_reward:
            last.reward = recipe.collision_reward
            yield from self._close(None)
        elif status.event and recipe.success_reward:
            last.reward = recipe.success_reward * (status.event == "reached")
            yield from self._close(None)
        elif status.driver != drove or status.event:
            if drove == "policy" and (status.driver == "operator" or step.heard.estop):
                last.reward = recipe.takeover_reward
            elif drove == "policy" and status.driver == "recovery":
                last.reward = recipe.recovery_reward
            # A takeover between two periods has no observation; the last one is nearly as good.
            yield from self._close(last.observation if observation is None else observation)
        elif observation is not None and step.action is None:  # The operator idles.
            yield from self._close(observation)
        elif observation is not None and len(self._open) == self._kept:
            yield self._oldest(observation)

    def _close(self, next_observation: Array | None) -> Iterator[Transition]:
        while self._open:
            yield self._oldest(next_observation)

    def _oldest(self, next_observation: Array | None) -> Transition:
        rewards = [each.reward * self._discount**age for age, each in enumerate(self._open)]
        if len(rewards) > self._span:
            next_observation = self._open[self._span].observation
        first, span = self._open.popleft(), min(len(rewards), self._span)
        return Transition(
            first.observation,
            first.action,
            math.fsum(rewards[:span]),
            first.observation if next_observation is None else next_observation,
            0.0 if next_observation is None else self._discount**span,
            first.step.status.driver == "operator",
            math.fsum(rewards),
        )


class _Recurrence:
    """Runs a policy's recurrent state along one robot's steps, as its pilot does."""

    def __init__(self, policy: Policy | None) -> None:
        self._policy, self._time = policy, -math.inf
        self._state = policy.first_state(1) if policy else np.zeros(0)

    def with_state(self, step: RobotStep) -> RobotStep:
        if self._policy is None or not self._state.size or step.observation is None:
            return step
        if not 0 <= (step.time - self._time) * self._policy.metadata.control_rate < _GAP_PERIODS:
            self._state[:] = 0
        extended = np.append(step.observation, self._state)
        self._policy.act(step.observation[None], self._state)
        self._time = -math.inf if step.status.driver == "stopped" else step.time
        return step._replace(observation=extended)


class Experience:
    """Of all robots in a recording, which may still be growing. If the `base` policy has a state,
    each observation ends in it. A `calibrator` is shown each step, and corrects its observation."""

    def __init__(
        self,
        recording: Path,
        recipe: Recipe,
        task: Task,
        base: Policy | None = None,
        calibrator: Calibrator | None = None,
    ) -> None:
        self._calibrator = calibrator
        self._recurrences = defaultdict[str, _Recurrence](partial(_Recurrence, base))
        self.counts: Counter[str] = Counter()
        """Of `periods` in which any robot acted, and of the fields of Counts."""
        self._reader, self._task, self._checked_part = RecordingReader(recording), task, -1
        of_a_robot = partial(RobotExperience, recipe, task, self.counts)
        self._robots = defaultdict[str, RobotExperience](of_a_robot)

    def read(self, most_steps: int) -> tuple[list[Transition], bool]:
        """New transitions, and whether more may be waiting."""
        transitions: list[Transition] = []
        count = 0
        for step in islice(self._reader.steps(), most_steps):
            if step.part != self._checked_part:
                self._check_task()
                if self._calibrator is not None:
                    self._calibrator.use_robot(self._reader.robot())
                self._checked_part = step.part
            robots, count = self._robot_steps(step), count + 1
            self.counts["periods"] += any(each.action is not None for each in robots.values())
            for name, each in robots.items():
                transitions += self._robots[name].add(self._recurrences[name].with_state(each))
        return transitions, count == most_steps

    def read_all(self) -> Iterator[list[Transition]]:
        """All transitions of a recording that has ended, in batches. Then it closes."""
        with closing(self):
            files_of(self._reader.folder)
            has_more = True
            while has_more:
                transitions, has_more = self.read(STEPS_AT_A_TIME)
                yield transitions
            yield [each for robot in self._robots.values() for each in robot.finish()]

    def close(self) -> None:
        self._reader.close()

    def _robot_steps(self, step: RecordedStep) -> dict[str, RobotStep]:
        robots = robot_steps(step)
        if self._calibrator is not None:
            seen = self._calibrator.correct(step, robots[""].observation)
            if "lead" not in robots[""].status.extra:  # Else the scan was seen from another place.
                robots[""] = robots[""]._replace(observation=seen)
        return robots

    def _check_task(self) -> None:
        about, task = self._reader.about, self._task
        recorded = about["task"] == task.name and make_task(
            task.name, self._reader.robot(), json.loads(about["task_settings"])
        )
        if not recorded or _what_a_pilot_uses(recorded) != _what_a_pilot_uses(task):
            raise AlightError(
                f"{self._reader.folder} was recorded with a policy that observes differently. "
                "Use a recording of this policy, or of one for the same robot"
            )


def _what_a_pilot_uses(task: Task) -> dict[str, Any]:
    """Of the task's settings, however they were written. Rewards are only for training."""
    settings = task.settings
    values = settings.spelt_out() if isinstance(settings, TaskSettings) else settings.model_dump()
    return values | {"reward": None}
