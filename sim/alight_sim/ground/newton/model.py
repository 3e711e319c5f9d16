"""The USD stage as a Newton model."""

from typing import Any, NamedTuple

import numpy as np
from pxr import UsdPhysics

from alight.export.usd import build_stage
from alight.geometry import Vector3
from alight.robots.ground import Robot
from alight.worlds.world import World
from alight_sim.ground.newton.engine import newton, wp

_NEAR = 0.004
"""Shapes within twice this many metres get a contact."""
_SLIPPERY = 1e-4
"""The least friction: at none, the solver may divide by zero."""
_SEEN = newton.ShapeFlags.COLLIDE_PARTICLES
"""There are no particles, so their flag is free to mark what the lidar sees."""


class Imported(NamedTuple):
    model: Any
    base: int
    """Among the bodies."""
    base_link: wp.transform
    """In that body's frame."""
    free_joint: slice
    """Where that body's pose lies among the joints' coordinates."""
    lidar_at: Vector3
    """In base_link."""
    wheels: list[tuple[int, int, int]]
    """Each one's degree of freedom, its side (0 is left), and the sign of its forward turn."""
    rotor_inertia: float
    walkers: list[int]
    """Among the shapes."""


def rotor_inertia(robot: Robot) -> float:
    """A geared motor under speed control hardly feels its load, and a heavy rotor says so to the
    contact solver, which takes no account of a drive's damping."""
    return 50 * robot.mass * robot.drive.wheel_radius**2


def import_stage(robot: Robot, world: World) -> Imported:
    """On Warp's current device, with the robot at the map's origin."""
    stage, prims = build_stage(robot, world)
    for walker in prims.walkers:
        # Kernels are compiled for each number of bodies, so walkers are shapes that get moved.
        stage.GetPrimAtPath(walker).RemoveAPI(UsdPhysics.RigidBodyAPI)
    builder = newton.ModelBuilder()
    builder.rigid_gap = _NEAR
    newton.solvers.SolverMuJoCo.register_custom_attributes(builder)
    paths = builder.add_usd(stage, enable_self_collisions=False, load_visual_shapes=False)
    wheels = [
        (builder.joint_qd_start[paths["path_joint_map"][wheel.joint]], side, wheel.sign)
        for side, own in enumerate((prims.left_wheels, prims.right_wheels))
        for wheel in own
    ]
    _fit_rotors(builder, [wheel[0] for wheel in wheels], rotor_inertia(robot))
    _prepare_shapes(builder)
    _face_both_ways(builder)
    model = builder.finalize()
    model.bvh_build_shapes(model.state(), shape_flags=_SEEN)
    base, (w, x, y, z) = paths["path_body_map"][prims.base], prims.base_turn
    first = builder.joint_q_start[builder.joint_child.index(base)]
    return Imported(
        model,
        base,
        wp.transform_inverse(wp.transform(prims.base_at, (x, y, z, w))),
        slice(first, first + 7),
        prims.lidar_at,
        wheels,
        rotor_inertia(robot),
        [paths["path_shape_map"][f"{walker}/shape_0"] for walker in prims.walkers],
    )


def _fit_rotors(builder: Any, wheels: list[int], inertia: float) -> None:
    """In place of the stage's drives."""
    for wheel in wheels:
        builder.joint_armature[wheel] = inertia
        builder.joint_target_mode[wheel] = int(newton.JointTargetMode.NONE)
        builder.joint_target_ke[wheel] = builder.joint_target_kd[wheel] = 0.0


def _prepare_shapes(builder: Any) -> None:
    for shape, body in enumerate(builder.shape_body):
        builder.shape_material_mu_torsional[shape] = builder.shape_material_mu_rolling[shape] = 0.0
        if body < 0:
            # The solver takes the greater of two frictions, which would make a caster drag.
            builder.shape_material_mu[shape] = _SLIPPERY
        else:
            builder.shape_material_mu[shape] = max(builder.shape_material_mu[shape], _SLIPPERY)
            builder.shape_flags[shape] &= ~_SEEN


def _face_both_ways(builder: Any) -> None:
    """Newton lets a shape through the back of a triangle, and users' walls and floors are often
    single sheets that face either way. Instances keep sharing their mesh."""
    doubled: dict[int, Any] = {}
    for shape, mesh in enumerate(list(builder.shape_source)):
        if builder.shape_type[shape] != newton.GeoType.MESH or builder.shape_body[shape] >= 0:
            continue
        if id(mesh) not in doubled:
            triangles = mesh.indices.reshape(-1, 3)
            both = np.hstack([triangles, triangles[:, ::-1]]).ravel()
            doubled[id(mesh)] = newton.Mesh(mesh.vertices, both, compute_inertia=False)
        builder.shape_source[shape] = doubled[id(mesh)]
