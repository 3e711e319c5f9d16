"""Robots and worlds as a USD stage: plain UsdPhysics, in metres and kilograms, with z up."""

import tempfile
from dataclasses import replace
from pathlib import Path

from pxr import Tf, Usd, UsdGeom, UsdPhysics

from alight.core.tools import links_of
from alight.errors import AlightError
from alight.export.parts import Links
from alight.export.usd_parts import add_axle, add_body, add_motor, add_part, place, rigid
from alight.export.usd_prims import Prims, Wheel
from alight.export.usd_world import add_world
from alight.geometry import GRAVITY, Pose
from alight.readings import LIDAR_FRAME
from alight.robots.model import RobotModel
from alight.util.outputs import sealed, write_outputs
from alight.worlds.world import World

_SUFFIXES = (".usd", ".usda", ".usdc")


def write_stage(
    robot: RobotModel | None, world: World | None, path: Path, start: Pose = Pose()
) -> Prims:
    """The robot rests on the floor at `start`, in the map frame. With no robot or no world, the
    file is an asset of the other, for a stage to reference."""
    if path.suffix.lower() not in _SUFFIXES:
        raise AlightError(f"cannot write USD to {path}: end its name in {', '.join(_SUFFIXES)}")
    if not path.parent.is_dir():
        raise AlightError(f"cannot write {path}. Choose a file in a writable folder")
    stage, prims = build_stage(robot, world, start)
    # USD writes only to a file, whose suffix gives the format.
    with tempfile.TemporaryDirectory(prefix="alight-") as folder:
        draft = Path(folder, f"stage{path.suffix.lower()}")
        try:
            stage.GetRootLayer().Export(str(draft))
        except Tf.ErrorException as error:
            way_out = f"Make room in {tempfile.gettempdir()}"
            raise AlightError(f"cannot write a draft of {path}. {way_out}") from error
        write_outputs({path: sealed(path, draft.read_bytes())})
    return prims


def build_stage(
    robot: RobotModel | None, world: World | None, start: Pose = Pose()
) -> tuple[Usd.Stage, Prims]:
    """The same stage, in memory. Users' names are only displayed: no path depends on them."""
    stage, prims = Usd.Stage.CreateInMemory(), Prims()
    UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.z)
    UsdGeom.SetStageMetersPerUnit(stage, 1.0)
    UsdPhysics.SetStageKilogramsPerUnit(stage, 1.0)
    root = stage.DefinePrim("/World" if world else "/Robot", "Xform")
    stage.SetDefaultPrim(root)
    links = robot and links_of(robot)
    if robot and links:
        prims = _add_robot(stage, "/World/Robot" if world else "/Robot", links)
        holder = stage.GetPrimAtPath(prims.robot)
        holder.SetMetadata("displayName", robot.name)
        lift = links.rest_height if world else 0.0
        place(holder, rigid((start.x, start.y, lift), (0.0, 0.0, start.yaw)))
    if world:
        prims = add_world(stage, world, prims, links.reach if links else None)
        root.SetMetadata("displayName", world.name)
        # Outside the default prim, so that a stage which references this one keeps its own.
        scene = UsdPhysics.Scene.Define(stage, "/PhysicsScene")
        scene.CreateGravityDirectionAttr((0, 0, -1))
        scene.CreateGravityMagnitudeAttr(GRAVITY)
    return stage, prims


def _add_robot(stage: Usd.Stage, path: str, links: Links) -> Prims:
    stage.DefinePrim(path, "Xform")
    if links.graft_asset:
        return links.graft_asset(stage, path)
    chassis, *others = links.parts
    prims = Prims(robot=path, base=f"{path}/{chassis.name}")
    base = add_body(stage, prims.base, chassis)
    wheels: dict[str, tuple[Wheel, ...]] = {"left": (), "right": ()}
    for part in others:
        if part.name == LIDAR_FRAME:
            prims = replace(prims, lidar=f"{prims.base}/{part.name}", lidar_at=part.at)
        if part.side is None:
            # As bodies of their own, such light parts would only trouble a solver.
            add_part(stage, f"{prims.base}/{part.name}", part)
            continue
        wheel, joint = add_body(stage, f"{path}/{part.name}", part), f"{path}/{part.name}_joint"
        add_motor(add_axle(joint, base, wheel, part.at), part.torque)
        wheels[part.side] += (Wheel(joint),)
    if any(wheels.values()):
        UsdPhysics.ArticulationRootAPI.Apply(base)
        prims = replace(prims, articulation=prims.base)
    return replace(prims, left_wheels=wheels["left"], right_wheels=wheels["right"])
