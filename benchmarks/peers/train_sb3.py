"""Stable-Baselines3's PPO on alight's nav environment, with alight's networks and epochs."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from answering import answer
from gymnasium.spaces import Box
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv

from alight.geometry import Array
from alight.robots import load_robot
from alight.tasks.learning import NetworkSettings, PpoSettings
from alight.tasks.nav.task import NavTask
from alight_sim.nav.environment import NavEnvironment


class Robots(VecEnv):
    """The thinnest wrapper that PPO accepts, so that it costs the peer nothing."""

    def __init__(self, environment: NavEnvironment) -> None:
        self._environment, (count, inputs) = environment, environment.current.observation.shape
        self._infos: list[dict[str, Any]] = [{}] * count
        super().__init__(count, Box(-np.inf, np.inf, (inputs,)), Box(-1, 1, (2,)))

    def reset(self) -> Array:
        return self._environment.current.observation.copy()

    def step_async(self, actions: Array) -> None:
        self._environment.step(actions)

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        step = self._environment.current
        return self.reset(), step.reward.copy(), step.terminated | step.truncated, self._infos

    def get_attr(self, *_: Any, **__: Any) -> list[None]:
        return [None] * self.num_envs

    close = set_attr = env_method = env_is_wrapped = get_attr


def prepare(robot: str, updates: int) -> Callable[[], int]:
    described, settings, network = load_robot(robot), PpoSettings(), NetworkSettings()
    environment = NavEnvironment(NavTask(described), described, settings.n_envs, 0)
    samples = settings.n_envs * settings.n_steps
    layers = {"pi": list(network.hidden), "vf": list(network.critic_hidden)}
    ppo = PPO(
        "MlpPolicy",
        Robots(environment),
        n_steps=settings.n_steps,
        batch_size=samples // settings.num_mini_batches,
        n_epochs=settings.n_epochs,
        policy_kwargs={"net_arch": layers, "activation_fn": torch.nn.ReLU},
        device="cpu",
        seed=0,
    )

    def one_round() -> int:
        ppo.learn(updates * samples, reset_num_timesteps=False)
        return updates * samples

    return one_round


if __name__ == "__main__":
    torch.set_num_threads(1)
    answer(prepare)
