"""Gymnasium environments of one robot, and of many."""

from typing import Any

import numpy as np
from gymnasium import Env
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from alight.core.spaces import action_space_of, observation_space_of
from alight.geometry import Array
from alight_sim.gym.batches import make_batch

Info = dict[str, Any]


class RobotEnv(Env[Array, Array]):
    def __init__(self, task: str, render_mode: None = None, **options: Any) -> None:
        self._batch = make_batch(task, 1, **options)
        self.task = self._batch.task
        self.observation_space = observation_space_of(self.task)
        self.action_space = action_space_of(self.task)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        super().reset(seed=seed)
        return self._batch.restart(self.np_random)[0], {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, Info]:
        _, reward, terminated, truncated, seen = self._batch.step(np.asarray(action)[None])
        return seen[0], float(reward[0]), bool(terminated[0]), bool(truncated[0]), {}


class RobotsEnv(VectorEnv[Array, Array, Array]):
    """An episode that ends is followed by the next in the same step."""

    def __init__(self, task: str, num_envs: int = 1, **options: Any) -> None:
        self._batch, self.num_envs = make_batch(task, num_envs, **options), num_envs
        self.task, self.metadata = self._batch.task, {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.single_observation_space = observation_space_of(self.task)
        self.single_action_space = action_space_of(self.task)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        super().reset(seed=seed)
        return self._batch.restart(self.np_random), {}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        seen, rewards, terminated, truncated, last = self._batch.step(actions)
        ended, info = terminated | truncated, {}
        if ended.any():
            info = {"final_obs": last, "_final_obs": ended, "final_info": {}, "_final_info": ended}
        return seen, rewards, terminated, truncated, info
