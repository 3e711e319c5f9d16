"""The `isaac` plant: the USD stage in Isaac Sim 6, which runs in its own Python."""

import logging
import math
import os
import tempfile
from dataclasses import asdict
from functools import cache
from pathlib import Path

import numpy as np

from alight.errors import AlightError
from alight.export.usd import write_stage
from alight.geometry import Array, Pose, Vector3
from alight.plant import TICK, PlantSetup
from alight.robots.ground import Footprint
from alight_sim.ground.isaac.installation import clean_environment, find_python
from alight_sim.ground.subprocess_plant import SubprocessSimulator, Worker

_log = logging.getLogger(__name__)
_PATIENCE = 1200.0


@cache
def _warn_once() -> None:
    _log.warning("starting Isaac Sim. The first time, it compiles shaders for several minutes")


def ray_starts(footprint: Footprint, mount: Vector3, directions: Array) -> tuple[Array, Array]:
    """Where level rays along `directions` (..., 3) have left the footprint, and how many metres
    that is from the lidar's `mount`, all in base_link. Isaac's sensors would see the robot too."""
    corners, lidar = footprint.outline(), np.array(mount)
    outward = (np.roll(corners, -1, axis=0) - corners) @ [[0, -1], [1, 0]]
    outward /= np.linalg.norm(outward, axis=1, keepdims=True)
    margin = 0.002 + 0.005 * footprint.outer_radius  # A circle bulges out of its outline.
    room = ((corners - lidar[:2]) * outward).sum(axis=1) + margin
    closing = directions[..., :2] @ outward.T
    exits = np.where(closing > 1e-9, room / np.maximum(closing, 1e-9), np.inf).min(axis=-1)
    # From a lidar outside the footprint, most rays pass it by.
    meets = (exits[..., None] * closing <= room + 1e-9).all(axis=-1)
    skipped = np.maximum(exits, 0.0) * meets
    return lidar + skipped[..., None] * directions, skipped


class IsaacPlant(SubprocessSimulator):
    def __init__(self, setup: PlantSetup) -> None:
        python = find_python(setup.isaac_python)
        if setup.window and not os.environ.get("DISPLAY"):
            raise AlightError("a window needs a display, and DISPLAY is not set. Run without one")
        self._folder = tempfile.TemporaryDirectory(prefix="alight-isaac-")
        stage = Path(self._folder.name, "stage.usd")
        prims = write_stage(setup.robot, setup.world, stage)
        self._mount = prims.lidar_at
        _warn_once()
        self._worker = Worker("isaac", [python], clean_environment(os.environ), _PATIENCE)
        self._worker.call("Engine", str(stage), asdict(prims), TICK, setup.window)
        super().__init__(setup)

    def close(self) -> None:
        super().close()
        self._folder.cleanup()

    def _put(self, pose: Pose) -> None:
        directions = self._ray_directions()
        starts, self._skipped = ray_starts(self._robot.footprint, self._mount, directions)
        self._worker.call("aim", starts.tolist(), directions.tolist(), self._robot.lidar.range_max)
        super()._put(pose)

    def _cast(self) -> Array:
        depths = np.array(self._worker.call("cast"), np.float32)
        is_hit = depths < np.float32(self._robot.lidar.range_max)  # A miss reads as the most.
        return np.where(is_hit, depths + self._skipped, math.inf).astype(np.float32)
