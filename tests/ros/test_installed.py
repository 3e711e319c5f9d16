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
from workspaces import colcon_build, copy_repository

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
setup(name="my_robot", version="1.0.0", data_files=[("share/my_robot", ["package.xml"])])"""


class Trial:
    """One of those environments, without alight, used from a folder outside the repository."""

    def __init__(self, name, folder):
        self.prefix, self.folder = ROOT / ".venv" / "trials" / name, folder
        if "ROS_DISTRO" in os.environ or not (self.prefix / "installed").exists():
            pytest.skip("this needs `make trials`, on Linux x86_64 with no ROS sourced")
        self.python, self.alight = self.prefix / "bin/python", self.prefix / "bin/alight"
        self.environment = {key: os.environ[key] for key in os.environ if key not in INHERITED}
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


def from_a_users_workspace(trial):
    workspace = trial.folder / "robot_ws"
    copy_repository(workspace / "src")
    (own := workspace / "src/my_robot").mkdir()
    (own / "package.xml").write_text(MANIFEST)
    (own / "setup.py").write_text(SETUP)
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

    emulator = launch([*ALIGHT, "emulate", "--json", "--world", "empty"])
    probe.until(lambda: emulator.log.read_text().endswith("}\n"))
    given = json.loads(emulator.log.read_text().splitlines()[-1])
    given |= {"namespace": probe.namespace, "record": tmp_path / "drive"}
    arguments = (f"{name}:={value}" for name, value in given.items())
    # Nodes start as `python -m`, which would find the package in the repository's root.
    system = launch(["env", "-C", tmp_path, alight, "up", "nav", *arguments], trial.environment)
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
