"""The nav task's training episodes, compiled: starts, observations, rewards and ends."""

import math
from typing import NamedTuple

import numba
import numpy as np

from alight.environment import BatchStep
from alight.geometry import Array
from alight.tasks.nav.outcome import ARRIVAL_RADIUS
from alight.tasks.nav.task import HALF_NEAR, REMEMBERED_COMMANDS
from alight_sim.episode_stats import COLLISION, RUNNING, SUCCESS, TIMEOUT
from alight_sim.ground.fast import lidar, motion
from alight_sim.ground.fast.contact import FAR, clearance
from alight_sim.ground.fast.records import record_type
from alight_sim.ground.fast.scene import Scene
from alight_sim.jit import Record, kernel, parallel_kernel
from alight_sim.nav import twin
from alight_sim.nav.curriculum import STARTS, Curriculum
from alight_sim.randomness import normal, uniform

PRIVILEGED = 10

# A step along the true route at top speed earns _PROGRESS; arriving is worth as much as driving
# on for ever, so that the policy never puts it off.
_PROGRESS = 0.1
_ARRIVAL = 5.0
_CRASH = -8.0
_CROWDING = -0.2  # At no clearance; it fades to nothing at...
_ROOM, _ROOM_PER_SPEED = 0.1, 0.11  # ...this many metres, and more for each m/s.
_JERK = -0.02  # Times the squared change of the action.
_ARRIVAL_SPEED = 0.5
_LOCALISATION_ERROR = 0.02

EPISODE = record_type(
    "error_x error_y replan_chance",
    ("outset", "f8", 4),
    (("params", "specimen"), "i8"),  # Its title, and its name in checkpoints.
    ("fan", "i8"),
    ("cell", "i8"),
    ("steps", "i8"),
    ("outcome", "i8"),
    ("action", "f8", 2),
    ("sent", "f8", (REMEMBERED_COMMANDS, 2)),
)
"""How far the robot's idea of its position is off; how often its route is planned afresh;
where the control period began and the offset to its true waypoint, in the grid's frame; which
robot and beam pattern it has; the cell of its route that it has reached; and its last commands."""


class Config(NamedTuple):
    """The task's settings, and the robots and beam patterns that episodes draw from."""

    ticks: int
    longest_episode: int
    sight: float
    lookaheads: Array
    action_limits: Array
    """(2, 2): low and high of each output."""
    ramps: Array
    robot_params: Array
    fans: Array
    rays: Array
    """(fans, 2, beams)"""
    sectors: Array
    """(fans, beams)"""
    sector_count: int


@kernel
def _length(x: float, y: float) -> float:
    """math.hypot guards against overflow, at ten times the cost."""
    return math.sqrt(x * x + y * y)


@kernel
def _in_grid(layout: Record, body: Record) -> tuple[float, float]:
    cos, sin = layout.origin_cos, layout.origin_sin
    dx, dy = body.x - layout.origin_x, body.y - layout.origin_y
    return cos * dx + sin * dy, cos * dy - sin * dx


@kernel
def reset(
    scene: Scene,
    curriculum: Curriculum,
    config: Config,
    level: float,
    body: Record,
    episode: Record,
) -> None:
    """`level` is the share of the layouts, and of each one's starts, that is open."""
    body.arena = int(uniform(body) * level * len(curriculum.layouts))
    layout = curriculum.layouts[body.arena]
    episode.params = int(uniform(body) * len(config.robot_params))
    episode.fan = int(uniform(body) * len(config.fans))
    episode.cell = layout.starts[int(uniform(body) * level * STARTS)]
    episode.error_x = _LOCALISATION_ERROR * normal(body)
    episode.error_y = _LOCALISATION_ERROR * normal(body)
    episode.replan_chance = 0.5 * uniform(body) ** 2
    episode.steps = 0
    for age in range(REMEMBERED_COMMANDS):
        episode.sent[age, 0] = episode.sent[age, 1] = 0.0
    x, y = twin.cell_centre(layout, episode.cell)
    cos, sin = layout.origin_cos, layout.origin_sin
    x, y = layout.origin_x + cos * x - sin * y, layout.origin_y + sin * x + cos * y
    motion.place(scene, body, config.robot_params[episode.params], x, y, math.tau * uniform(body))


