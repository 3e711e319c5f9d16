"""Quick scores of a model, by which to compare changes to its settings."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from alight.environment import BatchEnvironment, Revealing
from alight.evaluation.episodes import Episodes
from alight.evaluation.figures import wilson_interval
from alight.geometry import Array
from alight.robots.loading import AnyRobot
from alight_policies.importing.model import ImportedModel
from alight_policies.importing.scoring import SEED, drives_of
from alight_policies.training.settings import TrainingRun

_ROBOTS, _SECONDS, _BEST = 32, 30.0, 4
_EPISODES = (2, 5, 12)  # By round.


class Score(NamedTuple):
    success: float
    episodes: float
    seen: Array
    """Observations (any, inputs): where there are rewards, those of each step's `_BEST` robots."""

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(self.success * self.episodes, self.episodes)


Scorer = Callable[[ImportedModel, int], Score]
"""Of a model, in a round from 0 to 2."""


def in_training(robot: AnyRobot, model: ImportedModel, round_: int) -> Score:
    """In the task's training environment, which is far quicker than a pilot, and has no safety
    filter to hide a mistake. Each round has episodes of its own, and all but the first are long."""
    task, policy, effort = model.task, model.policy(robot), 2 if round_ else 1
    run = TrainingRun(task=task.name, robot=robot, steps=1)
    make = run.training.environment(run, "cpu")
    environment: BatchEnvironment = make(task, robot, effort * _ROBOTS, round_)
    if (level := environment.state().get("level")) is not None:
        level[...] = 1.0
    hold = environment.hold if isinstance(environment, Revealing) else 1
    steps = round(effort * _SECONDS * task.control_rate / hold)
    state = policy.first_state(effort * _ROBOTS)
    ages, ended, seen = np.zeros(len(state)), 0, []
    for _ in range(steps):
        step = environment.step(np.nan_to_num(policy.act(environment.current.observation, state)))
        has_ended = step.terminated | step.truncated
        ages, ended = np.where(has_ended, 0, ages + 1), ended + int(has_ended.sum())
        state[has_ended] = 0
        seen.append(step.observation[np.argsort(step.reward)[-_BEST:]])
    episodes = max(ended + int((ages > steps / 2).sum()), 1)  # Those are stuck.
    return Score(environment.statistics()["success"] * ended / episodes, episodes, np.vstack(seen))


def in_pilot(episodes: Episodes, model: ImportedModel, round_: int) -> Score:
    """For a task that has no training environment."""
    others = episodes.varied(seed=SEED + 1 + round_, count=_EPISODES[round_])
    outcomes, seen = zip(*drives_of(model, others), strict=True)
    return Score(float(np.mean(np.array(outcomes) == "success")), others.count, np.vstack(seen))
