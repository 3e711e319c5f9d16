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
        self._spins = [0.0, 0.0]
        self._aim_rays()
        self._read_pose()
        self._place_walkers()

    def advance(self, seconds: float) -> Sequence[Readings]:
        readings = super().advance(seconds)
        if self._setup.window:
            yaw, pitch, distance = self._client.getDebugVisualizerCamera()[8:11]
            if self.time <= seconds:
                yaw, pitch, distance = -60, -50, 12 * self._robot.footprint.outer_radius
            self._client.resetDebugVisualizerCamera(distance, yaw, pitch, self._origin)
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
        to_radians = float(specimen["grip"]) / self._robot.drive.wheel_radius
        gains = [to_radians * float(specimen[side]) for side in ("left_scale", "right_scale")]
        strides = [(rims[x] * gains[x] - self._spins[x]) / _STEPS_PER_TICK for x in (0, 1)]
        # A real rotor turns fast and is light, so speeding it up hardly pitches the robot.
        twist = self._gearbox_inertia * sum(strides[side] for side in self._sides) / _STEP
        counter_torque = (self._rotation[:, 1] * twist).tolist()
        for _ in range(_STEPS_PER_TICK):
            self._spins = [self._spins[0] + strides[0], self._spins[1] + strides[1]]
            client.setJointMotorControlArray(
                self._id,
                self._wheels,
                pybullet.VELOCITY_CONTROL,
                targetVelocities=[self._spins[side] for side in self._sides],
                forces=self._torques,
            )
            if self._gearbox_inertia:
                client.applyExternalTorque(self._id, -1, counter_torque, pybullet.WORLD_FRAME)
            client.stepSimulation()
            for contact in client.getContactPoints(self._id):
                if contact[2] != self._floor and (contact[8] < _TOUCHING or contact[9] > 0):
                    body["touched"] = True

        before = self._pose
        self._read_pose()
        moved = before.inverse().compose(self._pose)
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
        self._origin = (centre - self._rotation @ self._centre_of_mass).tolist()
        self._pose = Pose(self._origin[0], self._origin[1], yaw_of(orientation))
        self._body["x"], self._body["y"], self._body["yaw"] = self._pose

    def _place_walkers(self) -> None:
        for walker, (x, y, _) in zip(self._walkers, self._body["walkers"].tolist(), strict=False):
            self._client.resetBasePositionAndOrientation(
                walker, (x, y, WALL_HEIGHT / 2), (0, 0, 0, 1)
            )

    def _aim_rays(self) -> None:
        """About the centre of mass, so that Bullet carries them along with the body."""
        sensor = self._robot.lidar
        directions = beam_directions(sensor, self._angles) + self._specimen["lidar_yaw_error"]
        rays = np.column_stack([np.cos(directions), np.sin(directions), 0 * directions])
        source = (sensor.x, sensor.y, sensor.z) - self._centre_of_mass
        self._rays = [source.tolist()] * len(rays), (source + sensor.range_max * rays).tolist()

    def _cast(self) -> Array:
        hits = self._client.rayTestBatch(
            *self._rays, parentObjectUniqueId=self._id, collisionFilterMask=FLOOR | OBSTACLES
        )
        shares = np.array([hit[2] for hit in hits], np.float32)
        return np.where(shares < 1, shares * np.float32(self._robot.lidar.range_max), math.inf)
