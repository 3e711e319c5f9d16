"""What a drone is rewarded for in training. Each reward is a rate, for each second of flight."""

from typing import NamedTuple

from alight.quadrotor.rotations import Rotation
from alight.quadrotor.scalars import ONE, TINY, TWO, ZERO, Real, f32
from alight.quadrotor.vectors import Vector, dot, length, subtract

CLOSE, _PRECISE = f32(0.4), f32(0.12)  # The distances at which half of each is earned.
_CRUISE, _TOO_FAST = f32(0.75), f32(0.9)  # Of the speed limit.
_DRONE_MARGIN, _THING_MARGIN = f32(0.38), f32(0.15)
_ROLLING, _TURNING = f32(0.008), f32(0.08)
ROTOR_JERK = -0.3
"""The weight of `jerk` for a policy that gives thrusts."""


class RewardWeights(NamedTuple):
    collision: float = -10.0
    """Once, and in place of all others."""
    alive: float = 0.5
    progress: float = 1.0
    closeness: float = 0.8
    precision: float = 0.4
    speeding: float = -4.0
    crowding: float = -8.0
    skimming: float = -8.0
    spinning: float = -1.0
    jerk: float = -2.0


class Step(NamedTuple):
    """The truth about one drone at the end of a step, in SI units and in the map frame."""

    position: Vector
    orientation: Rotation
    velocity: Vector
    rates: Vector
    """About the body's axes."""
    goal: Vector
    goal_velocity: Vector
    speed_limit: Real
    drone_gap: Real
    """The least distance during the step from its hull to another drone's."""
    obstacle_gap: Real
    """Likewise, to anything else."""
    action: tuple[Real, Real, Real, Real]
    """The fourth of a velocity policy is zero."""
    efforts: tuple[Real, Real, Real, Real]
    """Running means of the actions before this one."""


def half_at(distance: Real, half: Real) -> Real:
    return half * half / (half * half + distance * distance)


def _penetration(gap: Real, margin: Real) -> Real:
    depth = max(ONE - gap / margin, ZERO)
    return depth * depth


def _progress(step: Step) -> Real:
    to_goal, velocity = subtract(step.goal, step.position), step.velocity
    closing = dot(subtract(velocity, step.goal_velocity), to_goal) / (length(to_goal) + TINY)
    return min(closing, _CRUISE * step.speed_limit)


def _jerk(step: Step) -> Real:
    (a, b, c, d), (e, f, g, h) = step.action, step.efforts
    change = subtract((a, b, c), (e, f, g))
    return dot(change, change) + (d - h) * (d - h)


def reward_rate(step: Step, weights: RewardWeights) -> Real:
    """Of a step without a collision."""
    distance, (x, y, z) = length(subtract(step.goal, step.position)), step.rates
    return (
        weights.alive
        + weights.progress * _progress(step)
        + weights.closeness * half_at(distance, CLOSE)
        + weights.precision * half_at(distance, _PRECISE)
        + weights.speeding * max(length(step.velocity) - _TOO_FAST * step.speed_limit, ZERO)
        + weights.crowding * _penetration(step.drone_gap, _DRONE_MARGIN)
        + weights.skimming * _penetration(step.obstacle_gap, _THING_MARGIN)
        + weights.spinning * min(_ROLLING * (x * x + y * y) + _TURNING * z * z, TWO)
        + weights.jerk * _jerk(step)
    )
