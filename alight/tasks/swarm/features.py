"""The mathematics of the swarm task's terms. The pilot runs these on arrays, and training
compiles them. Arguments are in the world frame, and results in the drone's heading frame."""

import numpy as np

from alight.quadrotor.rotations import Heading, to_heading
from alight.quadrotor.scalars import ONE, TINY, ZERO, Real, clamp, f32
from alight.quadrotor.vectors import Vector, dot, length, scale

NEIGHBOUR_SIGHT, OBSTACLE_SIGHT = f32(2.0), f32(1.5)
NEIGHBOUR_HALF_NEAR, OBSTACLE_HALF_NEAR, GOAL_HALF_FAR = f32(0.6), f32(0.3), f32(0.6)
FASTEST_NEIGHBOUR = f32(4.0)
"""Differenced positions can give anything, so each axis of a relative velocity is held to this."""


def nearness(distance: Real, half_near: Real, sight: Real) -> Real:
    """1 at touching, fading to 0 at the end of sight: what comes into sight causes no jolt."""
    distance = clamp(distance, ZERO, sight)
    return half_near / (half_near + distance) * (ONE - distance / sight)


def goal_features(heading: Heading, to_goal: Vector) -> Vector:
    """Proportional near the goal, and a unit vector far from it."""
    return to_heading(heading, scale(to_goal, ONE / (GOAL_HALF_FAR + length(to_goal))))


def neighbour_features(heading: Heading, offset: Vector, relative: Vector) -> tuple[Real, ...]:
    """From the neighbour's position and velocity, less the drone's own."""
    distance = length(offset)
    near = nearness(distance, NEIGHBOUR_HALF_NEAR, NEIGHBOUR_SIGHT)
    towards = scale(offset, near / (distance + TINY))
    relative = (
        clamp(relative[0], -FASTEST_NEIGHBOUR, FASTEST_NEIGHBOUR),
        clamp(relative[1], -FASTEST_NEIGHBOUR, FASTEST_NEIGHBOUR),
        clamp(relative[2], -FASTEST_NEIGHBOUR, FASTEST_NEIGHBOUR),
    )
    return (
        near,
        *to_heading(heading, towards),
        *to_heading(heading, scale(relative, near)),
        -dot(towards, relative),
    )


def obstacle_features(
    heading: Heading, away_x: Real, away_y: Real, clearance: Real, velocity: Vector, goal: Vector
) -> tuple[Real, ...]:
    """From the level unit vector away from it, and the distance from the drone's hull. `goal` is
    as `goal_features` gives it."""
    near = nearness(clearance, OBSTACLE_HALF_NEAR, OBSTACLE_SIGHT)
    x, y, _ = to_heading(heading, (-away_x * near, -away_y * near, near))
    closing = -near * (away_x * velocity[0] + away_y * velocity[1])
    return near, x, y, closing, x * goal[0] + y * goal[1], x * goal[1] - y * goal[0]


def within_limits(wanted: Vector, climb_speed: Real, speed_limit: Real) -> Vector:
    """The setpoint for a velocity that a policy asks for."""
    wanted = wanted[0], wanted[1], clamp(wanted[2], -climb_speed, climb_speed)
    return scale(wanted, np.minimum(speed_limit / (length(wanted) + TINY), ONE))
