"""A swarm as a PettingZoo parallel environment."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box
from pettingzoo import ParallelEnv

from alight.core.spaces import action_space_of, observation_space_of
from alight.geometry import Array
from alight_sim.gym.batches import make_batch

ByDrone = dict[str, Any]


class SwarmEnv(ParallelEnv[str, Array, Array]):
    """A crash terminates that drone's episode, and truncates the others'."""

    def __init__(self, drones: int = 8, render_mode: None = None, **options: Any) -> None:
        self._batch = make_batch("swarm", drones, drones=drones, **options)
        self.task, self.render_mode = self._batch.task, render_mode
        self.metadata = {"name": "alight/Swarm-v0", "render_modes": []}
        self.possible_agents = [f"cf{index}" for index in range(drones)]
        self.agents: list[str] = []
        self._seen = {name: observation_space_of(self.task) for name in self.possible_agents}
        self._done = {name: action_space_of(self.task) for name in self.possible_agents}
        self._random = np.random.default_rng()

    def observation_space(self, agent: str) -> Box:
        return self._seen[agent]

    def action_space(self, agent: str) -> Box:
        return self._done[agent]

    def reset(
        self, seed: int | None = None, options: ByDrone | None = None
    ) -> tuple[ByDrone, ByDrone]:
        self._random = self._random if seed is None else np.random.default_rng(seed)
        self.agents = self.possible_agents.copy()
        return self._by_drone(self._batch.restart(self._random)), {name: {} for name in self.agents}

    def step(self, actions: ByDrone) -> tuple[ByDrone, ByDrone, ByDrone, ByDrone, ByDrone]:
        if not self.agents:
            return {}, {}, {}, {}, {}
        stepped = self._batch.step(np.array([actions[name] for name in self.agents]))
        is_over = (stepped.terminated | stepped.truncated).any()
        self.agents = [] if is_over else self.agents
        return (
            self._by_drone(stepped.last_observations),
            self._by_drone(stepped.rewards.tolist()),
            self._by_drone(stepped.terminated.tolist()),
            self._by_drone((is_over & ~stepped.terminated).tolist()),
            {name: {} for name in self.possible_agents},
        )

    def _by_drone(self, rows: Any) -> ByDrone:
        return dict(zip(self.possible_agents, rows, strict=True))
