"""All the training worlds side by side on one floor, as Isaac Lab lays out its terrains."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pxr import Usd, UsdGeom

from alight.export.usd_parts import add_mesh, make_solid
from alight.geometry import Array
from alight.worlds.world import World

SLIPPERY = 1e-4
"""The floor's friction. The solver takes the greater of two, so the robot's own decide."""


def write_terrain(worlds: Sequence[World], sight: float, path: Path) -> Array:
    """Returns where each world's origin lies, (worlds, 2), out of `sight` of the others.

    The walls only stop rays. An episode ends at its first touch, so they need not push back.
    """
    walls = [world.walls() for world in worlds]
    corners = [
        np.vstack([faces[:, :2], np.reshape(world.bounds, (2, 2))])
        for faces, world in zip(walls, worlds, strict=True)
    ]
    lows, highs = (np.array([end(each, axis=0) for each in corners]) for end in (np.min, np.max))
    pitch, columns = (highs - lows).max(axis=0) + 2 * sight, math.ceil(math.sqrt(len(worlds)))
    places = np.column_stack(np.divmod(np.arange(len(worlds)), columns))
    origins = (places - places.mean(axis=0)) * pitch - (lows + highs) / 2

    stage = Usd.Stage.CreateNew(str(path))
    UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.z)
    UsdGeom.SetStageMetersPerUnit(stage, 1.0)
    stage.SetDefaultPrim(stage.DefinePrim("/Terrain", "Xform"))
    floor, side = UsdGeom.Plane.Define(stage, "/Terrain/floor"), (columns + 1) * pitch.max()
    floor.CreateWidthAttr(side)
    floor.CreateLengthAttr(side)
    make_solid(floor.GetPrim(), SLIPPERY)
    points = np.vstack([_corners(*each) for each in zip(walls, origins, strict=True)])
    if len(points):
        add_mesh(stage, "/Terrain/walls", points, np.arange(len(points)).reshape(-1, 4))
    stage.Save()
    return origins


def _corners(walls: Array, origin: Array) -> Array:
    """(4 x walls, 3), counter-clockwise from outside."""
    corners = walls[:, [0, 1, 4, 2, 3, 4, 2, 3, 5, 0, 1, 5]].reshape(-1, 3)
    return corners + np.append(origin, 0.0)
