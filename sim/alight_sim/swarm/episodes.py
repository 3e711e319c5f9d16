"""One step of every drone: act, fly, score, begin anew, observe."""

from typing import Any

import numba
import numpy as np

from alight.environment import BatchStep
from alight.geometry import Array
from alight.quadrotor.controller import Model
from alight.quadrotor.scalars import ONE, Real, clamp, f32
from alight.quadrotor.vectors import length, subtract
from alight.tasks.swarm.features import within_limits
from alight.tasks.swarm.outcome import SUCCESS_RADIUS
from alight.tasks.swarm.rewards import reward_rate
from alight_sim.episode_stats import COLLISION, RUNNING, SUCCESS, TIMEOUT
from alight_sim.jit import Record, kernel, parallel_kernel
from alight_sim.quadrotor.fast.forces import meet, move, push
from alight_sim.quadrotor.fast.onboard import drive_motors, sense, steer
from alight_sim.quadrotor.fast.records import (
    LANES,
    PHYSICS_STEPS,
    SHORT_HISTORY,
    Airframe,
    get3,
    get4,
    put3,
)
from alight_sim.swarm import rewards, rooms
from alight_sim.swarm.curriculum import Curriculum
from alight_sim.swarm.records import Config, Fleet
from alight_sim.swarm.twin import observe, prism_gap

_FAR = f32(100.0)
_SECONDS_OF_A_CLOCK = 3.0


@kernel
def _act(config: Config, block: Record, drone: Record, agent: Record, actions: Array) -> None:
    for part in range(actions.shape[1]):
        command, middle = drone.command[config.parts[part]], config.middles[part]
        half = config.halves[part]
        for lane in range(LANES):
            agent.action[part, lane] = actions[lane, part]
        for lane in range(LANES):
            agent.action[part, lane] = clamp(agent.action[part, lane], -ONE, ONE)
            command[lane] = middle + half * agent.action[part, lane]
    for lane in range(LANES):
        agent.closest_drone[lane] = agent.closest_thing[lane] = _FAR
    if not config.is_rotor:
        for lane in range(LANES):
            limits = config.climb_speed, block.speed_limit[lane]
            put3(drone.command, lane, within_limits(get3(drone.command, lane), *limits))


@kernel
def _note_closest(config: Config, block: Record, drone: Record, agent: Record) -> None:
    """Within a step a drone can only reach the prisms that it last saw."""
    radius = config.air.radius
    for lane in range(LANES):
        height = drone.position[2, lane]
        gap = min(height, block.ceiling[lane] - height) - radius
        agent.closest_thing[lane] = min(agent.closest_thing[lane], gap)
    for lane in range(LANES):
        gap = np.sqrt(drone.nearest_drone[lane])
        agent.closest_drone[lane] = min(agent.closest_drone[lane], gap)
    for rank in range(2):
        for lane in range(LANES):
            x, y = drone.position[0, lane], drone.position[1, lane]
            gap = prism_gap(agent.prisms[rank], lane, x, y)[2] - radius
            agent.closest_thing[lane] = min(agent.closest_thing[lane], gap)


@kernel
def _fly(config: Config, block: Record, drones: Array, agents: Array) -> None:
    for _ in range(config.ticks):
        for index in range(len(drones)):
            drone = drones[index]
            if not config.is_rotor:
                steer(drone, config.air, block.clock)
            drive_motors(drone, config.air)
            for _ in range(PHYSICS_STEPS):
                push(drone, config.air)
                move(drone)
        meet(drones, config.air)
        sense(drones, config.air, block.clock)
        for index in range(len(drones)):
            _note_closest(config, block, drones[index], agents[index])


@kernel
def _remember(config: Config, agent: Record) -> None:
    """The twin of SwarmTask.remember."""
    for effort in range(len(config.effort_blends)):
        blend, efforts = config.effort_blends[effort], agent.efforts[effort]
        if effort < 4:
            for lane in range(LANES):
                efforts[lane] += blend * (agent.action[effort, lane] - efforts[lane])
        else:
            for lane in range(LANES):
                a, b, c, d = get4(agent.action, lane)
                efforts[lane] += blend * (f32(0.25) * (a + b + c + d) - efforts[lane])