@kernel
def send(config: Config, episode: Record, action: Array) -> float:
    """Ramps the episode's command towards the action. Returns the action's squared change."""
    jerk = 0.0
    for axis in range(2):
        for age in range(REMEMBERED_COMMANDS - 1, 0, -1):
            episode.sent[age, axis] = episode.sent[age - 1, axis]
        clipped = min(max(action[axis], -1.0), 1.0)
        low, high = config.action_limits[axis, 0], config.action_limits[axis, 1]
        change = low + (clipped + 1) / 2 * (high - low) - episode.sent[0, axis]
        episode.sent[0, axis] += min(max(change, -config.ramps[axis]), config.ramps[axis])
        jerk += (clipped - episode.action[axis]) ** 2 if episode.steps else 0.0
        episode.action[axis] = clipped
    episode.steps += 1
    return jerk


@kernel
def _outcome(config: Config, layout: Record, body: Record, episode: Record) -> int:
    (x, y), (goal_x, goal_y) = _in_grid(layout, body), twin.cell_centre(layout, layout.goal)
    distance = _length(x + episode.error_x - goal_x, y + episode.error_y - goal_y)
    if body.touched:
        return COLLISION
    if distance < ARRIVAL_RADIUS and abs(body.speed) < _ARRIVAL_SPEED:
        return SUCCESS
    return TIMEOUT if episode.steps >= config.longest_episode else RUNNING


@kernel
def _scan(
    scene: Scene, config: Config, body: Record, episode: Record, scratch: Array, observation: Array
) -> None:
    batch, ranges = scratch[:-1], scratch[-1]
    params, fan = config.robot_params[episode.params], config.fans[episode.fan]
    lidar.cast(scene, body, params, fan, config.rays[episode.fan], config.sight, batch, ranges)
    sense(config, body, episode, ranges, observation)


@kernel
def sense(config: Config, body: Record, episode: Record, ranges: Array, observation: Array) -> None:
    """The observation's nearness, from the exact ranges of the episode's fan, which it spoils."""
    params, fan = config.robot_params[episode.params], config.fans[episode.fan]
    rays, nearness = config.rays[episode.fan], observation[: config.sector_count]
    lidar.corrupt(body, params, fan.count, config.sight, ranges)
    sectors = config.sectors[episode.fan]
    twin.sector_nearness(params, fan, rays, sectors, config.sight, ranges, nearness)


@kernel
def _bearing(cos: float, sin: float, dx: float, dy: float, lookahead: float) -> tuple[float, float]:
    """An offset in the grid's frame as the policy sees it: in base_link, and at most 1 long."""
    length = max(_length(dx, dy), lookahead)
    return (cos * dx + sin * dy) / length, (cos * dy - sin * dx) / length


@kernel
def observe(
    curriculum: Curriculum,
    config: Config,
    body: Record,
    episode: Record,
    observation: Array,
    privileged: Array,
) -> None:
    """NavTask.observe, for all but the nearness; and what only the critic sees."""
    layout, routes = curriculum.layouts[body.arena], curriculum.mapped_routes
    cos, sin = math.cos(body.yaw - layout.origin_yaw), math.sin(body.yaw - layout.origin_yaw)
    x, y = _in_grid(layout, body)
    cell, near = twin.cell_at(layout, x, y), config.lookaheads[0]
    to_x, to_y = twin.ahead(layout, curriculum.true_routes, cell, near)
    outset = episode.outset
    outset[0], outset[1], outset[2], outset[3] = x, y, to_x - x, to_y - y
    privileged[0], privileged[1] = _bearing(cos, sin, to_x - x, to_y - y, near)
    _privileged_obs(config, body, episode, privileged)

    x, y = x + episode.error_x, y + episode.error_y
    here = twin.cell_at(layout, x, y)
    if uniform(body) < episode.replan_chance and twin.leads_on(layout, routes, here):
        episode.cell = here
    episode.cell = twin.follow(layout, routes, episode.cell, x, y)
    at = config.sector_count
    for lookahead in config.lookaheads:
        to_x, to_y = twin.ahead(layout, routes, episode.cell, lookahead)
        observation[at], observation[at + 1] = _bearing(cos, sin, to_x - x, to_y - y, lookahead)
        at += 2
    observation[at], observation[at + 1] = body.odom_speed, body.odom_turn_rate
    for axis in range(2):
        for age in range(REMEMBERED_COMMANDS):
            observation[at + 2 + axis * REMEMBERED_COMMANDS + age] = episode.sent[age, axis]


