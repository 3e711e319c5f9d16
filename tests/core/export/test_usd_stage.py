"""The stage is read back by USD's own physics parser, which engines import it with."""

import math

import numpy as np
import pytest

from alight.core.grid import Grid
from alight.errors import AlightError
from alight.geometry import Pose
from alight.robots import load_robot
from alight.worlds import Box, Cylinder, Walker, World, load_world
from support import altered, room

pytest.importorskip("pxr")
from pxr import Gf, Usd, UsdGeom, UsdPhysics, UsdShade

from alight.export.usd import build_stage, write_stage
from usd_models import ROVER_LIDAR, write_awkward, write_hall, write_rover

START = Pose(1.5, -0.5, 2.0)


def parsed(stage, kind):
    """The descriptions of one UsdPhysics.ObjectType, by path."""
    found = UsdPhysics.UsdPhysicsLoadStageFromPrimRange(stage, ["/"])
    paths, descriptions = found.get(getattr(UsdPhysics.ObjectType, kind), ((), ()))
    assert all(each.isValid for each in descriptions)
    return dict(zip(map(str, paths), descriptions, strict=True))


def transform(stage, path):
    return UsdGeom.XformCache().GetLocalToWorldTransform(stage.GetPrimAtPath(path))


def position(stage, path):
    return tuple(transform(stage, path).ExtractTranslation())


def extent(stage, path):
    boxes = UsdGeom.BBoxCache(Usd.TimeCode.Default(), ["default", "guide"])
    box = boxes.ComputeWorldBound(stage.GetPrimAtPath(path)).ComputeAlignedRange()
    return (*box.min, *box.max)


def total_mass(stage):
    bodies = (stage.GetPrimAtPath(path) for path in parsed(stage, "RigidBody"))
    return sum(UsdPhysics.MassAPI(body).GetMassAttr().Get() for body in bodies)


def friction(stage, path):
    material, _ = UsdShade.MaterialBindingAPI(stage.GetPrimAtPath(path)).ComputeBoundMaterial(
        "physics"
    )
    return UsdPhysics.MaterialAPI(material.GetPrim()).GetDynamicFrictionAttr().Get()


@pytest.fixture
def rover(tmp_path):
    return write_rover(tmp_path / "rover.usda")


@pytest.mark.parametrize(("name", "wheels"), [("turtlebot3", 2), ("diffbot", 2), ("jackal", 4)])
def test_a_robot_is_one_articulation_with_its_mass_and_driven_wheels(name, wheels):
    robot = load_robot(name)
    stage, prims = build_stage(robot, room())
    assert list(parsed(stage, "Articulation")) == [prims.articulation]
    assert total_mass(stage) == pytest.approx(robot.mass)
    joints = parsed(stage, "RevoluteJoint")
    assert len(joints) == len(prims.left_wheels + prims.right_wheels) == wheels
    for side, own in ((0.5, prims.left_wheels), (-0.5, prims.right_wheels)):
        for joint in (joints[wheel.joint] for wheel in own):
            assert joint.drive.enabled and joint.drive.stiffness == 0 < joint.drive.damping
            assert not joint.limit.enabled
            centre = side * robot.drive.track, robot.drive.wheel_radius
            assert position(stage, joint.body1)[1:] == pytest.approx(centre)
            assert tuple(joint.localPose0Position) == pytest.approx(position(stage, joint.body1))


def test_the_hull_is_the_footprint_and_only_the_tyres_grip(turtlebot):
    stage, prims = build_stage(turtlebot, None)
    back, right, _, front, left, top = extent(stage, f"{prims.base}/collision_0")
    assert (back, right, front, left, top) == pytest.approx((-0.105, -0.105, 0.105, 0.105, 0.192))
    assert friction(stage, f"{prims.base}/rear_caster/collision_0") == 0
    assert friction(stage, "/Robot/left_wheel/collision_0") == 1


@pytest.mark.parametrize("suffix", [".usd", ".usda", ".USDC"])
def test_a_written_stage_is_metric_and_has_the_robot_at_its_start(tmp_path, jackal, suffix):
    path = tmp_path / f"a stage{suffix}"
    prims = write_stage(jackal, room(), path, START)
    stage = Usd.Stage.Open(str(path))
    assert list(tmp_path.iterdir()) == [path]
    assert (UsdGeom.GetStageUpAxis(stage), UsdGeom.GetStageMetersPerUnit(stage)) == ("Z", 1)
    assert position(stage, prims.base) == pytest.approx((1.5, -0.5, 0))
    assert position(stage, prims.lidar) == pytest.approx((*START.to_parent((0.055, 0)), 0.3))
    (scene,) = parsed(stage, "Scene").values()
    gravity = scene.gravityDirection * scene.gravityMagnitude
    assert tuple(gravity) == pytest.approx((0, 0, -9.81), abs=0.01)


