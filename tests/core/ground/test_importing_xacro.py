import pytest
from click.testing import CliRunner

from alight.errors import AlightError
from alight.robots import load_robot
from alight.util import macros
from alight_cli.commands.import_ import command
from drawing import cart, joint, link

PARTS = f"""<robot xmlns:xacro="http://ros.org/wiki/xacro">
    <xacro:macro name="mast" params="name height">
        {link("${name}")}{joint("${name}", "0.1 0 ${height / 2}")}
    </xacro:macro></robot>"""
MAST = '<xacro:mast name="laser" height="$(arg height)"/>'
ROBOT = cart(
    '<xacro:arg name="height" default="0.4"/>',
    '<xacro:include filename="$(find parts)/urdf/mast.xacro"/>',
    MAST,
)
OWN = "src/cart-main/urdf/cart.urdf.xacro"


@pytest.fixture(autouse=True)
def no_ros(monkeypatch):
    for variable in ("AMENT_PREFIX_PATH", "ROS_PACKAGE_PATH"):
        monkeypatch.delenv(variable, raising=False)


def package(folder, name="parts", content=PARTS, inside="urdf/mast.xacro", encoding="utf-8"):
    (folder / inside).parent.mkdir(parents=True, exist_ok=True)
    (folder / inside).write_text(content, encoding)
    manifest = f"<package><!-- <name>old</name> --><name> {name} </name></package>"
    (folder / "package.xml").write_text(manifest)


def lidar_height(drafted):
    return drafted.values()["lidar"]["z"]


@pytest.mark.parametrize("name", ["cart.xacro", "cart.urdf.xacro", "cart.urdf", "cart.xml"])
def test_macros_are_expanded_whatever_the_file_is_called(draft, tmp_path, name):
    package(tmp_path)
    assert lidar_height(draft(ROBOT, name)) == 0.28


@pytest.mark.parametrize(
    ("folder", "inside"),
    [
        ("src/cart-main", "urdf/mast.xacro"),
        ("src/vendor's parts é/ros/renamed", "urdf/mast.xacro"),
        ("src/parts", "description/urdf/mast.xacro"),
    ],
)
def test_a_package_is_found_above_or_beside_without_ros(draft, tmp_path, folder, inside):
    package(tmp_path / folder, inside=inside, encoding="utf-16")
    assert lidar_height(draft(ROBOT, OWN)) == 0.28


def test_the_search_ends_above_the_files_repository(draft, tmp_path):
    package(tmp_path / "downloads/parts-main/parts")
    package(tmp_path / "downloads/cart-main/cart", "cart")
    with pytest.raises(AlightError, match="the package parts"):
        draft(ROBOT, "downloads/cart-main/cart/cart.xacro")
    (tmp_path / "downloads/cart-main/README.md").touch()
    assert lidar_height(draft(ROBOT, "downloads/cart-main/cart/cart.xacro")) == 0.28


def test_the_files_own_package_comes_before_a_sourced_one_and_that_before_others(
    draft, tmp_path, monkeypatch
):
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"{tmp_path}/gone:{tmp_path}/install")
    package(tmp_path / "src/beside", content=PARTS.replace("/ 2", "/ 4"))
    package(tmp_path / "install/share/parts")
    assert lidar_height(draft(ROBOT, OWN)) == 0.28
    package(tmp_path / "src/cart-main", content=PARTS.replace("/ 2", "* 1"))
    assert lidar_height(draft(ROBOT, OWN)) == 0.48


@pytest.mark.parametrize("uri", ["package://hulls", "file://$(find hulls)", "$(find hulls)"])
def test_a_mesh_is_found_in_a_package_beside_or_else_named(draft, tmp_path, uri):
    robot = cart(body=f'<mesh filename="{uri}/Hull.OBJ"/>')
    assert "package://hulls/Hull.OBJ was not found" in draft(robot, OWN).notes[0]
    mesh = "v -0.3 -0.1 0\nv 0.3 0.1 0\nv 0.3 -0.1 0.1\nf 1 2 3\n"
    package(tmp_path / "src/other/meshes", "hulls", mesh, "hull.obj")
    assert draft(robot, OWN).entries["footprint.length"][:2] == (0.6, True)


def test_the_command_passes_arguments_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    package(tmp_path)
    (tmp_path / "cart.xacro").write_text(ROBOT)
    assert "NAME:=VALUE" in str(CliRunner().invoke(command, ["cart.xacro", "height=1"]).exception)
    assert CliRunner().invoke(command, ["cart.xacro", "height:=1"]).exception is None
    assert load_robot("robot.yaml").lidar.z == 0.58


def test_what_an_absent_package_or_file_would_not_change_is_passed_over(draft):
    unused = """<xacro:include filename="gone.xacro" optional="true"/>
        <gazebo><plugin><parameters>$(find gone)/config.yaml</parameters></plugin></gazebo>"""
    assert draft(cart(unused)).values() == draft(cart()).values()


def test_a_controllers_parameters_give_the_limits_that_tyres_allow(draft, tmp_path):
    settings = """
        controller_manager: {ros__parameters: {base: {type: diff_drive_controller/Diff}}}
        base:
          ros__parameters:
            linear: {x: {max_velocity: 0.8, max_acceleration: 20.0}}
            angular.z.max_velocity: 1.5"""
    package(tmp_path, content=settings, inside="base.yaml")
    plugin = "<plugin><parameters>$(find parts)/base.yaml</parameters></plugin>"
    entries = draft(cart(f"<gazebo>{plugin}</gazebo>"), "cart.xacro").entries
    assert [entries[f"limits.{key}"][:2] for key in ("speed", "turn_rate", "acceleration")] == [
        (0.8, True),
        (1.5, True),
        (1.0, False),
    ]


INCLUDES = "".join(f'<xacro:include filename="$(find {x})/a.xacro"/>' for x in ("one", "two"))


@pytest.mark.parametrize(
    ("more", "arguments", "message"),
    [
        (INCLUDES, {}, "the packages one, two, which alight cannot find. Source"),
        (INCLUDES + MAST, {}, "the packages one, two"),
        ('<xacro:include filename="gone.xacro"/>', {}, "gone.xacro: No such file"),
        (link("$(arg prefix)"), {}, "needs the argument 'prefix'. Add prefix:=VALUE"),
        ('<xacro:arg name="tall" default="1"/>', {"tal": "2"}, "'tal': did you mean 'tall'"),
        ("", {"tall": "2"}, "no argument 'tall': it takes none"),
        (link("$(env NO_SUCH_NAME)"), {}, "variable 'NO_SUCH_NAME' is not set"),
        (MAST, {}, "cart.xacro, xacro says: unknown macro name: xacro:mast"),
        ('<xacro:macro name="a"><xacro:a/></xacro:macro><xacro:a/>', {}, "expands without end"),
        (link("${(lambda: ().__class__)()}"), {}, "uses '__class__'"),
        (link("${python.vars(int)}"), {}, "uses 'vars'"),
        (link("${'a' * 17_000_000}"), {}, "over the limit of 16 MiB"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_a_wrong_xacro_is_refused_by_its_cause(draft, more, arguments, message):
    with pytest.raises(AlightError, match=message):
        draft(cart(more), "cart.xacro", **arguments)


def test_a_file_of_macros_alone_and_one_that_never_ends_are_refused(draft, monkeypatch):
    with pytest.raises(AlightError, match="only defines macros"):
        draft(PARTS, "parts.xacro")
    monkeypatch.setattr(macros, "_SECONDS", 0.1)
    with pytest.raises(AlightError, match="has not expanded it"):
        draft(cart(link("${python.sum(python.range(10**15))}")))
