"""How a drone answers velocity commands: after a delay, with a lag, and within an acceleration.
Vectors are (..., 3) in the map frame, and their level and vertical parts move independently."""

import math
from typing import NamedTuple

import numpy as np

from alight.geometry import GRAVITY, Array
from alight.quadrotor.controller import CLIMB_GAIN
from alight.robots.quadrotor import Quadrotor

_PARTS = np.array([(1.0, 1, 0), (1, 1, 0), (0, 0, 1)])
_TILTING_SECONDS = 0.07  # It acts as a delay, which the controller then makes up for.
_RELIED_ON, _LEAST_LEFT = 0.85, 0.35  # Shares of an acceleration.
_SPREAD_SECONDS = 0.1  # A radio's delay varies only within so much of it.
_STREAMING_SECONDS = 0.04  # A command may wait so long for its turn on the radio.
_FASTEST_FALL = 0.6 * GRAVITY
# A gust is so many times the wind, and matters beyond this share of the greatest acceleration.
_GUST, _SPARE, _GUST_SECONDS = 2.0, 0.6, 0.65


class Course(NamedTuple):
    """Of n drones, each (n, 3), at the moment when a command sent now begins to act."""

    positions: Array
    velocities: Array


class Motion(NamedTuple):
    """Of the slowest drone that a robot file's ranges allow. Arrays are (3,), by axis."""

    delay: float
    """Seconds from a command until the readings begin to show it."""
    gains: Array
    """Acceleration over the error in velocity, in 1/s."""
    accelerations: Array
    braking: Array
    """What is left of those against the wind."""
    push: Array
    """The acceleration by the steady wind."""
    leeway: Array
    """The way that a gust may carry it along, in metres, if it leans as far as it may."""

    @classmethod
    def of(cls, robot: Quadrotor) -> "Motion":
        spread, radio = robot.randomise, robot.radio.delay
        radio = max(radio, min(radio * spread.radio_delay[1], _SPREAD_SECONDS))
        tilting = _TILTING_SECONDS + robot.motors.lag * spread.motor_lag[1] / 4
        delay = radio + _STREAMING_SECONDS + robot.sensors.delay + tilting
        level = GRAVITY * math.tan(robot.limits.tilt)
        wind = math.hypot(*robot.air.wind) + spread.wind
        blown = robot.air.drag_per_mass * spread.drag[1] * wind
        braking = max(_RELIED_ON * level - blown, _LEAST_LEFT * level)
        lift = robot.thrust_to_weight * spread.thrust_to_weight[0] * (1 - robot.battery.sag)
        climb = min(GRAVITY * max(lift - 1, 0.05), _FASTEST_FALL)
        gain = 1 / (robot.controller.lag - _TILTING_SECONDS)
        push = robot.air.drag_per_mass * np.mean(spread.drag) * np.array([*robot.air.wind, 0])
        leeway = _GUST_SECONDS**2 * max(_GUST * blown - _SPARE * level, 0)
        return cls(
            delay,
            np.array([gain, gain, CLIMB_GAIN]),
            np.array([level, level, climb]),
            np.array([braking, braking, _RELIED_ON * climb]),
            push,
            leeway * push / (np.linalg.norm(push) + 1e-9),
        )

    def after(self, course: Course, commands: Array, seconds: Array | float) -> Course:
        """Under commanded velocities, for `seconds` that are short against the lag."""
        asked = (commands - course.velocities) * self.gains - self.push
        shares = np.minimum(self.accelerations / (_sizes(asked) + 1e-9), 1)
        velocities = course.velocities + (asked * shares + self.push) * seconds
        return Course(course.positions + velocities * seconds, velocities)

    def stopping_seconds(self, velocities: Array) -> Array:
        """By axis: told to stop, a drone goes on as far as it would at its speed in this time."""
        speeds = _sizes(velocities) + 1e-9
        beyond = np.maximum(speeds - self.braking / self.gains, 0)
        return np.asarray(1 / self.gains + beyond * beyond / (2 * self.braking * speeds))

    def stops(self, course: Course) -> Array:
        """Where the drones come to rest if they are told to."""
        return course.positions + course.velocities * self.stopping_seconds(course.velocities)


def _sizes(vectors: Array) -> Array:
    """By axis: the length of the part, level or vertical, that it belongs to."""
    return np.asarray(np.sqrt((vectors * vectors) @ _PARTS))
