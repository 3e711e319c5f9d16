"""The `newton` plant: the USD stage on Newton, with wheels, contacts and rays."""

import math

from alight.errors import AlightError
from alight.geometry import Array, Pose, quaternion_of
from alight.plant import PlantSetup
from alight_sim.ground.newton.engine import chosen_device, compiling, newton, wp
from alight_sim.ground.newton.graphs import Scanner, Ticker
from alight_sim.ground.newton.model import import_stage
from alight_sim.ground.wheeled import Rolled, Spins, WheeledSimulator


class NewtonPlant(WheeledSimulator):
    def __init__(self, setup: PlantSetup) -> None:
        if setup.window:
            raise AlightError(
                "plant newton has no window. Watch it in RViz or the console, or use pybullet"
            )
        robot, world = setup.robot, setup.world
        self._subject = f"{robot.asset.usd if robot.asset else robot.name} in "
        self._subject += str(world.source or world.name)
        with compiling(), wp.ScopedDevice(chosen_device()):
            try:
                self._imported = import_stage(robot, world)
                self._model, self._state = self._imported.model, self._imported.model.state()
                self._ticker = Ticker(self._imported, self._state)
            except (ValueError, RuntimeError) as error:
                raise AlightError(f"Newton cannot load {self._subject}: {error}") from error
            super().__init__(setup)

    def _put(self, pose: Pose) -> None:
        model, state, base = self._model, self._state, self._imported.free_joint
        self._ticker.solver.reset(state)
        joints = model.joint_q.numpy().copy()
        moved = wp.transform((pose.x, pose.y, 0.0), quaternion_of(pose.yaw))
        joints[base] = moved * wp.transform(*joints[base])
        state.joint_q.assign(joints)
        newton.eval_fk(model, state.joint_q, state.joint_qd, state)
        with wp.ScopedDevice(model.device):  # Each reset may draw another number of beams.
            self._scanner = Scanner(self._imported, state, self._ray_directions())

    def _put_walkers(self, positions: list[list[float]]) -> None:
        transforms = self._model.shape_transform.numpy()  # On the CPU, this is a view.
        transforms[self._imported.walkers, :2] = positions
        if self._model.device.is_cuda:
            self._model.shape_transform.assign(transforms)

    def _roll(self, before: Spins, after: Spins) -> Rolled:
        x, y, yaw, left, right, touched = self._ticker.run(after)
        if not math.isfinite(x + y + yaw):
            raise AlightError(
                f"Newton's simulation of {self._subject} diverged at {self.time:.2f} s. Check "
                "the robot's masses and inertias, and that it starts clear of the scenery"
            )
        return Rolled(Pose(x, y, yaw), (left, right), bool(touched))

    def _cast(self) -> Array:
        return self._scanner.run(self._robot.lidar.range_max)
