"""Beginning an episode in a lane: a fresh layout, or the replay of a collision."""

import numpy as np

from alight.flight.states import ROTORS
from alight.geometry import Array
from alight.quadrotor.scalars import ONE, ZERO, f32
from alight.quadrotor.vectors import add, dot, length, scale, subtract
from alight.tasks.swarm.scenarios import FASTEST_GOAL, KEY_SECONDS, KEYS
from alight_sim.jit import Record, kernel
from alight_sim.quadrotor.fast.onboard import forget, place
from alight_sim.quadrotor.fast.records import LANES, bits_of, get3, put3, put4
from alight_sim.randomness import normal, random_bits, uniform
from alight_sim.swarm.curriculum import MOST_PRISMS, Curriculum, X
from alight_sim.swarm.records import AGENT_ROWS, DRONE_ROWS, REPLAYS, SNAPSHOTS, Config, Fleet

_SNAPSHOT_SECONDS = 0.6  # So a replay begins 1.2 to 1.8 s before its collision.
_REPLAY_SECONDS, _REPLAYS_OF_EACH = 2.6, 4
_ROOM = DRONE_ROWS + AGENT_ROWS
_NOWHERE, _NO_ACTION = f32(1e4), (ZERO,) * 4


@kernel
def pick(block: Record, count: int) -> int:
    return int(uniform(block) * count)


@kernel
def aim(config: Config, curriculum: Curriculum, block: Record, agents: Array) -> None:
    """The twin of Flight.goals_at."""
    for lane in range(LANES):
        keys = min(block.age[lane] * config.seconds / KEY_SECONDS, KEYS - 1.001)
        block.since_key[lane] = (keys - int(keys)) * KEY_SECONDS
        if int(keys) != block.key[lane]:
            block.key[lane] = int(keys)
            _read_key(curriculum, block, agents, lane)
    for index in range(len(agents)):
        agent = agents[index]
        for lane in range(LANES):
            way = scale(get3(agent.goal_velocity, lane), block.since_key[lane])
            put3(agent.goal, lane, add(get3(agent.key_goal, lane), way))


@kernel
def _read_key(curriculum: Curriculum, block: Record, agents: Array, lane: int) -> None:
    key, first = block.key[lane], curriculum.layouts[block.layout[lane]].first_drone
    for index in range(len(agents)):
        goals = curriculum.goals[first + index]
        before, after = goals[key], goals[key + 1]
        way = after[0] - before[0], after[1] - before[1], after[2] - before[2]
        way = scale(way, ONE if length(way) <= FASTEST_GOAL * KEY_SECONDS else ZERO)
        put3(agents[index].goal_velocity, lane, scale(way, f32(1 / KEY_SECONDS)))
        put3(agents[index].key_goal, lane, (before[0], before[1], before[2]))


@kernel
def _furnish(curriculum: Curriculum, block: Record, lane: int, number: int, age: int) -> None:
    layout = curriculum.layouts[number]
    block.layout[lane], block.age[lane], block.played[lane] = number, age, 0
    block.ceiling[lane], block.speed_limit[lane] = layout.ceiling, layout.speed_limit
    block.prism_count[lane], block.key[lane] = layout.prism_count, -1
    for prism in range(MOST_PRISMS):
        for column in range(5):
            block.prisms[prism, column, lane] = layout.prisms[prism, column]
        if prism >= layout.prism_count:
            block.prisms[prism, X, lane] = _NOWHERE


@kernel
def _launch(config: Config, block: Record, fleet: Fleet, row: int, lane: int, start: Array) -> None:
    """A new drone. Some are knocked about, as after a takeover or a gust."""
    drone, params = fleet.drones[row], config.robot_params[pick(block, len(config.robot_params))]
    bits = bits_of(fleet.drones, row)
    for value in range(len(params)):
        bits[value, lane] = params[value]
    place(drone, lane, config.air, block.clock, start, True)
    if config.is_rotor:
        drone.mode[lane] = ROTORS
    if uniform(block) < 0.25:
        for axis in range(3):
            drone.velocity[axis, lane] = 0.25 * normal(block)
            drone.rates[axis, lane] = 1.0 * normal(block)
    for effort in range(len(config.resting_efforts)):
        fleet.agents[row].efforts[effort, lane] = config.resting_efforts[effort]
    put4(fleet.agents[row].action, lane, _NO_ACTION)


