"""alight as users install it, into environments that hold only what it asks for.

`make trials` fetches those beforehand, since tests have no network.
"""

import json
import math
import os
import subprocess
import zipfile
from pathlib import Path

import pytest
from workspaces import colcon_build, copy_repository, environment_in

import manual
from alight_policies.runtime.policy import load_policy
from support import ALIGHT, ROOT

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

# The wheels of ROS point the first two at the libraries of the Python that runs the tests.
INHERITED = ("LD_LIBRARY_PATH", "_ROS_WHEELS_BOOTSTRAP_COMPLETE", "PYTHONPATH")
MANIFEST = """<package format="3">
  <name>my_robot</name><version>1.0.0</version><description>A user's own</description>
  <maintainer email="user@robot.example">A user</maintainer><license>MIT</license>
  <exec_depend>alight</exec_depend>
  <export><build_type>ament_python</build_type></export>
</package>"""
SETUP = """from setuptools import setup
setup(
    name="my_robot", version="1.0.0", data_files=[("share/my_robot", ["package.xml"])],
    py_modules=["my_node"], entry_points={"console_scripts": ["my_node = my_node:main"]},
)"""
NODE = "import sys, numpy\ndef main(): print(sys.prefix, numpy.__version__)"


class Trial:
    """One of those environments, without alight, used from a folder outside the repository."""

    def __init__(self, name, folder):
        self.prefix, self.folder = ROOT / ".venv" / "trials" / name, folder
        if "ROS_DISTRO" in os.environ or not (self.prefix / "installed").exists():
            pytest.skip("this needs `make trials`, on Linux x86_64 with no ROS sourced")
        self.python, self.alight = self.prefix / "bin/python", self.prefix / "bin/alight"
        self.environment = {key: os.environ[key] for key in os.environ if key not in INHERITED}
        if self.python.exists():
            self.output(self.python, "-m", "pip", "uninstall", "--yes", "alight")

    def run(self, *command):
        where = {"cwd": self.folder, "env": self.environment}
        return subprocess.run(list(map(str, command)), capture_output=True, text=True, **where)

    def output(self, *command):
        result = self.run(*command)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def pip(self, *arguments):
        offline = "--no-index", "--find-links", self.prefix / "wheels"
        self.output(self.python, "-m", "pip", *arguments, *offline)

    def build_wheel(self):
        self.pip("wheel", "--no-deps", "--wheel-dir", "dist", copy_repository(self.folder / "src"))
        (wheel,) = (self.folder / "dist").iterdir()
        return wheel

    def home_of(self, module):
        """The file that it is imported from, or None where it is not installed."""
        asking = f"import importlib.util as u; s = u.find_spec({module!r}); s and print(s.origin)"
        found = self.output(self.python, "-c", asking).strip()
        return Path(found) if found else None


def test_the_wheel_holds_every_file_of_the_packages(tmp_path):
    with zipfile.ZipFile(Trial("base", tmp_path).build_wheel()) as wheel:
        packed = set(wheel.namelist())
    source = copy_repository(tmp_path)
    packages = [source / "alight", *source.glob("*/alight_*"), *source.glob("ros2_ws/src/*")]
    files = {
        path.relative_to(package.parent).as_posix()
        for package in packages
        for path in package.rglob("*")
        if path.is_file()
    }
    assert {name for name in packed if not name.startswith("alight-")} == files


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_outside_the_repository(tmp_path, source):
    if source == "git" and not (ROOT / ".git").exists():
        pytest.skip("this is no git repository")
    trial = Trial("demo", tmp_path)
    repository = ROOT.as_uri().replace("file://", "git+file://localhost")  # Older pips need a host.
    url = repository if source == "git" else trial.build_wheel().as_uri()
    trial.pip("install", f"alight[ros,train] @ {url}")
    assert trial.home_of("alight_sim").is_relative_to(trial.prefix)
    # As on a new machine, nothing has been compiled yet.
    trial.environment["NUMBA_CACHE_DIR"] = str(tmp_path / "kernels")

    lengths = "--training-minutes 0.3 --practice-minutes 0.4 --episodes 2"
    result = json.loads(trial.output(trial.alight, "demo", *lengths.split(), "--json"))
    assert "over ROS 2" in result["practised"]
    assert result["robot_minutes"] > 0
    assert load_policy(tmp_path / result["policy"]).metadata.lineage[0].steps > 200_000
    assert (tmp_path / result["video"]).stat().st_size > 10_000
    assert "Reward a step" in (tmp_path / result["report"]).read_text("utf-8")


def from_a_wheel(trial):
    trial.pip("install", trial.build_wheel())
    assert trial.home_of("alight_ros").is_relative_to(trial.prefix)
    return trial.alight


def users_workspace(folder):
    (own := folder / "robot_ws/src/my_robot").mkdir(parents=True)
    for name, text in ("package.xml", MANIFEST), ("setup.py", SETUP), ("my_node.py", NODE):
        (own / name).write_text(text)
    return folder / "robot_ws"


def from_a_users_workspace(trial):
    workspace = users_workspace(trial.folder)
    copy_repository(workspace / "src")
    trial.environment = colcon_build(trial.python, workspace, environment=trial.environment)
    assert {x.name for x in workspace.glob("install/*") if x.is_dir()} == {"alight", "my_robot"}
    assert trial.home_of("alight_ros").is_relative_to(workspace / "install")
    return workspace / "install/alight/lib/alight/alight"


