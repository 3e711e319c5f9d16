"""From the tree of a Gazebo world to the obstacles of one ground robot, or of drones."""

import logging
from dataclasses import replace
from itertools import chain, compress
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element

import numpy as np

from alight.geometry import Array
from alight.worlds.meshes.mesh import Piece, boxes_of
from alight.worlds.sdf.models import (
    Scenery,
    check_none_is_misplaced,
    is_loose,
    name_left_out,
    only_drawn,
    robots_in,
)
from alight.worlds.sdf.poses import ForeignError
from alight.worlds.slicing.covering import boxes_around
from alight.worlds.slicing.floors import Floors, floor_height, gap_below, terrain_among
from alight.worlds.slicing.layout import EMPTY_FLOOR, MARGIN, laid_out
from alight.worlds.slicing.scenery import check_size, obstacles_of, upright
from alight.worlds.world import RUG, WALL_HEIGHT, World

if TYPE_CHECKING:
    from alight.robots.ground import Robot

_LARGEST_SIDE = 1000.0
_log = logging.getLogger(__name__)


def world_of(element: Element, path: Path, robot: "Robot | None") -> World:
    """With its floor moved to z = 0."""
    check_none_is_misplaced(element)
    models, height = _models(element, path)
    pieces = _at_rest(models, height)
    boxes, reach = boxes_of(pieces), max(robot.height, robot.lidar.z) if robot else WALL_HEIGHT
    _name_what_is_below(pieces, boxes, height, path)
    standing = boxes[:, 1, 2] > RUG
    chosen = standing & (boxes[:, 0, 2] <= reach)
    near, their_boxes = list(compress(pieces, chosen)), boxes[chosen]
    check_size(near, their_boxes, path, _LARGEST_SIDE, "Are its units metres?")
    if robot is None:
        corners = their_boxes[..., :2] if near else np.reshape(EMPTY_FLOOR.bounds, (1, 2, 2))
        low, high = corners.min(axis=(0, 1)) - MARGIN, corners.max(axis=(0, 1)) + MARGIN
        obstacles = tuple(boxes_around(near, their_boxes))
        bounds = (*low.tolist(), *high.tolist())
        return World(path.stem, bounds, obstacles, source=path, floor_height=height)
    floors = Floors(pieces, boxes, reach)
    if floors.highest(their_boxes) is None and (hills := terrain_among(pieces, boxes)):
        raise ForeignError(f"its ground, '{hills.path}', is not level. Give it a level floor")
    ground = floors.ground_under(their_boxes)
    world = laid_out(path, list(obstacles_of(near, their_boxes, robot)), ground, robot)
    # An exported world keeps its shelves.
    above = zip(compress(pieces, standing & ~chosen), boxes[standing & ~chosen], strict=True)
    overhead = tuple(filter(None, (upright(*each) for each in above)))
    return replace(world, obstacles=world.obstacles + overhead, floor_height=height)


def _name_what_is_below(pieces: list[Piece], boxes: Array, floor: float, path: Path) -> None:
    tops = boxes[:, 1, 2]
    buried = [x.path for x in compress(pieces, tops < -2 * RUG) if x.mesh.kind != "plane"]
    if floor > RUG:
        if buried and not (tops > RUG).any():
            raise ForeignError(f"all of it lies below a floor at {floor:g} m. Lower that floor")
        _log.warning("world %s: its floor is taken to be the level at %g m", path, floor)
    name_left_out(path, "as it lies below the floor", buried)


def _models(world: Element, path: Path) -> tuple[dict[Element, list[Piece]], float]:
    """The solid pieces of each model, and the height of the floor."""
    scenery = Scenery(world, path)
    models = scenery.pieces("collision")
    pieces = list(chain(*models.values()))
    height = floor_height(pieces, boxes := boxes_of(pieces))
    robots = list(robots_in(world))
    name_left_out(path, "as a robot is no scenery", [x.get("name", "") for x in robots])
    for kind in ("actor", "population"):
        name_left_out(
            path, f"as no <{kind}> is read", [x.get("name", "") for x in world.iter(kind)]
        )
    of_robots = {each for robot in robots for each in robot.iter("mesh")}
    draws_meshes = not of_robots.issuperset(world.iterfind("model//visual/geometry/mesh"))
    if (boxes[:, 1, 2] > height + RUG).any() or not draws_meshes:
        name_left_out(path, "for want of a <collision>", list(only_drawn(world)))
        return models, height
    _log.warning("world %s has no <collision> above its floor, so what is drawn is solid", path)
    models = {model: models[model] + drawn for model, drawn in scenery.pieces("visual").items()}
    pieces = list(chain(*models.values()))
    return models, floor_height(pieces, boxes_of(pieces))


def _at_rest(models: dict[Element, list[Piece]], floor: float) -> list[Piece]:
    """Loose models fall straight down onto what lies below them, the lowest first."""
    pieces: list[Piece] = []
    loose = []
    for model, own in models.items():
        if own and own[0].collides and is_loose(model):
            loose.append(len(pieces) + np.arange(len(own)))
        pieces += [_lowered(each, floor) for each in own]
    boxes = boxes_of(pieces if loose else [])
    for group in sorted(loose, key=lambda each: boxes[each, 0, 2].min()):
        if abs(gap := gap_below(group, pieces, boxes)) > RUG / 10:
            boxes[group, :, 2] -= gap
            for index in group.tolist():
                pieces[index] = _lowered(pieces[index], gap)
    return pieces


def _lowered(piece: Piece, by: float) -> Piece:
    placement = piece.placement.copy()
    placement[2, 3] -= by
    return piece._replace(placement=placement)
