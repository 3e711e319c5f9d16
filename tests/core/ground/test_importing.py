import math

import pytest
from click.testing import CliRunner

from alight.errors import AlightError
from alight.export.urdf import to_urdf
from alight.ground.importing.files import draft_from
from alight.ground.links import parts_of
from alight.robots import load_robot
from alight_cli.commands.import_ import command
from drawing import cart, joint, link, wheel
from support import alight, figures, room

FRONT_LIDAR = """<gazebo reference="scanner"><sensor name="s" type="gpu_lidar">
    <pose>0 0 0.02 0 0 0</pose><update_rate>15</update_rate>
    <lidar><scan><horizontal>
        <samples>200</samples><min_angle>-1</min_angle><max_angle>2</max_angle>
    </horizontal></scan><range><min>0.05</min><max>8</max></range></lidar>
</sensor></gazebo>"""


def loaded(draft, folder):
    (folder / "robot.yaml").write_text(draft.text(), encoding="utf-8")
    return load_robot(folder / "robot.yaml")


def guessed(draft):
    return {key for key, entry in draft.entries.items() if not entry.is_read}


def assert_same_build(robot, original):
    def sizes(each):
        drive, lidar, footprint = each.drive, each.lidar, each.footprint
        wheels = drive.wheel_radius, drive.track, drive.wheelbase or 0
        return each.height, *footprint.rounded_box, footprint.offset, *wheels, lidar.x, lidar.z

    assert sizes(robot) == pytest.approx(sizes(original), abs=1e-3)
    assert robot.mass == pytest.approx(original.mass, abs=0.01)
    assert robot.drive.kind == original.drive.kind


@pytest.mark.parametrize("preset", ["turtlebot3", "jackal", "diffbot"])
def test_an_exported_urdf_drafts_the_same_build(draft, tmp_path, preset):
    original = load_robot(preset)
    drafted = draft(to_urdf(preset, parts_of(original)))
    assert_same_build(loaded(drafted, tmp_path), original)
    assert not drafted.notes


@pytest.mark.parametrize("preset", ["turtlebot3", "jackal", "diffbot"])
def test_an_exported_stage_drafts_the_same_build_and_names_its_parts(tmp_path, preset):
    pytest.importorskip("pxr")
    from alight.export.usd import write_stage

    original, path, folder = load_robot(preset), tmp_path / "robot.usda", tmp_path / "robots"
    write_stage(original, room(), path)
    folder.mkdir()
    drafted = draft_from(path, folder)
    robot = loaded(drafted, folder)
    assert_same_build(robot, original)
    assert drafted.values()["asset"]["usd"] == "../robot.usda"
    assert (robot.asset.usd, robot.asset.lidar) == (path, "laser")
    for side, joints in (("left", robot.asset.left_wheels), ("right", robot.asset.right_wheels)):
        assert [side in name for name in joints] == [True] * (1 + (preset == "jackal"))


def test_positions_are_from_the_floor_between_the_wheels_and_a_caster_is_no_wheel(draft, tmp_path):
    fork = link("fork") + joint("fork", "-0.15 0 -0.05", "continuous")
    rollers = [wheel(f"roller{y}", f"0 {y} -0.01", 0.02, parent="fork") for y in (-0.02, 0.02)]
    hung = link("laser") + joint("laser", "0.15 0.02 0.1", turn=f"{math.pi} 0 1")
    robot = loaded(draft(cart(fork, *rollers, hung)), tmp_path)
    footprint, drive, lidar = robot.footprint, robot.drive, robot.lidar
    assert (footprint.length, footprint.width, footprint.offset) == (0.4, 0.32, -0.1)
    assert (drive.kind, drive.wheel_radius, drive.track) == ("two_wheel", 0.05, 0.3)
    assert (lidar.x, lidar.y, lidar.z, lidar.yaw, lidar.upside_down) == (0.05, 0.02, 0.18, 1, True)
    assert (robot.height, robot.mass) == (0.13, 6)


def test_what_the_file_does_not_state_is_marked_as_a_guess(draft):
    drafted = draft(cart())
    assert {"limits.speed", "lidar.z", "lidar.beams"} <= guessed(drafted)
    assert not {"mass", "drive.track", "footprint.length"} & guessed(drafted)
    lines = {line.split(":")[0].strip(): line for line in drafted.text().splitlines()}
    assert lines["speed"].endswith("# guess") and lines["wheel_radius"].endswith("# read")
    assert "no lidar" in lines["# CHECK"]


