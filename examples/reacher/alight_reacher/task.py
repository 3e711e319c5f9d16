"""The task of bringing the tip to a goal, and the environment that trains it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from alight.environment import BatchStep
from alight.geometry import Array
from alight.plant import TICK
from alight.tasks.task import Input, Output
from alight.util.settings import Settings
from alight_reacher.robot import Joints, Reacher

TOLERANCE, SECONDS = 0.02, 5.0
"""A goal is reached within so many metres, and given up after so long."""


class ReachTask:
    name, settings, control_rate = "reach", Settings(), 10.0
    inputs = (
        Input(name="angles", size=2, unit="rad", frame="joint", meaning="shoulder and elbow"),
        Input(name="velocities", size=2, unit="rad/s", frame="joint", meaning="of the joints"),
        Input(name="error", size=2, unit="m", frame="base_link", meaning="tip to goal", scale=0.1),
    )

    def __init__(self, robot: Reacher, settings: Mapping[str, Any] | None = None) -> None:
        self.robot, most = robot, robot.joint_speed
        self.outputs = [
            Output(name=name, unit="rad/s", frame="joint", low=-most, high=most)
            for name in ("shoulder", "elbow")
        ]

    def observe(self, joints: Joints, goals: Array) -> Array:
        """Training and the pilot both call this, so they cannot differ."""
        error = goals - self.robot.tip(joints.angles)
        return np.concatenate([*joints, error], axis=-1, dtype=np.float32)

    def targets(self, angles: Array, actions: Array) -> Array:
        return angles + np.clip(actions, -1, 1) * self.robot.joint_speed / self.control_rate

    def headway(self, observation: Array) -> float:
        angles, velocities, error = observation.reshape(3, 2)
        moved = (self.robot.tip(angles + velocities * TICK) - self.robot.tip(angles)) / TICK
        return float(np.clip(2 * moved @ error / max(np.hypot(*error), TOLERANCE), -1, 1))

    def misfits(self, trained_on: Any) -> list[str]:
        return [] if trained_on.links == self.robot.links else ["its links have other lengths"]


class ReachEnvironment:
    """Many arms at once."""

    def __init__(self, task: ReachTask, robot: Reacher, size: int, seed: int) -> None:
        self._task, self._robot, self._random = task, robot, np.random.default_rng(seed)
        self._joints, self._goals = Joints(*np.zeros((2, size, 2))), np.zeros((size, 2))
        self._ages, self._successes = np.zeros((2, size))
        self.current = BatchStep.zeros(size, 6, 1)
        self._begin(np.ones(size, bool))

    def step(self, actions: Array) -> BatchStep:
        (angles, velocities), result, before = self._joints, self.current, self._distances()
        targets, period = self._task.targets(angles, actions), 1 / self._task.control_rate
        for _ in range(round(period / TICK)):
            velocities[:] = self._robot.servo(angles, targets)
            angles += velocities * TICK
        self._ages += period
        result.terminated[:] = (after := self._distances()) < TOLERANCE
        result.truncated[:] = (self._ages >= SECONDS) & ~result.terminated
        result.reward[:] = 10 * (before - after) + result.terminated - 0.02
        has_ended = result.terminated | result.truncated
        self._successes[has_ended] = result.terminated[has_ended]
        self._begin(has_ended)
        return result

    def statistics(self) -> Mapping[str, float]:
        return {"success": float(self._successes.mean())}

    def state(self) -> Mapping[str, Array]:
        return self._joints._asdict() | {"goals": self._goals, "ages": self._ages}

    def _distances(self) -> Array:
        return np.linalg.norm(self._goals - self._robot.tip(self._joints.angles), axis=1)

    def _begin(self, rows: Array) -> None:
        starts, ends = (self._robot.draw_angles(self._random, rows.sum()) for _ in range(2))
        self._joints.angles[rows], self._goals[rows] = starts, self._robot.tip(ends)
        self._joints.velocities[rows] = self._ages[rows] = 0
        self.current.observation[:] = self._task.observe(self._joints, self._goals)
