"""How far odometry alone can be trusted."""

import numpy as np

from alight.geometry import Pose, wrap_angle
from alight.readings import Odometry
from alight.robots import Robot


class Drift:
    """Odometry's errors are mostly steady ones, which cancel as a robot drives to and fro. So this
    works out how far each would have moved the robot, at its greatest size in the robot file."""

    def __init__(self, robot: Robot) -> None:
        spread, (left, right) = robot.randomise, robot.dynamics.wheel_scale
        scale = spread.wheel_size + abs((left + right) / 2 - 1) + spread.slip + robot.dynamics.slip
        mismatch = (2 * spread.wheel_mismatch + abs(left - right)) / robot.drive.track
        has_wheel_heading = not robot.gyro
        self._sizes = np.array(
            [
                scale,
                spread.odometry_drift + mismatch * has_wheel_heading,  # Radians a metre.
                (spread.track + abs(robot.dynamics.track_scale - 1) + scale)
                * has_wheel_heading,  # Radians a radian.
                robot.dynamics.skid + spread.skid,  # Its slant, over the squared turn rate.
            ]
        )
        self.reset()

    @property
    def metres(self) -> float:
        """Since the last reset."""
        return float(np.linalg.norm(self._sizes * np.hypot(*self._effects.T)))

    def reset(self) -> None:
        self._last: Pose | None = None
        self._travelled = self._turned = 0.0
        self._effects = np.zeros((4, 2))

    def add(self, odometry: Odometry) -> None:
        pose, rate = odometry.pose, odometry.velocity.turn
        last, self._last = self._last, pose
        if last is not None:
            forward = last.to_child(pose.position)[0]
            self._travelled += forward
            self._turned += wrap_angle(pose.yaw - last.yaw)
            amounts = forward * np.array([1, self._travelled, self._turned, rate * abs(rate)])
            self._effects += np.outer(amounts, (np.cos(pose.yaw), np.sin(pose.yaw)))
