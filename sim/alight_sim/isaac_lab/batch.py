"""The Isaac Lab environment as a batch environment, for the project's own trainer."""

import io
import warnings
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout

import numpy as np
import torch

from alight.environment import BatchStep
from alight.errors import AlightError
from alight.geometry import Array
from alight.robots.ground import Robot
from alight.tasks.nav.task import NavTask
from alight.worlds.world import World
from alight_sim.isaac_lab.installation import check_isaac_lab


class IsaacLabEnvironment:
    """After its state has been restored, the robots go on from where they were, but from rest."""

    def __init__(
        self,
        task: NavTask,
        robot: Robot,
        size: int,
        seed: int,
        worlds: Sequence[World] = (),
        device: str = "cpu",
    ) -> None:
        check_isaac_lab()
        kind, _, index = device.partition(":")
        if kind not in ("cpu", "cuda"):
            raise AlightError(f"Isaac Lab cannot run on device '{device}'. Use cpu or cuda")
        device = f"cuda:{index or 0}" if kind == "cuda" else kind
        from alight_sim.ground.newton.engine import compiling

        warnings.filterwarnings("ignore", "Newton shape color replacement", FutureWarning)
        with compiling(), redirect_stdout(io.StringIO()):  # Isaac Lab prints its every stage.
            from alight_sim.isaac_lab.environment import NavEnv

            self._env = NavEnv(task, size, seed, worlds, device)
            self._env.reset()
            self._env.sim.step(render=False)  # Compiles the solver; the robots only settle.
        self._mdp = self._env.mdp
        self.current, self._poses = self._mdp.current, self._mdp.poses

    def step(self, actions: Array) -> BatchStep:
        if len(restored := np.flatnonzero((self._mdp.poses != self._poses).any(axis=1))):
            self._env.put(restored)
        self._env.step(torch.from_numpy(actions))
        self._poses = self._mdp.poses
        return self.current

    def statistics(self) -> Mapping[str, float]:
        return self._mdp.statistics()

    def state(self) -> Mapping[str, Array]:
        return self._mdp.state()

    def close(self) -> None:
        self._env.close()
