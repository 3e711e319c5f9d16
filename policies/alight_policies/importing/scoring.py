"""A brief score of a policy as deployed, which also tells what it observes."""

from collections import deque
from collections.abc import Iterator
from contextlib import closing, suppress
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from alight.evaluation.episodes import Episodes
from alight.evaluation.running import Runner
from alight.geometry import Array
from alight.loop import Moment
from alight.tasks.task import Task
from alight_policies.importing.model import ImportedModel

SEED = 1 << 31
"""Beyond those of `alight eval`, so that no setting is chosen on the episodes that judge it."""
_SECONDS_OF_PATIENCE, _LEAST_HEADWAY = 8.0, 0.05


class Drive(NamedTuple):
    """One episode."""

    outcomes: list[str]
    """One a robot."""
    seen: Array
    """Observations (any, inputs), on which the policy acted."""


def drives_of(model: ImportedModel, episodes: Episodes) -> Iterator[Drive]:
    with closing(Runner(episodes.varied(policy=model.policy(episodes.robot)))) as runner:
        for index in range(episodes.count):
            watch, outcomes = _Watch(model.task), ["timeout"] * len(episodes.names)
            with suppress(_GivenUpError):
                outcomes = list(runner.rollout(index, watch=watch).result.outcomes)
            yield Drive(outcomes, np.vstack(watch.seen))


class _GivenUpError(Exception):
    pass


class _Watch:
    """Gives an episode up when it has got no further for a while: the wait for a timeout would be
    most of the work."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._recent: deque[float] = deque(maxlen=round(_SECONDS_OF_PATIENCE * task.control_rate))
        self.seen = [np.empty((0, sum(each.size for each in task.inputs)), np.float32)]

    def __call__(self, moment: Moment) -> None:
        step, headways = moment.decision, [0.0]
        if step.observations is not None:
            robots = [x for x, each in enumerate(step.statuses) if each.driver == "policy"]
            self.seen.append(step.observations[robots])
            headways = [self._headway(step, robot) for robot in robots] or headways
        self._recent.append(fmean(headways))
        if len(self._recent) == self._recent.maxlen and fmean(self._recent) < _LEAST_HEADWAY:
            raise _GivenUpError

    def _headway(self, step: Any, robot: int) -> float:
        told = step.statuses[robot].extra.get("headway")
        return float(self._task.headway(step.observations[robot]) if told is None else told)
