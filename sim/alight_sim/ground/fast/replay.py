"""A log's commands, driven again by the fast simulator on an empty floor."""

import numpy as np

from alight.geometry import Array
from alight.ground.logs import DriveLog
from alight.plant import TICK
from alight.robots.ground import Robot
from alight.worlds.world import Cylinder, World
from alight_sim.ground.fast import motion
from alight_sim.ground.fast.records import BODY, draw_robot_params
from alight_sim.ground.fast.scene import Scene, build_scene
from alight_sim.jit import Record, kernel

_BOUNDLESS = 1e30


@kernel
def _drive(scene: Scene, body: Record, params: Record, commands: Array, poses: Array) -> None:
    for tick in range(len(commands)):
        row = poses[tick]
        row[0], row[1], row[2] = body.x, body.y, body.yaw
        row[3], row[4], row[5] = body.odom_x, body.odom_y, body.odom_yaw
        motion.tick(scene, body, params, commands[tick, 0], commands[tick, 1])


class Replay:
    def __init__(self, log: DriveLog, robot: Robot, hold: float) -> None:
        """A command holds for `hold` seconds, or until the next."""
        first, last = log.odometry[[0, -1], 0]
        self._times = np.arange(first, last + 2 * TICK, TICK)
        newest = np.searchsorted(log.commands[:, 0], self._times + TICK / 2) - 1
        holds = (newest >= 0) & (self._times - log.commands[newest, 0] < hold - TICK / 2)
        self._commands = log.commands[newest, 1:] * holds[:, None]
        self._scene = build_scene([World("floor", (-1, -1, 1, 1), (Cylinder(0, 0, 0.1),))], robot)

    def tracks(self, robot: Robot) -> tuple[Array, Array]:
        """The true one and odometry's, each as rows of time, x, y and unwrapped yaw."""
        params = draw_robot_params(robot, 1, np.random.default_rng(0), randomise=False)[0]
        body, poses = np.zeros(1, BODY)[0], np.empty((len(self._times), 6))
        body["clearance"] = _BOUNDLESS  # So that it never looks for an obstacle.
        _drive(self._scene, body, params, self._commands, poses)
        true, odometry = (np.column_stack([self._times, each]) for each in np.hsplit(poses, 2))
        return true, odometry
