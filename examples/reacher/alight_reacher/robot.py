"""A planar arm with two joints: its robot file, its kinematics and its simulator."""

from typing import Literal, NamedTuple

import numpy as np
from pydantic import PositiveFloat

from alight.geometry import Array
from alight.plant import COMMAND_TIMEOUT, TICK, PlantSetup
from alight.robots.model import RobotModel

HOME = np.array([0.0, 1.5])


class Reacher(RobotModel):
    """Metres, radians and seconds. Angles are (..., 2), and points (..., 2) in base_link."""

    family: Literal["reacher"] = "reacher"
    links: tuple[PositiveFloat, PositiveFloat]
    joint_limit: PositiveFloat = 2.6
    joint_speed: PositiveFloat = 1.5
    lag: PositiveFloat = 0.1
    """Of a joint's servo."""

    def tip(self, angles: Array) -> Array:
        headings = np.cumsum(angles, axis=-1)
        return np.stack([np.cos(headings) @ self.links, np.sin(headings) @ self.links], axis=-1)

    def servo(self, angles: Array, targets: Array) -> Array:
        """The joints' velocities."""
        return np.clip((targets - angles) / self.lag, -self.joint_speed, self.joint_speed)

    def draw_angles(self, random: np.random.Generator, count: int) -> Array:
        return random.uniform((-1.2, 0.5), (1.2, 2.3), (count, 2))


class Joints(NamedTuple):
    angles: Array
    velocities: Array


class ReacherSimulator:
    """It takes target angles, and holds its joints when they stop coming."""

    def __init__(self, setup: PlantSetup[Reacher]) -> None:
        self._robot = setup.robot
        self.reset(None, 0)

    def reset(self, starts: Array | None, seed: int) -> None:
        self._joints = Joints(HOME if starts is None else starts, np.zeros(2))
        self._targets, self._sent_at, self.time = self._joints.angles, 0.0, 0.0

    def send(self, targets: Array) -> None:
        if np.shape(targets) == (2,) and np.isfinite(targets).all():
            self._targets, self._sent_at = targets, self.time

    def advance(self, seconds: float) -> dict[str, Joints]:
        for _ in range(round(seconds / TICK)):
            angles, is_silent = self._joints.angles, self.time - self._sent_at > COMMAND_TIMEOUT
            velocities = self._robot.servo(angles, angles if is_silent else self._targets)
            self._joints, self.time = (
                Joints(angles + velocities * TICK, velocities),
                self.time + TICK,
            )
        return {"joint_states": self._joints}

    def truth(self) -> Joints:
        return self._joints

    def close(self) -> None:
        pass