@kernel
def _privileged_obs(config: Config, body: Record, episode: Record, privileged: Array) -> None:
    params = config.robot_params[episode.params]
    privileged[2] = 4 * HALF_NEAR / (HALF_NEAR + body.clearance) - 2
    privileged[3] = params.delay_ticks / 3 - 1
    privileged[4] = 3 * params.lag_gain - 1
    privileged[5] = 2 * params.acceleration / config.robot_params[0].acceleration - 2
    privileged[6] = 2 * params.turn_acceleration / config.robot_params[0].turn_acceleration - 2
    privileged[7] = 5 * (params.true_track / params.track - 1)
    privileged[8], privileged[9] = 20 * params.skid, 5 * body.sideways


@kernel
def compute_reward(
    scene: Scene, curriculum: Curriculum, config: Config, body: Record, episode: Record, jerk: float
) -> float:
    """Sets the outcome of the control period that has just been driven, and returns its reward."""
    layout, params = curriculum.layouts[body.arena], config.robot_params[episode.params]
    body.clearance = clearance(scene, body, params, body.x, body.y, body.yaw)
    x, y, dx, dy = episode.outset[0], episode.outset[1], episode.outset[2], episode.outset[3]
    new_x, new_y = _in_grid(layout, body)
    progress = _length(dx, dy) - _length(x + dx - new_x, y + dy - new_y)
    reward = _PROGRESS * progress / (config.action_limits[0, 1] * config.ticks * motion.TICK)
    room = min(_ROOM + _ROOM_PER_SPEED * abs(body.speed), FAR)
    reward += _JERK * jerk + _CROWDING * max(1 - body.clearance / room, 0.0)
    episode.outcome = _outcome(config, layout, body, episode)
    if episode.outcome == SUCCESS:
        reward += _ARRIVAL
    elif episode.outcome == COLLISION:
        reward += _CRASH
    return reward


@parallel_kernel
def step_all(
    scene: Scene,
    curriculum: Curriculum,
    config: Config,
    level: float,
    bodies: Array,
    episodes: Array,
    actions: Array,
    scratch: Array,
    result: BatchStep,
) -> None:
    """Steps every robot; one with negative `steps` only begins its first episode. The threads
    divide the robots into as many shares as `scratch` has lidar work spaces."""
    for share in numba.prange(len(scratch)):
        _step_share(
            scene, curriculum, config, level, bodies, episodes, actions, scratch, result, share
        )


@kernel
def _step_share(
    scene: Scene,
    curriculum: Curriculum,
    config: Config,
    level: float,
    bodies: Array,
    episodes: Array,
    actions: Array,
    scratch: Array,
    result: BatchStep,
    share: int,
) -> None:
    count, number = len(bodies), np.int64(share)
    for i in range(number * count // len(scratch), (number + 1) * count // len(scratch)):
        body, episode, scanned = bodies[i], episodes[i], False
        if episode.steps >= 0:
            jerk, params = send(config, episode, actions[i]), config.robot_params[episode.params]
            for _ in range(config.ticks):
                scanned |= motion.tick(scene, body, params, episode.sent[0, 0], episode.sent[0, 1])
            result.reward[i] = compute_reward(scene, curriculum, config, body, episode, jerk)
            result.terminated[i] = episode.outcome in (SUCCESS, COLLISION)
            result.truncated[i] = episode.outcome == TIMEOUT
        if episode.steps < 0 or episode.outcome != RUNNING:
            reset(scene, curriculum, config, level, body, episode)
            scanned = True
        if scanned:
            _scan(scene, config, body, episode, scratch[number], result.observation[i])
        observe(curriculum, config, body, episode, result.observation[i], result.privileged[i])
