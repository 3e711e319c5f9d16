"""A task: nav at walking pace, which also pays for turning gently. `alight train stroll`."""

from collections.abc import Mapping
from typing import Any

from alight.environment import BatchStep
from alight.geometry import Array
from alight.robots import Robot
from alight.tasks.nav.task import NavTask
from alight_sim.nav.environment import NavEnvironment


class StrollTask(NavTask):
    name = "stroll"

    def __init__(self, robot: Robot, settings: Mapping[str, Any] | None = None) -> None:
        # A policy file brings its settings. Only a new training run comes without.
        usual = NavTask(robot).settings.model_dump()
        super().__init__(robot, settings or usual | {"speeds": (0.0, min(robot.limits.speed, 0.6))})


class StrollEnvironment(NavEnvironment):
    def step(self, actions: Array) -> BatchStep:
        result = super().step(actions)
        result.reward[:] -= 0.02 * actions[:, 1].clip(-1, 1) ** 2
        return result
