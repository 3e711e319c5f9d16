"""A user's USD model as the robot. Its wheels say where base_link is and which way it faces."""

import logging
import math

from pxr import Gf, Usd, UsdGeom

from alight.errors import AlightError
from alight.export.usd_graft import Graft
from alight.export.usd_linkage import Axle, convert_units, find, set_free, take_axle
from alight.export.usd_parts import add_frame, add_motor, rigid
from alight.export.usd_prims import Prims, Wheel
from alight.ground.links import lidar_part, wheel_torque
from alight.robots.ground import Asset, Robot

_log = logging.getLogger(__name__)
_TRACK_TOLERANCE, _LIDAR_TOLERANCE = 0.03, 0.02
_PARALLEL = 0.9


def graft_robot(stage: Usd.Stage, path: str, robot: Robot, asset: Asset) -> Prims:
    graft = Graft(stage, f"{path}/RobotAsset", asset.usd, "robot asset")
    left = [take_axle(graft, name) for name in asset.left_wheels]
    right = [take_axle(graft, name) for name in asset.right_wheels]
    to_base_link = _base_link(graft, robot, left, right).GetInverse()
    graft.place(to_base_link)
    base = set_free(graft, left + right)
    convert_units(graft)
    wheels = [tuple(_drive(graft, x, to_base_link, robot) for x in side) for side in (left, right)]
    mount = _lidar_mount(graft, robot, asset.lidar, to_base_link)
    base_pose, lidar = graft.transform(base) * to_base_link, f"{graft.path(base)}/alight_lidar"
    graft.attach()
    add_frame(stage, lidar, mount * base_pose.GetInverse())
    turn = base_pose.RemoveScaleShear().ExtractRotationQuat()
    return Prims(
        robot=path,
        articulation=graft.path(base),
        base=graft.path(base),
        base_at=tuple(base_pose.ExtractTranslation()),
        base_turn=(turn.real, *turn.imaginary),
        left_wheels=wheels[0],
        right_wheels=wheels[1],
        lidar=lidar,
        lidar_at=tuple(mount.ExtractTranslation()),
    )


def _base_link(graft: Graft, robot: Robot, left: list[Axle], right: list[Axle]) -> Gf.Matrix4d:
    joints = [axle.joint for axle in left + right]
    if twice := [joint.GetName() for joint in joints if joints.count(joint) > 1]:
        raise AlightError(f"{graft.name}: the robot file names wheel '{twice[0]}' twice. Drop one")
    port, starboard = (
        sum((axle.centre for axle in side), Gf.Vec3d()) / len(side) for side in (left, right)
    )
    track, stated = (port - starboard).GetLength(), robot.drive.track
    apart = f"{graft.name} has its wheels {track:.3g} m apart, and drive.track is {stated:g}"
    if not stated / 2 < track < 2 * stated:
        raise AlightError(f"{apart}. Correct that, or the asset's metersPerUnit ({graft.metres:g})")
    if abs(track - stated) > _TRACK_TOLERANCE * stated:
        _log.warning("%s, so it will not turn as told", apart)
    forward = Gf.Cross(port - starboard, Gf.Vec3d.ZAxis())
    origin = (port + starboard) / 2 - Gf.Vec3d(0, 0, robot.drive.wheel_radius)
    return rigid(origin, (0, 0, math.atan2(forward[1], forward[0])))


def _drive(graft: Graft, axle: Axle, to_base_link: Gf.Matrix4d, robot: Robot) -> Wheel:
    leftward = to_base_link.TransformDir(axle.axis)[1]
    if abs(leftward) < _PARALLEL:
        raise AlightError(
            f"{graft.name}: joint '{axle.joint.GetName()}' does not turn about the line from the "
            "right wheels to the left ones. Name the driven wheels' joints, and check its upAxis"
        )
    add_motor(graft.single_out(axle.joint), wheel_torque(robot))
    return Wheel(graft.path(axle.joint), 1 if leftward > 0 else -1)


def _lidar_mount(
    graft: Graft, robot: Robot, name: str | None, to_base_link: Gf.Matrix4d
) -> Gf.Matrix4d:
    """In base_link. It is turned as the robot file says, because the pilot reads scans by that."""
    stated = lidar_part(robot.lidar)
    if name is None:
        return rigid(stated.at, stated.rpy)
    prim = find(graft, name, UsdGeom.Xformable, "prim")
    at = (graft.transform(prim) * to_base_link).ExtractTranslation()
    if math.dist(at, stated.at) > _LIDAR_TOLERANCE:
        _log.warning(
            "%s has its lidar at x %.3f, y %.3f, z %.3f, and the pilot goes by the robot file. "
            "Correct its `lidar`, or see whether left_wheels and right_wheels are swapped",
            graft.name,
            *at,
        )
    return rigid(at, stated.rpy)