@kernel
def reset(
    config: Config, curriculum: Curriculum, level: float, block: Record, fleet: Fleet, lane: int
) -> None:
    """`level` is the share of the block's layouts, easiest first, that are open."""
    entry = pick(block, max(min(block.stored, REPLAYS), 1))
    for _ in range(REPLAYS):
        entry = entry if block.replays_left[entry] else (entry + 1) % REPLAYS
    block.is_replay[lane] = block.replays_left[entry] > 0 and uniform(block) < config.replay_share
    if block.is_replay[lane]:
        _replay(config, curriculum, block, fleet, lane, entry)
        return
    number = block.first_layout + int(level * pick(block, block.layouts))
    _furnish(curriculum, block, lane, number, 0)
    layout, wind = curriculum.layouts[number], config.winds[pick(block, len(config.winds))]
    block.ends_at[lane] = int(layout.seconds / config.seconds)
    for index in range(block.count):
        row = block.first + index
        _launch(config, block, fleet, row, lane, curriculum.starts[layout.first_drone + index])
        put3(fleet.drones[row].wind, lane, (wind[0], wind[1], wind[2]))


@kernel
def respawn(
    config: Config, curriculum: Curriculum, block: Record, fleet: Fleet, row: int, lane: int
) -> None:
    """After a crash: at whichever of a few of the layout's starts is farthest from the others."""
    first, best, most_room = curriculum.layouts[block.layout[lane]].first_drone, 0, -ONE
    for _ in range(4):
        index, room = pick(block, block.count), _NOWHERE
        start = curriculum.starts[first + index]
        for other in range(block.first, block.first + block.count):
            gap = subtract(get3(fleet.drones[other].position, lane), (start[0], start[1], start[2]))
            room = room if other == row else min(room, dot(gap, gap))
        if room > most_room:
            best, most_room = index, room
    _launch(config, block, fleet, row, lane, curriculum.starts[first + best])


@kernel
def _snapshot_steps(config: Config) -> int:
    return round(_SNAPSHOT_SECONDS / config.seconds)


@kernel
def take_snapshot(config: Config, block: Record, fleet: Fleet) -> None:
    """If one is due."""
    number, remainder = divmod(block.steps, _snapshot_steps(config))
    for row in range(block.first, block.first + block.count * (remainder == 0)):
        snapshot = fleet.snapshots[row, number % SNAPSHOTS]
        drone, agent = bits_of(fleet.drones, row), bits_of(fleet.agents, row)
        for value in range(_ROOM):
            source = drone[value] if value < DRONE_ROWS else agent[value - DRONE_ROWS]
            for lane in range(LANES):
                snapshot[value, lane] = source[lane]
        for lane in range(LANES):
            snapshot[_ROOM, lane], snapshot[_ROOM + 1, lane] = block.layout[lane], block.age[lane]


@kernel
def store_collision(config: Config, block: Record, fleet: Fleet, lane: int) -> None:
    """Keeps the oldest snapshot for replay, if that is of this episode."""
    if block.played[lane] <= SNAPSHOTS * _snapshot_steps(config) or block.is_replay[lane]:
        return
    oldest, entry = (block.steps // _snapshot_steps(config) + 1) % SNAPSHOTS, block.stored % REPLAYS
    block.stored += 1
    block.replays_left[entry] = _REPLAYS_OF_EACH
    for row in range(block.first, block.first + block.count):
        for value in range(fleet.replays.shape[2]):
            fleet.replays[row, entry, value] = fleet.snapshots[row, oldest, value, lane]


@kernel
def _replay(
    config: Config, curriculum: Curriculum, block: Record, fleet: Fleet, lane: int, entry: int
) -> None:
    block.replays_left[entry] -= 1
    for row in range(block.first, block.first + block.count):
        stored = fleet.replays[row, entry]
        drone, agent = bits_of(fleet.drones, row), bits_of(fleet.agents, row)
        for value in range(DRONE_ROWS):
            drone[value, lane] = stored[value]
        for value in range(AGENT_ROWS):
            agent[value, lane] = stored[DRONE_ROWS + value]
        fleet.drones[row].random[lane] = np.uint32(random_bits(block))
        forget(fleet.drones[row], lane, block.clock)
        put4(fleet.agents[row].action, lane, _NO_ACTION)
    stored = fleet.replays[block.first, entry]
    _furnish(curriculum, block, lane, int(stored[_ROOM]), int(stored[_ROOM + 1]))
    block.ends_at[lane] = block.age[lane] + int(_REPLAY_SECONDS / config.seconds)
