"""A ground robot on PhysX in a running Isaac Sim 6.

Its prims take and give one row a prim, in metres and radians, with quaternions as wxyz. Results
are Warp arrays.
"""

from typing import Any

import numpy as np
from isaacsim import SimulationApp
from isaacsim.core.experimental.prims import Articulation, RigidPrim
from isaacsim.core.experimental.utils import app as app_utils
from isaacsim.core.experimental.utils import stage as stage_utils
from isaacsim.core.rendering_manager import RenderingManager, ViewportManager
from isaacsim.core.simulation_manager import SimulationManager
from isaacsim.sensors.experimental.physics import Contact, ContactSensor, Raycast, RaycastSensor
from pxr import Gf, PhysxSchema, Usd, UsdLux, UsdPhysics

from alight_sim.ground.workers import isaac_geometry as geometry

_STEPS_PER_TICK, _TICKS_PER_FRAME = 4, 2
_LIDAR, _LIGHT, _CAMERA = "/World/Rays", "/World/Daylight", "/OmniverseKit_Persp"


class Stage:
    """`prims` holds the fields of alight.export.usd.Prims."""

    def __init__(
        self, app: SimulationApp, path: str, prims: dict[str, Any], tick: float, window: bool
    ) -> None:
        self._app, self._prims, self._window, self._ticks = app, prims, window, 0
        is_open, stage = stage_utils.open_stage(path)
        if not is_open:
            raise ValueError(f"Isaac Sim cannot open {path}")
        while stage_utils.is_stage_loading():
            app.update()
        SimulationManager.setup_simulation(dt=tick / _STEPS_PER_TICK, device="cpu")
        self._equip(stage)
        # Playing builds the physics and its views. After this frame, only `step` moves it.
        app_utils.play()
        app.update()
        if not self._robot.is_physics_tensor_entity_valid():
            raise ValueError(f"PhysX finds no articulation at {prims['articulation']}")
        self._find_wheels()
        self._base_on_robot = geometry.pose_of([prims["base_at"]], [prims["base_turn"]])
        root = _pose(*self._robot.get_world_poses())
        self._root_on_robot = root * self._base_link().GetInverse()

    def _equip(self, stage: Usd.Stage) -> None:
        prims = self._prims
        self._robot, self._base = Articulation(prims["articulation"]), RigidPrim(prims["base"])
        Articulation.ensure_api(self._robot.prims, PhysxSchema.PhysxArticulationAPI)
        self._robot.set_sleep_thresholds(0.0)
        self._robot.set_enabled_self_collisions(False)
        if prims["walkers"]:
            self._walkers = RigidPrim(prims["walkers"])
        parts = map(UsdPhysics.RigidBodyAPI, Usd.PrimRange(stage.GetPrimAtPath(prims["robot"])))
        bodies = [part.GetPath() for part in parts if part and part.GetRigidBodyEnabledAttr().Get()]
        self._bumpers: list[ContactSensor] = []
        for body in bodies:
            bumper = ContactSensor(Contact.create(f"{body}/alight_contact"))
            bumper.add_raw_contact_data_to_frame()
            self._bumpers.append(bumper)
        # A sensor reads its pose from the stage, which PhysX writes when it likes. So this one is
        # not on the robot, and is carried along.
        self._rays = Raycast(_LIDAR, ray_origins=[[0, 0, 0]], ray_directions=[[1, 0, 0]])
        self._lidar = RaycastSensor(self._rays)
        if self._window:
            UsdLux.DomeLight.Define(stage, _LIGHT).CreateIntensityAttr(1000.0)

    def _find_wheels(self) -> None:
        left, right = self._prims["left_wheels"], self._prims["right_wheels"]
        joints = list(self._robot.dof_paths[0])
        if missing := [joint for joint, _ in left + right if joint not in joints]:
            raise ValueError(f"PhysX drives no joint {missing[0]}, only {', '.join(joints)}")
        self._wheels = [joints.index(joint) for joint, _ in left + right]
        self._gearing = np.array([(sign, 0) for _, sign in left] + [(0, sign) for _, sign in right])
        """(wheels, 2): each joint's speed from those of the two sides."""

    def aim(self, starts: list[list[float]], directions: list[list[float]], reach: float) -> None:
        """The rays, in base_link. They take effect with the next step."""
        Raycast(
            _LIDAR, min_range=0.0, max_range=reach, ray_origins=starts, ray_directions=directions
        )
        # A sensor keeps the rays that it was made with, and is made again when next read.
        self._lidar.reset()
        self._lidar.get_data()

    def put(self, pose: list[float]) -> None:
        self._robot.set_world_poses(*geometry.rows_of(self._root_on_robot * geometry.planar(*pose)))
        self._robot.set_velocities([[0.0, 0.0, 0.0]], [[0.0, 0.0, 0.0]])
        self._robot.set_dof_velocities(0.0)
        self._rays.set_world_poses(*geometry.rows_of(geometry.planar(*pose)))
        self._step([0.0, 0.0])
        if self._window:
            x, y, _ = pose
            ViewportManager.set_camera_view(_CAMERA, eye=[x - 2, y - 2, 8.0], target=[x, y, 0.0])

    def put_walkers(self, positions: list[list[float]]) -> None:
        self._walkers.set_world_poses(positions=[[x, y, 0.0] for x, y in positions])

    def roll(self, before: list[float], after: list[float]) -> list[Any]:
        if not app_utils.is_playing():
            raise ValueError("the simulation was stopped in Isaac Sim's window. Start it again")
        touched, poses = False, list[Gf.Matrix4d]()
        for spins in np.linspace(before, after, _STEPS_PER_TICK + 1)[1:]:
            if len(poses) == _STEPS_PER_TICK - 1:
                # Rays are cast as a step ends. Left a step behind, they would start in the robot.
                self._rays.set_world_poses(*geometry.rows_of(geometry.carried_on(*poses[-2:])))
            self._step(spins)
            poses.append(self._base_link())
            touched = touched or self._touches()
        turning = self._robot.get_dof_velocities(dof_indices=self._wheels).numpy()[0]
        spins = turning @ self._gearing / np.abs(self._gearing).sum(axis=0)
        self._ticks += 1
        if self._window and self._ticks % _TICKS_PER_FRAME == 0:
            RenderingManager.render()
        return [geometry.planar_of(poses[-1]), spins.tolist(), touched]

    def cast(self) -> list[float]:
        """Metres from each ray's start, or `reach`."""
        depths: list[float] = self._lidar.get_data()["depths"].tolist()
        if not depths:
            raise ValueError("Isaac Sim's raycast sensor gives no reading")
        return depths

    def close(self) -> None:
        self._app.close(skip_cleanup=True)

    def _step(self, spins: Any) -> None:
        self._robot.set_dof_velocity_targets(self._gearing @ spins, dof_indices=self._wheels)
        SimulationManager.step()

    def _touches(self) -> bool:
        if not all(bumper.get_sensor_reading().is_valid for bumper in self._bumpers):
            raise ValueError("Isaac Sim's contact sensor gives no reading")
        robot, floors = self._prims["robot"], self._prims["floors"]
        contacts = (each for bumper in self._bumpers for each in bumper.get_data()["contacts"])
        return any(geometry.is_collision(contact, robot, floors) for contact in contacts)

    def _base_link(self) -> Gf.Matrix4d:
        return self._base_on_robot.GetInverse() * _pose(*self._base.get_world_poses())


def _pose(positions: Any, orientations: Any) -> Gf.Matrix4d:
    return geometry.pose_of(positions.numpy().tolist(), orientations.numpy().tolist())
