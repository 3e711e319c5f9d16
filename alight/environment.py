"""Batch environments: many robots stepped at once, for training."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from alight.errors import AlightError
from alight.geometry import Array
from alight.tasks.task import Task


class BatchStep(NamedTuple):
    """One row a robot. The arrays are reused: copy what must outlive the next step."""

    observation: Array
    """(n, inputs) float32. After an episode's end, already the next episode's first."""
    privileged: Array
    """(n, any) float32, of order one: what only the critic may see."""
    reward: Array
    """(n,) float32."""
    terminated: Array
    """(n,) bool: the episode ended in success or failure."""
    truncated: Array
    """(n,) bool: the episode was cut short, and its future still has value."""

    @classmethod
    def zeros(cls, size: int, inputs: int, privileged: int) -> "BatchStep":
        numbers = (
            np.zeros(shape, np.float32) for shape in ((size, inputs), (size, privileged), size)
        )
        return cls._make([*numbers, np.zeros(size, bool), np.zeros(size, bool)])


class BatchEnvironment(Protocol):
    """Built as `Environment(task, robot, size, seed, **options)`. It resets episodes and runs its
    own curriculum."""

    @property
    def current(self) -> BatchStep:
        """The result of the last step, or the start."""

    def step(self, actions: Array) -> BatchStep:
        """`actions` (n, outputs) float32; values beyond [-1, 1] are clipped."""

    def statistics(self) -> Mapping[str, float]:
        """Figures of recent episodes; `success` is one of them."""

    def state(self) -> Mapping[str, Array]:
        """Everything that changes, as live arrays: writing to them restores the environment."""


@runtime_checkable
class Revealing(Protocol):
    """What an environment adds, so that a policy can learn to adapt."""

    @property
    def hold(self) -> int:
        """Control periods in a step."""

    def dynamics(self) -> Mapping[str, Array]:
        """By name, each robot's (n,) value of what randomisation drew, scaled to order one."""


@runtime_checkable
class Twin(Protocol):
    """An environment that observes and acts by code of its own, in place of the task's."""

    def check_twin(self) -> None:
        """Refuses to go on if the two differ. It may take some steps."""


def check_declarations(task: Task, environment: BatchEnvironment) -> None:
    """What training asks of a task and its environment, before any kernel sees their arrays."""
    if not task.inputs or not task.outputs:
        raise AlightError(f"task {task.name} needs an input and an output. Correct the task")
    is_set = [each.members > 1 for each in task.inputs]
    if is_set[0] or is_set != sorted(is_set):
        raise AlightError(
            f"input {task.inputs[is_set.index(True)].name} of task {task.name} is a set, and the "
            "network that pools a set needs the other inputs in front of it. List at least one "
            "input that is no set before all sets, and none after them; `frame_stack` repeats both"
        )
    shape, declared = np.shape(environment.current.observation), sum(x.size for x in task.inputs)
    if shape[1:] != (declared,):
        raise AlightError(
            f"task {task.name} declares {declared} inputs, and its environment gives observations "
            f"of the shape {shape}. Make the two agree"
        )
    if isinstance(environment, Twin):
        environment.check_twin()
