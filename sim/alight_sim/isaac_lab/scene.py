"""The configuration of the simulation and the scene, from a robot file."""

from pathlib import Path

import torch
from isaaclab.actuators import ImplicitActuatorCfg
from isaaclab.assets import ArticulationCfg, AssetBaseCfg
from isaaclab.scene import InteractiveSceneCfg
from isaaclab.sensors.ray_caster.patterns import PatternBaseCfg
from isaaclab.sim import SimulationCfg, UsdFileCfg
from isaaclab_newton.physics import MJWarpSolverCfg, NewtonCfg
from isaaclab_newton.sensors import NewtonRaycastSensorCfg
from pxr import Sdf, Usd, UsdPhysics

from alight.export.usd import build_stage
from alight.export.usd_prims import Prims
from alight.plant import TICK
from alight.readings import BASE_FRAME
from alight.robots.ground import Robot
from alight_sim.ground.newton.model import rotor_inertia
from alight_sim.isaac_lab.solver import NewtonCapturedManager
from alight_sim.isaac_lab.terrain import SLIPPERY

_STEPS_PER_TICK = 2
_MOST_CONTACTS = 16


def write_robot(robot: Robot, path: Path) -> Prims:
    """Of the robot file's own shapes, whose base body is base_link, also if it names an asset."""
    stage, prims = build_stage(robot.model_copy(update={"asset": None}), None)
    root = stage.GetPrimAtPath(prims.articulation)
    root.AddAppliedSchema("NewtonArticulationRootAPI")
    root.CreateAttribute("newton:selfCollisionEnabled", Sdf.ValueTypeNames.Bool).Set(False)
    for prim in Usd.PrimRange(stage.GetDefaultPrim()):
        if surface := UsdPhysics.MaterialAPI(prim):  # At no friction, the solver divides by zero.
            for friction in (surface.GetStaticFrictionAttr(), surface.GetDynamicFrictionAttr()):
                friction.Set(max(friction.Get(), SLIPPERY))
    stage.GetRootLayer().Export(str(path))
    return prims


def simulation_cfg(ticks: int, device: str) -> SimulationCfg:
    solver = MJWarpSolverCfg(
        class_type=NewtonCapturedManager,
        integrator="implicitfast",
        cone="elliptic",
        nconmax=_MOST_CONTACTS,
        njmax=3 * _MOST_CONTACTS,
        disable_sensors=True,
    )
    return SimulationCfg(
        device=device,
        dt=TICK,
        render_interval=ticks,
        physics=NewtonCfg(solver_cfg=solver, num_substeps=_STEPS_PER_TICK, load_visual_shapes=True),
        # With them a whole control period is one call, and the wheels need a target each tick.
        use_newton_actuators=False,
        save_logs_to_file=False,
    )


def scene_cfg(
    robot: Robot, size: int, robot_usd: Path, terrain_usd: Path, beams: int, sight: float
) -> InteractiveSceneCfg:
    """Robots share the terrain, and neither see nor touch each other."""
    scene = InteractiveSceneCfg(num_envs=size, env_spacing=0.0)
    scene.terrain = AssetBaseCfg(
        prim_path="/World/Terrain", spawn=UsdFileCfg(usd_path=str(terrain_usd))
    )
    motors = ImplicitActuatorCfg(
        joint_names_expr=[".*_wheel_joint"],
        stiffness=0.0,
        damping=0.0,
        armature=rotor_inertia(robot),
        joint_effort_limit=1e9,
    )
    scene.robot = ArticulationCfg(
        prim_path="{ENV_REGEX_NS}/Robot",
        spawn=UsdFileCfg(usd_path=str(robot_usd)),
        actuators={"wheels": motors},
    )

    def unaimed(_: PatternBaseCfg, device: str) -> tuple[torch.Tensor, torch.Tensor]:
        """Each robot has beams of its own, which are set before each scan."""
        ahead = torch.tensor([[1.0, 0.0, 0.0]] * beams, device=device)
        return torch.zeros_like(ahead), ahead

    scene.lidar = NewtonRaycastSensorCfg(
        prim_path=f"{{ENV_REGEX_NS}}/Robot/{BASE_FRAME}",
        spawn=None,
        offset=NewtonRaycastSensorCfg.OffsetCfg(pos=(0.0, 0.0, robot.lidar.z)),
        pattern_cfg=PatternBaseCfg(func=unaimed),
        max_distance=sight + 1.0,  # Noise may bring a farther return into sight.
        global_world_only=True,
    )
    return scene
