"""A plant's ticks: one room, in the first lane, in which drones may touch things and fly on."""

import numpy as np

from alight.geometry import Array
from alight.quadrotor.rotations import to_body, to_world, up_of
from alight.quadrotor.scalars import HALF, ONE, TINY, ZERO, Real, f32
from alight.quadrotor.vectors import Vector, add, dot, length, scale, subtract
from alight_sim.jit import Record, kernel
from alight_sim.quadrotor.fast.crowd import Crowd, blow, line_up
from alight_sim.quadrotor.fast.forces import move, push
from alight_sim.quadrotor.fast.onboard import drive_motors, sense, steer
from alight_sim.quadrotor.fast.records import PHYSICS_STEPS, Airframe, get3, get4, put3, put4

_FRICTION, _KNOCK = f32(0.5), f32(8.0)  # The second in rad/s for each m/s of impact.
_UP, _DOWN = (ZERO, ZERO, ONE), (ZERO, ZERO, -ONE)
_FAR = f32(1e3)


@kernel
def begin_tick(drones: Array, air: Airframe, clock: Record, crowd: Crowd) -> None:
    blow(drones, air, crowd)
    for index in range(len(drones)):
        steer(drones[index], air, clock)
        drive_motors(drones[index], air)


@kernel
def push_all(drones: Array, air: Airframe, pushes: Array) -> None:
    """For another engine: `pushes` (drones, 3, 3) gets each force, where it acts, and the torque,
    all in the world frame."""
    for index in range(len(drones)):
        drone = drones[index]
        push(drone, air)
        torque = to_world(get4(drone.orientation, 0), get3(drone.torque, 0))
        for axis in range(3):
            pushes[index, 0, axis] = drone.force[axis, 0]
            pushes[index, 1, axis] = drone.position[axis, 0]
            pushes[index, 2, axis] = torque[axis]


@kernel
def adopt_all(drones: Array, states: Array) -> None:
    """From another engine: `states` (drones, 13) has each position, orientation, velocity and
    angular velocity, all in the world frame."""
    for index in range(len(drones)):
        drone, row = drones[index], states[index]
        put3(drone.position, 0, (row[0], row[1], row[2]))
        put4(drone.orientation, 0, (row[3], row[4], row[5], row[6]))
        put3(drone.velocity, 0, (row[7], row[8], row[9]))
        put3(drone.rates, 0, to_body(get4(drone.orientation, 0), (row[10], row[11], row[12])))


@kernel
def fly(
    drones: Array,
    air: Airframe,
    clock: Record,
    crowd: Crowd,
    prisms: Array,
    ceiling: float,
    touched: Array,
) -> None:
    """One whole tick. `prisms` are an airspace's; `touched` (drones,) is only ever set."""
    begin_tick(drones, air, clock, crowd)
    for _ in range(PHYSICS_STEPS):
        for index in range(len(drones)):
            drone = drones[index]
            push(drone, air)
            move(drone)
            touched[index] |= _touch(drone, _UP, air.radius - drone.position[2, 0])
            touched[index] |= _touch(drone, _DOWN, drone.position[2, 0] + air.radius - f32(ceiling))
            touched[index] |= _touch_prisms(drone, air.radius, prisms, crowd.clearings[index])
        _touch_each_other(drones, air.radius, crowd, touched)
    sense(drones, air, clock)


@kernel
def _rebound(drone: Record, normal: Vector, depth: Real, impact: Real) -> None:
    """Out of what it has entered, with no bounce, with friction, and knocked askew."""
    put3(drone.position, 0, add(get3(drone.position, 0), scale(normal, depth)))
    impact = max(impact, ZERO)
    velocity = add(get3(drone.velocity, 0), scale(normal, impact))
    sliding = subtract(velocity, scale(normal, dot(velocity, normal)))
    braked = min(_FRICTION * impact / (length(sliding) + TINY), ONE)
    put3(drone.velocity, 0, subtract(velocity, scale(sliding, braked)))
    knock = to_body(get4(drone.orientation, 0), (normal[1], -normal[0], ZERO))
    put3(drone.rates, 0, add(get3(drone.rates, 0), scale(knock, _KNOCK * impact)))


@kernel
def _touch(drone: Record, normal: Vector, depth: Real) -> bool:
    if depth <= ZERO:
        return False
    _rebound(drone, normal, depth, -dot(get3(drone.velocity, 0), normal))
    if normal[2] > f32(0.9) and drone.motor_commands[0, 0] + drone.motor_commands[2, 0] == ZERO:
        # With its motors off it falls flat, on its feet or on its back.
        up = up_of(get4(drone.orientation, 0))
        righting = to_body(get4(drone.orientation, 0), (up[1], -up[0], ZERO))
        put3(drone.rates, 0, scale(righting, f32(10.0) if up[2] > ZERO else f32(-10.0)))
    return True


@kernel
def _touch_prisms(drone: Record, radius: Real, prisms: Array, clearing: Array) -> bool:
    position, nearest, touches = get3(drone.position, 0), _FAR, False
    if length(subtract(position, (clearing[0], clearing[1], clearing[2]))) < clearing[3]:
        return False
    for number in range(len(prisms)):
        if _is_farther(prisms[number], position, max(nearest, radius)):
            continue
        offset = _from_prism(prisms[number], get3(drone.position, 0))
        distance = length(offset)
        touches |= _touch(drone, scale(offset, ONE / (distance + TINY)), radius - distance)
        nearest = min(nearest, distance)
    clearing[0], clearing[1], clearing[2] = position
    clearing[3] = nearest - radius
    return touches


@kernel
def _is_farther(prism: Array, point: Vector, distance: Real) -> bool:
    """A quick answer, which may be a wrong no."""
    reach = distance + prism[4] + prism[5] + prism[6]
    return bool(max(abs(point[0] - prism[0]), abs(point[1] - prism[1])) > reach)


@kernel
def _from_prism(prism: Array, point: Vector) -> Vector:
    """From the nearest point of a prism to `point`."""
    x, y, cos, sin, half_length, half_width, radius, bottom, top = prism
    x, y = point[0] - x, point[1] - y
    along, across = cos * x + sin * y, cos * y - sin * x
    along -= min(max(along, -half_length), half_length)
    across -= min(max(across, -half_width), half_width)
    kept = max(ONE - radius / (np.sqrt(along * along + across * across) + TINY), ZERO)
    up = point[2] - min(max(point[2], bottom), top)
    return kept * (cos * along - sin * across), kept * (sin * along + cos * across), up


@kernel
def _touch_each_other(drones: Array, radius: Real, crowd: Crowd, touched: Array) -> None:
    line_up(drones, crowd)
    order, xs = crowd.order, crowd.places[0]
    for rank in range(len(drones)):
        for other in range(rank + 1, len(drones)):
            if xs[other] - xs[rank] >= radius + radius:
                break
            if _touch_drone(drones[order[rank]], drones[order[other]], radius):
                touched[order[rank]] = touched[order[other]] = True


@kernel
def _touch_drone(drone: Record, other: Record, radius: Real) -> bool:
    offset = subtract(get3(drone.position, 0), get3(other.position, 0))
    depth = radius + radius - length(offset)
    if depth <= ZERO:
        return False
    normal = scale(offset, ONE / (length(offset) + TINY))
    impact = HALF * dot(subtract(get3(other.velocity, 0), get3(drone.velocity, 0)), normal)
    _rebound(drone, normal, HALF * depth, impact)
    _rebound(other, scale(normal, -ONE), HALF * depth, impact)
    return True
