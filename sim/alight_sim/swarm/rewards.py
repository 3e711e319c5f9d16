"""What a drone's rewards are worked out from, and what only its critic sees."""

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from alight.quadrotor.rotations import heading_of, to_heading, up_of
from alight.quadrotor.scalars import ONE, ZERO, Real, f32
from alight.quadrotor.vectors import add, length, subtract
from alight.tasks.swarm import rewards
from alight.tasks.swarm.rewards import CLOSE, RewardWeights, Step, half_at
from alight_sim.jit import Record, compile_shared, kernel
from alight_sim.quadrotor.fast.records import copy_rows, get3, get4
from alight_sim.swarm.records import Config

compile_shared(rewards)
PRIVILEGED = 14
_WEIGHTS = len(RewardWeights._fields)
_STEEPEST = f32(0.2)  # Cosine of the tilt that counts as a crash.


@kernel
def weights_of(config: Config) -> RewardWeights:
    return RewardWeights(*to_fixed_tuple(config.weights, _WEIGHTS))


@kernel
def step_of(block: Record, drone: Record, agent: Record, lane: int, radius: Real) -> Step:
    """Call it before the efforts take in the step's action. A VIEW may stand for each record."""
    return Step(
        get3(drone.position, lane),
        get4(drone.orientation, lane),
        get3(drone.velocity, lane),
        get3(drone.rates, lane),
        get3(agent.goal, lane),
        get3(agent.goal_velocity, lane),
        block.speed_limit[lane],
        agent.closest_drone[lane] - radius - radius,
        agent.closest_thing[lane],
        get4(agent.action, lane),
        get4(agent.efforts, lane),
    )


@kernel
def keep_truth(block: Record, drone: Record, agent: Record, view: Record) -> None:
    copy_rows(drone.position, view.position, 3)
    copy_rows(drone.orientation, view.orientation, 4)
    copy_rows(drone.velocity, view.velocity, 3)
    copy_rows(drone.rates, view.rates, 3)
    copy_rows(agent.goal, view.goal, 3)
    copy_rows(agent.goal_velocity, view.goal_velocity, 3)
    copy_rows(block.speed_limit, view.speed_limit, 1)
    copy_rows(agent.closest_drone, view.closest_drone, 1)
    copy_rows(agent.closest_thing, view.closest_thing, 1)
    copy_rows(agent.action, view.action, 4)
    copy_rows(agent.efforts, view.efforts, 4)


@kernel
def has_crashed(step: Step) -> bool:
    is_upright = up_of(step.orientation)[2] > _STEEPEST
    return not ((step.drone_gap > ZERO) & (step.obstacle_gap > ZERO) & is_upright)


@kernel
def privileged_obs(block: Record, drone: Record, agent: Record, lane: int) -> None:
    """Writes PRIVILEGED values of order one into the scratch."""
    rows = block.scratch.values
    to_goal = subtract(get3(agent.goal, lane), get3(drone.position, lane))
    wind = add(get3(drone.wind, lane), get3(drone.gust, lane))
    rows[0, lane], rows[1, lane], _ = to_heading(heading_of(get4(drone.orientation, lane)), wind)
    rows[2, lane] = min(length(to_goal), f32(5.0)) * f32(0.6) - ONE
    rows[3, lane] = f32(2.0) * half_at(length(to_goal), CLOSE)
    rows[4, lane] = f32(3.0) * half_at(np.sqrt(drone.nearest_drone[lane]), f32(0.3))
    rows[5, lane] = (drone.hover_share[lane] - f32(0.55)) * f32(12.0)
    rows[6, lane] = min(f32(0.1) / drone.motor_blend[lane], f32(4.0)) - f32(1.3)
    rows[7, lane] = f32(4.0) * min(drone.downwash[lane], f32(0.5))
    delay = f32(block.clock.radio_delay)
    rows[8, lane] = min(delay * f32(0.5) - f32(1.5), delay * f32(0.05) + f32(3.0))
    rows[9, lane] = f32(block.clock.radio_period) * f32(0.3) - f32(1.5)
    for motor in range(4):
        rows[10 + motor, lane] = f32(8.0) * (drone.thrusts[motor, lane] - drone.hover_share[lane])
