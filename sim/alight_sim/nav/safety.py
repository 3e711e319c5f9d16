"""A compiled twin of the pilot's safety filter: a command passes only if the robot could still stop
after it. A test holds it near the pilot's.

Like the pilot, it knows the robot file and not the robot that was drawn from it. Unlike the pilot,
it follows only the drivetrain that stops latest, and takes the true world for what the lidar saw.
"""

import math
from typing import NamedTuple

from alight.geometry import Array
from alight.plant import TICK
from alight.robots.ground import Robot
from alight_sim.ground.fast.contact import FAR, clearance
from alight_sim.ground.fast.records import QUEUE_TICKS
from alight_sim.ground.fast.scene import Scene
from alight_sim.jit import Record, kernel
from alight_sim.nav.episodes import Config, send

_AT_REST, _LONGEST_STEP, _MOST_STEPS, _HALVINGS = 0.02, 0.25, 200, 3
_LEAST_SPREAD, _OVERSHOOT = 0.25, 1.1


class Model(NamedTuple):
    """What the filter expects of a robot, in SI units."""

    period: float
    delay_ticks: int
    lag: float
    skid: float
    acceleration: float
    turn_acceleration: float
    spread: float
    """It may speed up by this share more briskly than those two say, and brake as much less."""
    doubt: float
    """Seconds between the earliest answer to a command and the latest."""
    reaction: float
    steady_turn_rate: float
    """A faster turn would overshoot."""
    margin: float = 0.03
    straying: float = 0.025
    fanning: float = 0.2
    """Metres of margin for each metre ahead, and more for each radian of doubt in the heading."""
    tight_speed: float = 0.5
    speed_per_metre: float = 5.0
    """The top speed in a squeeze, and its rise with room."""


class State(NamedTuple):
    x: float
    y: float
    yaw: float
    speed: float
    turn_rate: float
    metres: float
    """Of the path so far."""
    slid: float


def model_of(robot: Robot, period: float) -> Model:
    mean, by, limits = robot.dynamics, robot.randomise, robot.limits
    spread, lag = max(by.acceleration, _LEAST_SPREAD), max(mean.lag + by.lag, 1e-3)
    braking = (1 - spread) * limits.turn_acceleration
    coasting = (mean.delay + by.delay + period + lag) * braking
    return Model(
        period=period,
        delay_ticks=min(round((mean.delay + by.delay) / TICK), QUEUE_TICKS - 1),
        lag=lag,
        skid=float(mean.skid + by.skid),
        acceleration=float(limits.acceleration),
        turn_acceleration=float(limits.turn_acceleration),
        spread=float(spread),
        doubt=2.0 * (by.delay + by.lag),
        reaction=period + mean.delay + mean.lag,
        steady_turn_rate=math.sqrt(coasting**2 + 2 * braking * _OVERSHOOT) - coasting,
    )


@kernel
def _approach(
    value: float, target: float, limit: float, spread: float, lag: float, seconds: float
) -> tuple[float, float]:
    """The value after that long, and its integral: a ramp, and then the lag's exponential."""
    limit *= 1 - spread if (target - value) * value < 0 else 1 + spread
    ramp = min(max(abs(target - value) / limit - lag, 0.0), seconds)
    left = value + math.copysign(limit * ramp, target - value) - target
    decay = math.exp((ramp - seconds) / lag)
    surplus = (value - target + left) / 2 * ramp + left * lag * (1 - decay)
    return target + left * decay, target * seconds + surplus


@kernel
def _advance(
    model: Model, params: Record, state: State, forward: float, turn: float, seconds: float
) -> State:
    excess = max((abs(forward) + abs(turn) * params.track / 2) / params.top_wheel_speed, 1.0)
    how = model.spread, model.lag + model.skid * abs(state.turn_rate), seconds
    speed, metres = _approach(state.speed, forward / excess, model.acceleration, *how)
    turn_rate, turned = _approach(state.turn_rate, turn / excess, model.turn_acceleration, *how)
    slant = model.skid * (turned / seconds) ** 2
    course = state.yaw + turned / 2 - math.copysign(slant, turned)
    x, y = state.x + metres * math.cos(course), state.y + metres * math.sin(course)
    so_far = state.metres + abs(metres), state.slid + slant * abs(metres)
    return State(x, y, state.yaw + turned, speed, turn_rate, *so_far)