@kernel
def _score(
    config: Config, block: Record, drone: Record, agent: Record, at: int, out: BatchStep
) -> None:
    """Into `out` from `at` on."""
    weights = rewards.weights_of(config)
    for lane in range(LANES):
        step = rewards.step_of(block, drone, agent, lane, config.air.radius)
        crashed, earned = rewards.has_crashed(step), reward_rate(step, weights) * config.seconds
        miss = length(subtract(step.goal, step.position))
        ending = SUCCESS if miss < SUCCESS_RADIUS else TIMEOUT
        outcome = ending if block.age[lane] >= block.ends_at[lane] else RUNNING
        agent.reward[lane] = weights.collision if crashed else earned
        agent.outcome[lane] = COLLISION if crashed else outcome
    for lane in range(LANES):
        outcome, own = agent.outcome[lane], np.uint64(at + lane)
        out.reward[own], out.terminated[own] = agent.reward[lane], outcome == COLLISION
        out.truncated[own] = (outcome == SUCCESS) | (outcome == TIMEOUT)
        block.crashes[lane] += outcome == COLLISION
        agent.outcome[lane] = RUNNING if block.is_replay[lane] else outcome
    _remember(config, agent)


@kernel
def _hand_out(block: Record, rows: Array) -> None:
    """The scratch's first values, as a row for each lane."""
    for lane in range(LANES):
        for column in range(min(rows.shape[1], len(block.scratch.values))):
            rows[lane, column] = block.scratch.values[column, lane]


@kernel
def _step_block(
    config: Config,
    curriculum: Curriculum,
    level: float,
    block: Record,
    fleet: Fleet,
    actions: Array,
    out: BatchStep,
) -> None:
    first, last = block.first, block.first + block.count
    drones, agents, is_first = fleet.drones[first:last], fleet.agents[first:last], block.steps == 0
    # Neighbours seem to jump when the delay changes, so long delays change seldom.
    lifetime = _SECONDS_OF_A_CLOCK * config.clocks[0].history / SHORT_HISTORY
    if block.steps % int(lifetime / config.seconds) == 0:
        clock, drawn = block.clock, config.clocks[rooms.pick(block, len(config.clocks))]
        clock.sensor_delay, clock.radio_delay = drawn.sensor_delay, drawn.radio_delay
        clock.radio_period, clock.history = drawn.radio_period, drawn.history
    for lane in range(LANES):
        block.age[lane] += 1
        block.played[lane] += 1
        block.crashes[lane] = 0
    if not is_first:
        for row in range(first, last):
            own_actions = actions[row * LANES : (row + 1) * LANES]
            _act(config, block, fleet.drones[row], fleet.agents[row], own_actions)
        _fly(config, block, drones, agents)
        for row in range(first, last):
            if config.keeps_views:
                rewards.keep_truth(block, fleet.drones[row], fleet.agents[row], fleet.views[row])
            _score(config, block, fleet.drones[row], fleet.agents[row], row * LANES, out)
    for lane in range(LANES):
        if block.crashes[lane]:
            rooms.store_collision(config, block, fleet, lane)
        if is_first or block.age[lane] >= block.ends_at[lane]:
            rooms.reset(config, curriculum, level, block, fleet, lane)
        elif block.crashes[lane]:
            for row in range(first, last):
                if out.terminated[row * LANES + lane]:
                    rooms.respawn(config, curriculum, block, fleet, row, lane)
    rooms.aim(config, curriculum, block, agents)
    block.steps += 1
    rooms.take_snapshot(config, block, fleet)
    for index in range(block.count):
        at = (first + index) * LANES
        observe(config, block, drones, index, agents[index], fleet.views[first + index])
        _hand_out(block, out.observation[at : at + LANES])
        for lane in range(LANES):
            rewards.privileged_obs(block, drones[index], agents[index], lane)
        _hand_out(block, out.privileged[at : at + LANES])


@kernel
def _step_share(
    model: Model,
    air: tuple[Real, ...],
    others: tuple[Any, ...],
    curriculum: Curriculum,
    level: float,
    fleet: Fleet,
    actions: Array,
    out: BatchStep,
    share: int,
    shares: int,
) -> None:
    config = Config(Airframe(model, *air), *others)
    for number in range(len(fleet.blocks)):
        block = fleet.blocks[number]
        if (block.first + block.count // 2) * shares // len(fleet.drones) == np.int64(share):
            _step_block(config, curriculum, level, block, fleet, actions, out)


@parallel_kernel
def step_shares(
    model: Model,
    air: tuple[Real, ...],
    others: tuple[Any, ...],
    curriculum: Curriculum,
    level: float,
    fleet: Fleet,
    actions: Array,
    out: BatchStep,
    shares: int,
) -> None:
    """The config travels in pieces: Numba's threads cannot be handed a tuple within a tuple."""
    for share in numba.prange(shares):
        _step_share(model, air, others, curriculum, level, fleet, actions, out, share, shares)
