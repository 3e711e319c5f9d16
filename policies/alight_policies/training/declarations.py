"""What training asks of a task and its environment, before any kernel sees their arrays."""

from typing import Protocol, runtime_checkable

import numpy as np

from alight.environment import BatchEnvironment
from alight.errors import AlightError
from alight.tasks.task import Task


@runtime_checkable
class Twin(Protocol):
    """An environment that observes and acts by code of its own, in place of the task's."""

    def check_twin(self) -> None:
        """Refuses to go on if the two differ. It may take some steps."""


def check_declarations(task: Task, environment: BatchEnvironment) -> None:
    is_set = [each.members > 1 for each in task.inputs]
    if not is_set or is_set[0] or is_set != sorted(is_set) or not task.outputs:
        raise AlightError(
            f"task {task.name} needs an output, and an input that is no set before all that have "
            "`members`. Correct its `inputs` and `outputs`"
        )
    shape, declared = np.shape(environment.current.observation), sum(x.size for x in task.inputs)
    if shape[1:] != (declared,):
        raise AlightError(
            f"task {task.name} declares {declared} inputs, and its environment gives observations "
            f"of the shape {shape}. Make the two agree"
        )
    if isinstance(environment, Twin):
        environment.check_twin()
