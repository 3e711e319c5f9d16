"""A nav task as its kernels take it, with the robots and beam patterns that episodes draw from."""

import math

import numpy as np
from numpy.random import Generator

from alight.geometry import Array
from alight.ground.scan import beam_directions, is_masked, sector_of
from alight.ground.scan_arcs import Arcs
from alight.plant import TICK
from alight.robots.ground import Lidar, Robot
from alight.tasks.nav.task import NavTask
from alight.util.memory import aligned_zeros
from alight_sim.ground.fast.lidar import FAN, RUN, fan_directions
from alight_sim.ground.fast.records import draw_robot_params
from alight_sim.nav.episodes import Config

_ROBOT_PARAMS = 1024
_FANS = 32
# A sector keeps only its nearest return, so more than a few beams for each would change little.
_LEAST_BEAMS, _MOST_BEAMS, _BEAMS_A_SECTOR = 180, 8192, 2


def config_of(task: NavTask, robot: Robot, rng: Generator) -> Config:
    settings, arcs, spread = task.settings, task.selection.arcs, robot.randomise.lidar_beams
    needed = _BEAMS_A_SECTOR * min(robot.lidar.field_of_view, math.tau) / task.selection.finest
    usual = min(robot.lidar.beams, max(_LEAST_BEAMS, round(needed)), _MOST_BEAMS)
    counts = np.round(usual * rng.uniform(1 - spread, 1 + spread, _FANS)).astype(int).clip(2)
    fans = np.zeros(_FANS, FAN)
    rays = aligned_zeros(_FANS, 2, RUN * math.ceil(counts.max() / RUN))
    sectors = np.full((_FANS, counts.max()), -1, np.int16)
    orders = np.zeros((_FANS, 3 * counts.max() + 1), np.uint16)
    runs = np.zeros((_FANS, len(arcs.tops), 2), np.uint16)
    for index, count in enumerate(counts):
        fan, rays[index, :, :count], sectors[index, :count] = beam_pattern(
            robot.lidar, count, rng.uniform(-0.5, 0.5), settings.sectors
        )
        order, runs[index] = runs_in(arcs, fan, sectors[index, :count])
        fans[index], orders[index, : len(order)] = fan, order
    ticks = round(1 / task.control_rate / TICK, 6)
    limits = np.array([(output.low, output.high) for output in task.outputs])[task.places]
    return Config(
        ticks=ticks,
        longest_episode=round(max(20.0, 12.0 / settings.speeds[1]) * task.control_rate),
        sight=float(settings.sight),
        reach=float(task.selection.reach),
        lookaheads=np.array(task.lookaheads, float),
        goal_lookahead=settings.goal_lookahead or 0.0,
        places=np.array(task.places),
        action_limits=limits,
        command_limits=command_limits(robot),
        stride=float(limits[0].max() * ticks * TICK),
        ramps=task.ramps,
        robot_params=draw_robot_params(robot, _ROBOT_PARAMS, rng),
        fans=fans,
        rays=rays,
        sectors=sectors,
        orders=orders,
        runs=runs,
        tops=arcs.tops.astype(np.float32),
    )


def command_limits(robot: Robot) -> Array:
    """(2, 2): the least and the greatest forward speed, and turn rate."""
    limits = robot.limits
    return np.array([(-limits.reverse_speed, limits.speed), (-limits.turn_rate, limits.turn_rate)])


def beam_pattern(
    lidar: Lidar, count: int, phase: float, sector_count: int
) -> tuple[tuple[float, float, int], Array, Array]:
    """The FAN, rays and sectors of `count` beams, shifted by `phase` of the step between two."""
    angle_min, increment = lidar.beam_pattern(count)
    angles = angle_min + increment * (np.arange(count) + phase)
    angles = angles[::-1] if lidar.upside_down else angles
    directions = beam_directions(lidar, angles)
    sectors = np.where(is_masked(lidar, angles), -1, sector_of(directions, sector_count))
    return (directions[0], increment, count), fan_directions(increment, count), sectors


def runs_in(arcs: Arcs, fan: tuple[float, float, int], sectors: Array) -> tuple[Array, Array]:
    """The order of the beams that are not masked, and each arc's first and end (arcs, 2)."""
    if not len(kept := np.flatnonzero(sectors >= 0)):
        return kept, np.zeros((len(arcs.tops), 2))
    order, firsts, ends = arcs.runs(fan[0] + fan[1] * kept)
    return kept[order], np.column_stack([firsts, ends])
