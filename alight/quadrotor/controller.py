"""A cascaded controller like the Crazyflie firmware's: velocity, then attitude, then rates.

Thrusts are shares of a motor's full thrust, in the firmware's order: front right, rear right,
rear left, front left. The first and third turn the body clockwise.
"""

import math
from typing import NamedTuple

import numpy as np

from alight.geometry import GRAVITY
from alight.quadrotor.rotations import Rotation, to_body, up_of
from alight.quadrotor.scalars import HALF, ONE, TINY, ZERO, Real, clamp, f32
from alight.quadrotor.vectors import Vector, length, scale, subtract
from alight.robots.quadrotor import Quadrotor

RATE = 100
"""Of the controller, and of rotor commands."""
Thrusts = tuple[Real, Real, Real, Real]

_PERIOD, _G = f32(1 / RATE), f32(GRAVITY)
# Stable from no motor lag to 150 ms. Gains are accelerations over errors, so they suit any size.
CLIMB_GAIN = f32(7.0)
_LEVEL_TRIM_GAIN, _CLIMB_TRIM_GAIN = f32(3.0), f32(14.0)
_TILT_GAIN, _RATE_GAIN, _RATE_DAMPING, _TURN_GAIN = f32(9.0), f32(34.0), f32(0.8), f32(8.0)
# Only so much of an error is integrated, or every change of speed would overshoot.
_LEVEL_TRIM_ERROR, _CLIMB_TRIM_ERROR = f32(0.1), f32(0.3)
_MOST_TRIM, _MOST_TURN_SHARE = f32(5.0), f32(0.1)
_LEAST_LIFT, _MOST_LIFT = f32(0.3 * GRAVITY), f32(1.9 * GRAVITY)


class Model(NamedTuple):
    """What the controller believes of its drone: the robot file's nominal values."""

    share_per_lift: Real
    """Of each motor, for 1 m/s^2."""
    share_per_roll: Real
    """For 1 rad/s^2."""
    share_per_pitch: Real
    share_per_yaw: Real
    drag: Real
    steepest: Real
    """Tangent of the greatest tilt."""
    level_gain: Real


def model_of(robot: Quadrotor) -> Model:
    thrust, lever = 4 * robot.motors.thrust, robot.arm / math.sqrt(2)
    levers = lever, lever, robot.motors.torque_to_thrust
    turning = (
        inertia / (thrust * each) for inertia, each in zip(robot.inertia, levers, strict=True)
    )
    values = robot.mass / thrust, *turning, robot.air.drag_per_mass, math.tan(robot.limits.tilt)
    return Model(*map(f32, (*values, 1 / robot.controller.lag)))


def track_velocity(
    model: Model, wanted: Vector, velocity: Vector, trim: Vector
) -> tuple[Vector, Vector]:
    """The thrust per mass to ask for, and the next `trim`: the integral of the error, which
    holds the position and learns the true weight. All are in the world frame."""
    x, y, z = subtract(wanted, velocity)
    trim = (
        _integrate(trim[0], x, _LEVEL_TRIM_ERROR, _LEVEL_TRIM_GAIN),
        _integrate(trim[1], y, _LEVEL_TRIM_ERROR, _LEVEL_TRIM_GAIN),
        _integrate(trim[2], z, _CLIMB_TRIM_ERROR, _CLIMB_TRIM_GAIN),
    )
    x = model.level_gain * x + trim[0] + model.drag * wanted[0]
    y = model.level_gain * y + trim[1] + model.drag * wanted[1]
    z = clamp(_G + CLIMB_GAIN * z + trim[2], _LEAST_LIFT, _MOST_LIFT)
    kept = np.minimum(model.steepest * z / (np.sqrt(x * x + y * y) + TINY), ONE)
    return (x * kept, y * kept, z), trim


def _integrate(trim: Real, error: Real, most_error: Real, gain: Real) -> Real:
    trim = trim + gain * _PERIOD * clamp(error, -most_error, most_error)
    return clamp(trim, -_MOST_TRIM, _MOST_TRIM)


def track_thrust(
    model: Model,
    wanted: Vector,
    turn_rate: Real,
    orientation: Rotation,
    rates: Vector,
    last_rates: Vector,
) -> Thrusts:
    """Motor commands for a thrust per mass in the world frame; `rates` are the gyroscope's."""
    lean = to_body(orientation, scale(wanted, ONE / length(wanted)))
    speeding_up = scale(subtract(rates, last_rates), _RATE_DAMPING / _PERIOD)
    roll = _RATE_GAIN * (-_TILT_GAIN * lean[1] - rates[0]) - speeding_up[0]
    pitch = _RATE_GAIN * (_TILT_GAIN * lean[0] - rates[1]) - speeding_up[1]
    yaw = _TURN_GAIN * (turn_rate - rates[2]) * model.share_per_yaw
    return _mix(
        wanted[2] / np.maximum(up_of(orientation)[2], HALF) * model.share_per_lift,
        roll * model.share_per_roll,
        pitch * model.share_per_pitch,
        clamp(yaw, -_MOST_TURN_SHARE, _MOST_TURN_SHARE),
    )


def _mix(lift: Real, roll: Real, pitch: Real, yaw: Real) -> Thrusts:
    """Where motors would saturate, lift gives way to attitude."""
    room = np.minimum(np.abs(roll) + np.abs(pitch), f32(0.3))
    lift = clamp(lift, room, ONE - room)
    return (
        clamp(lift - roll - pitch - yaw, ZERO, ONE),
        clamp(lift - roll + pitch + yaw, ZERO, ONE),
        clamp(lift + roll + pitch - yaw, ZERO, ONE),
        clamp(lift + roll - pitch + yaw, ZERO, ONE),
    )
