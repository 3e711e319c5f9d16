"""How the swarm task is trained and fine-tuned."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from alight.core.training import Option, Training
from alight.errors import AlightError
from alight.robots.quadrotor import Quadrotor
from alight.tasks.swarm.places import STACKING
from alight.tasks.swarm.rewards import RewardWeights, Step, reward_rate
from alight.tasks.swarm.settings import ACTIONS
from alight.tasks.swarm.task import SwarmTask
from alight.tasks.task import Task
from alight.worlds.world import World
from alight_policies.runtime.policy import Policy
from alight_policies.training.settings import TrainingRun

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
_RETRAINING_FLIGHTS, _RETRAINING_DRONES, _HARDEST = 600, 8, 0.6
_BEARABLE_CROWDING = 0.25  # Of what a drone earns at its goal.


class QuadrotorTraining(Training):
    minutes, exploration_noise, robots_in_a_row = 10.0, 0.05, 32
    recipe: Mapping[str, Any] = {"residual_scale": 0.4, "headway_reward": 0.3}
    options = (
        Option("simulator", "run", "fast", "there is only fast", ("fast",)),
        Option("action", "task_settings", "velocity", _ACTION, tuple(_BY_ACTION)),
        Option("encoder", "network", "attention", _ENCODER, ("attention", "deep_sets")),
        Option("replay", "environment", True, "practise past collisions"),
    )

    def options_of(self, task: Task) -> Mapping[str, Any]:
        """With a step's length over the usual one, so that PPO looks as many seconds ahead."""
        if not isinstance(task, SwarmTask):
            return {}
        length = task.longest_hold / 2 * task.settings.usual_rate / task.control_rate
        return {"action": task.settings.level, "step_length": length}

    def network(self, options: Mapping[str, Any]) -> Mapping[str, Any]:
        return _NETWORKS

    def ppo(self, options: Mapping[str, Any]) -> Mapping[str, Any]:
        own, length = _BY_ACTION[options["action"]], options.get("step_length", 1)
        return _PPO | own | {key: round(own[key] ** length, 4) for key in ("gamma", "gae_lambda")}

    def retraining_rewards(self, task: Task, robot: Quadrotor) -> Mapping[str, float]:
        """`crowding` counts from the hull. It must not drive large drones off goals that are as
        close together as goals may be."""
        if not isinstance(task, SwarmTask):
            return {}
        origin, level, gap = (0, 0, 0), (0, 0, 0, 1), max(STACKING - 2 * robot.radius, 0)
        hovering: Any = origin, level, *[origin] * 4, 1, gap, 1, level, level
        alone = RewardWeights(*[0] * len(RewardWeights._fields))._replace(crowding=1)
        crowding, weights = float(reward_rate(Step(*hovering), alone)), task.settings.weights
        most = _BEARABLE_CROWDING * (weights["closeness"] + weights["precision"])
        return {"crowding": -most / crowding} if -weights["crowding"] * crowding > most > 0 else {}

    def retraining_options(
        self, run: TrainingRun, task: Task, seed: int, place: World | None
    ) -> Mapping[str, Any]:
        """Without the densest rooms, where a large or slow drone learns only to keep still."""
        from alight_sim.swarm.curriculum import training_flight

        if not isinstance(task, SwarmTask):
            return {}
        rng, speed = np.random.default_rng(seed), task.settings.speed
        difficulties = rng.uniform(0, _HARDEST, _RETRAINING_FLIGHTS)
        flights = [training_flight(_RETRAINING_DRONES, x, speed, rng) for x in difficulties]
        # The filter costs twice the rest of a step, so only some rooms have it.
        return {"flights": flights, "safety_filter": 0.25}

    def check_can_finetune(self, policy: Policy) -> None:
        if policy.metadata.outputs[0].name in ACTIONS["rotor"]:
            raise AlightError(
                f"policy {policy.source} gives thrusts, which no operator can correct. Fine-tune "
                "one that gives velocities"
            )