@kernel
def _committed(model: Model, params: Record, body: Record) -> State:
    """Once the commands that are on their way have had their effect."""
    state = State(body.x, body.y, body.yaw, body.odom_speed, body.odom_turn_rate, 0.0, 0.0)
    ticks = 0
    for age in range(model.delay_ticks, 0, -1):
        slot, ticks = (body.tick - age) % QUEUE_TICKS, ticks + 1
        if age == 1 or ticks * TICK > model.period - TICK / 2 or _changes_after(body, slot):
            forward, turn = float(body.queue[slot, 0]), float(body.queue[slot, 1])
            state, ticks = _advance(model, params, state, forward, turn, ticks * TICK), 0
    return state


@kernel
def _changes_after(body: Record, slot: int) -> bool:
    queue, following = body.queue, (slot + 1) % QUEUE_TICKS
    return bool(queue[slot, 0] != queue[following, 0] or queue[slot, 1] != queue[following, 1])


@kernel
def _least_gap(
    scene: Scene,
    model: Model,
    params: Record,
    body: Record,
    state: State,
    forward: float,
    turn: float,
) -> float:
    """On the way to rest, if the command holds for a period. It is exact only within the margin."""
    arm, left, least, room = params.outer_radius, model.period, FAR, 0.0
    fastest = max(abs(turn), abs(state.turn_rate))
    fan = fastest * (model.doubt + model.spread * fastest / model.turn_acceleration)
    for _ in range(_MOST_STEPS):
        strayed = (model.straying + model.fanning * fan) * state.metres + state.slid
        if room - strayed < model.margin:
            room = clearance(scene, body, params, state.x, state.y, state.yaw)
            least = min(least, room - strayed) if room < FAR else least
        if left < 1e-6:
            forward, turn, left = 0.0, 0.0, 1e6
        sweep = max(abs(state.speed), abs(forward)) + max(abs(state.turn_rate), abs(turn)) * arm
        if sweep < _AT_REST or least <= 0:
            break
        seconds = min(left, _LONGEST_STEP, arm / 2 / sweep)
        state = _advance(model, params, state, forward, turn, seconds)
        left, room = left - seconds, room - sweep * seconds
    return least


@kernel
def _slowed_where_tight(
    scene: Scene, model: Model, params: Record, body: Record, forward: float, turn: float
) -> float:
    if abs(forward) <= model.tight_speed:
        return forward
    room = body.clearance
    for half in range(1, 3):
        metres, turned = forward * model.reaction * half / 2, turn * model.reaction * half / 2
        x = body.x + metres * math.cos(body.yaw + turned / 2)
        y = body.y + metres * math.sin(body.yaw + turned / 2)
        room = min(room, clearance(scene, body, params, x, y, body.yaw + turned))
    top = model.tight_speed + model.speed_per_metre * max(room, 0.0)
    return min(max(forward, -top), top) if room < FAR else forward


@kernel
def restrain(
    scene: Scene, model: Model, params: Record, body: Record, asked: Array
) -> tuple[float, float]:
    """The command (2,) itself; or slower with the same steering; or slower on the same arc."""
    steady = model.steady_turn_rate / max(abs(asked[1]), model.steady_turn_rate)
    turn = asked[1] * steady
    forward = _slowed_where_tight(scene, model, params, body, asked[0] * steady, turn)
    state = _committed(model, params, body)
    gap = _least_gap(scene, model, params, body, state, forward, turn)
    if gap >= model.margin:
        return forward, turn
    # Where even braking ends inside the margin, the robot may come no nearer than that.
    floor = max(
        min(model.margin, _least_gap(scene, model, params, body, state, 0.0, 0.0)) - 1e-4, 1e-6
    )
    if gap >= floor:
        return forward, turn
    steers, low, high = _least_gap(scene, model, params, body, state, 0.0, turn) >= floor, 0.0, 1.0
    for _ in range(_HALVINGS):
        share = (low + high) / 2
        steering = turn if steers else turn * share
        is_safe = _least_gap(scene, model, params, body, state, forward * share, steering) >= floor
        low, high = (share, high) if is_safe else (low, share)
    return forward * low, turn if steers else turn * low


@kernel
def restrain_all(
    scene: Scene,
    config: Config,
    model: Model,
    bodies: Array,
    episodes: Array,
    actions: Array,
    allowed: Array,
) -> None:
    """Writes the commands that pass into `allowed` (robots, 2). The `episodes` must be copies: it
    sends them the `actions`, so that they tell what was asked for."""
    for i in range(len(bodies)):
        episode = episodes[i]
        send(config, episode, actions[i])
        params = config.robot_params[episode.params]
        allowed[i, 0], allowed[i, 1] = restrain(scene, model, params, bodies[i], episode.sent[0])
