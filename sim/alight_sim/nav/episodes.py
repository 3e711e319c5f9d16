"""The nav task's training episodes, compiled: starts, ends, and what terms and rewards read."""

import math
from typing import NamedTuple

import numba
import numpy as np

from alight.environment import BatchStep
from alight.geometry import Array
from alight.tasks.nav.outcome import ARRIVAL_RADIUS
from alight.tasks.nav.terms import HALF_NEAR, REMEMBERED_COMMANDS
from alight_sim.episode_stats import COLLISION, RUNNING, SUCCESS, TIMEOUT
from alight_sim.ground.fast import lidar, motion
from alight_sim.ground.fast.contact import clearance
from alight_sim.ground.fast.records import record_type
from alight_sim.ground.fast.scene import Scene
from alight_sim.jit import Record, kernel, parallel_kernel
from alight_sim.nav import twin
from alight_sim.nav.curriculum import STARTS, Curriculum
from alight_sim.nav.signals import Signals
from alight_sim.randomness import normal, uniform

PRIVILEGED = 10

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

    ticks: float
    """In a control period. Where that is no whole number, the periods differ by one."""
    longest_episode: int
    sight: float
    reach: float
    """How far the lidar needs to see."""
    lookaheads: Array
    goal_lookahead: float
    """0 for the goal itself."""
    places: Array
    """(2,): where forward and turn lie in an action."""
    action_limits: Array
    """(2, 2): low and high of forward, and of turn."""
    command_limits: Array
    """(2, 2): likewise the robot's own, to which the safety filter holds what is sent."""
    stride: float
    """The metres of a period at top speed."""
    ramps: Array
    robot_params: Array
    fans: Array
    rays: Array
    """(fans, 2, beams)"""
    sectors: Array
    """(fans, beams)"""
    orders: Array
    """(fans, any). This and the next two are Arcs and their Runs."""
    runs: Array
    tops: Array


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
    episode.action[0] = episode.action[1] = 0.0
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
        place = config.places[axis]
        clipped = min(max(action[place], -1.0), 1.0)
        low, high = config.action_limits[axis, 0], config.action_limits[axis, 1]
        change = low + (clipped + 1) / 2 * (high - low) - episode.sent[0, axis]
        ramped = episode.sent[0, axis] + min(max(change, -config.ramps[axis]), config.ramps[axis])
        least, most = config.command_limits[axis, 0], config.command_limits[axis, 1]
        episode.sent[0, axis] = min(max(ramped, least), most)
        jerk += (clipped - episode.action[place]) ** 2 if episode.steps else 0.0
        episode.action[place] = clipped
    episode.steps += 1
    return jerk


@kernel
def _outcome(config: Config, body: Record, episode: Record, distance: float) -> int:
    """`distance` is from the goal, as the robot believes it."""
    if body.touched:
        return COLLISION
    if distance < ARRIVAL_RADIUS and abs(body.speed) < _ARRIVAL_SPEED:
        return SUCCESS
    return TIMEOUT if episode.steps >= config.longest_episode else RUNNING


@kernel
def _scan(
    scene: Scene,
    config: Config,
    body: Record,
    episode: Record,
    scratch: Array,
    signals: Signals,
    i: int,
) -> None:
    batch, ranges = scratch[:-1], scratch[-1]
    params, fan = config.robot_params[episode.params], config.fans[episode.fan]
    lidar.cast(scene, body, params, fan, config.rays[episode.fan], config.reach, batch, ranges)
    sense(config, body, episode, ranges, signals, i)


@kernel
def sense(
    config: Config, body: Record, episode: Record, ranges: Array, signals: Signals, i: int
) -> None:
    """Robot i's signals of the scan, from the exact ranges of its fan, which it spoils."""
    params, number = config.robot_params[episode.params], episode.fan
    fan, rays, sectors = config.fans[number], config.rays[number], config.sectors[number]
    lidar.corrupt(body, params, fan.count, config.reach, ranges)
    arcs = config.orders[number], config.runs[number], config.tops
    twin.nearest_in_arcs(params, arcs[0], arcs[1], arcs[2], ranges, signals.arcs[i])
    if signals.nearness.shape[1]:
        twin.sector_nearness(params, fan, rays, sectors, config.sight, ranges, signals.nearness[i])


@kernel
def _turned(cos: float, sin: float, dx: float, dy: float) -> tuple[float, float]:
    """An offset in the grid's frame, in base_link."""
    return cos * dx + sin * dy, cos * dy - sin * dx


