"""Steady errors in the model's geometry: of the wheels' sizes, and of the lidar's place."""

import cmath
import math

import numpy as np

from alight.geometry import Array, Pose, wrap_angle
from alight.readings import Odometry
from alight.robots.ground import Robot
from alight_policies.runtime.nav.motion import CommandLog, Doubt, Drivetrain

_MEMORY = 15.0  # Metres and radians together.
_WINDOW = 1.0  # Seconds over which the heading is predicted.
_UNCHECKED, _CHECKED_RADIANS = (
    0.03,
    3.0,
)  # Metres of doubt in the lidar's place, until it has turned.
# The filter's own margins cover the first of these, and more doubt would only pin the robot.
_COVERED, _MOST = Doubt(0.015, 0.05, 0.06), Doubt(0.1, 0.5, 1.0)
_WANDERING_PIVOT = 0.05  # Metres, of skid steering.


class Trend:
    """Least squares of errors on the metres and the radians of each move, with the latest counting
    most. Complex values are in the plane."""

    def __init__(self) -> None:
        self._normal, self._moments = np.zeros((2, 2), complex), np.zeros(2, complex)

    def add(self, metres: complex, radians: complex, error: complex) -> None:
        move = np.array([metres, radians])
        if (size := abs(metres) + abs(radians)) > 1e-3:
            kept, weighed = math.exp(-size / _MEMORY), move.conj() / size
            self._normal = kept * self._normal + np.outer(weighed, move)
            self._moments = kept * self._moments + weighed * error

    def explain(self, by_metre: complex, by_radian: complex) -> None:
        """The model now foresees that much more, so the errors so far were that much less."""
        self._moments -= self._normal @ np.array([by_metre, by_radian])

    @property
    def slopes(self) -> Array:
        """The errors of a metre and of a radian; near 0 until about half of one has been seen."""
        return np.asarray(np.linalg.solve(self._normal + 0.5 * np.eye(2), self._moments))


class Trends:
    """It compares the commands with odometry, and odometry with the scans, both by the model."""

    def __init__(self, robot: Robot, sent: CommandLog) -> None:
        self._sent = sent
        self._steering, self._heading, self._place = Trend(), Trend(), Trend()
        self._key: tuple[float, Odometry] | None = None
        self._turned = self._radians_seen = self._yaw = 0.0
        self._drivetrain, self._lidar_yaw = Drivetrain.nominal(robot), robot.lidar.yaw
        self.doubt = Doubt(_UNCHECKED)

    def use_model(self, robot: Robot) -> None:
        before, self._drivetrain = self._drivetrain, Drivetrain.nominal(robot)
        old, new, was = before.gearing, self._drivetrain.gearing, before.robot.lidar
        turning = self._steering if new.has_gyro else self._heading
        turning.explain(new.veer / new.stride - old.veer / old.stride, new.swing / old.swing - 1)
        moved = complex(robot.lidar.x - was.x, robot.lidar.y - was.y)
        self._place.explain(new.stride / old.stride - 1, moved)

    def begin_at(self, now: float, odometry: Odometry) -> None:
        self._key, self._turned, self._yaw = (now, odometry), 0.0, odometry.pose.yaw

    def add_odometry(self, now: float, odometry: Odometry) -> None:
        assert self._key is not None
        (then, before), drivetrain = self._key, self._drivetrain
        self._turned += wrap_angle(odometry.pose.yaw - self._yaw)
        self._yaw = odometry.pose.yaw
        if now - then < _WINDOW:
            return
        delay = drivetrain.robot.dynamics.delay
        states = drivetrain.play(before.velocity, self._sent.between(then - delay, now - delay))
        if drivetrain.gearing.has_gyro:  # Otherwise only the scans tell how the robot turns.
            end = states[-1]
            metres = (complex(end.x, end.y) * cmath.rect(1, -end.yaw / 2)).real
            self._steering.add(metres, end.yaw, self._turned - end.yaw)
        self.begin_at(now, odometry)
        self._conclude()

    def add_move(self, seen: Pose, driven: Pose, lidar_yaw: float) -> None:
        """Between two scans: by them, as read with that yaw, and by odometry."""
        self._place.explain(1j * wrap_angle(self._lidar_yaw - lidar_yaw), 0.0)
        self._lidar_yaw = lidar_yaw
        way = complex(driven.x, driven.y)
        self._place.add(way, cmath.rect(1, driven.yaw) - 1, complex(seen.x, seen.y) - way)
        self._heading.add(driven.x, driven.yaw, seen.yaw - driven.yaw)
        self._radians_seen += abs(driven.yaw)

    def _conclude(self) -> None:
        stretch, misplaced = self._place.slopes.tolist()
        is_skidding = self._drivetrain.robot.drive.kind == "skid_steer"
        veer = abs(self._steering.slopes[0] + self._heading.slopes[0])
        # A robot that drives less far than it reckons stops early.
        share = math.hypot(max(stretch.real, 0.0), stretch.imag)
        found = abs(misplaced) - _WANDERING_PIVOT * is_skidding, share, veer
        metres, share, veer = np.clip(np.subtract(found, _COVERED), 0, _MOST).tolist()
        unchecked = _UNCHECKED * (1 - self._radians_seen / _CHECKED_RADIANS)
        self.doubt = Doubt(max(metres, unchecked), share, veer)
