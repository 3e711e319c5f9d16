"""One step of every drone: act, fly, score, begin anew, observe."""

import numpy as np

from alight.environment import BatchStep
from alight.flight.vectors import HALF, ONE, ZERO, clamp, f32, length, subtract
from alight.geometry import Array
from alight.tasks.swarm.features import velocity_of
from alight.tasks.swarm.outcome import SUCCESS_RADIUS
from alight_sim.fast.compiling import kernel, threaded_kernel
from alight_sim.flight.forces import meet, move, push
from alight_sim.flight.onboard import drive_motors, sense, steer
from alight_sim.flight.records import LANES, PHYSICS_STEPS, SHORT_HISTORY, Record, get3, put3
from alight_sim.swarm import rewards, rooms
from alight_sim.swarm.lessons import Syllabus
from alight_sim.swarm.records import ARRIVED, CRASHED, FLYING, LATE, Fleet, Rules
from alight_sim.swarm.twin import observe, prism_gap

_FAR = f32(100.0)
_SECONDS_OF_A_CLOCK = 3.0


@kernel
def _act(rules: Rules, block: Record, drone: Record, agent: Record, actions: Array) -> None:
    for lane in range(LANES):
        for part in range(actions.shape[1]):
            agent.action[part, lane] = clamp(actions[lane, part], -ONE, ONE)
            drone.command[part, lane] = HALF + HALF * agent.action[part, lane]
        if not rules.is_rotor:
            speeds = rules.speed, rules.climb_speed, block.speed_limit[lane]
            put3(drone.command, lane, velocity_of(get3(agent.action, lane), *speeds))
        agent.closest_drone[lane] = agent.closest_thing[lane] = _FAR


@kernel
def _note_closest(rules: Rules, block: Record, drone: Record, agent: Record) -> None:
    """Within a step a drone can only reach the prisms that it last saw."""
    radius = rules.air.radius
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
def _fly(rules: Rules, block: Record, drones: Array, agents: Array) -> None:
    for _ in range(rules.ticks):
        for index in range(len(drones)):
            drone = drones[index]
            if not rules.is_rotor:
                steer(drone, rules.air, block.clock)
            drive_motors(drone, rules.air)
            for _ in range(PHYSICS_STEPS):
                push(drone, rules.air)
                move(drone)
        meet(drones, rules.air)
        sense(drones, rules.air, block.clock)
        for index in range(len(drones)):
            _note_closest(rules, block, drones[index], agents[index])


@kernel
def _remember(rules: Rules, agent: Record, lane: int) -> None:
    """The twin of SwarmTask.remember."""
    mean = ZERO
    for effort in range(len(rules.effort_blends)):
        action = agent.action[effort, lane] if effort < 4 else mean
        mean += f32(0.25) * action
        change = action - agent.efforts[effort, lane]
        agent.efforts[effort, lane] += rules.effort_blends[effort] * change


@kernel
def _score(rules: Rules, block: Record, fleet: Fleet, lane: int, out: BatchStep) -> bool:
    """Returns whether any drone of the lane has crashed."""
    is_over, any_crashed = block.age[lane] >= block.ends_at[lane], False
    for row in range(block.first, block.first + block.count):
        drone, agent, at = fleet.drones[row], fleet.agents[row], row * LANES + lane
        crashed = rewards.has_crashed(rules, drone, agent, lane)
        out.reward[at] = (
            rewards.CRASH if crashed else rewards.reward(rules, block, drone, agent, lane)
        )
        out.terminated[at], out.truncated[at] = crashed, is_over and not crashed
        _remember(rules, agent, lane)
        outcome = CRASHED if crashed else FLYING
        if is_over and not crashed:
            miss = length(subtract(get3(agent.goal, lane), get3(drone.position, lane)))
            outcome = ARRIVED if miss < SUCCESS_RADIUS else LATE
        agent.outcome[lane] = FLYING if block.is_replay[lane] else outcome
        any_crashed |= crashed
    return any_crashed


@kernel
def _step_block(
    rules: Rules,
    syllabus: Syllabus,
    level: float,
    block: Record,
    fleet: Fleet,
    actions: Array,
    out: BatchStep,
) -> None:
    first, last = block.first, block.first + block.count
    drones, agents, is_first = fleet.drones[first:last], fleet.agents[first:last], block.steps == 0
    # Neighbours seem to jump when the delay changes, so long delays change seldom.
    lifetime = _SECONDS_OF_A_CLOCK * rules.clocks[0].history / SHORT_HISTORY
    if block.steps % int(lifetime / rules.seconds) == 0:
        clock, drawn = block.clock, rules.clocks[rooms.pick(block, len(rules.clocks))]
        clock.sensor_delay, clock.radio_delay = drawn.sensor_delay, drawn.radio_delay
        clock.radio_period, clock.history = drawn.radio_period, drawn.history
    if not is_first:
        for row in range(first, last):
            own_actions = actions[row * LANES : (row + 1) * LANES]
            _act(rules, block, fleet.drones[row], fleet.agents[row], own_actions)
        _fly(rules, block, drones, agents)
    for lane in range(LANES):
        block.age[lane] += 1
        block.played[lane] += 1
        any_crashed = not is_first and _score(rules, block, fleet, lane, out)
        if any_crashed:
            rooms.store_collision(rules, block, fleet, lane)
        if is_first or block.age[lane] >= block.ends_at[lane]:
            rooms.begin(rules, syllabus, level, block, fleet, lane)
        elif any_crashed:
            for row in range(first, last):
                if out.terminated[row * LANES + lane]:
                    rooms.respawn(rules, syllabus, block, fleet, row, lane)
        rooms.aim(rules, syllabus, block, agents, lane)
    block.steps += 1
    rooms.take_snapshot(rules, block, fleet)
    for index in range(block.count):
        at = (first + index) * LANES
        observe(rules, block, drones, index, agents[index], out.observation[at : at + LANES])
        for lane in range(LANES):
            rewards.reveal(block, drones[index], agents[index], lane, out.privileged[at + lane])


@threaded_kernel
def step_blocks(
    numbers: Array,
    rules: Rules,
    syllabus: Syllabus,
    level: float,
    fleet: Fleet,
    actions: Array,
    out: BatchStep,
) -> None:
    for number in numbers:
        _step_block(rules, syllabus, level, fleet.blocks[number], fleet, actions, out)
