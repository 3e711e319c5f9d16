"""The swarm task's observation terms: each is one function of a Drone.

A pilot calls them with arrays that hold a whole swarm, training compiles them, and the export
traces them into C. So they have no branches. A user's own term is given one drone at a time.
"""

from typing import Any, NamedTuple

import numpy as np

from alight.quadrotor.rotations import Heading, Rotation, to_body, to_heading, to_world, up_of
from alight.quadrotor.scalars import ONE, TWO, ZERO, Real, clamp, f32
from alight.quadrotor.vectors import Vector, length, subtract
from alight.tasks.swarm import features
from alight.tasks.swarm.features import OBSTACLE_HALF_NEAR, OBSTACLE_SIGHT, nearness

UNSEEN = f32(50.0)
"""Metres from which on a thing counts as absent."""
NO_NEIGHBOUR = ZERO, ZERO, f32(5.0), ZERO, ZERO, ZERO
NO_OBSTACLE = ZERO, ZERO, UNSEEN
Values = tuple[Real, ...]


class Drone(NamedTuple):
    """What a drone knows, in SI units and in the map frame."""

    position: Vector
    orientation: Rotation
    velocity: Vector
    rates: Vector
    """About the body's axes."""
    heading: Heading
    goal: Vector
    goal_velocity: Vector
    way: Vector
    """The term `goal`."""
    below: Real
    """From its hull to the floor, or to an obstacle's top."""
    above: Real
    speed_limit: Real
    action: Any
    """(outputs,): the last one, and zeros at first."""
    efforts: Any
    """(3 or 5,): running means of the actions."""
    neighbours: Any
    """(neighbours, 6), nearest first: position and velocity less its own, or NO_NEIGHBOUR."""
    obstacles: Any
    """(obstacles, 3), nearest first: the level unit vector that leads away, and the distance from
    its hull; or NO_OBSTACLE."""


def goal(drone: Drone) -> Vector:
    return drone.way


def goal_velocity(drone: Drone) -> Vector:
    return to_heading(drone.heading, drone.goal_velocity)


def velocity(drone: Drone) -> Vector:
    return to_heading(drone.heading, drone.velocity)


def tilt(drone: Drone) -> Values:
    x, y, _ = to_heading(drone.heading, up_of(drone.orientation))
    return x, y


def rates(drone: Drone) -> Vector:
    return drone.rates


def floor_and_ceiling(drone: Drone) -> Values:
    return (
        nearness(drone.below, OBSTACLE_HALF_NEAR, OBSTACLE_SIGHT),
        nearness(drone.above, OBSTACLE_HALF_NEAR, OBSTACLE_SIGHT),
    )


def speed_limit(drone: Drone) -> Values:
    return (drone.speed_limit,)


def efforts(drone: Drone) -> Any:
    return drone.efforts


def neighbours(drone: Drone, k: Any) -> Values:
    offset, relative = neighbour_offsets(drone, k), neighbour_velocities(drone, k)
    return features.neighbour_features(drone.heading, offset, relative)


def obstacles(drone: Drone, k: Any) -> Values:
    x, y, clearance = drone.obstacles[k, 0], drone.obstacles[k, 1], drone.obstacles[k, 2]
    return features.obstacle_features(drone.heading, x, y, clearance, drone.velocity, drone.way)


def position(drone: Drone) -> Vector:
    return drone.position


def goal_offset_world(drone: Drone) -> Vector:
    return subtract(drone.goal, drone.position)


def goal_offset(drone: Drone) -> Vector:
    return to_heading(drone.heading, goal_offset_world(drone))


def goal_offset_body(drone: Drone) -> Vector:
    return to_body(drone.orientation, goal_offset_world(drone))


def goal_distance(drone: Drone) -> Values:
    return (length(goal_offset_world(drone)),)


def quaternion(drone: Drone) -> Values:
    """A rotation has two, and an estimator may give either."""
    x, y, z, w = drone.orientation
    sign = np.copysign(ONE, w)
    return sign * x, sign * y, sign * z, sign * w


def quaternion_wxyz(drone: Drone) -> Values:
    x, y, z, w = quaternion(drone)
    return w, x, y, z


def rotation_matrix(drone: Drone) -> Values:
    x, y, z, w = drone.orientation
    return (
        *(ONE - TWO * (y * y + z * z), TWO * (x * y - w * z), TWO * (x * z + w * y)),
        *(TWO * (x * y + w * z), ONE - TWO * (x * x + z * z), TWO * (y * z - w * x)),
        *(TWO * (x * z - w * y), TWO * (y * z + w * x), ONE - TWO * (x * x + y * y)),
    )


def euler(drone: Drone) -> Vector:
    xx, _, _, yx, _, _, zx, zy, zz = rotation_matrix(drone)
    return np.arctan2(zy, zz), np.arcsin(clamp(-zx, -ONE, ONE)), np.arctan2(yx, xx)


def projected_gravity(drone: Drone) -> Vector:
    return to_body(drone.orientation, (ZERO, ZERO, -ONE))


def velocity_world(drone: Drone) -> Vector:
    return drone.velocity


def velocity_body(drone: Drone) -> Vector:
    return to_body(drone.orientation, drone.velocity)


def rates_world(drone: Drone) -> Vector:
    return to_world(drone.orientation, drone.rates)


def last_action(drone: Drone) -> Any:
    return drone.action


def neighbour_offsets(drone: Drone, k: Any) -> Vector:
    return drone.neighbours[k, 0], drone.neighbours[k, 1], drone.neighbours[k, 2]


def neighbour_velocities(drone: Drone, k: Any) -> Vector:
    return drone.neighbours[k, 3], drone.neighbours[k, 4], drone.neighbours[k, 5]


def neighbour_states(drone: Drone, k: Any) -> Values:
    return neighbour_offsets(drone, k) + neighbour_velocities(drone, k)
