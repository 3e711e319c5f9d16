"""The `pybullet` plant of a swarm: Bullet moves the bodies and resolves their contacts."""

from functools import partial

import numpy as np

from alight.flight.plant import FLIGHT_TICK, SwarmSetup
from alight.flight.states import States
from alight.geometry import GRAVITY, Array, quaternion_of
from alight.quadrotor.airspace import walls_of
from alight.quadrotor.rotations import to_world
from alight.worlds.world import Box, Cylinder, Obstacle
from alight_sim.bullet.camera import film
from alight_sim.bullet.client import Client, pybullet
from alight_sim.quadrotor.fast import onboard, ticks
from alight_sim.quadrotor.fast.records import PHYSICS_STEPS
from alight_sim.quadrotor.simulator import QuadrotorSimulator

_WALL_THICKNESS = 1.0
_TOUCHING = 5e-4
_DISTANCE, _IMPULSE = 8, 9  # Of a contact point.
_OBSTACLE_COLOUR, _DRONE_COLOUR, _UNSEEN = (0.62, 0.66, 0.72, 1), (0.96, 0.59, 0.12, 1), (0,) * 4


class BulletSwarm(QuadrotorSimulator):
    """Drones are spheres with their true inertia. All bodies have maximal coordinates, which step
    several times faster than articulated ones."""

    def __init__(self, setup: SwarmSetup) -> None:
        self._client = client = Client(setup.window, setup.robot.camera is not None)
        self._mount, room = (setup.robot.camera, setup.robot.radius), setup.room
        client.setGravity(0, 0, -GRAVITY)
        client.setPhysicsEngineParameter(fixedTimeStep=FLIGHT_TICK / PHYSICS_STEPS)
        walls = walls_of(room, _WALL_THICKNESS, top=room.height)
        slab = Box(walls[2].x, walls[0].y, 0, walls[2].length, walls[0].width)
        self._add(slab._replace(bottom=-_WALL_THICKNESS, top=0), (0.9, 0.9, 0.9, 1))
        for side in (*walls, slab._replace(bottom=room.height, top=room.height + _WALL_THICKNESS)):
            self._add(side, _UNSEEN)
        for obstacle in room.obstacles:
            self._add(obstacle, _OBSTACLE_COLOUR)
        sphere = client.createCollisionShape(pybullet.GEOM_SPHERE, setup.robot.radius)
        self._bodies = [self._body(1.0, sphere, _DRONE_COLOUR) for _ in range(setup.drones)]
        self._pushes = np.zeros((setup.drones, 3, 3))
        if setup.window:
            client.resetDebugVisualizerCamera(0.8 * slab.length, 30, -60, (slab.x, slab.y, 0))
        super().__init__(setup)

    def film(self, robot: int) -> Array:
        position, orientation = self._client.getBasePositionAndOrientation(self._bodies[robot])
        rotation = np.reshape(pybullet.getMatrixFromQuaternion(orientation), (3, 3))
        return film(self._client, *self._mount, np.array(position), rotation)

    def _body(self, mass: float, shape: int, colour: tuple[float, ...], **pose: object) -> int:
        body: int = self._client.createMultiBody(mass, shape, useMaximalCoordinates=True, **pose)
        self._client.changeDynamics(body, -1, lateralFriction=0.7)
        if self._client.is_seen:
            self._client.changeVisualShape(body, -1, rgbaColor=colour)
        return body

    def _add(self, obstacle: Obstacle, colour: tuple[float, ...]) -> None:
        height, create = obstacle.top - obstacle.bottom, self._client.createCollisionShape
        if isinstance(obstacle, Cylinder):
            shape, yaw = create(pybullet.GEOM_CYLINDER, obstacle.radius, height=height), 0.0
        else:
            halves = obstacle.length / 2, obstacle.width / 2, height / 2
            shape, yaw = create(pybullet.GEOM_BOX, halfExtents=halves), obstacle.yaw
        centre = obstacle.x, obstacle.y, obstacle.bottom + height / 2
        self._body(0.0, shape, colour, basePosition=centre, baseOrientation=quaternion_of(yaw))

    def reset(self, starts: Array, seed: int) -> None:
        super().reset(starts, seed)
        client, lane = self._client, self._lane
        for index, body in enumerate(self._bodies):
            change = partial(client.changeDynamics, body, -1)
            mass, inertia = lane["mass"][index].item(), lane["inertia"][index].tolist()
            change(mass=mass, localInertiaDiagonal=inertia)
            # No damping: the air is modelled. The frictions stand for the feet that a sphere lacks.
            change(linearDamping=0, angularDamping=0, rollingFriction=0.01, spinningFriction=0.01)
        self.throw(self.truth().states)

    def throw(self, states: States) -> None:
        super().throw(states)
        for body, position, orientation, velocity, rates in zip(self._bodies, *states, strict=True):
            self._client.resetBasePositionAndOrientation(body, position, orientation)
            self._client.resetBaseVelocity(body, velocity, to_world(orientation, rates))

    def _tick(self) -> None:
        ticks.begin_tick(self._drones, self._air, self._clock, self._crowd)
        for _ in range(PHYSICS_STEPS):
            self._step()
        onboard.sense(self._drones, self._air, self._clock)

    def _step(self) -> None:
        client, bodies, world = self._client, self._bodies, pybullet.WORLD_FRAME
        ticks.push_all(self._drones, self._air, self._pushes)
        for body, (force, position, torque) in zip(bodies, self._pushes.tolist(), strict=True):
            client.applyExternalForce(body, -1, force, position, world)
            client.applyExternalTorque(body, -1, torque, world)
        client.stepSimulation()
        states = [
            sum(client.getBasePositionAndOrientation(body) + client.getBaseVelocity(body), ())
            for body in bodies
        ]
        ticks.adopt_all(self._drones, np.array(states, np.float32))
        for contact in client.getContactPoints():
            if contact[_DISTANCE] < _TOUCHING or contact[_IMPULSE] > 0:
                for body in contact[1:3]:
                    if body >= self._bodies[0]:
                        self._touched[body - self._bodies[0]] = True

    def close(self) -> None:
        self._client.close()
