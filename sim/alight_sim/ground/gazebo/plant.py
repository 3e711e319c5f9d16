"""The `gazebo` plant: Gazebo's own physics, drive, lidar and contact systems, in lockstep."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from alight.errors import AlightError
from alight.export import sdf
from alight.export.solids import walker_parts
from alight.geometry import Array, Pose
from alight.ground.links import parts_of
from alight.plant import PlantSetup
from alight.readings import Scan
from alight.worlds.world import GAZEBO_SUFFIXES
from alight_sim.ground.gazebo.installation import environment_of, find_gazebo
from alight_sim.ground.gazebo.staging import staged_world
from alight_sim.ground.subprocess_plant import SubprocessSimulator, Worker

_PATIENCE = 180.0  # Seconds: a world may have many meshes to load.


class GazeboPlant(SubprocessSimulator):
    """Its lidar has the robot file's beams, rate and mount, also when the rest is randomised."""

    def __init__(self, setup: PlantSetup) -> None:
        if setup.window and not os.environ.get("DISPLAY"):
            raise AlightError("a window needs a display, and DISPLAY is not set. Run without one")
        robot, prefix = setup.robot, find_gazebo()
        text, steps = staged_world(robot, setup.world, setup.window)
        # Gazebo cuts a sensor's period to whole milliseconds.
        self._scan_period = math.floor(1000 / robot.lidar.rate) / 1000
        wheels = [part for part in parts_of(robot) if part.side]
        staging = {
            "sdf": text,
            "steps_per_tick": steps,
            "model": sdf.ROBOT_MODEL,
            "wheels": [[sdf.joint_of(x) for x in wheels if x.side == y] for y in ("left", "right")],
            "wheel_radius": robot.drive.wheel_radius,
            "track": robot.drive.effective_track,
            "walkers": [part.name for part in walker_parts(setup.world.walkers)],
            "scan_period": self._scan_period,
            "window": setup.window,
        }
        source = setup.world.source_among(GAZEBO_SUFFIXES)
        environment = environment_of(prefix, source.absolute().parent if source else None)
        self._worker = Worker("gazebo", [str(prefix / "bin/python")], environment, _PATIENCE)
        self._worker.call("Engine", staging)
        super().__init__(setup)

    def reset(self, starts: Sequence[Pose], seed: int) -> None:
        super().reset(starts, seed)
        lidar = self._robot.lidar
        first, increment = lidar.beam_pattern(lidar.beams)
        self._angles = first + increment * np.arange(lidar.beams)
        self._params["scan_period"] = self._scan_period
        self._body["next_scan"] = self._worker.call("until_next_scan") - 1e-6

    def _cast(self) -> Array:
        self._scan_age, ranges = self._worker.call("scan")
        return np.array(ranges, np.float32)

    def _scan(self) -> Scan:
        scan = super()._scan()
        return replace(scan, stamp=max(scan.stamp - self._scan_age, 0.0))
