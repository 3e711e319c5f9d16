"""The nav environment for a task whose `observe` is its own."""

import logging
from collections.abc import Sequence
from copy import deepcopy

import numpy as np

from alight.robots.ground import Robot
from alight.tasks.nav.task import NavTask
from alight.worlds.world import World
from alight_sim.agreement import unfit
from alight_sim.nav import agreement
from alight_sim.nav.environment import NavEnvironment
from alight_sim.nav.signals import arguments_of


class InterpretedEnvironment(NavEnvironment):
    """It calls `observe` in Python for each robot, as a pilot does."""

    def __init__(
        self,
        task: NavTask,
        robot: Robot,
        size: int,
        seed: int,
        worlds: Sequence[World] = (),
        safety_filter: bool = False,
    ) -> None:
        logging.getLogger(__name__).warning(
            "task %s has its own `observe`, which runs in Python. As a term it would be compiled, "
            "and train many times faster",
            task.name,
        )
        self._tasks = [deepcopy(task) for _ in range(size)]  # A task may remember.
        super().__init__(task, robot, size, seed, worlds, safety_filter)

    def check_twin(self) -> None:
        agreement.check_twin(self._task, self.step, self._signals, self._episodes, True)

    def _writes(self, task: NavTask) -> int:
        if task.selection.layout.has_history:
            raise unfit(task, "has both its own `observe` and a `history`")
        return sum(each.size for each in task.inputs)

    def _observe(self) -> None:
        for i, task in enumerate(self._tasks):
            seen = task.observe(*arguments_of(task, self._signals, i))
            if np.shape(seen) != (self._written,):
                given = np.size(seen)
                raise unfit(
                    task, f"declares {self._written} values, and its `observe` gives {given}"
                )
            self.current.observation[i, : self._written] = seen
