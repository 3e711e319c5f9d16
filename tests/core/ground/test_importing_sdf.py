import re

import pytest
from click.testing import CliRunner

from alight.errors import AlightError
from alight.robots import load_robot
from alight_cli.commands.import_ import command

GZ = """<plugin filename="gz-sim-diff-drive-system" name="gz::sim::systems::DiffDrive">
    <left_joint>port</left_joint><right_joint>starboard</right_joint>
    <max_linear_velocity>0.7</max_linear_velocity>
    <max_linear_acceleration>2</max_linear_acceleration></plugin>"""
CLASSIC = """<plugin filename="libgazebo_ros_diff_drive.so" name="drive">
    <left_joint>port</left_joint><right_joint>starboard</right_joint>
    <wheel_diameter>0.1</wheel_diameter><max_wheel_acceleration>2</max_wheel_acceleration></plugin>"""
SCANNER = """<link name="head"><sensor name="lidar" type="gpu_lidar"><pose>0 0 0.02 0 0 1</pose>
    <update_rate>8</update_rate><lidar><range><min>0.2</min><max>6</max></range></lidar>
    </sensor></link>"""
AXIS = "<xyz>0 0 1</xyz>"


def solid(shape):
    return f"<collision name='c'><geometry>{shape}</geometry></collision>"


def hinge(name, parent, child, kind="revolute", more=""):
    ends = f"<parent>{parent}</parent><child>{child}</child>"
    return f"<joint name='{name}' type='{kind}'>{ends}{more}</joint>"


def wheel(name, y, axis=AXIS, x=0.1):
    tyre = solid("<cylinder><radius>0.05</radius><length>0.02</length></cylinder>")
    pose = f"<pose relative_to='body'>{x} {y} -0.03 -1.5708 0 0</pose>"
    joint = hinge(name, "body", f"{name}_disc", more=f"<axis>{axis}</axis>")
    return f"<link name='{name}_disc'>{pose}{tyre}</link>{joint}"


def rover(*more, axis=AXIS, body="<box><size>0.4 0.2 0.1</size></box>", version="1.9"):
    return f"""<sdf version="{version}"><model name="rover"><pose>5 5 0 0 0 2</pose>
        <link name="body"><pose>0 0 0.08 0 0 0</pose><inertial><mass>4</mass></inertial>
        {solid(body)}</link>{wheel("port", 0.15, axis)}{wheel("starboard", -0.15, axis)}
        {"".join(more)}</model></sdf>"""


def reversed_joints(text):
    ends = r"<parent>body</parent><child>(\w+)</child>"
    return re.sub(ends, r"<parent>\1</parent><child>body</child><pose relative_to='\1'/>", text)


def build(drafted):
    values = drafted.values()
    return values["drive"], values["footprint"], values["height"], values["mass"]


BUILD = (
    {"kind": "two_wheel", "wheel_radius": 0.05, "track": 0.3},
    {"length": 0.4, "width": 0.32, "offset": -0.1},
    0.13,
    4,
)


@pytest.mark.parametrize(("plugin", "speed"), [(GZ, 0.7), (CLASSIC, 0.5)], ids=["gz", "classic"])
def test_a_model_gives_its_build_and_its_plugins_limits(draft, plugin, speed):
    drafted = draft(rover(plugin), "model.sdf")
    assert build(drafted) == BUILD
    assert drafted.entries["limits.acceleration"][:2] == (2, True)
    assert drafted.values()["limits"]["speed"] == speed


@pytest.mark.parametrize(
    "content",
    [
        rover(axis="<xyz expressed_in='__model__'>0 1 0</xyz>"),
        rover(axis="<xyz>0 1 0</xyz><use_parent_model_frame>1</use_parent_model_frame>"),
        rover(axis="<xyz>0 1 0</xyz>", version="1.4"),
        rover(axis="<limit><lower>-inf</lower><upper>1.79769e+308</upper></limit>"),
        rover(GZ, axis="<limit><lower>0</lower><upper>0</upper></limit>"),
        reversed_joints(rover()),
        rover("<link name='ball'/>", hinge("caster", "body", "ball", "ball")),
        rover(hinge("loop", "port_disc", "starboard_disc", "gearbox")),
        rover().replace("<model", "<world name='w'><model name='box'/><model")
        .replace("</model>", "</model></world>"),
    ],
    ids=range(9),
)  # fmt: skip
def test_the_ways_that_sdf_has_to_write_a_joint_give_one_build(draft, content):
    assert build(draft(content, "rover.sdf")) == BUILD


@pytest.mark.parametrize("source", ["rover", "rover/model.config", "rover/new.sdf"])
def test_a_folder_is_read_with_the_models_and_meshes_that_it_names(tmp_path, monkeypatch, source):
    mount = "<include><uri>model://scanner</uri><pose>0.2 0 0.2 0 0 0</pose></include>"
    body = "<mesh><uri>model://rover/hull.obj</uri><scale>0.1 0.1 0.1</scale></mesh>"
    files = {
        "rover/model.config": "<model><sdf version='1.9'>new.sdf</sdf></model>",
        "rover/new.sdf": rover(mount, hinge("mount", "body", "scanner", "fixed"), body=body),
        "rover/hull.obj": "v -3 -2 0\nv 3 2 0\nv 3 -2 1\nf 1 2 3\n",
        "scanner/model.sdf": f"<sdf version='1.9'><model name='scanner'>{SCANNER}</model></sdf>",
    }
    monkeypatch.chdir(tmp_path)
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    assert CliRunner().invoke(command, [source]).exception is None
    robot = load_robot("robot.yaml")
    lidar = robot.lidar
    assert (robot.name, robot.footprint.length, robot.footprint.width) == ("rover", 0.6, 0.4)
    assert (lidar.x, lidar.z, lidar.yaw, lidar.rate, lidar.range_max) == (0.1, 0.22, 1, 8, 6)


def test_a_missing_mesh_is_named_and_makes_the_size_a_guess(draft):
    drafted = draft(rover(body="<mesh><uri>model://gone/hull.dae</uri></mesh>"), "model.sdf")
    assert "model://gone/hull.dae was not found" in drafted.notes[0]
    assert not drafted.entries["height"].is_read


def test_macros_in_sdf_are_expanded(draft):
    content = rover("<xacro:arg name='mass' default='1'/>").replace(">4<", ">$(arg mass)<")
    assert build(draft(content, "rover.sdf.xacro", mass="4")) == BUILD


STEERED = (
    wheel("front", 0, x=0.4)
    .replace("revolute", "universal")
    .replace(
        "<axis>",
        "<axis2><xyz>0 1 0</xyz><limit><lower>-1</lower><upper>1</upper></limit></axis2><axis>",
    )
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<sdf/>", "holds no <model>"),
        (rover(STEERED), "it is a car"),
        (rover(hinge("mast", "body", "gone")), "joint 'mast': 'gone' is no link"),
        (rover(body="<box><size>0,4 0,2 0,1</size></box>"), "link 'body': <size> must hold 3"),
        (rover("<include><uri>model://gone</uri></include>"), "model://gone"),
        (rover().replace("revolute", "wheel"), "its type is 'wheel'"),
    ],
    ids=lambda value: value[:25],
)
def test_a_wrong_model_is_refused_by_its_cause(draft, content, message):
    with pytest.raises(AlightError, match=message):
        draft(content, "model.sdf")
