"""How far odometry alone can be trusted."""

import cmath
import math

from alight.geometry import Pose, wrap_angle
from alight.readings import Odometry
from alight.robots.ground import Robot


class Drift:
    """Odometry's errors are mostly steady ones, which cancel as a robot drives to and fro. So this
    works out how far each would have moved the robot, at its greatest size in the robot file."""

    def __init__(self, robot: Robot) -> None:
        self.use_model(robot)
        self.reset()

    def use_model(self, robot: Robot) -> None:
        spread, (left, right) = robot.randomise, robot.dynamics.wheel_scale
        scale = spread.wheel_size + abs((left + right) / 2 - 1) + spread.slip + robot.dynamics.slip
        mismatch = (2 * spread.wheel_mismatch + abs(left - right)) / robot.drive.track
        has_wheel_heading = not robot.gyro
        turning = spread.track + abs(robot.dynamics.track_scale - 1) + scale
        self._sizes = (
            scale,
            spread.odometry_drift + mismatch * has_wheel_heading,  # Radians a metre.
            turning * has_wheel_heading,  # Radians a radian.
            robot.dynamics.skid + spread.skid,  # Its slant, over the squared turn rate.
        )

    @property
    def metres(self) -> float:
        """Since the last reset."""
        errors = (size * abs(x) for size, x in zip(self._sizes, self._effects, strict=True))
        return math.hypot(*errors)

    def reset(self) -> None:
        self._last: Pose | None = None
        self._travelled = self._turned = 0.0
        self._effects = [0j] * len(self._sizes)  # Offsets in the plane, as x + iy.

    def add(self, odometry: Odometry) -> None:
        pose, rate = odometry.pose, odometry.velocity.turn
        last, self._last = self._last, pose
        if last is not None:
            forward = last.inverse().compose(pose).x
            self._travelled += forward
            self._turned += wrap_angle(pose.yaw - last.yaw)
            step = cmath.rect(forward, pose.yaw)
            for index, amount in enumerate((1, self._travelled, self._turned, rate * abs(rate))):
                self._effects[index] += amount * step
