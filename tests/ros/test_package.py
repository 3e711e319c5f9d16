"""The repository as a ROS 2 package."""

import os
import re
import shutil
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import pytest
from test_external import Drivers
from workspaces import colcon_build, copy_repository

from benches import assignments, ground_bench
from support import ALIGHT, ROOT

SYSTEMS = ("drivers", "guard", "learner", "nav", "swarm", "tracker")
needs_ros2_launch = pytest.mark.skipif(
    not (shutil.which("ros2") and find_spec("launch_ros")), reason="`ros2 launch` is not installed"
)


def build(folder, *options):
    """Builds a copy of the repository, and returns the environment that sourcing it gives."""
    workspace = copy_repository(folder) / "ros2_ws"
    (workspace.parent / ".venv").symlink_to(sys.prefix)
    environment = colcon_build(sys.executable, workspace, *options)
    return workspace / "install" / "alight", environment


def test_the_manifest_declares_the_ros_packages_that_the_code_uses():
    naming = re.compile(
        r'"(\w+)/(?:msg|srv)/\w'
        r"|^ *(?:from|import) (\w+_(?:msgs|srvs|interfaces)|rcl\w+|launch\w*|tf2\w+|ament\w+)",
        re.MULTILINE,
    )
    sources = (
        path.read_text("utf-8")
        for folder in ("alight", "ros2_ws/src", "families", "cli", "launch")
        for path in (ROOT / folder).rglob("*.py")
    )
    used = {"".join(groups) for text in sources for groups in naming.findall(text)}
    declared = {each.text for each in ElementTree.parse(ROOT / "package.xml").iter("exec_depend")}
    used = {"tf2_ros_py" if name == "tf2_ros" else name for name in used}
    unnamed = {"action_msgs", "ros2launch", "rosbag2_storage_mcap"}
    assert used | unnamed == {key for key in declared if not key.startswith("python3-")}


@pytest.mark.thorough
def test_a_workspace_does_not_see_the_interfaces_for_the_wheels(tmp_path):
    """They would shadow ROS's own. rosdep looks for packages by this function."""
    packages = pytest.importorskip("catkin_pkg.packages")
    assert packages.find_package_paths(ROOT / "ros2_ws") == []
    building = [sys.executable, "-m", "colcon", "build", "--base-paths", ROOT / "ros2_ws"]
    subprocess.run(building, cwd=tmp_path, check=True)
    assert [path for path in (tmp_path / "build").iterdir() if path.is_dir()] == []


def test_the_interfaces_are_not_built_beside_a_sourced_ros(tmp_path):
    (tmp_path / "share/rclpy").mkdir(parents=True)
    command = [ROOT / "ros2_ws/interfaces/build", tmp_path]
    said = subprocess.check_output(command, env=os.environ | {"ROS_DISTRO": "jazzy"}, text=True)
    assert "No interfaces to build" in said


