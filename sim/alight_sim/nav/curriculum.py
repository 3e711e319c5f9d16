"""The curriculum's layouts: a world, a goal in it, the routes there, and places to start from."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from alight.core.grid import Grid
from alight.errors import AlightError
from alight.geometry import Array
from alight.ground.routes.field import planning_resolution, travel_costs
from alight.robots.ground import Footprint, Robot
from alight.worlds.generate import TRAINING, generate_world
from alight.worlds.world import Box, Cylinder, Obstacle, World
from alight_sim.ground.fast.records import record_type
from alight_sim.nav.field import distance_field, passes_through
from alight_sim.nav.twin import packed

STARTS = 256
_KINDS = ("passages", "clutter", "passages", "rooms", "passages", "dead_ends", "moving", "clutter")
_SHARE_WITH_UNMAPPED = 0.4

LAYOUT = record_type(
    "origin_x origin_y origin_yaw origin_cos origin_sin resolution",
    ("columns", "i8"),
    ("rows", "i8"),
    ("first_cell", "i8"),
    ("goal", "i8"),
    ("starts", "i4", STARTS),
)
"""The grid that the routes lie on; cells are flat indices into it. Starts are nearest first."""


class Curriculum(NamedTuple):
    """Layouts from the easiest to the hardest, and their cells' routes, packed."""

    layouts: Array
    mapped_routes: Array
    """The routes that the robot is given, planned without the unmapped obstacles."""
    true_routes: Array
    """Routes that avoid everything, for the reward and the critic."""


class Layout(NamedTuple):
    world: World
    grid: Grid
    goal: Array
    starts: Array
    mapped_routes: Array
    true_routes: Array


def training_worlds(robot: Robot, count: int, rng: Generator) -> Iterator[World]:
    for index in range(count):
        difficulty, seed = math.sqrt((index + 1) / count), int(rng.integers(1 << 62))
        yield generate_world(_KINDS[index % len(_KINDS)], seed, robot, difficulty, TRAINING)


def plan_layout(world: World, robot: Robot, rng: Generator) -> Layout:
    if world.map is None and rng.random() < _SHARE_WITH_UNMAPPED:
        layout = _plan(world, robot, rng, tuple(_unmapped_obstacles(world, robot.footprint, rng)))
        if layout is not None:
            return layout
    layout = _plan(world, robot, rng, ())
    if layout is None:
        raise AlightError(f"world {world.name} has no room for robot {robot.name} to drive in")
    return layout


def _unmapped_obstacles(world: World, footprint: Footprint, rng: Generator) -> Iterator[Obstacle]:
    """Obstacles that the map lacks."""
    for x, y in rng.uniform(world.bounds[:2], world.bounds[2:], (rng.integers(5, 25), 2)):
        length, width = rng.uniform(0.3, 2.4, 2) * max(footprint.outer_radius, 0.15)
        yield Cylinder(x, y, length / 2) if rng.random() < 0.5 else Box(x, y, x + y, length, width)


def _plan(
    world: World, robot: Robot, rng: Generator, unmapped: tuple[Obstacle, ...]
) -> Layout | None:
    footprint = robot.footprint
    grid = world.up_to(robot.height).fenced().grid(planning_resolution(footprint))
    mapped_clearances = grid.clearances()
    grid.fill(*(each.outline() for each in unmapped))
    clearances = grid.clearances() if unmapped else mapped_clearances
    passable = clearances >= (footprint.inner_radius + footprint.outer_radius) / 2 + 0.015
    regions, _ = ndimage.label(passable, np.ones((3, 3)))
    roomy = clearances >= footprint.outer_radius + grid.resolution
    if not roomy.any():
        return None
    roomy &= regions == np.bincount(regions[roomy]).argmax()
    goal = np.array(divmod(rng.choice(np.flatnonzero(roomy)), roomy.shape[1]))

    def costs(clearances: Array) -> Array:
        return np.where(clearances > 0, travel_costs(clearances, footprint), math.inf)

    mapped = distance_field(costs(mapped_clearances), goal)
    true = distance_field(costs(clearances), goal) if unmapped else mapped
    # A layout must be fair: the given route squeezes through no gap that is too narrow, and the
    # unmapped ones on it can be passed without a detour that only a planner could find.
    fair = roomy & ~passes_through(mapped, mapped_clearances < clearances[passable].min())
    if unmapped:
        fair &= ~passes_through(true, ~passable)
        fair[fair] = true.totals[fair] < 1.3 * mapped.totals[fair] + 2 / grid.resolution
    candidates = np.flatnonzero(fair & (true.totals > 0))
    if len(candidates) < 16:
        return None
    starts = rng.choice(candidates, STARTS)
    starts = starts[np.argsort(true.totals.ravel()[starts], kind="stable")]
    world, routes = replace(world, obstacles=world.obstacles + unmapped), packed(mapped.successors)
    true_routes = packed(true.successors) if unmapped else routes
    return Layout(world, grid, goal, starts, routes, true_routes)


def extended(curriculum: Curriculum, first: int, layouts: Sequence[Layout]) -> Curriculum:
    """With `layouts` in its blank records from `first` on."""
    records, first_cell = curriculum.layouts, len(curriculum.mapped_routes)
    for index, layout in enumerate(layouts, first):
        grid, (rows, columns) = layout.grid, layout.grid.solid.shape
        goal, yaw = layout.goal @ (columns, 1), grid.origin.yaw
        geometry = (*grid.origin, math.cos(yaw), math.sin(yaw), grid.resolution, columns, rows)
        records[index] = (*geometry, first_cell, goal, layout.starts)
        first_cell += rows * columns
    return Curriculum(
        records,
        np.concatenate([curriculum.mapped_routes, *(x.mapped_routes for x in layouts)], axis=None),
        np.concatenate([curriculum.true_routes, *(x.true_routes for x in layouts)], axis=None),
    )
