"""What wheels of another size than the base believes, or that slip, make of its speeds."""

from typing import NamedTuple, TypeVar

from alight.geometry import Array
from alight.readings import Command
from alight.robots.ground import Robot

Values = TypeVar("Values", float, Array)


class Gearing(NamedTuple):
    """From what the base is told and counts, to what the body does. It is linear, so it holds for
    speeds and for short moves alike."""

    stride: float
    """Metres for each metre."""
    creep: float
    """Metres for each radian."""
    veer: float
    """Radians for each metre."""
    swing: float
    """Radians for each radian."""
    has_gyro: bool

    @classmethod
    def of(cls, robot: Robot) -> "Gearing":
        dynamics, track = robot.dynamics, robot.drive.effective_track
        left, right = (each * (1 - dynamics.slip) for each in dynamics.wheel_scale)
        mean, veer = (left + right) / 2, (right - left) / (track * dynamics.track_scale)
        return cls(mean, (right - left) * track / 4, veer, mean / dynamics.track_scale, robot.gyro)

    def of_body(self, forward: Values, turn: Values) -> tuple[Values, Values]:
        return self.stride * forward + self.creep * turn, self.veer * forward + self.swing * turn

    def of_wheels(self, measured: Command) -> tuple[float, float]:
        """From the velocity of `odom`."""
        forward, turn = measured[:2]
        return forward, (turn - self.veer * forward) / self.swing if self.has_gyro else turn

    def true_move(self, x: Values, y: Values, yaw: Values) -> tuple[Values, Values, Values]:
        """From a short move by `odom`."""
        turn = (yaw - self.veer * x) / self.swing if self.has_gyro else yaw
        ahead, turned = self.of_body(x, turn)
        return ahead, self.stride * y + ahead * (turned - yaw) / 2, turned
