"""The `pybullet` plant: the robot's URDF on real wheels, with contacts and rays."""

import math
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from alight.export.parts import Part
from alight.export.urdf import to_urdf
from alight.geometry import GRAVITY, Array, Pose, quaternion_of, yaw_of
from alight.ground.links import parts_of, wheel_torque
from alight.plant import MAT_RADIUS, TICK, PlantSetup
from alight.readings import Readings
from alight.worlds.world import WALL_HEIGHT
from alight_sim.bullet.camera import film
from alight_sim.bullet.client import FLOOR, OBSTACLES, ROBOT, Client, pybullet
from alight_sim.ground.wheeled import Rolled, Spins, WheeledSimulator

_STEPS_PER_TICK = 4
_STEP = TICK / _STEPS_PER_TICK
_GEARBOX_INERTIA = 0.6
_TOUCHING = 5e-4


class BulletPlant(WheeledSimulator):
    def __init__(self, setup: PlantSetup) -> None:
        robot, self._client = setup.robot, Client(setup.window, setup.robot.camera is not None)
        client = self._client
        client.setGravity(0, 0, -GRAVITY)
        client.setPhysicsEngineParameter(fixedTimeStep=_STEP)
        self._floor = client.add_floor()
        for place in setup.mats:
            client.add_mat(place, MAT_RADIUS)
        # Low walls keep the robot in a window's view.
        shown_height = WALL_HEIGHT if robot.camera else 1.5 * robot.height
        client.add_walls(setup.world.up_to(robot.height).walls(), shown_height)
        self._walkers = [
            client.add_scenery(
                client.createCollisionShape(pybullet.GEOM_CYLINDER, each.radius, height=WALL_HEIGHT)
            )
            for each in setup.world.walkers
        ]
        self._load_robot(parts_of(robot, crowned_tyres=True))
        self._gearbox_inertia = 0.0
        if robot.drive.kind == "skid_steer":
            self._add_gearbox_inertia(_GEARBOX_INERTIA * robot.mass * robot.drive.wheel_radius**2)
        self._torques = [wheel_torque(robot)] * len(self._wheels)
        super().__init__(setup)

    def _load_robot(self, parts: list[Part]) -> None:
        client = self._client
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "robot.urdf"
            path.write_text(to_urdf("robot", parts), encoding="utf-8")
            flags = pybullet.URDF_USE_INERTIA_FROM_FILE | pybullet.URDF_USE_IMPLICIT_CYLINDER
            self._id = client.loadURDF(str(path), flags=flags)
        named = {part.name: part for part in parts}
        links = {-1: parts[0]} | {
            joint: named[client.getJointInfo(self._id, joint)[1].decode()]
            for joint in range(client.getNumJoints(self._id))
        }
        self._wheels = [link for link, part in links.items() if part.side]
        self._sides = [int(links[wheel].side == "right") for wheel in self._wheels]
        for link, part in links.items():
            client.changeDynamics(self._id, link, lateralFriction=part.friction)
            # The body has the whole footprint; the wheels' spheres would bulge out of it.
            meets = FLOOR | OBSTACLES if link == -1 else FLOOR
            client.setCollisionFilterGroupMask(self._id, link, ROBOT, meets)
        # Apart from the friction: a call that sets damping ignores its link, and means the body.
        client.changeDynamics(self._id, -1, linearDamping=0, angularDamping=0, maxJointVelocity=1e3)
        # PyBullet places a body by its centre of mass.
        self._centre_of_mass = np.array(client.getDynamicsInfo(self._id, -1)[3])

    def _add_gearbox_inertia(self, inertia: float) -> None:
        """Bullet divides a skidding wheel's grip by how easily the wheel gives way in each
        direction. With a light wheel nearly all of it acts sideways, and the robot cannot turn."""
        for wheel in self._wheels:
            x, _, z = self._client.getDynamicsInfo(self._id, wheel)[2]
            self._client.changeDynamics(self._id, wheel, localInertiaDiagonal=(x, inertia, z))
        self._gearbox_inertia = inertia

    def _put(self, pose: Pose) -> None:
        position = (*pose.to_parent(self._centre_of_mass[:2]), self._centre_of_mass[2])
        self._client.resetBasePositionAndOrientation(self._id, position, quaternion_of(pose.yaw))
        for wheel in self._wheels:
            self._client.resetJointState(self._id, wheel, 0.0, 0.0)
        self._aim_rays()
        self._read_pose()

    def advance(self, seconds: float) -> Sequence[Readings]:
        readings = super().advance(seconds)
        if self._setup.window:
            yaw, pitch, distance = self._client.getDebugVisualizerCamera()[8:11]
            if self.time <= seconds:
                yaw, pitch, distance = -60, -50, 12 * self._robot.footprint.outer_radius
            self._client.resetDebugVisualizerCamera(distance, yaw, pitch, self._origin)
        return readings

    def film(self, robot: int) -> Array:
        mount = self._robot.camera, self._robot.height
        return film(self._client, *mount, np.array(self._origin), self._rotation)

    def close(self) -> None:
        self._client.close()

    def _roll(self, before: Spins, after: Spins) -> Rolled:
        client, spins, touched = self._client, list(before), False
        strides = [(after[side] - before[side]) / _STEPS_PER_TICK for side in (0, 1)]
        # A real rotor turns fast and is light, so speeding it up hardly pitches the robot.
        twist = self._gearbox_inertia * sum(strides[side] for side in self._sides) / _STEP
        counter_torque = (self._rotation[:, 1] * twist).tolist()
        for _ in range(_STEPS_PER_TICK):
            spins = [spins[0] + strides[0], spins[1] + strides[1]]
            client.setJointMotorControlArray(
                self._id,
                self._wheels,
                pybullet.VELOCITY_CONTROL,
                targetVelocities=[spins[side] for side in self._sides],
                forces=self._torques,
            )
            if self._gearbox_inertia:
                client.applyExternalTorque(self._id, -1, counter_torque, pybullet.WORLD_FRAME)
            client.stepSimulation()
            for contact in client.getContactPoints(self._id):
                if contact[2] != self._floor and (contact[8] < _TOUCHING or contact[9] > 0):
                    touched = True
        measured, states = [0.0, 0.0], client.getJointStates(self._id, self._wheels)
        for side, state in zip(self._sides, states, strict=True):
            measured[side] += state[1] * 2 / len(self._wheels)
        return Rolled(self._read_pose(), (measured[0], measured[1]), touched)

    def _read_pose(self) -> Pose:
        centre, orientation = self._client.getBasePositionAndOrientation(self._id)
        self._rotation = np.array(pybullet.getMatrixFromQuaternion(orientation)).reshape(3, 3)
        self._origin = (centre - self._rotation @ self._centre_of_mass).tolist()
        return Pose(self._origin[0], self._origin[1], yaw_of(orientation))

    def _put_walkers(self, positions: list[list[float]]) -> None:
        for walker, (x, y) in zip(self._walkers, positions, strict=True):
            self._client.resetBasePositionAndOrientation(
                walker, (x, y, WALL_HEIGHT / 2), (0, 0, 0, 1)
            )

    def _aim_rays(self) -> None:
        """About the centre of mass, so that Bullet carries them along with the body."""
        sensor, rays = self._robot.lidar, self._ray_directions()
        source = (sensor.x, sensor.y, sensor.z) - self._centre_of_mass
        self._rays = [source.tolist()] * len(rays), (source + sensor.range_max * rays).tolist()

    def _cast(self) -> Array:
        hits = self._client.rayTestBatch(
            *self._rays, parentObjectUniqueId=self._id, collisionFilterMask=FLOOR | OBSTACLES
        )
        shares = np.array([hit[2] for hit in hits], np.float32)
        return np.where(shares < 1, shares * np.float32(self._robot.lidar.range_max), math.inf)
