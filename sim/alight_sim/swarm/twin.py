"""The usual terms, within the step. They are the task's own functions; only the choice of the
nearest neighbours and obstacles is written anew, so that it vectorises."""

import numpy as np

from alight.geometry import Array
from alight.quadrotor.rotations import heading_of
from alight.quadrotor.scalars import ONE, TINY, ZERO, Real, f32
from alight.quadrotor.vectors import Vector, length, subtract
from alight.tasks.swarm import features, terms
from alight.tasks.swarm.terms import NO_NEIGHBOUR, NO_OBSTACLE, UNSEEN, Drone
from alight_sim.jit import Record, compile_shared, kernel, view_kernel
from alight_sim.quadrotor.fast.onboard import slot
from alight_sim.quadrotor.fast.records import LANES, copy_rows, get3, get4, put3
from alight_sim.swarm.curriculum import HALF_X, HALF_Y, RADIUS, X, Y
from alight_sim.swarm.records import MOST_MEMBERS, Config

compile_shared(features)
compile_shared(terms)
# A key is a distance with an index in its last bits: the least keys name the nearest things.
_INDEX_BITS, _INDEX_MASK, _NOTHING = np.int32(7), 127, np.int32(0x7FFFFFFF)
_PER_METRE, _FARTHEST = f32(1e5), f32(100.0)
_MOTION, _OWN, _OF_A_NEIGHBOUR, _OF_A_PRISM = 11, 17, 8, 6  # Features.


@kernel
def prism_gap(prisms: Array, lane: int, x: Real, y: Real) -> tuple[Real, Real, Real]:
    """The unit vector away from a prism (5, LANES), and the distance from it."""
    x, y = x - prisms[X, lane], y - prisms[Y, lane]
    x -= min(max(x, -prisms[HALF_X, lane]), prisms[HALF_X, lane])
    y -= min(max(y, -prisms[HALF_Y, lane]), prisms[HALF_Y, lane])
    distance = np.sqrt(x * x + y * y)
    inverse = ONE / (distance + TINY)
    return x * inverse, y * inverse, distance - prisms[RADIUS, lane]


@kernel
def _key(distance: Real, index: int) -> np.int32:
    steps = np.int32(min(max(distance, ZERO), _FARTHEST) * _PER_METRE)
    return np.int32(np.int32(steps << _INDEX_BITS) | np.int32(index))


@kernel
def _keep_least(keys: Array, count: int, candidate: Array) -> None:
    for rank in range(count):
        kept = keys[rank]
        for lane in range(LANES):
            a, b = kept[lane], candidate[lane]
            kept[lane], candidate[lane] = min(a, b), max(a, b)


@kernel
def _choose_nearest(config: Config, block: Record, drones: Array, index: int) -> None:
    scratch = block.scratch
    for at in range(MOST_MEMBERS * LANES):
        scratch.nearest_drones.flat[at] = scratch.nearest_prisms.flat[at] = _NOTHING
    for other in range(len(drones)):
        if other != index:
            there = drones[other].heard_position
            for lane in range(LANES):
                offset = subtract(get3(there, lane), get3(scratch.position, lane))
                scratch.candidate[lane] = _key(length(offset), other)
            _keep_least(scratch.nearest_drones, config.neighbours, scratch.candidate)
    most = 0
    for lane in range(LANES):
        most = max(most, block.prism_count[lane])
    for number in range(most):
        prisms = block.prisms[number]
        for lane in range(LANES):
            gap = prism_gap(prisms, lane, scratch.position[0, lane], scratch.position[1, lane])
            scratch.candidate[lane] = _key(gap[2], number)
        _keep_least(scratch.nearest_prisms, config.obstacles, scratch.candidate)


@kernel
def _put(values: Array, lane: int, numbers: tuple[Real, ...]) -> None:
    for at in range(len(numbers)):
        values[at, lane] = numbers[at]


@view_kernel
def drone_in(
    block: Record,
    drone: Record,
    agent: Record,
    view: Record,
    lane: int,
    position: Vector,
    velocity: Vector,
    radius: Real,
    counts: tuple[int, int, int, int],
) -> Drone:
    """`position` and `velocity` are as sensed, and `counts` the lengths of its four arrays."""
    orientation, goal = get4(drone.sensed_orientation, lane), get3(agent.goal, lane)
    heading = heading_of(orientation)
    return Drone(
        position,
        orientation,
        velocity,
        get3(drone.sensed_rates, lane),
        heading,
        goal,
        get3(agent.goal_velocity, lane),
        features.goal_features(heading, subtract(goal, position)),
        position[2] - radius,
        block.ceiling[lane] - position[2] - radius,
        block.speed_limit[lane],
        agent.action[: counts[0], lane],
        agent.efforts[: counts[1], lane],
        view.neighbours[: counts[2], :, lane],
        view.obstacles[: counts[3], :, lane],
    )