def test_gazebos_sensor_and_drive_are_read_and_a_disagreement_is_named(draft, tmp_path):
    drive = """<gazebo><plugin name="d" filename="gz-sim-diff-drive-system">
        <wheel_separation>0.35</wheel_separation><max_linear_velocity>0.8</max_linear_velocity>
        <max_linear_acceleration>1000</max_linear_acceleration></plugin></gazebo>"""
    drafted = draft(cart(link("scanner"), joint("scanner", "0.1 0 0.1"), FRONT_LIDAR, drive))
    robot = loaded(drafted, tmp_path)
    lidar = robot.lidar
    assert (lidar.z, lidar.rate, lidar.range_min, lidar.range_max) == (0.2, 15, 0.05, 8)
    assert (lidar.field_of_view, lidar.masked, lidar.beams) == (4, ((2, -1),), 267)
    assert (robot.limits.speed, robot.drive.track) == (0.8, 0.3)
    assert "1000 is out of range" in drafted.entries["limits.acceleration"].reason
    assert ["track of 0.35" in note for note in drafted.notes] == [True]


def test_a_lidars_rate_that_only_a_simulator_has_is_not_believed(draft):
    sensor = FRONT_LIDAR.replace(">15<", ">62<")
    drafted = draft(cart(link("scanner"), joint("scanner", "0.1 0 0.1"), sensor))
    assert drafted.entries["lidar.rate"][:2] == (10, False)


@pytest.mark.parametrize(
    ("limit", "control", "speed"), [(20, None, 1), (90, None, 0.5), (90, 6, 0.3)]
)
def test_a_joints_limit_suggests_the_speed_unless_it_is_a_placeholder(draft, limit, control, speed):
    interface = f"""<ros2_control><joint name="left_joint"><command_interface name="velocity">
        <param name="max">{control}</param></command_interface></joint></ros2_control>"""
    drafted = draft(cart(interface * bool(control), limit=f'<limit velocity="{limit}"/>'))
    assert drafted.entries["limits.speed"][:2] == (speed, False)


@pytest.mark.parametrize("suffix", ["stl", "obj", "dae"])
def test_a_mesh_is_found_in_a_renamed_package_and_scaled(draft, tmp_path, suffix):
    trimesh = pytest.importorskip("trimesh")
    (meshes := tmp_path / "cart-main" / "meshes").mkdir(parents=True)
    trimesh.creation.box((500, 200, 100)).export(meshes / f"hull.{suffix}")
    body = f'<mesh filename="package://cart/meshes/hull.{suffix}" scale="1e-3 1e-3 1e-3"/>'
    drafted = draft(cart(body=body, role="visual"), "cart-main/urdf/cart.urdf")
    assert drafted.entries["footprint.length"][:2] == (0.5, True)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('<mesh filename="package://cart/gone.stl"/>', "gone.stl was not found"),
        ('<mesh filename="cart.urdf"/>', "cart.urdf is of a kind that cannot be read"),
        ("<torus/>", "<torus> is no shape"),
    ],
)
def test_a_shape_that_cannot_be_read_is_named_and_makes_the_size_a_guess(draft, body, cause):
    drafted = draft(cart(body=body))
    assert cause in drafted.notes[0]
    assert {"height", "footprint.offset"} <= guessed(drafted)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_urdf_from_windows_reads_the_same(draft, tmp_path, encoding):
    text = f'<?xml version="1.0"?>\n{cart()}'.replace('"cart"', '"no: café"')
    drafted = draft(text.replace("\n", "\r\n").encode(encoding), "my files/CART.URDF")
    assert drafted.values() == draft(text).values()
    assert loaded(drafted, tmp_path).name == "no: café"


def test_what_ros_forgives_is_read(draft):
    sensor = "<gazebo><sensor:camera/><joint><axis2/></joint></gazebo><!-- ---- -->"
    text = f"<!-- A licence. -->\n<?xml version='1.0'?>{cart(sensor)}"
    assert draft(text).values() == draft(cart()).values()


STEERED = (
    link("knuckle")
    + joint("knuckle", "-0.15 0 -0.03", "revolute", more='<limit lower="-1" upper="1"/>')
    + wheel("rear", "0 0 0", parent="knuckle")
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not valid XML"),
        ("<launch/>", "begins with <launch>"),
        (cart(link("${prefix}mast")), "name 'prefix' is not defined"),
        (cart(body='<box size="0,4 0,2 0,1"/>'), "link 'base': <box size> is '0,4.*like 0.25"),
        (cart(body='<box size="400 200 100"/>'), "Check its units"),
        (cart().replace("origin", "orgin", 1), "<orgin>: did you mean <origin>"),
        (cart(link("loose")), "no single tree, at link 'loose'"),
        (cart(joint("mast", "0 0 0")), "child 'mast' is no link"),
        (cart().replace("continuous", "fixed"), "no two of its joints spin"),
        (cart(STEERED), "'knuckle_joint' steers a wheel"),
    ],
    ids=lambda value: value[:25],
)
def test_a_wrong_urdf_is_refused_by_its_cause(draft, content, message):
    with pytest.raises(AlightError, match=message):
        draft(content)


