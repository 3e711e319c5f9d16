"""One tick of a ground robot. Every simulator shares the drivetrain, odometry and walkers;
`roll` is the fast one's whole physics."""

import math

from alight.plant import TICK
from alight_sim.ground.fast.contact import clearance
from alight_sim.ground.fast.records import QUEUE_TICKS
from alight_sim.ground.fast.scene import Scene
from alight_sim.jit import Record, kernel
from alight_sim.randomness import normal, uniform

_PERSONAL_SPACE = 0.2  # Metres that walkers keep from a robot's turning circle.
_FASTEST_WALKER = 1.5
_VELOCITY_NOISE = 0.02  # Of odometry's velocities, as a share of them.


@kernel
def _put_walker(arena: Record, body: Record, i: int, phase: float) -> float:
    """Phase 0 to 1 is the way there, and 1 to 2 back. Returns the gap to the robot's centre."""
    path, share = arena.walkers[i], 1 - abs(1 - phase)
    x, y = path[0] + share * (path[2] - path[0]), path[1] + share * (path[3] - path[1])
    body.walker_phases[i] = phase
    body.walkers[i, 0], body.walkers[i, 1], body.walkers[i, 2] = x, y, path[4]
    return math.hypot(x - body.x, y - body.y) - path[4]


@kernel
def place(scene: Scene, body: Record, params: Record, x: float, y: float, yaw: float) -> None:
    """At rest at a pose of the arena `body.arena`, with a scan due there."""
    body.x = body.odom_x = body.scan_x = x
    body.y = body.odom_y = body.scan_y = y
    body.yaw = body.odom_yaw = body.scan_yaw = yaw
    body.speed = body.sideways = body.drive_speed = body.odom_speed = 0.0
    body.turn_rate = body.drive_turn_rate = body.odom_turn_rate = 0.0
    body.tick, body.touched, body.clearance = 0, False, 0.0
    body.next_scan = params.scan_period * uniform(body)
    for slot in range(QUEUE_TICKS):
        body.queue[slot, 0] = body.queue[slot, 1] = 0.0
    arena = scene.arenas[body.arena]
    body.walker_count = arena.walker_count
    room = params.outer_radius + _PERSONAL_SPACE
    for i in range(body.walker_count):
        for _ in range(32):
            if _put_walker(arena, body, i, 2 * uniform(body)) > room:
                break


@kernel
def move_walkers(scene: Scene, body: Record, params: Record) -> None:
    arena = scene.arenas[body.arena]
    for i in range(body.walker_count):
        path, phase = arena.walkers[i], body.walker_phases[i]
        stride = path[5] * TICK / max(math.hypot(path[2] - path[0], path[3] - path[1]), 1e-6)
        before = _put_walker(arena, body, i, phase)
        after = _put_walker(arena, body, i, (phase + stride) % 2)
        if after < min(before, params.outer_radius + _PERSONAL_SPACE):
            _put_walker(arena, body, i, 2 - phase)


@kernel
def _approach(value: float, target: float, gain: float, acceleration: float) -> float:
    return value + min(max((target - value) * gain, -acceleration * TICK), acceleration * TICK)


@kernel
def drive_wheels(
    body: Record, params: Record, speed: float, turn_rate: float
) -> tuple[float, float]:
    """Takes this tick's command through delay, limits and lag. Returns the speeds of the left and
    right rims, as the robot believes them to be."""
    slot = body.queue[body.tick % QUEUE_TICKS]
    slot[0] = min(max(speed, -params.top_speed), params.top_speed)
    slot[1] = min(max(turn_rate, -params.top_turn_rate), params.top_turn_rate)
    due = body.queue[(body.tick - params.delay_ticks) % QUEUE_TICKS]
    excess = max((abs(due[0]) + abs(due[1]) * params.track / 2) / params.top_wheel_speed, 1.0)
    body.drive_speed = _approach(
        body.drive_speed, due[0] / excess, params.lag_gain, params.acceleration
    )
    body.drive_turn_rate = _approach(
        body.drive_turn_rate, due[1] / excess, params.lag_gain, params.turn_acceleration
    )
    difference = body.drive_turn_rate * params.track / 2
    return body.drive_speed - difference, body.drive_speed + difference


