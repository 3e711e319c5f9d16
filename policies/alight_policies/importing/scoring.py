"""A brief score of a policy as deployed, which also tells what it observes."""

from collections import deque
from collections.abc import Iterable
from contextlib import closing
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from alight.evaluation.episodes import Episodes
from alight.evaluation.running import Runner
from alight.geometry import Array
from alight.loop import Moment
from alight.tasks.task import Task
from alight_policies.runtime.policy import Policy

SEED = 1 << 31
"""Beyond those of `alight eval`, so that no setting is chosen on the episodes that judge it."""
_SECONDS_OF_PATIENCE, _LEAST_HEADWAY = 10.0, 0.05


class Drive(NamedTuple):
    """One episode."""

    outcomes: list[str]
    """One a robot."""
    headway: float
    """Its mean."""
    seen: Array
    """Observations (any, inputs), on which the policy acted."""


class _GivenUpError(Exception):
    pass


class _Watch:
    """Gives an episode up when it has got no further for a while, or has had its `seconds`: the
    wait for a timeout would be most of the work."""

    def __init__(self, task: Task, seconds: float) -> None:
        self._task, self._most_steps = task, seconds * task.control_rate
        self._recent: deque[float] = deque(maxlen=round(_SECONDS_OF_PATIENCE * task.control_rate))
        self.headways: list[float] = []
        self.seen = [np.empty((0, sum(each.size for each in task.inputs)), np.float32)]

    def __call__(self, moment: Moment) -> None:
        step, headways = moment.decision, [0.0]
        if step.observations is not None:
            robots = [x for x, each in enumerate(step.statuses) if each.driver == "policy"]
            self.seen.append(step.observations[robots])
            headways = [self._headway(step, robot) for robot in robots] or headways
        self.headways.append(fmean(headways))
        self._recent.append(self.headways[-1])
        is_stuck = len(self._recent) == self._recent.maxlen and fmean(self._recent) < _LEAST_HEADWAY
        if is_stuck or len(self.headways) > self._most_steps:
            raise _GivenUpError

    def _headway(self, step: Any, robot: int) -> float:
        told = step.statuses[robot].extra.get("headway")
        return float(self._task.headway(step.observations[robot]) if told is None else told)


def drive(
    episodes: Episodes, policy: Policy, indices: Iterable[int], seconds: float = np.inf
) -> list[Drive]:
    """Those of the `episodes`, each for so many `seconds` at most."""
    drives, task = [], policy.task_on(episodes.robot)
    with closing(Runner(episodes.varied(policy=policy))) as runner:
        for index in indices:
            watch = _Watch(task, seconds)
            try:
                outcomes = list[str](runner.rollout(index, watch=watch).result.outcomes)
            except _GivenUpError:
                outcomes = ["timeout"] * len(episodes.names)
            drives.append(Drive(outcomes, fmean(watch.headways or [0]), np.vstack(watch.seen)))
    return drives


def successes(drives: Iterable[Drive]) -> Array:
    """(episodes, robots) bool."""
    return np.asarray(np.array([each.outcomes for each in drives]) == "success")
