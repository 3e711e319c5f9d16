"""The parts of a nav step, for robots that a physics engine moves. They draw the same random
numbers as `episodes.step_all`, so a seed gives both the same episodes and the same noise."""

import math
from typing import NamedTuple

from alight.geometry import Array
from alight.plant import TICK
from alight_sim.ground.fast import motion
from alight_sim.ground.fast.contact import clearance
from alight_sim.ground.fast.records import record_type
from alight_sim.ground.fast.scene import Scene
from alight_sim.jit import Record, kernel
from alight_sim.nav import episodes as nav
from alight_sim.nav.curriculum import Curriculum
from alight_sim.nav.episodes import Config
from alight_sim.nav.signals import Signals

PERIOD = record_type("jerk", ("scanned", "?"))
"""The control period under way: its action's squared change, and if a scan is due."""


class Robots(NamedTuple):
    """BODY, EPISODE and PERIOD records, one of each a robot."""

    bodies: Array
    episodes: Array
    periods: Array


@kernel
def reset(
    scene: Scene, curriculum: Curriculum, config: Config, level: float, robots: Robots, rows: Array
) -> None:
    for i in rows:
        nav.reset(scene, curriculum, config, level, robots.bodies[i], robots.episodes[i])
        robots.periods[i].scanned = True


@kernel
def send(config: Config, robots: Robots, actions: Array) -> None:
    for i in range(len(actions)):
        robots.periods[i].jerk = nav.send(config, robots.episodes[i], actions[i])


@kernel
def _geared(params: Record, left: float, right: float) -> tuple[float, float]:
    """The rim speeds at which nominal wheels move the robot as the randomised robot's own would."""
    left, right = left * params.left_scale, right * params.right_scale
    mean, half = (left + right) / 2, (right - left) / 2 * params.track / params.true_track
    return params.grip * (mean - half), params.grip * (mean + half)


@kernel
def _ungeared(params: Record, left: float, right: float) -> tuple[float, float]:
    left, right = left / params.grip, right / params.grip
    mean, half = (left + right) / 2, (right - left) / 2 * params.true_track / params.track
    return (mean - half) / params.left_scale, (mean + half) / params.right_scale


@kernel
def drive(config: Config, bodies: Array, episodes: Array, rims: Array) -> None:
    """This tick's speeds of the engine's left and right rims, into `rims` (robots, 2)."""
    for i in range(len(bodies)):
        sent, params = episodes[i].sent, config.robot_params[episodes[i].params]
        left, right = motion.drive_wheels(bodies[i], params, sent[0, 0], sent[0, 1])
        rims[i, 0], rims[i, 1] = _geared(params, left, right)


@kernel
def follow(scene: Scene, config: Config, robots: Robots, poses: Array, rims: Array) -> None:
    """Takes over the engine's state after a tick. A robot that touches stays where it last was."""
    bodies, episodes, periods = robots
    for i in range(len(bodies)):
        body, params = bodies[i], config.robot_params[episodes[i].params]
        x, y, yaw = poses[i, 0], poses[i, 1], poses[i, 2]
        body.touched |= clearance(scene, body, params, x, y, yaw) <= 0
        if not body.touched:
            turn = (yaw - body.yaw + math.pi) % math.tau - math.pi
            cos, sin = math.cos(body.yaw + turn / 2), math.sin(body.yaw + turn / 2)
            dx, dy = (x - body.x) / TICK, (y - body.y) / TICK
            body.speed, body.sideways = cos * dx + sin * dy, cos * dy - sin * dx
            body.x, body.y, body.yaw, body.turn_rate = x, y, body.yaw + turn, turn / TICK
        left, right = _ungeared(params, rims[i, 0], rims[i, 1])
        periods[i].scanned |= motion.finish_tick(body, params, left, right)


@kernel
def conclude(
    scene: Scene, curriculum: Curriculum, config: Config, robots: Robots, transitions: Array
) -> None:
    for i in range(len(transitions)):
        body, episode, jerk = robots.bodies[i], robots.episodes[i], robots.periods[i].jerk
        nav.conclude(scene, curriculum, config, body, episode, jerk, transitions[i])


@kernel
def observe(
    curriculum: Curriculum,
    config: Config,
    robots: Robots,
    ranges: Array,
    signals: Signals,
    privileged: Array,
) -> None:
    bodies, episodes, periods = robots
    for i in range(len(bodies)):
        if periods[i].scanned:
            nav.sense(config, bodies[i], episodes[i], ranges[i], signals, i)
        periods[i].scanned = False
        nav.observe(curriculum, config, bodies[i], episodes[i], signals, i, privileged[i])
