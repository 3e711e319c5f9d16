"""A task's observation and action, as Gymnasium's spaces."""

import numpy as np
from gymnasium.spaces import Box

from alight.tasks.task import Task


def observation_space_of(task: Task) -> Box:
    """Most inputs have no hard bound."""
    bound = float(np.finfo(np.float32).max) / 2
    return Box(-bound, bound, (sum(each.size for each in task.inputs),), np.float32)


def action_space_of(task: Task) -> Box:
    return Box(-1.0, 1.0, (len(task.outputs),), np.float32)
