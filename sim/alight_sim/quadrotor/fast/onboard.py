"""What happens on board in a tick: commands arrive, the controller runs, sensors are read, and
the radio tells of the others."""

import math

import numpy as np

from alight.flight.states import OFF, ROTORS, VELOCITY
from alight.geometry import Array
from alight.quadrotor import controller
from alight.quadrotor.controller import track_thrust, track_velocity
from alight.quadrotor.rotations import from_heading, heading_of, turned
from alight.quadrotor.scalars import HALF, ONE, ZERO, Real, clamp, f32
from alight.quadrotor.vectors import Vector, add, length, scale, subtract
from alight_sim.jit import Record, compile_shared, kernel
from alight_sim.quadrotor.fast.forces import G
from alight_sim.quadrotor.fast.records import LANES, TICK, Airframe, get3, get4, put3, put4
from alight_sim.randomness import bell, scramble

compile_shared(controller)
_GUST_SECONDS = 1.0
_GUST_KEPT, _GUST_ADDED = f32(1 - TICK / _GUST_SECONDS), f32(math.sqrt(2 * TICK / _GUST_SECONDS))
_STILL = (ZERO, ZERO, ZERO)


@kernel
def _noise(drone: Record, lane: int) -> Real:
    drone.random[lane] += np.uint32(0x9E3779B9)
    return bell(scramble(drone.random[lane]))


@kernel
def _noise3(drone: Record, lane: int, sigma: Real) -> Vector:
    return scale((_noise(drone, lane), _noise(drone, lane), _noise(drone, lane)), sigma)


@kernel
def slot(clock: Record, ticks_ago: int) -> int:
    """Where in a history the values of that time lie."""
    return int(clock.tick - ticks_ago) & int(clock.history - 1)


@kernel
def steer(drone: Record, air: Airframe, clock: Record) -> None:
    """Sets `motor_commands` by the controller, from the velocity that was sent a delay ago."""
    sent, arrived = drone.commands[slot(clock, 0)], drone.commands[slot(clock, clock.radio_delay)]
    velocities = drone.sensed_velocities[slot(clock, clock.sensor_delay)]
    for lane in range(LANES):
        is_velocity = ONE if drone.mode[lane] == VELOCITY else ZERO
        for part in range(4):
            sent[part, lane] = is_velocity * drone.command[part, lane]
    # Gathered first: with so many pointers in one loop, the compiler would not vectorise it.
    for lane in range(LANES):
        put4(drone.setpoint, lane, get4(arrived, lane))
    for lane in range(LANES):
        put3(drone.known_velocity, lane, get3(velocities, lane))
    for lane in range(LANES):
        forward, left, up, turn = get4(drone.setpoint, lane)
        orientation, rates = get4(drone.sensed_orientation, lane), get3(drone.sensed_rates, lane)
        wanted = from_heading(heading_of(orientation), (forward, left, up))
        velocity, trim = get3(drone.known_velocity, lane), get3(drone.trim, lane)
        thrust, next_trim = track_velocity(air.model, wanted, velocity, trim)
        is_velocity = ONE if drone.mode[lane] == VELOCITY else ZERO
        put3(drone.trim, lane, add(trim, scale(subtract(next_trim, trim), is_velocity)))
        last_rates = get3(drone.last_rates, lane)
        put3(drone.last_rates, lane, rates)
        shares = track_thrust(air.model, thrust, turn, orientation, rates, last_rates)
        put4(drone.motor_commands, lane, shares)


@kernel
def drive_motors(drone: Record, air: Airframe) -> None:
    """Rotor commands override the controller's, and either kind is noisy."""
    for motor in range(4):
        for lane in range(LANES):
            mode, steered = drone.mode[lane], drone.motor_commands[motor, lane]
            direct = drone.command[motor, lane]
            share = direct if mode == ROTORS else steered if mode == VELOCITY else ZERO
            share *= ONE + air.motor_noise * _noise(drone, lane)
            drone.motor_commands[motor, lane] = clamp(share, ZERO, ONE)