@pytest.mark.parametrize("install", [from_a_wheel, from_a_users_workspace])
def test_the_base_install_deploys_a_policy(tmp_path, launch, probe, install):
    trial = Trial("base", tmp_path)
    alight = install(trial)
    assert not any(map(trial.home_of, ("torch", "numba", "pybullet", "onnx")))
    refused = trial.run(alight, "train", "nav", "--minutes", 1, "--out", "trained")
    assert refused.returncode == 2
    assert "pip install" in refused.stderr
    drive_to_a_goal(trial, alight, launch, probe)


def drive_to_a_goal(trial, alight, launch, probe):
    """By that `alight` command, on an emulated robot."""
    emulator = launch([*ALIGHT, "emulate", "--json", "--world", "empty"])
    probe.until(lambda: emulator.log.read_text().endswith("}\n"))
    given = json.loads(emulator.log.read_text().splitlines()[-1])
    given |= {"namespace": probe.namespace, "record": trial.folder / "drive"}
    arguments = (f"{name}:={value}" for name, value in given.items())
    # Nodes start as `python -m`, which would find the package in the repository's root.
    system = launch(["env", "-C", trial.folder, alight, "up", "nav", *arguments], trial.environment)
    probe.listen("nav_msgs/msg/Odometry", "odom")
    probe.until_status(reason="waiting for start")
    probe.send_goal(0.8, 0.3, "odom")
    probe.until(lambda: probe.status["goal"])
    assert probe.call("start").success
    probe.until_status(reason="goal reached")
    assert math.dist(probe.last_odometry().pose[:2], (0.8, 0.3)) < 0.2
    assert system.interrupt() == 0
    assert "Traceback" not in system.log.read_text()
    assert json.loads(trial.output(alight, "inspect", "drive", "--json"))["goals_reached"] == 1


@pytest.fixture
def ubuntu(tmp_path):
    """The stand-in of ubuntu.py, with a user's workspace in the home folder."""
    trial = Trial("ubuntu", tmp_path)
    users_workspace(tmp_path)
    clone = copy_repository(tmp_path / "origin")
    commit = "git -c user.name=A -c user.email=a@robot.example commit -qm all"
    subprocess.run(f"git init -q && git add . && {commit}", shell=True, cwd=clone, check=True)
    trial.environment |= {
        "HOME": str(tmp_path),
        "CLONE": str(clone),
        "PATH": f"{trial.prefix}/usr/bin:/usr/bin:/bin",
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(trial.prefix / "wheels"),
    }
    return trial


def commands_of_the_manual(trial):
    """Those for a user's workspace. The stand-in has what rosdep would install, and launcher.py
    takes the place of `ros2 launch`."""
    section = (ROOT / "docs/install.md").read_text().partition("### In your own workspace")[2]
    commands = manual.blocks(section, "sh")[0].replace("/opt/ros/jazzy", f"{trial.prefix}/ros")
    file = "install/$2/share/$2/launch/$3"
    return f"""set -eo pipefail
rosdep() {{ :; }}
ros2() {{ python3 -S {ROOT}/tests/ros/launcher.py {file} "${{@:4}}" > ~/launched.json; }}
{commands.replace(" && ", "; ")}"""


def test_the_manual_installs_it_on_ubuntu_22_04(ubuntu, launch, probe):
    versions = (
        "import numpy, pip, setuptools\nfor x in numpy, pip, setuptools: print(x.__version__)"
    )
    assert ubuntu.output("python3", "-c", versions).split() == ["1.21.5", "22.0.2", "59.6.0"]
    ubuntu.output("bash", "-c", f"{commands_of_the_manual(ubuntu)}\nenv -0 > ~/environment")
    ubuntu.environment = environment_in((ubuntu.folder / "environment").read_text())
    nodes = json.loads((ubuntu.folder / "launched.json").read_text())["nodes"]
    assert "alight_pilot" in [node["executable"] for node in nodes]

    workspace = ubuntu.folder / "robot_ws"
    assert ubuntu.output(workspace / "src/alight/.venv/bin/python", "-c", versions)[:2] == "1."
    drive_to_a_goal(ubuntu, "alight", launch, probe)
    # Whenever and however the user builds again, each node keeps its Python.
    for rebuild in "true", "colcon build", "rm -r build install; colcon build --symlink-install":
        nodes = "my_node; python3 -c 'import my_node; my_node.main()'; alight inspect nav-jackal"
        script = f"set -e; cd {workspace}; {rebuild} >&2; . install/setup.bash; {nodes}"
        *own, inspected = ubuntu.output("bash", "-c", script).split("\n", 2)
        assert own == [f"{ubuntu.prefix}/usr 1.21.5"] * 2
        assert "jackal" in inspected


def test_ubuntus_own_pip_is_refused_and_not_left_to_install_nothing(ubuntu):
    commands = commands_of_the_manual(ubuntu).splitlines()
    result = ubuntu.run("bash", "-c", "\n".join(x for x in commands if "--upgrade pip" not in x))
    assert result.returncode
    assert "Run `pip install --upgrade pip` first" in result.stderr
