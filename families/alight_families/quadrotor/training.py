"""How the swarm task is trained and fine-tuned."""

from collections.abc import Mapping
from typing import Any

from alight.core.training import Option, Training
from alight.errors import AlightError
from alight_policies.runtime.policy import Policy

# A fresh sample costs far less than a pass over an old one, hence one epoch. The widths keep the
# actor within the 15,000 multiply-adds that a Crazyflie has time for.
_PPO = {"robots": 2048, "epochs": 1, "minibatches": 32, "first_noise": 0.3}
_NETWORKS = {"hidden": (80, 64), "critic_hidden": (96, 64)}
_BY_ACTION = {
    "velocity": {"discount": 0.97, "gae_lambda": 0.85, "last_noise": 0.05},
    "rotor": {"discount": 0.99, "gae_lambda": 0.92, "last_noise": 0.08},
}
_ACTION = "setpoints to send over the radio, or thrusts for running on board"
_ENCODER = "how neighbours and obstacles are pooled"


class QuadrotorTraining(Training):
    minutes, exploration_noise = 10.0, 0.05
    recipe: Mapping[str, Any] = {"residual_scale": 0.4, "headway_reward": 0.3}
    options = (
        Option("simulator", "run", "fast", "there is only fast", ("fast",)),
        Option("action", "task_settings", "velocity", _ACTION, tuple(_BY_ACTION)),
        Option("encoder", "ppo", "attention", _ENCODER, ("attention", "deep_sets")),
        Option("replay", "environment", True, "practise past collisions"),
    )

    def ppo(self, options: Mapping[str, Any]) -> Mapping[str, Any]:
        return _PPO | _NETWORKS | _BY_ACTION[options["action"]]

    def check_can_finetune(self, policy: Policy) -> None:
        if policy.metadata.task_settings.get("action") == "rotor":
            raise AlightError(
                f"policy {policy.source} gives thrusts, which no operator can correct. Fine-tune "
                "one that gives velocities"
            )
