"""What a drone is rewarded for, and what only its critic sees. Rates are a second."""

import numpy as np

from alight.quadrotor.rotations import heading_of, to_heading, up_of
from alight.quadrotor.scalars import ONE, TINY, ZERO, Real, f32
from alight.quadrotor.vectors import add, dot, length, subtract
from alight_sim.jit import Record, kernel
from alight_sim.quadrotor.fast.records import get3, get4
from alight_sim.swarm.records import Config

CRASH = f32(-10.0)
PRIVILEGED = 14
_ALIVE, _PROGRESS, _CLOSENESS, _PRECISION = f32(0.5), f32(1.0), f32(0.8), f32(0.4)
_CLOSE, _PRECISE = f32(0.4), f32(0.12)  # The distances at which half of each is earned.
_CRUISE = f32(0.75)  # Of the speed limit: faster earns nothing.
_SPEEDING, _CROWDING, _SKIMMING = f32(4.0), f32(8.0), f32(8.0)
_DRONE_MARGIN, _THING_MARGIN = f32(0.38), f32(0.15)  # Between hulls.
_ROLLING, _SPINNING = f32(0.008), f32(0.08)
_JERKING_ROTORS, _JERKING_VELOCITY = f32(0.3), f32(2.0)
_STEEPEST = f32(0.2)  # Cosine of the tilt that counts as a crash.


@kernel
def has_crashed(config: Config, drone: Record, agent: Record, lane: int) -> bool:
    between = agent.closest_drone[lane] - config.air.radius - config.air.radius
    is_upright = up_of(get4(drone.orientation, lane))[2] > _STEEPEST
    return not ((between > ZERO) & (agent.closest_thing[lane] > ZERO) & is_upright)


@kernel
def _penetration(gap: Real, margin: Real) -> Real:
    depth = max(ONE - gap / margin, ZERO)
    return depth * depth


@kernel
def _half_at(distance: Real, half: Real) -> Real:
    return half * half / (half * half + distance * distance)


@kernel
def reward(config: Config, block: Record, drone: Record, agent: Record, lane: int) -> Real:
    """Of a step without a crash. Call it before the efforts take in the step's action."""
    to_goal = subtract(get3(agent.goal, lane), get3(drone.position, lane))
    distance, velocity, limit = length(to_goal), get3(drone.velocity, lane), block.speed_limit[lane]
    closing = dot(subtract(velocity, get3(agent.goal_velocity, lane)), to_goal) / (distance + TINY)
    rate = _ALIVE + _PROGRESS * min(closing, _CRUISE * limit)
    rate += _CLOSENESS * _half_at(distance, _CLOSE) + _PRECISION * _half_at(distance, _PRECISE)
    rate -= _SPEEDING * max(length(velocity) - f32(0.9) * limit, ZERO)
    between = agent.closest_drone[lane] - config.air.radius - config.air.radius
    rate -= _CROWDING * _penetration(between, _DRONE_MARGIN)
    rate -= _SKIMMING * _penetration(agent.closest_thing[lane], _THING_MARGIN)
    x, y, z = get3(drone.rates, lane)
    rate -= min(_ROLLING * (x * x + y * y) + _SPINNING * z * z, f32(2.0))
    for part in range(4):  # At velocity level the fourth of both stays zero.
        change = agent.action[part, lane] - agent.efforts[part, lane]
        rate -= (_JERKING_ROTORS if config.is_rotor else _JERKING_VELOCITY) * change * change
    return rate * config.seconds


@kernel
def privileged_obs(block: Record, drone: Record, agent: Record, lane: int) -> None:
    """Writes PRIVILEGED values of order one into the scratch."""
    rows = block.scratch.values
    to_goal = subtract(get3(agent.goal, lane), get3(drone.position, lane))
    wind = add(get3(drone.wind, lane), get3(drone.gust, lane))
    rows[0, lane], rows[1, lane], _ = to_heading(heading_of(get4(drone.orientation, lane)), wind)
    rows[2, lane] = min(length(to_goal), f32(5.0)) * f32(0.6) - ONE
    rows[3, lane] = f32(2.0) * _half_at(length(to_goal), _CLOSE)
    rows[4, lane] = f32(3.0) * _half_at(np.sqrt(drone.nearest_drone[lane]), f32(0.3))
    rows[5, lane] = (drone.hover_share[lane] - f32(0.55)) * f32(12.0)
    rows[6, lane] = min(f32(0.1) / drone.motor_blend[lane], f32(4.0)) - f32(1.3)
    rows[7, lane] = f32(4.0) * min(drone.downwash[lane], f32(0.5))
    delay = f32(block.clock.radio_delay)
    rows[8, lane] = min(delay * f32(0.5) - f32(1.5), delay * f32(0.05) + f32(3.0))
    rows[9, lane] = f32(block.clock.radio_period) * f32(0.3) - f32(1.5)
    for motor in range(4):
        rows[10 + motor, lane] = f32(8.0) * (drone.thrusts[motor, lane] - drone.hover_share[lane])