@kernel
def observe(
    curriculum: Curriculum,
    config: Config,
    body: Record,
    episode: Record,
    signals: Signals,
    i: int,
    privileged: Array,
) -> None:
    """Robot i's other signals, and what only the critic sees."""
    layout, routes = curriculum.layouts[body.arena], curriculum.mapped_routes
    cos, sin = math.cos(body.yaw - layout.origin_yaw), math.sin(body.yaw - layout.origin_yaw)
    x, y = _in_grid(layout, body)
    cell, near = twin.cell_at(layout, x, y), config.lookaheads[0]
    to_x, to_y = twin.ahead(layout, curriculum.true_routes, cell, near)
    outset, length = episode.outset, max(_length(to_x - x, to_y - y), near)
    outset[0], outset[1], outset[2], outset[3] = x, y, to_x - x, to_y - y
    privileged[0], privileged[1] = _turned(cos, sin, outset[2] / length, outset[3] / length)
    _privileged_obs(config, body, episode, privileged)

    x, y = x + episode.error_x, y + episode.error_y
    here = twin.cell_at(layout, x, y)
    if uniform(body) < episode.replan_chance and twin.leads_on(layout, routes, here):
        episode.cell = here
    episode.cell = twin.follow(layout, routes, episode.cell, x, y)
    for k, lookahead in enumerate(config.lookaheads):
        to_x, to_y = twin.ahead(layout, routes, episode.cell, lookahead)
        signals.route[i, k, 0], signals.route[i, k, 1] = _turned(cos, sin, to_x - x, to_y - y)
    to_x, to_y = twin.cell_centre(layout, layout.goal)
    if config.goal_lookahead:
        to_x, to_y = twin.ahead(layout, routes, episode.cell, config.goal_lookahead)
    signals.goal[i, 0], signals.goal[i, 1] = _turned(cos, sin, to_x - x, to_y - y)
    signals.velocity[i, 0], signals.velocity[i, 1] = body.odom_speed, body.odom_turn_rate
    for axis in range(2):
        signals.action[i, axis] = episode.action[axis]
        for age in range(REMEMBERED_COMMANDS):
            signals.commands[i, age, axis] = episode.sent[age, axis]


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
def conclude(
    scene: Scene,
    curriculum: Curriculum,
    config: Config,
    body: Record,
    episode: Record,
    jerk: float,
    step: Record,
) -> None:
    """Sets the outcome of the control period that has just been driven, and its TRANSITION."""
    layout, params = curriculum.layouts[body.arena], config.robot_params[episode.params]
    step.clearance = body.clearance = clearance(scene, body, params, body.x, body.y, body.yaw)
    old_x, old_y, dx, dy = (
        episode.outset[0],
        episode.outset[1],
        episode.outset[2],
        episode.outset[3],
    )
    (x, y), (goal_x, goal_y) = _in_grid(layout, body), twin.cell_centre(layout, layout.goal)
    step.progress = (_length(dx, dy) - _length(old_x + dx - x, old_y + dy - y)) / config.stride
    step.goal_distance = _length(goal_x - x, goal_y - y)
    step.approach = (_length(goal_x - old_x, goal_y - old_y) - step.goal_distance) / config.stride
    step.speed, step.turn_rate, step.action_change = body.speed, body.turn_rate, jerk
    believed = _length(x + episode.error_x - goal_x, y + episode.error_y - goal_y)
    outcome = episode.outcome = _outcome(config, body, episode, believed)
    step.arrived, step.collided = outcome == SUCCESS, outcome == COLLISION
    step.timed_out = outcome == TIMEOUT


@parallel_kernel
def step_all(
    scene: Scene,
    curriculum: Curriculum,
    config: Config,
    level: float,
    bodies: Array,
    episodes: Array,
    actions: Array,
    allowed: Array,
    scratch: Array,
    signals: Signals,
    result: BatchStep,
) -> None:
    """Steps every robot; one with negative `steps` only begins its first episode. The threads
    divide the robots into as many shares as `scratch` has lidar work spaces. If `allowed`
    (robots, 2) has any rows, they are the commands that a safety filter has made of the actions."""
    for share in numba.prange(len(scratch)):
        _step_share(
            scene,
            curriculum,
            config,
            level,
            bodies,
            episodes,
            actions,
            allowed,
            scratch,
            signals,
            result,
            share,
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
    allowed: Array,
    scratch: Array,
    signals: Signals,
    result: BatchStep,
    share: int,
) -> None:
    count, number = len(bodies), np.int64(share)
    for i in range(number * count // len(scratch), (number + 1) * count // len(scratch)):
        body, episode, scanned = bodies[i], episodes[i], False
        if episode.steps >= 0:
            jerk, params = send(config, episode, actions[i]), config.robot_params[episode.params]
            if len(allowed):
                episode.sent[0, 0], episode.sent[0, 1] = allowed[i, 0], allowed[i, 1]
            before, after = (episode.steps - 1) * config.ticks, episode.steps * config.ticks
            for _ in range(int(before), int(after)):
                scanned |= motion.tick(scene, body, params, episode.sent[0, 0], episode.sent[0, 1])
            conclude(scene, curriculum, config, body, episode, jerk, signals.transitions[i])
            result.terminated[i] = episode.outcome in (SUCCESS, COLLISION)
            result.truncated[i] = episode.outcome == TIMEOUT
        if episode.steps < 0 or episode.outcome != RUNNING:
            reset(scene, curriculum, config, level, body, episode)
            scanned = True
        if scanned:
            _scan(scene, config, body, episode, scratch[number], signals, i)
        observe(curriculum, config, body, episode, signals, i, result.privileged[i])