@pytest.fixture
def rover(tmp_path):
    """In centimetres and grams with y up, away from the origin and turned."""
    pytest.importorskip("pxr")
    from pxr import Usd

    from usd_models import write_rover

    original = write_rover(tmp_path / "rover.usda")
    stage = Usd.Stage.Open(str(tmp_path / "rover.usda"))
    for limit in ("physics:lowerLimit", "physics:upperLimit"):
        stage.GetPrimAtPath("/Rover/PortAxle").RemoveProperty(limit)
    return original, stage


def test_a_stage_in_other_units_and_axes_is_measured_and_an_unknown_front_named(rover, tmp_path):
    original, stage = rover
    sensor = stage.DefinePrim("/Rover/Mast/Sensor", "Lidar")
    stage.DefinePrim("/Rover/Mast/visuals").GetReferences().AddInternalReference("/visuals/mast")
    stage.Save()
    drafted = draft_from(tmp_path / "rover.usda", tmp_path)
    robot = loaded(drafted, tmp_path)
    assert (robot.mass, robot.drive.wheel_radius, robot.drive.track) == (4.5, 0.06, 0.3)
    assert robot.asset.lidar == sensor.GetParent().GetName()
    forward = 1 if robot.asset.left_wheels == ("PortAxle",) else -1
    found = forward * robot.lidar.x, forward * robot.lidar.y, robot.lidar.z
    assert found == pytest.approx((original.lidar.x, original.lidar.y, original.lidar.z))
    assert "No wheel is named left or right" in drafted.notes[0]
    assert "asset.left_wheels" in guessed(drafted)


def test_a_stage_without_joints_or_with_two_robots_is_refused(rover, tmp_path):
    _, stage = rover
    stage.DefinePrim("/Twin").GetReferences().AddInternalReference("/Rover")
    stage.Save()
    with pytest.raises(AlightError, match="holds 2 wheeled things"):
        draft_from(tmp_path / "rover.usda", tmp_path)
    for name in ("/Rover", "/Twin"):
        stage.RemovePrim(name)
    stage.Save()
    with pytest.raises(AlightError, match="no UsdPhysics joints"):
        draft_from(tmp_path / "rover.usda", tmp_path)


def test_the_command_drafts_a_robot_that_passes_the_contract(tmp_path):
    (tmp_path / "cart.urdf").write_text(cart())
    assert "limits.speed" in figures("import", "cart.urdf", cwd=tmp_path)["guessed"]
    result = alight("check", "--robot", "robot.yaml", "--plant", "fast", cwd=tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_command_replaces_a_file_only_when_forced(tmp_path, monkeypatch):
    def run(*arguments):
        return CliRunner().invoke(command, arguments).exception

    monkeypatch.chdir(tmp_path)
    (tmp_path / "cart.urdf").write_text(cart())
    (tmp_path / "robot.yaml").write_text("mine")
    assert "already exists" in str(run("cart.urdf"))
    assert "No such file" in str(run("gone.urdf", "--force"))
    assert "is no robot file" in str(run("cart.urdf", "--out", "cart.urdf", "--force"))
    assert "give a file ending in .urdf" in str(run("cart.step", "--force"))
    assert (tmp_path / "robot.yaml").read_text() == "mine"
    assert run("cart.urdf", "--force") is None
    assert load_robot("robot.yaml").name == "cart"


@pytest.mark.parametrize(
    ("origin", "pose"),
    [
        ('quat_xyzw="0 0 1 1"', "<pose/>"),
        ("", "<pose degrees='1'>0 0 0 0 0 90</pose>"),
        ("", "<pose rotation_format='quat_xyzw'>0 0 0 0 0 1 1</pose>"),
        ('rpy="0 0 3"', "<pose relative_to='base' degrees='True'>0.2 0 0.1 0 0 90</pose>"),
    ],
)
def test_a_lidar_is_turned_however_that_is_written(draft, origin, pose):
    mount = joint("scanner", "0.2 0 0.1").replace('rpy="0 0 0"', origin)
    sensor = FRONT_LIDAR.replace("<pose>0 0 0.02 0 0 0</pose>", pose)
    lidar = draft(cart(link("scanner"), mount, sensor)).values()["lidar"]
    assert (lidar["x"], lidar["yaw"]) == pytest.approx((0.1, math.pi / 2), abs=1e-3)


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("rpy=", "ryp=", "<origin> has no 'ryp'"),
        ("<axis xyz", "<axis XYZ", "did you mean 'xyz'"),
        ("<parent", "<origin/><parent", "has 2 <origin> elements"),
        ('rpy="0 0 0"/>', ">0 0 1 0 0 0</origin>", "<origin> holds text"),
    ],
)
def test_a_slip_in_an_origin_is_not_taken_for_zero(draft, right, wrong, cause):
    with pytest.raises(AlightError, match=cause):
        draft(cart().replace(right, wrong))
