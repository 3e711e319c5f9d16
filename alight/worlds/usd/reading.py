"""A USD stage as the world of one ground robot."""

import logging
from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import numpy as np
import shapely
from pxr import Usd
from shapely.geometry.base import BaseGeometry

from alight.errors import AlightError
from alight.geometry import Array
from alight.robots.ground import Robot
from alight.worlds.meshes.mesh import Piece, boxes_of
from alight.worlds.slicing.floors import Floors
from alight.worlds.slicing.layout import laid_out
from alight.worlds.slicing.scenery import check_size, obstacles_of
from alight.worlds.usd.articulations import articulations_of
from alight.worlds.usd.stage import Geometry, open_stage
from alight.worlds.world import RUG, World, some_of

LARGEST_SIDE = 500.0
_log = logging.getLogger(__name__)


def read_usd_world(path: Path, robot: Robot) -> World:
    """In metres with z up. Only what reaches between the floor and the robot's top is kept."""
    stage, reach = open_stage(path, "world", is_strict=False), max(robot.height, robot.lidar.z)
    pieces = _scenery(stage, path)
    boxes = boxes_of(pieces)
    in_the_way = (boxes[:, 0, 2] <= reach) & (boxes[:, 1, 2] > RUG)
    chosen = _choose(pieces, boxes, in_the_way, path)
    standing, their_boxes = list(compress(pieces, chosen)), boxes[chosen]
    way_out = "Correct its metersPerUnit, or deactivate what lies far away"
    check_size(standing, their_boxes, path, LARGEST_SIDE, way_out)
    ground = _ground(Floors(pieces, boxes, reach), their_boxes, path)
    if not standing and (boxes[:, 0, 2] > reach).any():
        _log.warning("world %s has nothing at the robot's height. Is its floor at z = 0?", path)
    return laid_out(path, list(obstacles_of(standing, their_boxes, robot)), ground, robot)


def _scenery(stage: Usd.Stage, path: Path) -> list[Piece]:
    robots = [each for each in articulations_of(stage) if not each.is_anchored]
    if robots:
        names = some_of([str(robot.root) for robot in robots])
        _log.warning("world %s: a robot is no scenery, and is left out: %s", path, names)
    geometry = Geometry(stage, {body for robot in robots for body in robot.bodies or [robot.root]})
    if colliders := [problem for problem, collides in geometry.unreadable.items() if collides]:
        raise AlightError(
            f"world {path} has colliders that cannot be read: {some_of(colliders)}. Replace them "
            "with meshes, or deactivate them"
        )
    if geometry.unreadable:
        _log.warning("world %s: left out: %s", path, some_of(list(geometry.unreadable)))
    if not geometry.pieces:
        raise AlightError(f"world {path} holds no scenery, not even a floor. Give a scene's stage")
    return geometry.pieces


def _choose(pieces: Sequence[Piece], boxes: Array, in_the_way: Array, path: Path) -> Array:
    """Which pieces are obstacles: the colliders, or what is drawn if only the floor collides."""
    colliding = in_the_way & [piece.collides for piece in pieces]
    if not colliding.any():
        if in_the_way.any():
            _log.warning(
                "world %s has no colliders above its floor, so what is drawn stands in for them",
                path,
            )
        return in_the_way
    plans = shapely.box(*boxes[:, :, :2].reshape(-1, 4).T)
    drawn = np.flatnonzero(in_the_way & ~colliding)
    drawn_for, solid = shapely.STRtree(plans[colliding]).query(plans[drawn])
    shared = shapely.area(shapely.intersection(plans[drawn][drawn_for], plans[colliding][solid]))
    backed = np.bincount(drawn_for, shared + 1e-9, len(drawn)) > 0.25 * shapely.area(plans[drawn])
    if ghosts := [pieces[index].path for index in drawn[~backed]]:
        _log.warning("world %s: left out, having no collider: %s", path, some_of(ghosts))
    for piece in compress(pieces, colliding):
        if piece.mesh.kind == "plane" and np.ptp(piece.points()[:, 2]) > RUG:
            _log.warning("world %s: plane %s ends where it is drawn to end", path, piece.path)
    return colliding


def _ground(floors: Floors, standing: Array, path: Path) -> BaseGeometry | None:
    height, prim = floors.highest(standing) or (0.0, "")
    if abs(height) > RUG:
        raise AlightError(
            f"world {path} has its floor, {prim}, at a height of {height:g} m, and "
            f"robots stand at 0. Move the scene {'down' if height > 0 else 'up'} by that"
        )
    return floors.ground_under(standing)
