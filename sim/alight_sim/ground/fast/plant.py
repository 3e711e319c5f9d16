"""The `fast` plant: one robot in the simulator that training uses."""

import numpy as np

from alight.errors import AlightError
from alight.geometry import Array
from alight.ground.scan import beam_directions
from alight.plant import PlantSetup
from alight.readings import Command
from alight_sim.ground.fast import lidar, motion
from alight_sim.ground.simulator import GroundSimulator


class FastPlant(GroundSimulator):
    def __init__(self, setup: PlantSetup) -> None:
        if setup.window:
            raise AlightError("the fast plant has no window: use the pybullet plant for one")
        super().__init__(setup)
        self._batch = np.zeros(lidar.BATCH_SHAPE, np.float32)

    def _tick(self, command: Command) -> bool:
        speed, turn_rate = float(command.forward), float(command.turn)
        return motion.tick(self._scene, self._body, self._params, speed, turn_rate)

    def _cast(self) -> Array:
        sensor, body, angles = self._robot.lidar, self._body, self._angles
        increment = angles[1] - angles[0]
        fan = np.array([(beam_directions(sensor, angles).min(), increment, len(angles))], lidar.FAN)
        rays = lidar.fan_directions(increment, len(angles))
        ranges = np.empty(len(angles), np.float32)
        body["scan_x"], body["scan_y"], body["scan_yaw"] = self._true_pose()
        lidar.cast(
            self._scene, body, self._params, fan[0], rays, sensor.range_max, self._batch, ranges
        )
        return ranges[::-1].copy() if sensor.upside_down else ranges
