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
from alight.worlds.usd.articulations import articulations_of
from alight.worlds.usd.floors import Floors
from alight.worlds.usd.scenery import obstacles_of
from alight.worlds.usd.slicing import extruded
from alight.worlds.usd.stage import MOST_PIECES, Geometry, Piece, open_stage
from alight.worlds.world import RUG, World, some_of

MOST_TRIANGLES, LARGEST_SIDE = 5_000_000, 500.0
_MARGIN = 1.0  # Of floor around scenery that encloses none, in metres.
_EMPTY_FLOOR = shapely.box(-4, -4, 4, 4)
_log = logging.getLogger(__name__)


def read_usd_world(path: Path, robot: Robot) -> World:
    """In metres with z up. Only what reaches between the floor and the robot's top is kept."""
    stage, reach = open_stage(path, "world", is_strict=False), max(robot.height, robot.lidar.z)
    pieces = _scenery(stage, path)
    points = (piece.points() for piece in pieces)
    boxes = np.array([(each.min(axis=0), each.max(axis=0)) for each in points]).reshape(-1, 2, 3)
    in_the_way = (boxes[:, 0, 2] <= reach) & (boxes[:, 1, 2] > RUG)
    chosen = _choose(pieces, boxes, in_the_way, path)
    standing, their_boxes = list(compress(pieces, chosen)), boxes[chosen]
    _check_size(standing, their_boxes, path)
    ground = _ground(Floors(pieces, boxes, reach), their_boxes, path)
    if not standing and (boxes[:, 0, 2] > reach).any():
        _log.warning("world %s has nothing at the robot's height. Is its floor at z = 0?", path)
    obstacles = list(obstacles_of(standing, their_boxes, robot))
    covered = shapely.union_all([shapely.Polygon(each.outline()).buffer(RUG) for each in obstacles])
    area = _area(covered, ground)
    if ground:
        drops = area.difference(ground).difference(covered).buffer(-RUG, join_style="mitre")
        obstacles += extruded(drops.buffer(RUG, join_style="mitre"), 0.0, robot.lidar.z / 2)
    return World(path.stem, area.bounds, tuple(obstacles), source=path)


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


def _check_size(pieces: Sequence[Piece], boxes: Array, path: Path) -> None:
    triangles = sum(len(mesh.triangles) for mesh in {piece.mesh for piece in pieces})
    if len(pieces) > MOST_PIECES or triangles > MOST_TRIANGLES:
        raise AlightError(
            f"world {path} has {len(pieces):,} shapes with {triangles:,} triangles at the robot's "
            f"height, and the limits are {MOST_PIECES:,} and {MOST_TRIANGLES:,}. Give it simpler "
            "colliders"
        )
    if pieces and (side := np.ptp(boxes[..., :2], axis=(0, 1)).max()) > LARGEST_SIDE:
        farthest = pieces[np.abs(boxes[..., :2]).max(axis=(1, 2)).argmax()].path
        raise AlightError(
            f"world {path} is {side:,.0f} m across, out to {farthest}, and the limit is "
            f"{LARGEST_SIDE:g} m. Correct its metersPerUnit, or deactivate what lies far away"
        )


def _ground(floors: Floors, standing: Array, path: Path) -> BaseGeometry | None:
    """Where there is floor; None for everywhere, as when the stage has none of its own."""
    if (level := floors.highest(standing)) is None:
        return None
    height, prim = level
    if abs(height) > RUG:
        raise AlightError(
            f"world {path} has its floor, {prim}, at a height of {height:g} m, and "
            f"robots stand at 0. Move the scene {'down' if height > 0 else 'up'} by that"
        )
    return floors.ground()


def _area(covered: BaseGeometry, ground: BaseGeometry | None) -> BaseGeometry:
    """The rectangle in which courses lie: inside the outer walls, if there are any."""
    area = covered.envelope if covered else _EMPTY_FLOOR
    rings = (ring for part in shapely.get_parts(covered) for ring in part.interiors)
    if covered and sum(shapely.Polygon(ring).area for ring in rings) < area.area / 3:
        area = area.buffer(_MARGIN - RUG).envelope
    return area.intersection(ground).envelope if ground and area.intersects(ground) else area