@kernel
def _observe_itself(
    radius: Real, block: Record, drone: Record, agent: Record, view: Record
) -> None:
    scratch, sensed = block.scratch, slot(block.clock, block.clock.sensor_delay)
    copy_rows(drone.sensed_positions[sensed], scratch.position, 3)
    copy_rows(drone.sensed_velocities[sensed], scratch.velocity, 3)
    for lane in range(LANES):
        position, velocity = get3(scratch.position, lane), get3(scratch.velocity, lane)
        own = drone_in(block, drone, agent, view, lane, position, velocity, radius, (0, 0, 0, 0))
        scratch.heading[0, lane], scratch.heading[1, lane] = own.heading
        put3(scratch.goal, lane, own.way)
        motion = terms.goal(own) + terms.goal_velocity(own) + terms.velocity(own) + terms.tilt(own)
        _put(scratch.values, lane, motion)
    for lane in range(LANES):  # As one loop with the last, it would not vectorise.
        position, velocity = get3(scratch.position, lane), get3(scratch.velocity, lane)
        own = drone_in(block, drone, agent, view, lane, position, velocity, radius, (0, 0, 0, 0))
        rest = terms.rates(own) + terms.floor_and_ceiling(own) + terms.speed_limit(own)
        _put(scratch.values[_MOTION:], lane, rest)


@kernel
def _neighbour_in(scratch: Record, lane: int) -> tuple[Vector, Vector]:
    """The position and velocity of the scratch's `other`, less the drone's own."""
    x, y, z = subtract(get3(scratch.other, lane), get3(scratch.position, lane))
    velocity = scratch.other[3, lane], scratch.other[4, lane], scratch.other[5, lane]
    offset = x if scratch.candidate[lane] != _NOTHING else _FARTHEST, y, z
    return offset, subtract(velocity, get3(scratch.velocity, lane))


@kernel
def _observe_neighbour(scratch: Record, drones: Array) -> None:
    """Of the one that the scratch's candidate names, into its `member`."""
    keys = scratch.candidate
    for lane in range(LANES):
        other = drones[np.uint64(keys[lane] & _INDEX_MASK if keys[lane] != _NOTHING else 0)]
        heard = get3(other.heard_position, lane) + get3(other.heard_velocity, lane)
        _put(scratch.other, lane, heard)
    for lane in range(LANES):
        offset, relative = _neighbour_in(scratch, lane)
        heading = scratch.heading[0, lane], scratch.heading[1, lane]
        _put(scratch.member, lane, features.neighbour_features(heading, offset, relative))


@kernel
def _prism_in(scratch: Record, lane: int, radius: Real) -> tuple[Real, Real, Real]:
    """The way away from the scratch's `other`, and the distance from the drone's hull."""
    own_x, own_y, _ = get3(scratch.position, lane)
    x, y, distance = prism_gap(scratch.other, lane, own_x, own_y)
    return x, y, distance - radius if scratch.candidate[lane] != _NOTHING else _FARTHEST


@kernel
def _observe_prism(block: Record, radius: Real) -> None:
    """Likewise, and leaves it in `other`. Where there is none, the first stands in, unseen."""
    scratch, keys = block.scratch, block.scratch.candidate
    for lane in range(LANES):
        prisms = block.prisms[np.uint64(keys[lane] & _INDEX_MASK if keys[lane] != _NOTHING else 0)]
        for column in range(5):
            scratch.other[column, lane] = prisms[column, lane]
    for lane in range(LANES):
        x, y, clearance = _prism_in(scratch, lane, radius)
        heading = scratch.heading[0, lane], scratch.heading[1, lane]
        own = get3(scratch.velocity, lane), get3(scratch.goal, lane)
        _put(scratch.member, lane, features.obstacle_features(heading, x, y, clearance, *own))


@kernel
def _keep_neighbour(scratch: Record, kept: Array) -> None:
    for lane in range(LANES):
        offset, relative = _neighbour_in(scratch, lane)
        _put(kept, lane, offset + relative if length(offset) < UNSEEN else NO_NEIGHBOUR)


@kernel
def _keep_prism(scratch: Record, radius: Real, kept: Array) -> None:
    for lane in range(LANES):
        obstacle = _prism_in(scratch, lane, radius)
        _put(kept, lane, obstacle if obstacle[2] < UNSEEN else NO_OBSTACLE)


@kernel
def observe(
    config: Config, block: Record, drones: Array, index: int, agent: Record, view: Record
) -> None:
    """Of one drone in each lane, into the scratch's values. It also notes the nearest prisms."""
    scratch, efforts = block.scratch, len(config.effort_blends)
    _observe_itself(config.air.radius, block, drones[index], agent, view)
    copy_rows(agent.efforts, scratch.values[_OWN:], efforts)
    _choose_nearest(config, block, drones, index)
    at = _OWN + efforts
    for rank in range(config.neighbours):
        copy_rows(scratch.nearest_drones[rank], scratch.candidate, 1)
        _observe_neighbour(scratch, drones)
        copy_rows(scratch.member, scratch.values[at:], _OF_A_NEIGHBOUR)
        at += _OF_A_NEIGHBOUR
        if config.keeps_views:
            _keep_neighbour(scratch, view.neighbours[rank])
    for rank in range(config.obstacles):
        copy_rows(scratch.nearest_prisms[rank], scratch.candidate, 1)
        _observe_prism(block, config.air.radius)
        copy_rows(scratch.member, scratch.values[at:], _OF_A_PRISM)
        at += _OF_A_PRISM
        if config.keeps_views:
            _keep_prism(scratch, config.air.radius, view.obstacles[rank])
        if rank < len(agent.prisms):
            copy_rows(scratch.other, agent.prisms[rank], 5)
