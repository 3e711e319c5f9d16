"""Train in ir-sim with Stable-Baselines3, and export the policy: python train.py STEPS FILE.onnx

Nothing here knows of alight. settings.yaml says what this policy observes and does:

    alight import FILE.onnx --config settings.yaml --robot turtlebot3 --out policy.onnx
"""

import math
import sys
from pathlib import Path
from typing import Any

import gymnasium
import irsim
import numpy as np
import shapely
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

WORLD = Path(__file__).with_name("world.yaml")
LOW, HIGH = np.array([0.0, -1.0]), np.array([0.22, 1.0])  # Forward in m/s, and turn in rad/s.


class Navigation(gymnasium.Env[np.ndarray, np.ndarray]):
    """Reach a goal at least 2 m away, among obstacles that are moved for each episode."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (25,))
    action_space = gymnasium.spaces.Box(-1, 1, (2,))

    def __init__(self, world: Path = WORLD) -> None:
        self.sim = irsim.make(str(world), disable_all_plot=True, log_level="ERROR")

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        self.sim.set_random_seed(int(self.np_random.integers(2**31)))
        movable = [obstacle.id for obstacle in self.sim.obstacle_list[1:]]
        self.sim.random_obstacle_position([0, 0, -3.14], [5, 5, 3.14], movable)
        solid = shapely.union_all([obstacle.geometry for obstacle in self.sim.obstacle_list])
        places = self.np_random.uniform(0, 5, (200, 2))
        start, *others = places[shapely.distance(solid, shapely.points(places)) > 0.3]
        goal = next(place for place in others if math.dist(start, place) >= 2)
        self.sim.robot.set_state([*start, self.np_random.uniform(-math.pi, math.pi)], init=True)
        self.sim.robot.set_goal([*goal, 0], init=True)
        self.sim.reset()
        self.action, self.seconds_left = np.zeros(2), 10 + 3 * math.dist(start, goal) / HIGH[0]
        return self._observe(), {}

    def step(self, action: np.ndarray) -> Any:
        before, change, self.action = self.distance, action - self.action, action
        self.sim.step(LOW + (action + 1) / 2 * (HIGH - LOW))
        self.seconds_left -= self.sim.step_time
        seen, robot = self._observe(), self.sim.robot
        arrived, near = robot.arrive and not robot.collision, max(0.35 - 3.5 * seen[:20].min(), 0)
        reward = 2 * (before - self.distance) - 0.01 - 0.3 * near - 0.005 * change @ change
        reward += 3 * arrived - 3 * robot.collision
        ended = bool(robot.arrive or robot.collision)
        return seen, reward, ended, self.seconds_left <= 0, {"is_success": arrived}

    def _observe(self) -> np.ndarray:
        x, y, yaw = self.sim.robot.state[:3, 0]
        dx, dy = self.sim.robot.goal[:2, 0] - (x, y)
        self.distance, bearing = math.hypot(dx, dy), math.atan2(dy, dx) - yaw
        sectors = self.sim.get_lidar_scan()["ranges"].reshape(20, -1).min(axis=1)
        goal = self.distance / 5, math.cos(bearing), math.sin(bearing)
        return np.concatenate([sectors / 3.5, goal, self.action], dtype=np.float32)


if __name__ == "__main__":
    torch.set_num_threads(1)
    model = PPO(
        "MlpPolicy",
        make_vec_env(Navigation, 16, seed=0),
        learning_rate=lambda left: 2e-3 * left,
        n_steps=256,
        batch_size=512,
        gamma=0.98,
        policy_kwargs={"log_std_init": -0.5, "activation_fn": torch.nn.ReLU},
        seed=0,
        verbose=1,
        device="cpu",
    ).learn(int(sys.argv[1]), log_interval=10)
    actor = torch.nn.Sequential(model.policy.mlp_extractor.policy_net, model.policy.action_net)
    torch.onnx.export(actor, (torch.zeros(1, 25),), sys.argv[2], dynamo=False)