@kernel
def _skid(
    body: Record, params: Record, speed: float, turn_rate: float
) -> tuple[float, float, float]:
    """The body's speed, sideways speed and turn rate, from those that its wheels aim for. Tyres
    that already slide drag the body along instead of holding it, and speeding up loads the rear
    ones, about which the robot then pivots."""
    gain = TICK / (TICK + params.skid * abs(turn_rate))
    # What the body would do by its momentum alone, seen from its turning frame.
    coasting = body.speed + body.sideways * body.turn_rate * TICK
    drifting = body.sideways - body.speed * body.turn_rate * TICK
    speed = coasting + gain * (speed - coasting)
    turn_rate = body.turn_rate + gain * (turn_rate - body.turn_rate)
    pivot = params.skid * (speed - coasting) / TICK
    pivot = min(max(pivot, -params.half_wheelbase), params.half_wheelbase)
    return speed, drifting + gain * (pivot * turn_rate - drifting), turn_rate


@kernel
def roll(scene: Scene, body: Record, params: Record, left: float, right: float) -> bool:
    """Moves the body by its wheels. Against an obstacle they stall, and it returns False."""
    left, right = left * params.left_scale, right * params.right_scale
    speed = params.grip * (left + right) / 2
    turn_rate = params.grip * (right - left) / params.true_track
    sideways = 0.0
    if params.skid:
        speed, sideways, turn_rate = _skid(body, params, speed, turn_rate)
    yaw, heading = body.yaw + turn_rate * TICK, body.yaw + turn_rate * TICK / 2
    cos, sin = TICK * math.cos(heading), TICK * math.sin(heading)
    x, y = body.x + speed * cos - sideways * sin, body.y + speed * sin + sideways * cos
    # The world is only searched once the robot could have used up the room that it last had.
    closing = abs(speed) + abs(sideways) + abs(turn_rate) * params.outer_radius
    body.clearance -= (closing + (_FASTEST_WALKER if body.walker_count else 0.0)) * TICK
    if body.clearance <= 0:
        body.clearance = clearance(scene, body, params, x, y, yaw)
    if body.clearance <= 0:
        body.touched = True
        body.speed = body.sideways = body.turn_rate = body.drive_speed = body.drive_turn_rate = 0.0
        return False
    body.x, body.y, body.yaw = x, y, yaw
    body.speed, body.sideways, body.turn_rate = speed, sideways, turn_rate
    return True


@kernel
def finish_tick(body: Record, params: Record, left: float, right: float) -> bool:
    """Integrates odometry from the rims' measured speeds. Returns whether a scan falls due."""
    speed = (left + right) / 2
    turn_rate = body.turn_rate if params.gyro else (right - left) / params.track
    turn_rate += params.drift * speed
    heading = body.odom_yaw + turn_rate * TICK / 2
    body.odom_x += speed * TICK * math.cos(heading)
    body.odom_y += speed * TICK * math.sin(heading)
    body.odom_yaw += turn_rate * TICK
    body.odom_speed = speed * (1 + _VELOCITY_NOISE * normal(body))
    body.odom_turn_rate = turn_rate * (1 + _VELOCITY_NOISE * normal(body))
    body.tick += 1
    if body.tick * TICK < body.next_scan:
        return False
    body.next_scan += params.scan_period
    body.scan_x, body.scan_y, body.scan_yaw = body.x, body.y, body.yaw
    return True


@kernel
def tick(scene: Scene, body: Record, params: Record, speed: float, turn_rate: float) -> bool:
    """One tick of the fast simulator. Returns whether a scan falls due."""
    move_walkers(scene, body, params)
    left, right = drive_wheels(body, params, speed, turn_rate)
    if not roll(scene, body, params, left, right):
        left = right = 0.0
    return finish_tick(body, params, left, right)