def test_the_lidars_frame_is_mounted_as_the_robot_file_says(turtlebot):
    stage, prims = build_stage(altered(turtlebot, lidar={"yaw": 1.0, "upside_down": True}), None)
    x, _, z = np.array(transform(stage, prims.lidar))[:3, :3]
    assert (*x, *z) == pytest.approx((math.cos(1), math.sin(1), 0, 0, 0, -1))


def test_a_quadrotor_rests_on_the_floor_of_its_room(crazyflie):
    stage, prims = build_stage(crazyflie, room(), Pose(1, 1))
    assert total_mass(stage) == pytest.approx(crazyflie.mass)
    assert position(stage, prims.base) == pytest.approx((1, 1, crazyflie.radius))


def test_obstacles_stand_still_and_walkers_are_kinematic():
    obstacles = Box(1, 2, math.pi / 2, 0.6, 0.2, 0.1, 0.5), Cylinder(-1, 0, 0.3, 0, 1)
    world = World("w", (-3, -3, 3, 3), obstacles, (Walker(0, 1, 0, 2, 0.2, 0.5),))
    stage, prims = build_stage(None, world)
    (box,) = parsed(stage, "CubeShape")
    post, walker = sorted(parsed(stage, "CylinderShape"))
    assert extent(stage, box) == pytest.approx((0.9, 1.7, 0.1, 1.1, 2.3, 0.5))
    assert extent(stage, post) == pytest.approx((-1.3, -0.3, 0, -0.7, 0.3, 1))
    assert position(stage, walker)[:2] == pytest.approx((0, 1))
    bodies = parsed(stage, "RigidBody")
    assert {path: body.kinematicBody for path, body in bodies.items()} == {prims.walkers[0]: True}
    assert tuple(parsed(stage, "PlaneShape")) == prims.floors


def test_a_map_of_many_blocks_is_one_mesh_that_faces_outward():
    solid = np.indices((30, 30)).sum(axis=0) % 2 == 0
    stage, _ = build_stage(None, World("map", (0, 0, 3, 3), map=Grid(solid, 0.1, Pose())))
    (path,) = parsed(stage, "MeshShape")
    mesh = UsdGeom.Mesh(stage.GetPrimAtPath(path))
    faces = np.reshape(mesh.GetFaceVertexIndicesAttr().Get(), (-1, 4))
    corners = np.array(mesh.GetPointsAttr().Get(), float)[faces]
    volume = sum(np.linalg.det(corners[:, half]).sum() for half in ([0, 1, 2], [0, 2, 3])) / 6
    cells = solid.sum() + 32**2 - 30**2  # With the rim.
    assert volume == pytest.approx(cells * 0.1**2 * 3.0, rel=1e-4)


def test_a_users_world_is_referenced_upright_in_metres_and_held_still(tmp_path, turtlebot):
    hall = write_hall(tmp_path / "hall.usda")
    before = hall.read_bytes()
    prims = write_stage(turtlebot, load_world(hall, turtlebot), tmp_path / "stage.usda")
    stage, scenery = Usd.Stage.Open(str(tmp_path / "stage.usda")), f"{prims.scenery}/Hall"
    assert hall.read_bytes() == before
    assert extent(stage, f"{scenery}/Shell") == pytest.approx((-3.05, -3.05, -0.1, 3.05, 3.05, 2))
    assert stage.GetPrimAtPath(f"{scenery}/Crate").IsInstance()
    assert position(stage, f"{scenery}/Crate/Wood") == pytest.approx((-1, 1, 0))
    assert all(path.startswith(prims.robot) for path in parsed(stage, "RigidBody"))
    assert list(parsed(stage, "Scene")) == ["/PhysicsScene"]
    bollards = extent(stage, "/World/Baked")
    assert bollards == pytest.approx((0.2, -1.1, 0, 0.9, 1.3, 0.8), abs=1e-6)


