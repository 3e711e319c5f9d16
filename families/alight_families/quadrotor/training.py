"""How the swarm task is trained and fine-tuned."""

from collections.abc import Mapping
from typing import Any

from alight.core.training import Option, Training
from alight.errors import AlightError
from alight_policies.runtime.policy import Policy

# A fresh sample costs far less than a pass over an old one, hence one epoch. The widths keep the
# actor within the 15,000 multiply-adds that a Crazyflie has time for.
_PPO = {"n_envs": 2048, "n_epochs": 1, "num_mini_batches": 32, "init_noise_std": 0.3}
_NETWORKS = {"hidden": (80, 64), "critic_hidden": (96, 64)}
_BY_ACTION = {
    "velocity": {"gamma": 0.97, "gae_lambda": 0.85, "final_noise_std": 0.05},
    "rotor": {"gamma": 0.99, "gae_lambda": 0.92, "final_noise_std": 0.08},
}
_ACTION = "setpoints to send over the radio, or thrusts for running on board"
_ENCODER = "how neighbours and obstacles are pooled"


class QuadrotorTraining(Training):
    minutes, exploration_noise, robots_in_a_row = 10.0, 0.05, 32
    recipe: Mapping[str, Any] = {"residual_scale": 0.4, "headway_reward": 0.3}
    options = (
        Option("simulator", "run", "fast", "there is only fast", ("fast",)),
        Option("action", "task_settings", "velocity", _ACTION, tuple(_BY_ACTION)),
        Option("encoder", "network", "attention", _ENCODER, ("attention", "deep_sets")),
        Option("replay", "environment", True, "practise past collisions"),
    )

    def network(self, options: Mapping[str, Any]) -> Mapping[str, Any]:
        return _NETWORKS

    def ppo(self, options: Mapping[str, Any]) -> Mapping[str, Any]:
        return _PPO | _BY_ACTION[options["action"]]

    def check_can_finetune(self, policy: Policy) -> None:
        if policy.metadata.task_settings.get("action") == "rotor":
            raise AlightError(
                f"policy {policy.source} gives thrusts, which no operator can correct. Fine-tune "
                "one that gives velocities"
            )