@kernel
def sense(drones: Array, air: Airframe, clock: Record) -> None:
    """Ends a tick."""
    clock.tick += 1
    is_heard = (clock.tick - clock.radio_delay) % clock.radio_period == 0
    for index in range(len(drones)):
        _sense_one(drones[index], air, slot(clock, 0))
        if is_heard:
            _hear(drones[index], clock)
    if is_heard:
        clock.heard_at = clock.tick


@kernel
def _sense_one(drone: Record, air: Airframe, now: int) -> None:
    positions, velocities = drone.sensed_positions[now], drone.sensed_velocities[now]
    for lane in range(LANES):
        noise = _noise3(drone, lane, air.position_noise)
        put3(positions, lane, add(get3(drone.position, lane), noise))
    for lane in range(LANES):
        noise = _noise3(drone, lane, air.velocity_noise)
        put3(velocities, lane, add(get3(drone.velocity, lane), noise))
    for lane in range(LANES):
        noise = _noise3(drone, lane, air.attitude_noise)
        put4(drone.sensed_orientation, lane, turned(get4(drone.orientation, lane), noise))
        noise = _noise3(drone, lane, air.rate_noise)
        put3(drone.sensed_rates, lane, add(get3(drone.rates, lane), noise))
        noise = _noise3(drone, lane, _GUST_ADDED * HALF * length(get3(drone.wind, lane)))
        put3(drone.gust, lane, add(scale(get3(drone.gust, lane), _GUST_KEPT), noise))


@kernel
def _hear(drone: Record, clock: Record) -> None:
    positions = drone.sensed_positions[slot(clock, clock.radio_delay + clock.sensor_delay)]
    per_second = ONE / (f32(max(clock.tick - clock.heard_at, 1)) * TICK)
    for lane in range(LANES):
        moved = subtract(get3(positions, lane), get3(drone.heard_position, lane))
        put3(drone.heard_velocity, lane, scale(moved, per_second))
        put3(drone.heard_position, lane, get3(positions, lane))


@kernel
def place(
    drone: Record, lane: int, air: Airframe, clock: Record, start: Array, is_flying: bool
) -> None:
    """Level and at rest at x, y, z and yaw. A flying drone has been hovering there."""
    put3(drone.position, lane, (f32(start[0]), f32(start[1]), f32(start[2])))
    half = f32(start[3]) * HALF
    put4(drone.orientation, lane, (ZERO, ZERO, np.sin(half), np.cos(half)))
    for rows in (drone.velocity, drone.rates, drone.gust, drone.last_rates):
        put3(rows, lane, _STILL)
    weight = drone.mass[lane] * G / (ONE - air.sag * (ONE - drone.charge[lane]))
    mean = ZERO
    for motor in range(4):
        share = min(weight / (f32(4) * drone.full_thrusts[motor, lane]), ONE)
        drone.thrusts[motor, lane] = share if is_flying else ZERO
        drone.command[motor, lane] = ZERO
        mean += share / f32(4)
    put3(drone.trim, lane, (ZERO, ZERO, mean / air.model.share_per_lift - G if is_flying else ZERO))
    drone.mode[lane] = VELOCITY if is_flying else OFF
    forget(drone, lane, clock)


@kernel
def forget(drone: Record, lane: int, clock: Record) -> None:
    """Fills the histories with the present."""
    position, velocity = get3(drone.position, lane), get3(drone.velocity, lane)
    for ticks in range(clock.history):
        put3(drone.sensed_positions[ticks], lane, position)
        put3(drone.sensed_velocities[ticks], lane, velocity)
        put4(drone.commands[ticks], lane, get4(drone.command, lane))
    put4(drone.sensed_orientation, lane, get4(drone.orientation, lane))
    put3(drone.sensed_rates, lane, get3(drone.rates, lane))
    put3(drone.heard_position, lane, position)
    put3(drone.heard_velocity, lane, velocity)
