"""Train with Stable-Baselines3, and export the policy: python stable_baselines.py STEPS FILE.onnx

Then: alight import FILE.onnx --task nav --robot jackal --out policy.onnx
"""

import sys
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv


class Adapter(VecEnv):
    """Stable-Baselines3 has its own kind of vector environment."""

    def __init__(self, robots: gymnasium.vector.VectorEnv) -> None:
        self._robots = robots
        super().__init__(
            robots.num_envs, robots.single_observation_space, robots.single_action_space
        )

    def reset(self) -> Any:
        return self._robots.reset(seed=0)[0]

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        seen, rewards, terminated, truncated, info = self._robots.step(self._actions)
        infos = [{"TimeLimit.truncated": each} for each in truncated]
        for robot in np.flatnonzero(truncated):
            infos[robot]["terminal_observation"] = info["final_obs"][robot]
        return seen, rewards, terminated | truncated, infos

    def get_attr(self, *_: Any) -> list[None]:
        return [None] * self.num_envs

    close = set_attr = env_method = env_is_wrapped = get_attr


robots = gymnasium.make_vec("alight_sim.gym:alight/Nav-v0", 256, robot="jackal")
model = PPO(
    "MlpPolicy",
    Adapter(robots),
    learning_rate=lambda left: 3e-3 * left,
    n_steps=32,
    batch_size=1024,
    n_epochs=4,
    gamma=0.98,
    gae_lambda=0.9,
    policy_kwargs={"log_std_init": -0.7},
    seed=0,
    device="cpu",
).learn(int(sys.argv[1]))

actor = torch.nn.Sequential(model.policy.mlp_extractor.policy_net, model.policy.action_net)
example = torch.zeros(1, *robots.single_observation_space.shape)
torch.onnx.export(actor, (example,), sys.argv[2], dynamo=False)
