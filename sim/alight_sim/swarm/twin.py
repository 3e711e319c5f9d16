"""The twin of SwarmTask.observe. The features are the task's own functions; only the choice of
the nearest neighbours and obstacles is written anew, so that it vectorises."""

import numpy as np

from alight.flight.vectors import ONE, TINY, ZERO, Real, f32, heading_of, length, subtract
from alight.geometry import Array
from alight.tasks.swarm import features
from alight.tasks.swarm.features import (
    goal_features,
    neighbour_features,
    obstacle_features,
    own_features,
)
from alight_sim.fast.compiling import compile_shared, kernel
from alight_sim.flight.onboard import slot
from alight_sim.flight.records import LANES, Record, get3, get4, put3
from alight_sim.swarm.lessons import HALF_X, HALF_Y, RADIUS, X, Y
from alight_sim.swarm.records import MOST_MEMBERS, Rules

compile_shared(features)
# A key is a distance with an index in its last bits: the least keys name the nearest things.
_INDEX_BITS, _INDEX_MASK, _NOTHING = np.int32(7), 127, np.int32(0x7FFFFFFF)
_PER_METRE, _FARTHEST = f32(1e5), f32(100.0)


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
def _choose_nearest(rules: Rules, block: Record, drones: Array, index: int, agent: Record) -> None:
    here = drones[index].sensed_positions[slot(block.clock, block.clock.sensor_delay)]
    for lane in range(LANES):
        put3(agent.position, lane, get3(here, lane))
    for rank in range(MOST_MEMBERS):
        for lane in range(LANES):
            agent.nearest_drones[rank, lane] = agent.nearest_prisms[rank, lane] = _NOTHING
    for other in range(len(drones)):
        if other != index:
            there = drones[other].heard_position
            for lane in range(LANES):
                offset = subtract(get3(there, lane), get3(agent.position, lane))
                agent.candidate[lane] = _key(length(offset), other)
            _keep_least(agent.nearest_drones, rules.neighbours, agent.candidate)
    most = 0
    for lane in range(LANES):
        most = max(most, block.prism_count[lane])
    for number in range(most):
        prisms = block.prisms[number]
        for lane in range(LANES):
            gap = prism_gap(prisms, lane, agent.position[0, lane], agent.position[1, lane])
            agent.candidate[lane] = _key(gap[2], number)
        _keep_least(agent.nearest_prisms, rules.obstacles, agent.candidate)


@kernel
def _write(row: Array, at: int, values: tuple[Real, ...]) -> int:
    for value in values:
        row[at] = value
        at += 1
    return at


@kernel
def observe(
    rules: Rules, block: Record, drones: Array, index: int, agent: Record, rows: Array
) -> None:
    """Of one drone in each lane, into `rows` (LANES, inputs). It also notes the nearest prisms."""
    _choose_nearest(rules, block, drones, index, agent)
    drone, radius = drones[index], rules.air.radius
    velocities = drone.sensed_velocities[slot(block.clock, block.clock.sensor_delay)]
    for lane in range(LANES):
        row, orientation = rows[lane], get4(drone.sensed_orientation, lane)
        position, velocity = get3(agent.position, lane), get3(velocities, lane)
        heading = heading_of(orientation)
        goal = goal_features(heading, subtract(get3(agent.goal, lane), position))
        itself = own_features(
            heading,
            get3(agent.goal_velocity, lane),
            velocity,
            orientation,
            get3(drone.sensed_rates, lane),
            position[2] - radius,
            block.ceiling[lane] - position[2] - radius,
        )
        at = _write(row, 0, (*goal, *itself, block.speed_limit[lane]))
        for effort in range(len(rules.effort_blends)):
            at = _write(row, at, (agent.efforts[effort, lane],))
        for rank in range(rules.neighbours):
            offset = relative = (_FARTHEST, ZERO, ZERO)
            if agent.nearest_drones[rank, lane] != _NOTHING:
                other = drones[agent.nearest_drones[rank, lane] & _INDEX_MASK]
                offset = subtract(get3(other.heard_position, lane), position)
                relative = subtract(get3(other.heard_velocity, lane), velocity)
            at = _write(row, at, neighbour_features(heading, offset, relative))
        for rank in range(rules.obstacles):
            is_there = agent.nearest_prisms[rank, lane] != _NOTHING
            prisms = block.prisms[agent.nearest_prisms[rank * is_there, lane] & _INDEX_MASK]
            for column in range(5):
                agent.prisms[rank, column, lane] = prisms[column, lane]
            x, y, distance = prism_gap(prisms, lane, position[0], position[1])
            clearance = distance - radius if is_there else _FARTHEST
            at = _write(row, at, obstacle_features(heading, x, y, clearance, velocity, goal))
