"""What of the isaac plant needs no Isaac Sim, and its contract for those who have one."""

import math
import os
import sys

import numpy as np
import pytest

pytest.importorskip("pxr")

from alight.errors import AlightError
from alight.robots import load_robot
from alight_sim.ground.isaac.installation import VARIABLE, clean_environment, find_python
from alight_sim.ground.isaac.plant import ray_starts
from alight_sim.ground.workers.isaac_geometry import carried_on, is_collision, planar, planar_of
from support import alight, figures, needs, room


@pytest.fixture
def no_isaac(monkeypatch):
    monkeypatch.delenv(VARIABLE, raising=False)
    try:
        find_python()
    except AlightError:
        return
    pytest.skip("this Python has Isaac Sim")


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize(
    "command",
    ["up nav plant:=isaac", "eval nav-jackal --plant fast,isaac", "check --plant isaac"],
)
def test_without_isaac_sim_the_error_shows_both_ways_out(no_isaac, command, tmp_path):
    result = alight(*command.split(), cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    (message,) = result.stderr.splitlines()
    assert "developer.nvidia.com/isaac/sim" in message
    assert "use plant newton" in message
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "command", ["up nav plant:=isaac isaac_python:={}", "check --plant isaac --isaac-python {}"]
)
def test_the_python_that_is_named_is_the_one_tried(no_isaac, command):
    result = alight(*command.format(sys.executable).split())
    assert result.returncode == 2
    assert f"{sys.executable} has no isaacsim" in result.stderr


def test_a_wrong_python_is_refused_with_the_cause(tmp_path):
    with pytest.raises(AlightError, match="is no program"):
        find_python(str(tmp_path))
    script(tmp_path / "python.sh", "echo isaacsim True False")
    with pytest.raises(AlightError, match="older than 6"):
        find_python(str(tmp_path))
    script(tmp_path / "python.sh", "echo isaacsim True True")
    assert find_python(str(tmp_path)) == str(tmp_path / "python.sh")


def test_the_licence_question_is_left_to_the_user(simulate, turtlebot, tmp_path, monkeypatch):
    (tmp_path / "isaacsim.py").write_text(
        "import os\nprint('set:', [x for x in os.environ if 'EULA' in x])\ninput('Accept?')"
    )
    run = f'PYTHONPATH="{tmp_path}" exec "{sys.executable}" "$@"'
    python = script(tmp_path / "python.sh", f'[ "$1" = -c ] && exec echo isaacsim True True\n{run}')
    for name in [name for name in os.environ if "EULA" in name]:
        monkeypatch.delenv(name)
    with pytest.raises(AlightError, match=r"(?s)answer it yourself.*set: \[\]"):
        simulate("isaac", turtlebot, room(), isaac_python=str(python))


def test_our_python_and_ros_stay_out_of_isaac_sims():
    environment = {
        "PYTHONPATH": "/opt/ros/jazzy/lib/python3.12/site-packages",
        "PYTHONEXE": "/theirs/python",
        "AMENT_PREFIX_PATH": "/opt/ros/jazzy",
        "LD_LIBRARY_PATH": "/opt/ros/jazzy/lib:/opt/cuda/lib",
        "DISPLAY": ":0",
    }
    kept = {"PYTHONEXE": "/theirs/python", "LD_LIBRARY_PATH": "/opt/cuda/lib", "DISPLAY": ":0"}
    assert clean_environment(environment) == kept


@pytest.mark.parametrize("name", ["turtlebot3", "jackal", "diffbot"])
@pytest.mark.parametrize("x", [0.0, -0.05, 0.5])
def test_rays_start_beyond_the_robot_and_no_farther(name, x):
    footprint, angles = load_robot(name).footprint, np.linspace(-math.pi, math.pi, 361)
    directions = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    starts, skipped = ray_starts(footprint, (x, 0.02, 0.2), directions)
    assert starts - skipped[:, None] * directions == pytest.approx(
        np.tile((x, 0.02, 0.2), (361, 1))
    )

    *half, radius = footprint.rounded_box
    along = starts[:, None, :2] + np.linspace(0, 1, 500)[:, None] * directions[:, None, :2]
    beyond = np.maximum(np.abs(along - (footprint.offset, 0)) - half, 0)
    gaps = np.linalg.norm(beyond, axis=2) - radius
    assert gaps.min() > 0.001
    assert gaps[skipped > 0, 0].max() < 0.01


def test_the_rays_are_carried_to_where_a_step_will_end():
    first, second, third = (planar(1 + math.sin(t), -math.cos(t), t) for t in (0.5, 0.6, 0.7))
    assert planar_of(carried_on(first, second)) == pytest.approx(planar_of(third))


@pytest.mark.parametrize(
    ("other", "normal", "impulse", "collides"),
    [
        ("/World/Scenery/wall", (1, 0, 0), 0.1, True),
        ("/World/Robots/wall", (1, 0, 0), 0.1, True),
        ("/World/Scenery/wall", (1, 0, 0), 0.0, False),
        ("/World/Scenery/room", (0, 0, -1), 0.1, False),
        ("/World/Floor/plane", (1, 0, 0), 0.1, False),
        ("/World/Robot/left_wheel", (1, 0, 0), 0.1, False),
    ],
)
def test_only_a_push_from_the_side_is_a_collision(other, normal, impulse, collides):
    contact = {"body0": other, "body1": "/World/Robot/base_link", "normal": normal}
    contact["impulse"] = impulse * np.array(normal)
    assert is_collision(contact, "/World/Robot", ["/World/Floor/plane"]) == collides


@pytest.mark.slow
@pytest.mark.timeout(3600)
@needs("isaac")
def test_isaac_sim_keeps_the_contract():
    assert figures("check", "--plant", "isaac", timeout=3600)["passed"]
