"""The nav task as a batch environment."""

import math
from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np
from numpy.random import Generator

from alight.environment import BatchStep
from alight.geometry import Array
from alight.plant import TICK
from alight.robots.ground import Robot
from alight.tasks.nav.task import NavTask
from alight.util.memory import aligned_zeros
from alight.util.progress import tracked
from alight.worlds.world import World
from alight_sim.agreement import check_buffers, unfit
from alight_sim.episode_stats import EpisodeStats
from alight_sim.ground.fast.lidar import BATCH_SHAPE
from alight_sim.ground.fast.records import BODY
from alight_sim.ground.fast.scene import Scene, build_scene, joined
from alight_sim.nav import agreement, episodes, safety
from alight_sim.nav.configuring import config_of
from alight_sim.nav.curriculum import LAYOUT, Curriculum, extended, plan_layout, training_worlds
from alight_sim.nav.signals import BatchTerms, blank_signals

_SHARES = 32
_INSTALMENTS = 10
_FIRST_LEVEL = 0.1
_SUCCESS_THRESHOLD = 0.6  # While recent success is above this, the curriculum advances.
_STEPS_TO_LAST_LEVEL = 3e6
_CORRECTION_COST = 0.1  # A full one undoes a period's progress at top speed.


class NavBatch:
    """Robots that each have their own episode. A subclass moves them.

    Without `worlds` it generates one for every other robot, from easy to hard. The curriculum
    opens harder worlds and farther starts as the policy succeeds.
    """

    hold = 1

    def __init__(
        self, task: NavTask, robot: Robot, size: int, seed: int, worlds: Sequence[World] = ()
    ) -> None:
        agreement.check_task(task)
        self._task, self._written = task, self._writes(task)
        rng, world_rng = np.random.default_rng(seed), np.random.default_rng([seed, 1])
        self._count, self._robot = len(worlds) or min(max(size // 2, 8), 1024), robot
        coming = worlds or training_worlds(robot, self._count, world_rng)
        self._coming = (plan_layout(world, robot, world_rng) for world in coming)
        self.worlds: list[World] = []
        """Those made so far, with the obstacles that their maps lack."""
        self._curriculum = Curriculum(np.zeros(self._count, LAYOUT), *np.zeros((2, 0), np.uint32))
        self._make_layouts(1.0 if worlds else _FIRST_LEVEL)
        self._config = config_of(task, robot, rng)
        self._dynamics = _dynamics_of(self._config.robot_params)
        self._bodies = np.zeros(size, BODY)
        self._episodes = np.zeros(size, episodes.EPISODE)
        self._clear(rng)
        self._stats = EpisodeStats(1.0 if worlds else _FIRST_LEVEL, _STEPS_TO_LAST_LEVEL)
        inputs = sum(each.size for each in task.inputs)
        self.current = BatchStep.zeros(size, inputs, episodes.PRIVILEGED)
        self._signals = blank_signals(task, size)
        self._terms = BatchTerms(task, self._signals)

    def statistics(self) -> Mapping[str, float]:
        return self._stats.figures()

    def dynamics(self) -> Mapping[str, Array]:
        return {name: each[self._episodes["params"]] for name, each in self._dynamics.items()}

    def state(self) -> Mapping[str, Array]:
        robots = {"bodies": self._bodies, "episodes": self._episodes}
        scans = {"nearness": self._signals.nearness, "arcs": self._signals.arcs}
        return {**robots, **self._stats.state(), **self.current._asdict(), **scans}

    def _writes(self, task: NavTask) -> int:
        """How many of an observation's first values. Refuses a task that they would overrun."""
        written = task.selection.layout.size
        if (declared := sum(each.size for each in task.inputs)) < written:
            raise unfit(
                task, f"declares {declared} inputs, and the nav environment writes {written}"
            )
        return written

    def _observe(self) -> None:
        self._terms.observe(self.current.observation, self._episodes)

    def _make_layouts(self, level: float) -> None:
        """Those that are open at `level`. Harder ones can wait, so that training starts soon."""
        if (missing := math.ceil(level * self._count) - len(self.worlds)) <= 0:
            return
        count = max(missing, self._count // _INSTALMENTS)
        layouts = list(tracked("worlds", islice(self._coming, count), count))
        scene = build_scene([layout.world for layout in layouts], self._robot)
        self._scene: Scene = joined(self._scene, scene) if self.worlds else scene
        self._curriculum = extended(self._curriculum, len(self.worlds), layouts)
        self.worlds += [layout.world for layout in layouts]

    def _clear(self, rng: Generator) -> None:
        """The next step only begins an episode for each robot."""
        for records in (self._bodies, self._episodes):
            records.view(np.uint8).fill(0)
        self._bodies["random"] = rng.integers(1 << 63, size=len(self._bodies))
        self._episodes["steps"] = -1

    def _checked(self, actions: Array) -> Array:
        if actions.shape != (len(self._bodies), 2) or not np.isfinite(actions).all():
            raise ValueError(f"actions must be finite, and of shape ({len(self._bodies)}, 2)")
        check_buffers(self.current, len(self._bodies), self._written, episodes.PRIVILEGED)
        return np.ascontiguousarray(actions, np.float32)

    def _count_outcomes(self) -> None:
        self._stats.count(self._episodes["outcome"])
        if self._stats.figures()["success"] > _SUCCESS_THRESHOLD:
            self._stats.advance(len(self._bodies))


class NavEnvironment(NavBatch):
    """The batch in the fast simulator. With `safety_filter`, commands pass a twin of the pilot's
    filter, and each correction costs a little reward."""

    def __init__(
        self,
        task: NavTask,
        robot: Robot,
        size: int,
        seed: int,
        worlds: Sequence[World] = (),
        safety_filter: bool = False,
    ) -> None:
        super().__init__(task, robot, size, seed, worlds)
        self._model = safety.model_of(robot, 1 / task.control_rate) if safety_filter else None
        self._allowed = np.zeros((size * safety_filter, 2))
        rows, columns = BATCH_SHAPE[0] + 1, max(BATCH_SHAPE[1], self._config.rays.shape[2])
        self._scratch = aligned_zeros(_SHARES, rows, columns)
        self.step(np.zeros((size, 2), np.float32))

    def restart(self, rng: Generator) -> BatchStep:
        """New episodes for all, in the same worlds."""
        self._clear(rng)
        return self.step(np.zeros((len(self._bodies), 2), np.float32))

    def check_twin(self) -> None:
        """Tests hold the stock task equal to the kernels. A subclass is tried here."""
        if type(self._task) is not NavTask:
            agreement.check_twin(self._task, self.step, self._signals, self._episodes)

    def step(self, actions: Array) -> BatchStep:
        self._make_layouts(self._stats.level[0])
        actions = self._checked(actions)
        corrections = None if self._model is None else self._restrain(self._model, actions)
        episodes.step_all(
            self._scene,
            self._curriculum,
            self._config,
            self._stats.level[0],
            self._bodies,
            self._episodes,
            actions,
            self._allowed,
            self._scratch,
            self._signals,
            self.current,
        )
        self._terms.reward(self.current.reward)
        if corrections is not None:
            self.current.reward[:] -= _CORRECTION_COST * corrections
        self._observe()
        self._count_outcomes()
        return self.current

    def _restrain(self, model: safety.Model, actions: Array) -> Array:
        """Returns each robot's correction, in shares of its actions' greatest commands."""
        asking, config = self._episodes.view(np.uint8).copy().view(episodes.EPISODE), self._config
        robots = self._bodies, asking, actions, self._allowed
        safety.restrain_all(self._scene, config, model, *robots)
        changes = np.abs(asking["sent"][:, 0] - self._allowed)
        return np.asarray(changes @ (1 / np.abs(config.action_limits).max(axis=1)))


def _dynamics_of(robot_params: Array) -> dict[str, Array]:
    left, right = robot_params["left_scale"], robot_params["right_scale"]
    drawn = {
        "delay": 10 * TICK * robot_params["delay_ticks"],
        "lag": 10 * TICK / robot_params["lag_gain"],
        "acceleration": 2 * np.log(robot_params["acceleration"]),
        "turn_acceleration": 2 * np.log(robot_params["turn_acceleration"]),
        "wheel_size": 5 * (left + right) * robot_params["grip"],
        "wheel_mismatch": 10 * (left - right),
        "track": 5 * robot_params["true_track"] / robot_params["track"],
    }
    return {name: each - each.mean() for name, each in drawn.items()}
