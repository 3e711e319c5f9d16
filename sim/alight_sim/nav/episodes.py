"""The nav task's training episodes, compiled: starts, observations, rewards and ends."""

import math
from typing import NamedTuple

import numba
import numpy as np

from alight.environment import BatchStep
from alight.geometry import Array
from alight.tasks.nav.outcome import ARRIVAL_RADIUS
from alight.tasks.nav.task import HALF_NEAR, REMEMBERED_COMMANDS
from alight_sim.ground.fast import lidar, motion
from alight_sim.ground.fast.contact import FAR, clearance
from alight_sim.ground.fast.records import Record, record_type
from alight_sim.ground.fast.scene import Scene
from alight_sim.jit import kernel, parallel_kernel
from alight_sim.nav import twin
from alight_sim.nav.lessons import STARTS, Syllabus
from alight_sim.randomness import normal, uniform

RUNNING, SUCCESS, COLLISION, TIMEOUT = range(4)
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
    ("specimen", "i8"),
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


class Rules(NamedTuple):
    """The task's settings, and the robots and beam patterns that episodes draw from."""

    ticks: int
    longest_episode: int
    sight: float
    lookaheads: Array
    action_limits: Array
    """(2, 2): low and high of each output."""
    ramps: Array
    specimens: Array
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
def _in_grid(lesson: Record, body: Record) -> tuple[float, float]:
    cos, sin = lesson.origin_cos, lesson.origin_sin
    dx, dy = body.x - lesson.origin_x, body.y - lesson.origin_y
    return cos * dx + sin * dy, cos * dy - sin * dx


@kernel
def begin(
    scene: Scene, syllabus: Syllabus, rules: Rules, level: float, body: Record, episode: Record
) -> None:
    """`level` is the share of the lessons, and of each one's starts, that is open."""
    body.arena = int(uniform(body) * level * len(syllabus.lessons))
    lesson = syllabus.lessons[body.arena]
    episode.specimen = int(uniform(body) * len(rules.specimens))
    episode.fan = int(uniform(body) * len(rules.fans))
    episode.cell = lesson.starts[int(uniform(body) * level * STARTS)]
    episode.error_x = _LOCALISATION_ERROR * normal(body)
    episode.error_y = _LOCALISATION_ERROR * normal(body)
    episode.replan_chance = 0.5 * uniform(body) ** 2
    episode.steps = 0
    for age in range(REMEMBERED_COMMANDS):
        episode.sent[age, 0] = episode.sent[age, 1] = 0.0
    x, y = twin.cell_centre(lesson, episode.cell)
    cos, sin = lesson.origin_cos, lesson.origin_sin
    x, y = lesson.origin_x + cos * x - sin * y, lesson.origin_y + sin * x + cos * y
    motion.place(scene, body, rules.specimens[episode.specimen], x, y, math.tau * uniform(body))


@kernel
def send(rules: Rules, episode: Record, action: Array) -> float:
    """Ramps the episode's command towards the action. Returns the action's squared change."""
    jerk = 0.0
    for axis in range(2):
        for age in range(REMEMBERED_COMMANDS - 1, 0, -1):
            episode.sent[age, axis] = episode.sent[age - 1, axis]
        clipped = min(max(action[axis], -1.0), 1.0)
        low, high = rules.action_limits[axis, 0], rules.action_limits[axis, 1]
        change = low + (clipped + 1) / 2 * (high - low) - episode.sent[0, axis]
        episode.sent[0, axis] += min(max(change, -rules.ramps[axis]), rules.ramps[axis])
        jerk += (clipped - episode.action[axis]) ** 2 if episode.steps else 0.0
        episode.action[axis] = clipped
    episode.steps += 1
    return jerk


@kernel
def _judge(rules: Rules, lesson: Record, body: Record, episode: Record) -> int:
    (x, y), (goal_x, goal_y) = _in_grid(lesson, body), twin.cell_centre(lesson, lesson.goal)
    distance = _length(x + episode.error_x - goal_x, y + episode.error_y - goal_y)
    if body.touched:
        return COLLISION
    if distance < ARRIVAL_RADIUS and abs(body.speed) < _ARRIVAL_SPEED:
        return SUCCESS
    return TIMEOUT if episode.steps >= rules.longest_episode else RUNNING


@kernel
def _scan(
    scene: Scene, rules: Rules, body: Record, episode: Record, scratch: Array, observation: Array
) -> None:
    batch, ranges = scratch[:-1], scratch[-1]
    specimen, fan = rules.specimens[episode.specimen], rules.fans[episode.fan]
    lidar.cast(scene, body, specimen, fan, rules.rays[episode.fan], rules.sight, batch, ranges)
    sense(rules, body, episode, ranges, observation)


@kernel
def sense(rules: Rules, body: Record, episode: Record, ranges: Array, observation: Array) -> None:
    """The observation's nearness, from the exact ranges of the episode's fan, which it spoils."""
    specimen, fan = rules.specimens[episode.specimen], rules.fans[episode.fan]
    rays, nearness = rules.rays[episode.fan], observation[: rules.sector_count]
    lidar.corrupt(body, specimen, fan.count, rules.sight, ranges)
    sectors = rules.sectors[episode.fan]
    twin.sector_nearness(specimen, fan, rays, sectors, rules.sight, ranges, nearness)


