"""The swarm task as a batch environment."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numba
import numpy as np
from numpy.random import Generator

from alight.environment import BatchStep
from alight.geometry import Array
from alight.quadrotor import controller
from alight.robots.quadrotor import LONGEST_RADIO_DELAY, Quadrotor
from alight.tasks.swarm.rewards import RewardWeights
from alight.tasks.swarm.scenarios import Flight
from alight.tasks.swarm.task import SwarmTask
from alight.util.memory import aligned_zeros
from alight_sim.agreement import check_buffers
from alight_sim.episode_stats import EpisodeStats
from alight_sim.quadrotor.fast import records as flight
from alight_sim.quadrotor.fast.records import DRONE, LANES
from alight_sim.swarm import agreement, episodes, records, rewards
from alight_sim.swarm.curriculum import CurriculumBuilder
from alight_sim.swarm.further_terms import FurtherTerms
from alight_sim.swarm.records import AGENT, BLOCK, VIEW, Config, Fleet
from alight_sim.swarm.safety import SafetyStage

_SWARM_SIZES = (16, 8, 4, 2, 1, 16, 8, 8, 1)  # Two halves of about equal work.
_DRAWS = 4096
TRAINING_STREAM = 1  # Evaluations seed their flights without a spawn key, so the two never meet.
_REPLAY_SHARE = 0.75
_FIRST_LEVEL, _STEPS_TO_LAST_LEVEL = 0.1, 6e6
_MOST_COLLISIONS = 0.5  # While fewer episodes than this end in one, the curriculum advances.


class SwarmEnvironment:
    """`size` drones, a multiple of 32, in swarms of 1 to 16. Each drone's episode is its own: one
    that crashes begins again while the rest fly on.

    An action is held for `hold` control periods, if the task allows. That halves the cost of a
    second of experience, and the policy meets more delay than it will when it acts in every period.

    Without `flights` it generates them from easy to hard, and the curriculum opens denser rooms
    as collisions become rare. With `replay`, most episodes begin just before a stored collision.
    `safety_filter` is the share of the rooms in which velocities pass the pilot's filter.
    """

    def __init__(
        self,
        task: SwarmTask,
        robot: Quadrotor,
        size: int,
        seed: int,
        replay: bool = True,
        hold: int = 2,
        flights: Sequence[Flight] = (),
        safety_filter: float = 0.0,
    ) -> None:
        agreement.check_declared(task)
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[TRAINING_STREAM]))
        blocks = _blocks(size, [len(flights[0].starts)] if flights else _SWARM_SIZES)
        blocks["random"] = rng.integers(1 << 63, size=len(blocks))
        flight_rng = np.random.default_rng(rng.integers(1 << 63))
        self._builder = CurriculumBuilder(blocks, flights, task.settings.speed, flight_rng)
        hold = hold if task.longest_hold > 1 else 1
        config = _config(task, robot, hold, replay, rng)
        rows, kept = size // LANES, records.DRONE_ROWS + records.AGENT_ROWS + records.ROOM_ROWS
        self.fleet = Fleet(
            blocks,
            aligned_zeros(rows, dtype=DRONE),
            aligned_zeros(rows, dtype=AGENT),
            np.zeros((rows, records.SNAPSHOTS, kept, LANES), np.uint32),
            np.zeros((rows, records.REPLAYS, kept), np.uint32),
            aligned_zeros(rows, dtype=VIEW),
        )
        self._further = FurtherTerms(task, self.fleet, config.seconds)
        self.config = config._replace(keeps_views=self._further.needs_views)
        self.fleet.drones["random"] = rng.integers(1 << 32, size=(rows, LANES))
        self._stats = EpisodeStats(1.0 if flights else _FIRST_LEVEL, _STEPS_TO_LAST_LEVEL)
        self._task, self.hold = task, hold
        self._action_shape = size, len(task.outputs)
        inputs = sum(each.size for each in task.inputs)
        self.current = BatchStep.zeros(size, inputs, rewards.PRIVILEGED)
        self.safety: SafetyStage | None = None
        self.step(np.zeros(self._action_shape, np.float32))
        if safety_filter and not task.is_rotor:
            self.safety = SafetyStage(task, robot, self.fleet, float(config.seconds), safety_filter)

    def restart(self, rng: Generator) -> BatchStep:
        """New episodes for all, in the same rooms."""
        blocks, drones = self.fleet.blocks, self.fleet.drones
        fixed = {x: blocks[x].copy() for x in ("first", "count", "first_layout", "layouts")}
        for part in self.fleet:
            part.view(np.uint8).fill(0)
        for name, values in fixed.items():
            blocks[name] = values
        blocks["random"] = rng.integers(1 << 63, size=len(blocks))
        drones["random"] = rng.integers(1 << 32, size=drones["random"].shape)
        return self.step(np.zeros(self._action_shape, np.float32))

    def check_twin(self) -> None:
        """Tests hold the stock task equal to the kernels. A subclass is tried here."""
        if type(self._task) is not SwarmTask:
            agreement.check_twin(self._task, self.step, self.fleet, self.hold)

    def step(self, actions: Array) -> BatchStep:
        if actions.shape != self._action_shape or not np.isfinite(actions).all():
            raise ValueError(f"actions must be finite, and of shape {self._action_shape}")
        check_buffers(self.current, len(actions), 0, 0)  # It writes as many values as fit.
        actions, stats = np.ascontiguousarray(actions, np.float32), self._stats
        curriculum = self._builder.open_at(level := stats.level[0])
        config, threads = self.config, numba.get_num_threads()
        pieces = config.air.model, config.air[1:], config[1:]
        out = self._further.buffers(self.current)
        passed = self.safety.restrain(actions) if self.safety else actions
        episodes.step_shares(*pieces, curriculum, level, self.fleet, passed, out, threads)
        if self.safety:
            self.safety.complete(self.current, actions)
        self._further.complete(self.current)
        stats.count(self.fleet.agents["outcome"].ravel())
        if stats.figures()["collision"] < _MOST_COLLISIONS:
            stats.advance(len(actions))
        return self.current

    def statistics(self) -> Mapping[str, float]:
        """Of episodes that were not replays. They are shorter and more crowded than scored ones."""
        return self._stats.figures()

    def dynamics(self) -> Mapping[str, Array]:
        drones, blocks, privileged = self.fleet.drones, self.fleet.blocks, self.current.privileged
        delays = blocks["clock"]["radio_delay"].repeat(blocks["count"] * LANES) / controller.RATE
        return {
            "radio_delay": 8 * delays - 1,
            "wind_ahead": privileged[:, 0],
            "wind_to_the_left": privileged[:, 1],
            "hover_thrust": privileged[:, 5],
            "motor_lag": privileged[:, 6],
            "drag": 4 * drones["drag"][:, 0].ravel() - 1,
        }

    def state(self) -> Mapping[str, Array]:
        fleet = {name: part for name, part in self.fleet._asdict().items() if name != "views"}
        fleet |= {"sent": self.safety.sent} if self.safety else {}
        return {**fleet, **self._stats.state(), **self.current._asdict()}


def _blocks(size: int, swarm_sizes: Sequence[int]) -> Array:
    if size <= 0 or size % (LANES * min(swarm_sizes)):
        raise ValueError(f"size must be a multiple of {LANES * min(swarm_sizes)}, not {size}")
    counts: list[int] = []
    wanted = cycle(swarm_sizes)
    while left := size // LANES - sum(counts):
        counts += [count] if (count := next(wanted)) <= left else []
    blocks = aligned_zeros(len(counts), dtype=BLOCK)
    blocks["count"], blocks["first"] = counts, np.cumsum(counts) - counts
    return blocks


def _config(task: SwarmTask, robot: Quadrotor, hold: int, replay: bool, rng: Generator) -> Config:
    settings, f32 = task.settings, np.float32
    return Config(
        flight.airframe_of(robot),
        task.is_rotor,
        round(hold * controller.RATE / task.control_rate),
        f32(hold / task.control_rate),
        settings.neighbours,
        settings.obstacles,
        f32(settings.climb_speed),
        task.parts,
        task.middles.astype(f32),
        task.halves.astype(f32),
        np.array([settings.weights[name] for name in RewardWeights._fields], f32),
        False,
        (1 - (1 - task.effort_blends) ** hold).astype(f32),
        task.resting_efforts.astype(f32),
        _REPLAY_SHARE * replay,
        flight.draw_robot_params(robot, _DRAWS, rng).view(np.uint32),
        flight.draw_clocks(robot, _DRAWS, rng, LONGEST_RADIO_DELAY),
        flight.draw_winds(robot, _DRAWS, rng).astype(f32),
    )
