"""The launch files, in a Python that lacks alight's libraries, as that of `ros2 launch` does."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from workspaces import colcon_build, copy_repository

from alight.util.settings import validate
from alight_ros.systems.finding import arguments_named
from support import ROOT

pytestmark = pytest.mark.thorough

LAUNCHER = Path(__file__).with_name("launcher.py")
GIVEN = {
    "drivers": {"lidar": "ld19", "lidar_port": "/dev/null"},
    "guard": {},
    "learner": {"record": "replica"},
    "nav": {"plant": "external", "record": "run: [1], é:=2", "console": "true"},
    "swarm": {"plant": "fast", "drones": "2"},
    "tracker": {"arena": "arena.yaml"},
}
ARENA = """camera: /dev/null
floor: {1: [0, 0], 2: [2, 0], 3: [2, 1], 4: [0, 1]}
robot: {marker: 0, height: 0.2}"""


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """Its folder, and the environment that sourcing it gives."""
    folder = copy_repository(tmp_path_factory.mktemp("launch")) / "ros2_ws"
    return folder, colcon_build(sys.executable, folder)


@pytest.fixture
def load(workspace, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("arena.yaml").write_text(ARENA)
    folder, environment = workspace

    def run(name, given, **variables):
        python = [sys.executable] if find_spec("launch_ros") else [sys.executable, "-S"]
        file = folder / f"install/alight/share/alight/launch/{name}.launch.py"
        command = [*python, LAUNCHER, file, *(f"{key}:={given[key]}" for key in given)]
        return subprocess.run(command, env=environment | variables, capture_output=True, text=True)

    return run


def loaded(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_no_launch_file_is_left_out():
    files = {path.name.removesuffix(".launch.py") for path in ROOT.glob("launch/*.py")}
    assert files == {*GIVEN, "robot"}


@pytest.mark.parametrize("name", GIVEN)
def test_a_launch_file_hands_on_the_whole_system(load, name):
    arguments = arguments_named(name)
    given = GIVEN[name] | {"namespace": "robot1", "remap": "status:=other/status"}
    launched = loaded(load(name, given))
    system = validate(arguments, given, "the test").describe()
    assert launched["arguments"] == {key: words for key, _, words in arguments.listing()}
    assert system.remappings
    crashed = {}
    for node, action in zip(system.nodes, launched["nodes"], strict=True):
        crashed[node.name] = 1
        assert action == {
            "package": "alight",
            "executable": node.executable,
            "name": node.renaming,
            "namespace": "/robot1",
            "parameters": system.parameters_of(node),
            "remappings": list(map(list, system.remappings.items())),
            "additional_env": system.environment,
            "output": "screen",
            "ends_it": system.has_ended(crashed),
        }


def test_a_family_of_another_package_is_launched(load, workspace, reacher_site):
    path = f"{workspace[1]['PYTHONPATH']}{os.pathsep}{reacher_site}"
    launched = loaded(load("robot", {"system": "reach", "policy": "none"}, PYTHONPATH=path))
    assert {"system", "plant"} < launched["arguments"].keys()
    assert [node["executable"] for node in launched["nodes"]] == ["alight_plant", "alight_pilot"]


@pytest.mark.parametrize(
    ("name", "given", "words"),
    [
        ("nav", {"robot": "jackl"}, "did you mean 'jackal'"),
        ("robot", {"system": "naw"}, "did you mean 'nav'"),
    ],
)
def test_a_wrong_argument_gives_one_message(load, name, given, words):
    result = load(name, given)
    (message,) = result.stderr.splitlines()
    assert (result.returncode, words in message) == (2, True)


def test_nodes_that_were_built_without_their_libraries_say_so(workspace):
    folder, environment = workspace
    describing = "from alight_ros.systems.describing import main; main()"
    command = [sys.executable, "-S", "-c", describing, "arguments", "nav"]
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    (message,) = result.stderr.splitlines()
    assert (result.returncode, "run `colcon build` again" in message) == (2, True)