@kernel
def _bearing(cos: float, sin: float, dx: float, dy: float, lookahead: float) -> tuple[float, float]:
    """An offset in the grid's frame as the policy sees it: in base_link, and at most 1 long."""
    length = max(_length(dx, dy), lookahead)
    return (cos * dx + sin * dy) / length, (cos * dy - sin * dx) / length


@kernel
def observe(
    syllabus: Syllabus,
    rules: Rules,
    body: Record,
    episode: Record,
    observation: Array,
    privileged: Array,
) -> None:
    """NavTask.observe, for all but the nearness; and what only the critic sees."""
    lesson, routes = syllabus.lessons[body.arena], syllabus.mapped_routes
    cos, sin = math.cos(body.yaw - lesson.origin_yaw), math.sin(body.yaw - lesson.origin_yaw)
    x, y = _in_grid(lesson, body)
    cell, near = twin.cell_at(lesson, x, y), rules.lookaheads[0]
    to_x, to_y = twin.ahead(lesson, syllabus.true_routes, cell, near)
    outset = episode.outset
    outset[0], outset[1], outset[2], outset[3] = x, y, to_x - x, to_y - y
    privileged[0], privileged[1] = _bearing(cos, sin, to_x - x, to_y - y, near)
    _reveal(rules, body, episode, privileged)

    x, y = x + episode.error_x, y + episode.error_y
    here = twin.cell_at(lesson, x, y)
    if uniform(body) < episode.replan_chance and twin.leads_on(lesson, routes, here):
        episode.cell = here
    episode.cell = twin.follow(lesson, routes, episode.cell, x, y)
    at = rules.sector_count
    for lookahead in rules.lookaheads:
        to_x, to_y = twin.ahead(lesson, routes, episode.cell, lookahead)
        observation[at], observation[at + 1] = _bearing(cos, sin, to_x - x, to_y - y, lookahead)
        at += 2
    observation[at], observation[at + 1] = body.odom_speed, body.odom_turn_rate
    for axis in range(2):
        for age in range(REMEMBERED_COMMANDS):
            observation[at + 2 + axis * REMEMBERED_COMMANDS + age] = episode.sent[age, axis]


@kernel
def _reveal(rules: Rules, body: Record, episode: Record, privileged: Array) -> None:
    specimen = rules.specimens[episode.specimen]
    privileged[2] = 4 * HALF_NEAR / (HALF_NEAR + body.clearance) - 2
    privileged[3] = specimen.delay_ticks / 3 - 1
    privileged[4] = 3 * specimen.lag_gain - 1
    privileged[5] = 2 * specimen.acceleration / rules.specimens[0].acceleration - 2
    privileged[6] = 2 * specimen.turn_acceleration / rules.specimens[0].turn_acceleration - 2
    privileged[7] = 5 * (specimen.true_track / specimen.track - 1)
    privileged[8], privileged[9] = 20 * specimen.skid, 5 * body.sideways


@kernel
def appraise(
    scene: Scene, syllabus: Syllabus, rules: Rules, body: Record, episode: Record, jerk: float
) -> float:
    """Sets the outcome of the control period that has just been driven, and returns its reward."""
    lesson, specimen = syllabus.lessons[body.arena], rules.specimens[episode.specimen]
    body.clearance = clearance(scene, body, specimen, body.x, body.y, body.yaw)
    x, y, dx, dy = episode.outset[0], episode.outset[1], episode.outset[2], episode.outset[3]
    new_x, new_y = _in_grid(lesson, body)
    progress = _length(dx, dy) - _length(x + dx - new_x, y + dy - new_y)
    reward = _PROGRESS * progress / (rules.action_limits[0, 1] * rules.ticks * motion.TICK)
    room = min(_ROOM + _ROOM_PER_SPEED * abs(body.speed), FAR)
    reward += _JERK * jerk + _CROWDING * max(1 - body.clearance / room, 0.0)
    episode.outcome = _judge(rules, lesson, body, episode)
    if episode.outcome == SUCCESS:
        reward += _ARRIVAL
    elif episode.outcome == COLLISION:
        reward += _CRASH
    return reward


@kernel
def _earn(
    scene: Scene, syllabus: Syllabus, rules: Rules, body: Record, episode: Record, action: Array
) -> tuple[float, bool]:
    """Takes the action and judges it. Returns the reward, and whether a scan is due."""
    jerk = send(rules, episode, action)
    specimen, scanned = rules.specimens[episode.specimen], False
    for _ in range(rules.ticks):
        scanned |= motion.tick(scene, body, specimen, episode.sent[0, 0], episode.sent[0, 1])
    return appraise(scene, syllabus, rules, body, episode, jerk), scanned


@parallel_kernel
def step_all(
    scene: Scene,
    syllabus: Syllabus,
    rules: Rules,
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
            scene, syllabus, rules, level, bodies, episodes, actions, scratch, result, share
        )


@kernel
def _step_share(
    scene: Scene,
    syllabus: Syllabus,
    rules: Rules,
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
            result.reward[i], scanned = _earn(scene, syllabus, rules, body, episode, actions[i])
            result.terminated[i] = episode.outcome in (SUCCESS, COLLISION)
            result.truncated[i] = episode.outcome == TIMEOUT
        if episode.steps < 0 or episode.outcome != RUNNING:
            begin(scene, syllabus, rules, level, body, episode)
            scanned = True
        if scanned:
            _scan(scene, rules, body, episode, scratch[number], result.observation[i])
        observe(syllabus, rules, body, episode, result.observation[i], result.privileged[i])
