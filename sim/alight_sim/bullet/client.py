"""A connection to PyBullet, and worlds built in it."""

import ctypes
import importlib
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from alight.errors import AlightError
from alight.geometry import Array, Place

ROBOT, FLOOR, OBSTACLES = 1, 2, 4
"""Collision groups."""
_BOTH_MASKS = 0
_WALLS_PER_MESH = 8000  # PyBullet refuses much larger meshes.
_MOST_WALLS = 1_000_000  # Each takes about a kilobyte.
_WALL_COLOUR = (0.62, 0.66, 0.72, 1)
_MAT_COLOUR, _MAT_THICKNESS = (0.85, 0.45, 0.2, 1), 0.004


@contextmanager
def _silenced(descriptor: int) -> Iterator[None]:
    """PyBullet chatters from C, where sys.stdout has no say."""
    kept, null = os.dup(descriptor), os.open(os.devnull, os.O_WRONLY)
    os.dup2(null, descriptor)
    try:
        yield
    finally:
        ctypes.CDLL(None).fflush(None)
        os.dup2(kept, descriptor)
        os.close(kept)
        os.close(null)


with _silenced(2):
    pybullet: Any = importlib.import_module("pybullet")


class Client:
    """PyBullet's functions, bound to a physics server of their own."""

    def __init__(self, window: bool, is_filmed: bool = False) -> None:
        if window and sys.platform == "linux" and not os.environ.get("DISPLAY"):
            raise AlightError("a window needs a display, and DISPLAY is not set. Run without one")
        self.is_seen = window or is_filmed
        with _silenced(1):
            self._id = pybullet.connect(pybullet.GUI if window else pybullet.DIRECT)
            self.configureDebugVisualizer(pybullet.COV_ENABLE_GUI, False)
            self.resetSimulation()  # Returns only when the window's thread has said its piece.
        # By default two shapes collide if either one's mask allows it.
        self.setPhysicsEngineParameter(collisionFilterMode=_BOTH_MASKS)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        bound = partial(getattr(pybullet, name), physicsClientId=self._id)
        setattr(self, name, bound)
        return bound

    def close(self) -> None:
        if self.isConnected():
            with _silenced(1):
                self.disconnect()

    def add_scenery(self, shape: int, visual: int = -1, group: int = OBSTACLES) -> int:
        body: int = self.createMultiBody(0, shape, visual)
        self.setCollisionFilterGroupMask(body, -1, group, ROBOT)
        return body

    def add_floor(self) -> int:
        floor = self.add_scenery(self.createCollisionShape(pybullet.GEOM_PLANE), group=FLOOR)
        self.changeDynamics(floor, -1, lateralFriction=1.0)
        return floor

    def add_mat(self, place: Place, radius: float) -> None:
        disc = self.createVisualShape(
            pybullet.GEOM_CYLINDER, radius, length=_MAT_THICKNESS, rgbaColor=_MAT_COLOUR
        )
        self.createMultiBody(0, -1, disc, (*place, _MAT_THICKNESS / 2))

    def add_walls(self, walls: Array, shown_height: float) -> None:
        """Upright faces (n, 6) as concave meshes, which cost far less than a body apiece. They
        are seen no higher than `shown_height`."""
        if len(walls) > _MOST_WALLS:
            raise AlightError(
                f"the world has {len(walls):,} pieces of wall, over pybullet's limit of "
                f"{_MOST_WALLS:,}. Crop or clean its map, or use the plant fast"
            )
        for first in range(0, len(walls), _WALLS_PER_MESH):
            faces = walls[first : first + _WALLS_PER_MESH]
            corners = faces[:, [[0, 1, 4], [2, 3, 4], [2, 3, 5], [0, 1, 5]]].reshape(-1, 3)
            indices = (4 * np.arange(len(faces))[:, None] + (0, 1, 2, 0, 2, 3)).ravel().tolist()
            shape = self.createCollisionShape(
                pybullet.GEOM_MESH,
                vertices=corners.tolist(),
                indices=indices,
                flags=pybullet.GEOM_FORCE_CONCAVE_TRIMESH,
            )
            visual = -1
            if self.is_seen:
                corners[:, 2] = np.clip(corners[:, 2], 0, shown_height)
                outward = np.column_stack(
                    [faces[:, 3] - faces[:, 1], faces[:, 0] - faces[:, 2], np.zeros(len(faces))]
                )
                visual = self.createVisualShape(
                    pybullet.GEOM_MESH,
                    vertices=corners.tolist(),
                    indices=indices + indices[::-1],
                    normals=outward.repeat(4, axis=0).tolist(),
                    rgbaColor=_WALL_COLOUR,
                )
            self.add_scenery(shape, visual)
