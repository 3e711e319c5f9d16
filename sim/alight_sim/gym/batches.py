"""Any number of robots of a training environment, whose worlds are all open from the start."""

import math
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.random import Generator

from alight.errors import AlightError
from alight.geometry import Array
from alight.robots.ground import Robot
from alight.robots.loading import load_robot, of_family
from alight.robots.quadrotor import Quadrotor
from alight.tasks.config import TaskConfig, read_config
from alight.tasks.nav.task import NavTask
from alight.tasks.swarm.task import SwarmTask
from alight.tasks.task import Task
from alight.worlds.patches import worlds_to_train_in
from alight_sim.nav.curriculum import training_worlds
from alight_sim.nav.environment import NavEnvironment
from alight_sim.quadrotor.fast.records import LANES
from alight_sim.swarm.curriculum import training_flight
from alight_sim.swarm.environment import TRAINING_STREAM, SwarmEnvironment

_MOST_DRONES = 16


class Stepped(NamedTuple):
    """One row a robot. After an episode's end, `observations` has the next one's first."""

    observations: Array
    rewards: Array
    terminated: Array
    truncated: Array
    last_observations: Array
    """Of each episode. The state at its very end is gone, so the one before stands in."""


class Batch:
    def __init__(self, task: Task, inner: NavEnvironment | SwarmEnvironment, rows: Array) -> None:
        self.task, self._inner, self._rows = task, inner, rows
        self._actions = np.zeros((len(inner.current.reward), len(task.outputs)), np.float32)

    @property
    def observations(self) -> Array:
        return np.asarray(self._inner.current.observation[self._rows])

    def restart(self, rng: Generator) -> Array:
        self._inner.restart(rng)
        return self.observations

    def step(self, actions: Array) -> Stepped:
        if np.shape(actions) != (shape := (len(self._rows), self._actions.shape[1])):
            raise ValueError(f"actions must be of shape {shape}, not {np.shape(actions)}")
        before, self._actions[self._rows] = self.observations, actions
        seen, _, *outcomes = (each[self._rows] for each in self._inner.step(self._actions))
        rewards, terminated, truncated = outcomes
        last = np.where((terminated | truncated)[:, None], before, seen)
        return Stepped(seen, rewards, terminated, truncated, last)


def make_batch(task: str, size: int, config: str | Path | None = None, **options: Any) -> Batch:
    """`config` is a settings file, whose `network` and `ppo` are left to `alight train`."""
    given = read_config(config).for_task(task)
    return (_swarm if task == "swarm" else _nav)(size, given, **options)


def _nav(
    size: int,
    config: TaskConfig,
    robot: str | Path = "turtlebot3",
    world: str | Path | None = None,
    worlds: int = 128,
    world_seed: int = 0,
) -> Batch:
    described = of_family(load_robot(robot), Robot)
    task = cast(NavTask, config.task_on(described))
    if world is None:
        places = list(training_worlds(described, worlds, np.random.default_rng(world_seed)))
    else:
        places = list(worlds_to_train_in(str(world), described, worlds, world_seed))
    return Batch(task, NavEnvironment(task, described, size, world_seed, places), np.arange(size))


def _swarm(
    size: int,
    config: TaskConfig,
    robot: str | Path = "crazyflie",
    action: str | None = None,
    drones: int = 1,
    worlds: int = 512,
    world_seed: int = 0,
) -> Batch:
    if not 1 <= drones <= _MOST_DRONES or size % drones:
        raise AlightError(
            f"{size} robots cannot fly in swarms of {drones}. Give 1 to {_MOST_DRONES} drones, "
            "and a multiple of that as num_envs"
        )
    described = of_family(load_robot(robot), Quadrotor)
    config = config.with_option("settings", "action", action) if action else config
    task = cast(SwarmTask, config.task_on(described))
    rng = np.random.default_rng(np.random.SeedSequence(world_seed, spawn_key=[TRAINING_STREAM]))
    flights = [
        training_flight(drones, x, task.settings.speed, rng) for x in np.linspace(0, 1, worlds)
    ]
    # The simulator steps LANES rooms at a time, and keeps the same drone of each side by side.
    blocks = math.ceil(size / drones / LANES)
    rows = np.arange(blocks * drones * LANES).reshape(blocks, drones, LANES).swapaxes(1, 2).ravel()
    inner = SwarmEnvironment(task, described, len(rows), world_seed, False, 1, flights)
    return Batch(task, inner, rows[:size])
