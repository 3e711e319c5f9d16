"""Holding a task and its compiled environment to each other. Kernels check no bounds, and call
none of a task's methods."""

from collections import Counter
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from alight.environment import BatchStep
from alight.errors import AlightError
from alight.geometry import Array
from alight.tasks.task import Task

STEPS = 30
"""Of random actions, over which a task is compared with its environment."""
_TOLERANCE = 1e-3


def unfit(task: Task, problem: str) -> AlightError:
    return AlightError(
        f"task {task.name} {problem}. Correct the task, or register an environment of its own "
        "under `alight.environments`"
    )


def check_buffers(step: BatchStep, robots: int, observed: int, privileged: int) -> None:
    """Before each call of a kernel, since a subclass may have put other arrays there."""
    least = {"observation": (observed,), "privileged": (privileged,)}
    for name, array in zip(step._fields, step, strict=True):
        shape = (robots, *least.get(name, ()))
        if array.ndim != len(shape) or len(array) != robots or array.shape < shape:
            raise AlightError(
                f"the environment's `current.{name}` has the shape {array.shape}, and its kernel "
                f"writes {shape}. Wrap the environment to give another"
            )


def is_stock(step: Callable[[Array], BatchStep]) -> bool:
    """Whether it is the kernels' alone. Then the task can also be tried on made-up arguments, as a
    few steps never bring a robot near a wall or up to speed."""
    return step.__module__.startswith("alight_sim.")


def is_same(first: ArrayLike, second: ArrayLike) -> bool:
    if np.shape(first) != np.shape(second):
        return False
    return bool(np.allclose(first, second, _TOLERANCE, _TOLERANCE))


class Comparison:
    """Counts, for each method, the samples in which the task departs from the stock one, and those
    of them in which the environment does not follow. Elsewhere an environment is free to differ,
    as by noise of its own."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._departed: Counter[str] = Counter()
        self._missed: Counter[str] = Counter()

    def add(self, method: str, deployed: ArrayLike, stock: ArrayLike, trained: ArrayLike) -> None:
        if np.shape(deployed) != np.shape(trained):
            raise unfit(
                self._task,
                f"declares {np.size(trained)} values, and its `{method}` gives {np.size(deployed)}",
            )
        if not is_same(deployed, stock):
            self._departed[method] += 1
            self._missed[method] += not is_same(deployed, trained)

    def add_unfollowed(self, method: str, deployed: ArrayLike, stock: ArrayLike) -> None:
        """A sample for an environment that is known to do what the stock task does."""
        if not is_same(deployed, stock):
            self._departed[method] += 1
            self._missed[method] += 1

    def conclude(self) -> None:
        """A few misses are ties: two things that are equally near may change places."""
        for method, departed in self._departed.items():
            if self._missed[method] > 0.05 * departed:
                raise AlightError(
                    f"task {self._task.name} would be deployed with its own `{method}`, and "
                    "trained without it: the compiled environment calls none of a task's methods. "
                    "Make the same change in your environment's `step`, or remove it from the task"
                )
