"""The `pybullet` plant: the robot's URDF on real wheels, with contacts and rays."""

import math
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from alight.geometry import Array, Pose, quaternion_of, wrap_angle, yaw_of
from alight.plant import TICK, PlantSetup
from alight.readings import Command, Readings
from alight.robots.urdf import to_urdf
from alight.scan import beam_directions
from alight.worlds.world import WALL_HEIGHT
from alight_sim.bullet.client import FLOOR, OBSTACLES, ROBOT, Client, pybullet
from alight_sim.fast import motion
from alight_sim.ground import GroundSimulator

_STEPS_PER_TICK = 4
_STEP = TICK / _STEPS_PER_TICK
_GRAVITY = 9.81
_GEARBOX_INERTIA = 0.6
_TOUCHING = 5e-4


class BulletPlant(GroundSimulator):
    def __init__(self, setup: PlantSetup) -> None:
        robot, self._client = setup.robot, Client(setup.window)
        client = self._client
        client.setGravity(0, 0, -_GRAVITY)
        client.setPhysicsEngineParameter(fixedTimeStep=_STEP)
        self._floor = client.add_floor()
        client.add_walls(setup.world.up_to(robot.height).walls(), 1.5 * robot.height)
        self._walkers = [
            client.add_scenery(
                client.createCollisionShape(pybullet.GEOM_CYLINDER, each.radius, height=WALL_HEIGHT)
            )
            for each in setup.world.walkers
        ]
        self._load_robot(to_urdf(robot))
        self._gearbox_inertia = 0.0
        if robot.drive.kind == "skid_steer":
            self._add_gearbox_inertia(_GEARBOX_INERTIA * robot.mass * robot.drive.wheel_radius**2)
        # Enough torque to spin the wheels against a wall, or to skid through a turn.
        torque = 2 * robot.mass * _GRAVITY * robot.drive.wheel_radius / len(self._wheels)
        self._torques = [torque] * len(self._wheels)
        super().__init__(setup)

    def _load_robot(self, urdf: str) -> None:
        client = self._client
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "robot.urdf"
            path.write_text(urdf, encoding="utf-8")
            flags = pybullet.URDF_USE_INERTIA_FROM_FILE | pybullet.URDF_USE_IMPLICIT_CYLINDER
            self._id = client.loadURDF(str(path), flags=flags)
        joints = range(client.getNumJoints(self._id))
        names = {joint: client.getJointInfo(self._id, joint)[1].decode() for joint in joints}
        self._wheels = [joint for joint in joints if names[joint].endswith("wheel")]
        self._sides = [int(names[joint].startswith("right")) for joint in self._wheels]
        for link in (-1, *joints):
            friction = 1.0 if link in self._wheels else 0.3 if link == -1 else 0.0
            client.changeDynamics(self._id, link, lateralFriction=friction)
            # The body has the whole footprint; the wheels' spheres would bulge out of it.
            meets = FLOOR | OBSTACLES if link == -1 else FLOOR
            client.setCollisionFilterGroupMask(self._id, link, ROBOT, meets)
        # Apart from the friction: a call that sets damping ignores its link, and means the body.
        client.changeDynamics(self._id, -1, linearDamping=0, angularDamping=0, maxJointVelocity=1e3)
        client.changeVisualShape(self._id, -1, rgbaColor=(0.95, 0.6, 0.1, 1))
        # PyBullet places a body by its centre of mass.
        self._centre_of_mass = np.array(client.getDynamicsInfo(self._id, -1)[3])

    def _add_gearbox_inertia(self, inertia: float) -> None:
        """Bullet divides a skidding wheel's grip by how easily the wheel gives way in each
        direction. With a light wheel nearly all of it acts sideways, and the robot cannot turn."""
        for wheel in self._wheels:
            x, _, z = self._client.getDynamicsInfo(self._id, wheel)[2]
            self._client.changeDynamics(self._id, wheel, localInertiaDiagonal=(x, inertia, z))
        self._gearbox_inertia = inertia

    def reset(self, starts: Sequence[Pose], seed: int) -> None:
        super().reset(starts, seed)
        start, client = starts[0], self._client
        position = (*start.to_parent(self._centre_of_mass[:2]), self._centre_of_mass[2])
        client.resetBasePositionAndOrientation(self._id, position, quaternion_of(start.yaw))
        for wheel in self._wheels:
            client.resetJointState(self._id, wheel, 0.0, 0.0)
        self._spins = np.zeros(len(self._wheels))
        self._read_pose()
        self._place_walkers()

    def advance(self, seconds: float) -> Sequence[Readings]:
        readings = super().advance(seconds)
        if self._setup.window:
            yaw, pitch, distance = self._client.getDebugVisualizerCamera()[8:11]
            if self.time <= seconds:
                yaw, pitch, distance = -60, -50, 12 * self._robot.footprint.outer_radius
            self._client.resetDebugVisualizerCamera(distance, yaw, pitch, self._origin.tolist())
        return readings

    def close(self) -> None:
        self._client.close()

    def _tick(self, command: Command) -> bool:
        client, body, specimen = self._client, self._body, self._specimen
        if self._walkers:
            motion.move_walkers(self._scene, body, specimen)
            self._place_walkers()
        rims = motion.drive_wheels(body, specimen, float(command.forward), float(command.turn))
        # A smaller or slipping wheel covers the ground of a sound one that turns more slowly.
        to_radians = specimen["grip"] / self._robot.drive.wheel_radius
        gains = to_radians * specimen["left_scale"], to_radians * specimen["right_scale"]
        spins = np.array([rims[side] * gains[side] for side in self._sides])
        stride = (spins - self._spins) / _STEPS_PER_TICK
        # A real rotor turns fast and is light, so speeding it up hardly pitches the robot.
        counter_torque = self._rotation[:, 1] * self._gearbox_inertia * stride.sum() / _STEP
        for _ in range(_STEPS_PER_TICK):
            self._spins += stride
            client.setJointMotorControlArray(
                self._id,
                self._wheels,
                pybullet.VELOCITY_CONTROL,
                targetVelocities=self._spins.tolist(),
                forces=self._torques,
            )
            if self._gearbox_inertia:
                client.applyExternalTorque(
                    self._id, -1, counter_torque.tolist(), pybullet.WORLD_FRAME
                )
            client.stepSimulation()
            for contact in client.getContactPoints(self._id):
                if contact[2] != self._floor and (contact[8] < _TOUCHING or contact[9] > 0):
                    body["touched"] = True

        before = self._true_pose()
        self._read_pose()
        moved = before.inverse().compose(self._true_pose())
        body["speed"], body["turn_rate"] = moved.x / TICK, wrap_angle(moved.yaw) / TICK
        measured = [0.0, 0.0]
        for side, state in zip(
            self._sides, client.getJointStates(self._id, self._wheels), strict=True
        ):
            measured[side] += state[1] / gains[side] * 2 / len(self._wheels)
        return motion.finish_tick(body, specimen, *measured)

    def _read_pose(self) -> None:
        centre, orientation = self._client.getBasePositionAndOrientation(self._id)
        self._rotation = np.array(pybullet.getMatrixFromQuaternion(orientation)).reshape(3, 3)
        self._origin = centre - self._rotation @ self._centre_of_mass
        self._body["x"], self._body["y"] = self._origin[:2]
        self._body["yaw"] = yaw_of(orientation)

    def _place_walkers(self) -> None:
        for walker, (x, y, _) in zip(self._walkers, self._body["walkers"].tolist(), strict=False):
            self._client.resetBasePositionAndOrientation(
                walker, (x, y, WALL_HEIGHT / 2), (0, 0, 0, 1)
            )

    def _cast(self, angles: Array) -> Array:
        sensor = self._robot.lidar
        directions = beam_directions(sensor, angles) + self._specimen["lidar_yaw_error"]
        rays = np.column_stack([np.cos(directions), np.sin(directions)]) @ self._rotation[:, :2].T
        source = self._origin + self._rotation @ (sensor.x, sensor.y, sensor.z)
        hits = self._client.rayTestBatch(
            [source.tolist()] * len(rays),
            (source + sensor.range_max * rays).tolist(),
            collisionFilterMask=FLOOR | OBSTACLES,
        )
        ranges = [hit[2] * sensor.range_max if hit[0] >= 0 else math.inf for hit in hits]
        return np.array(ranges, np.float32)