def test_an_oval_collides_as_a_mesh(tmp_path, turtlebot):
    world = load_world(write_awkward(tmp_path / "oval.usda", "oval"), turtlebot)
    stage, _ = build_stage(None, world)
    assert not any(each.collisionEnabled for each in parsed(stage, "CylinderShape").values())
    (mesh,) = parsed(stage, "MeshShape")
    assert extent(stage, mesh) == pytest.approx((1, -0.6, 0, 1.4, 0.6, 1), abs=0.005)


def test_a_robot_in_a_users_world_is_left_out(tmp_path, turtlebot, jackal):
    write_stage(jackal, room(), tmp_path / "occupied.usda", START)
    stage, _ = build_stage(turtlebot, load_world(tmp_path / "occupied.usda", turtlebot))
    assert total_mass(stage) == pytest.approx(turtlebot.mass)
    assert len(parsed(stage, "Articulation")) == len(parsed(stage, "PlaneShape")) == 1


def test_an_asset_is_taken_off_its_rig_and_stood_on_its_wheels_at_the_start(rover):
    before = rover.asset.usd.read_bytes()
    stage, prims = build_stage(rover, room(), START)
    assert rover.asset.usd.read_bytes() == before
    assert list(parsed(stage, "Articulation")) == [prims.base]
    assert total_mass(stage) == pytest.approx(4.5)
    assert [path.rpartition("/")[2] for path in parsed(stage, "FixedJoint")] == ["MastJoint"]
    assert not any(path.startswith(prims.robot) for path in parsed(stage, "CubeShape"))
    assert friction(stage, f"{prims.base}/Caster") == 0
    assert prims.lidar_at == pytest.approx(tuple(ROVER_LIDAR.values()))
    assert position(stage, prims.lidar) == pytest.approx((*START.to_parent((0.06, -0.04)), 0.3))
    assert position(stage, prims.base) == pytest.approx((*START.to_parent((-0.05, 0)), 0.1))


def test_an_assets_wheels_drive_forward_however_their_joints_are_written(rover):
    stage, prims = build_stage(rover, room())
    joints = parsed(stage, "RevoluteJoint")
    for y, (wheel,) in ((0.15, prims.left_wheels), (-0.15, prims.right_wheels)):
        joint = joints[wheel.joint]
        assert joint.body0 == prims.base and joint.drive.enabled and not joint.limit.enabled
        assert position(stage, joint.body1) == pytest.approx((0, y, 0.06), abs=1e-6)
        axis = Gf.Vec3d(joint.localPose0Orientation.Transform(Gf.Vec3f.ZAxis()))
        axis = transform(stage, prims.base).TransformDir(axis).GetNormalized()
        assert tuple(wheel.sign * axis) == pytest.approx((0, 1, 0), abs=1e-6)


@pytest.mark.parametrize(
    ("asset", "message"),
    [
        ({"left_wheels": ["PortAxel"]}, "no revolute joint 'PortAxel'.*PortAxle"),
        ({"left_wheels": ["MastJoint"]}, "no revolute joint 'MastJoint'"),
        ({"left_wheels": ["PortAxle", "Rover/PortAxle"]}, "names wheel 'PortAxle' twice"),
        ({"lidar": "Tower"}, "no prim 'Tower'"),
    ],
)
def test_a_wrong_name_in_an_asset_is_refused(tmp_path, asset, message):
    with pytest.raises(AlightError, match=message):
        build_stage(write_rover(tmp_path / "rover.usda", **asset), room())


def test_an_asset_that_differs_from_its_robot_file_is_named(rover, caplog):
    build_stage(altered(rover, drive={"track": 0.27}, lidar={"x": -0.06}), None)
    assert "wheels 0.3 m apart" in caplog.text and "lidar at x 0.060" in caplog.text
    with pytest.raises(AlightError, match="metersPerUnit"):
        build_stage(altered(rover, drive={"track": 0.14}), None)
    rover.asset.usd.unlink()
    with pytest.raises(AlightError, match=r"robot asset .*no such file"):
        build_stage(rover, None)


@pytest.mark.parametrize(
    ("name", "message"), [("stage.usdz", "end its name in"), ("absent/stage.usd", "writable")]
)
def test_a_wrong_destination_is_refused_and_leaves_nothing(tmp_path, turtlebot, name, message):
    with pytest.raises(AlightError, match=message):
        write_stage(turtlebot, None, tmp_path / name)
    assert not list(tmp_path.iterdir())