def test_the_tests_start_beside_ross_plugins_for_pytest(tmp_path):
    (tmp_path / "old_hooks.py").write_text("def pytest_pycollect_makemodule(path, parent): pass")
    (information := tmp_path / "ros-1.dist-info").mkdir()
    (information / "METADATA").write_text("Name: ros\nVersion: 1")
    plugins = (f"{name} = old_hooks" for name in ("launch_testing", "launch_ros", "launch_pytest"))
    (information / "entry_points.txt").write_text("\n".join(["[pytest11]", *plugins]))
    command = [sys.executable, "-m", "pytest", "--noconftest", "--markers"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    assert b"thorough" in subprocess.check_output(command, cwd=ROOT, env=environment)


@pytest.mark.parametrize("options", [(), ("--symlink-install",)])
@pytest.mark.thorough
def test_colcon_builds_it(tmp_path, options):
    prefix, environment = build(tmp_path, *options)
    launch_files = {path.name for path in (prefix / "share/alight/launch").glob("*.py")}
    assert launch_files == {f"{name}.launch.py" for name in (*SYSTEMS, "robot")}
    assert (prefix / "share/ament_index/resource_index/packages/alight").is_file()
    executables = {path.name for path in (prefix / "lib/alight").iterdir()}
    assert executables == {
        "alight",
        "alight_camera",
        "alight_console",
        "alight_courier",
        "alight_describe",
        "alight_drivers",
        "alight_guard",
        "alight_learner",
        "alight_lookout",
        "alight_pilot",
        "alight_plant",
        "alight_relay",
        "alight_swarm_drivers",
        "alight_swarm_hub",
        "alight_swarm_pilot",
        "alight_swarm_plant",
        "alight_tracker",
    }

    pilot = Path(shutil.which("alight_pilot", path=environment["PATH"]))
    assert pilot == prefix / "lib/alight/alight_pilot"
    assert pilot.read_text().startswith(f"#!{tmp_path}/alight/.venv/bin/python\n")

    def output(*command):
        return subprocess.check_output(
            command, env=environment, cwd=tmp_path / "alight/docs", text=True
        )

    profiles = "from alight_ros import transport as x; print(x._LOOPBACK, x._UDP_ONLY, sep='\\n')"
    paths = output(sys.executable, "-c", profiles).splitlines()
    assert [str(tmp_path) in each and Path(each).is_file() for each in paths] == [True, True]
    assert "jackal" in output(prefix / "lib/alight/alight", "inspect", "nav-jackal")
    assert str(tmp_path) in output(sys.executable, "-c", "import alight_sim; print(alight_sim)")


@needs_ros2_launch
def test_ros2_launch_holds_a_real_robot_until_it_is_guarded(tmp_path, launch, probe):
    _, environment = build(tmp_path)
    arguments = f"namespace:={probe.namespace}", "plant:=external", "autostart:=true"
    system = launch(["ros2", "launch", "alight", "nav.launch.py", *arguments], environment)
    probe.until(lambda: "the guard has not found" in probe.status["warning"])
    Drivers(probe)
    probe.until_status(started=True, warning="")
    assert system.interrupt() == 0


@needs_ros2_launch
def test_ros2_launch_stops_the_base_of_a_dead_driver_and_ends_a_simulation(tmp_path, launch, probe):
    _, environment = build(tmp_path)
    nav = ["ros2", "launch", "alight", "nav.launch.py", f"namespace:={probe.namespace}"]
    with ground_bench(tmp_path, "create2") as bench:
        system = launch([*nav, "plant:=hardware", *assignments(bench.arguments)], environment)
        probe.until_status(reason="waiting for start")
        simulation = launch([*nav, "plant:=fast"], environment)
        probe.until(lambda: simulation.process.poll() is not None)
        assert "a simulation and a real robot share" in simulation.log.read_text()
        assert not bench.was_driven
        probe.until(lambda: probe.call("start").success)
        probe.send_goal(1.5, 0.0, "odom")
        probe.until(bench.is_driven)
        (pid,) = (pid for pid, line in system.members().items() if "/alight_drivers" in line)
        os.kill(pid, signal.SIGKILL)
        probe.until(lambda: not bench.is_driven())  # Left alone, a Create 2 would never stop.
        assert system.process.poll() is None


@needs_ros2_launch
def test_ros2_launch_starts_the_same_system(tmp_path, launch, probe):
    _, environment = build(tmp_path)
    ros2_launch = ["ros2", "launch", "alight", "nav.launch.py"]
    assert "simulated_robot" in subprocess.check_output(
        [*ros2_launch, "-s"], env=environment, text=True
    )
    wrong = subprocess.run(
        [*ros2_launch, "robot:=jackl"], env=environment, capture_output=True, text=True
    )
    assert wrong.returncode == 2
    assert "did you mean 'jackal'" in wrong.stderr

    folder = tmp_path / "run: [1], é"
    arguments = [
        f"namespace:={probe.namespace}",
        "plant:=fast",
        "pace:=lockstep",
        f"record:={folder}",
    ]
    system = launch([*ros2_launch, *arguments, "finetune:=true"], environment)
    probe.until(lambda: probe.status["driver"] == "policy" and probe.status["goal_number"] > 2)
    probe.until(lambda: ("learner", probe.namespace) in probe.node.get_node_names_and_namespaces())
    assert system.interrupt() == 0
    probe.until(lambda: not system.members(), 10)
    assert (folder / "part_0.mcap").stat().st_size > 10_000

    probe.heard["status"].clear()
    swarm = launch([*ros2_launch[:-1], "swarm.launch.py", *arguments[:3], "drones:=2"], environment)
    probe.until(lambda: probe.status["driver"] == "policy" and len(probe.status["drones"]) == 2)
    assert swarm.interrupt() == 0
    probe.until(lambda: not swarm.members(), 10)

    launch([*ALIGHT, "emulate", "--lidar", "ld19", "--ports", tmp_path])
    probe.until((tmp_path / "lidar").exists)
    for name, node, *more in (
        ("drivers", "plant", "lidar:=ld19", f"lidar_port:={tmp_path}/lidar"),
        ("guard", "relay"),
        ("learner", "learner_courier", f"record:={tmp_path}/replica"),
    ):
        system = launch([*ros2_launch[:-1], f"{name}.launch.py", arguments[0], *more], environment)
        probe.until(lambda node=node: node in probe.node.get_node_names())
        probe.spin(4)
        assert system.interrupt() == 0


@needs_ros2_launch
def test_ros2_launch_starts_a_family_of_another_package(
    with_reacher, reacher_site, tmp_path, launch, probe
):
    _, environment = build(tmp_path)
    environment["PYTHONPATH"] += f"{os.pathsep}{reacher_site}"
    arguments = "system:=reach", "policy:=none", f"namespace:={probe.namespace}"
    system = launch(["ros2", "launch", "alight", "robot.launch.py", *arguments], environment)
    probe.until_status(started=True, frame="base_link")
    assert system.interrupt() == 0
