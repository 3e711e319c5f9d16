"""What is particular to Gazebo. The tests of all simulators cover the rest."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from time import sleep

import numpy as np
import pytest

from alight.geometry import Pose
from alight.ground.courses import Floor
from alight.readings import Command
from alight.robots import load_robot
from alight.worlds import load_world
from alight.worlds.gazebo import ForeignGeometryError
from alight_sim.ground.gazebo.installation import environment_of, find_gazebo
from support import EXACT_LIDAR, altered, figures, hold, needs, processes, room, shared_data

pytestmark = needs("gazebo")

# A wall 2 m wide, across the x axis at 1.
WALL_MESH = """v 1 -1 0\nv 1 1 0\nv 1 1 1\nv 1 -1 1\nv 1.2 -1 0\nv 1.2 1 0\nv 1.2 1 1\nv 1.2 -1 1
vn -1 0 0\nvn 1 0 0
f 1//1 3//1 2//1\nf 1//1 4//1 3//1\nf 5//2 6//2 7//2\nf 5//2 7//2 8//2
"""
CONFIG = "<model><name>a</name><sdf version='1.6'>model.sdf</sdf></model>"


def model(name, geometry, pose="0 0 0 0 0 0"):
    shapes = "".join(
        f"<{role} name='{role}'><geometry>{geometry}</geometry></{role}>"
        for role in ("collision", "visual")
    )
    return (
        f"<model name='{name}'><static>true</static><pose>{pose}</pose>"
        f"<link name='link'>{shapes}</link></model>"
    )


def write_world(path, content):
    path.write_text(f"<sdf version='1.6'><world name='default'>{content}</world></sdf>")
    return path


@pytest.mark.thorough
def test_a_world_with_a_mesh_and_an_included_model_opens_as_it_is(simulate, tmp_path, turtlebot):
    (folder := tmp_path / "my lab é").joinpath("models/crate").mkdir(parents=True)
    (folder / "wall.obj").write_text(WALL_MESH)
    crate = model("crate", "<box><size>1 1 1</size></box>")
    (folder / "models/crate/model.sdf").write_text(f"<sdf version='1.6'>{crate}</sdf>")
    (folder / "models/crate/model.config").write_text(CONFIG)
    path = write_world(
        folder / "lab.world",
        "<include><uri>model://sun</uri></include>"
        "<include><uri>model://crate</uri><pose>0 2 0.6 0 0 0</pose></include>"
        + model("wall", "<mesh><uri>wall.obj</uri></mesh>")
        + model("slab", "<box><size>8 8 0.2</size></box>"),
    )
    robot, written = altered(turtlebot, lidar=EXACT_LIDAR | {"x": 0}), path.read_bytes()
    simulator = simulate("gazebo", robot, load_world(path, robot))
    ranges = simulator.advance(0.4)[0].scan.ranges
    assert ranges[[180, 270, 0]] == pytest.approx([1, 1.5, np.inf], abs=0.01)
    _, truth, touched = hold(simulator, Command(0.2), 6)
    assert touched
    assert truth.state.pose.x == pytest.approx(1 - robot.footprint.radius, abs=0.02)
    assert path.read_bytes() == written


@pytest.mark.slow
def test_a_world_that_only_gazebo_reads_still_opens(simulate, tmp_path, turtlebot):
    doubled = model("two", 2 * "<box><size>1 1 1</size></box>", "2 0 0 0 0 0")
    path = write_world(tmp_path / "lab.sdf", doubled)
    with pytest.raises(ForeignGeometryError, match="plant:=gazebo") as refusal:
        load_world(path, turtlebot)
    scan = simulate("gazebo", turtlebot, refusal.value.unread).advance(0.4)[0].scan
    assert scan.ranges[180] == pytest.approx(1.5 - turtlebot.lidar.x, abs=0.05)


def scans_of_gazebo(path, robot, poses, folder):
    """With Gazebo alone reading the file. Its cache is given an empty sun and ground."""
    for name in ("sun", "ground plane"):
        cached = folder / "fuel.gazebosim.org/openrobotics/models" / name / "1"
        cached.mkdir(parents=True)
        (cached / "model.config").write_text(CONFIG)
        shape = "<plane><size>100 100</size></plane>"
        (cached / "model.sdf").write_text(f"<sdf version='1.6'>{model(name[:3], shape)}</sdf>")
    lidar = robot.lidar
    first, step = lidar.beam_pattern(lidar.beams)
    sensors = "".join(
        f"<sensor name='{n}' type='gpu_lidar'><pose>{x} {y} {lidar.z} 0 0 {yaw}</pose>"
        f"<topic>scan{n}</topic><update_rate>1</update_rate><lidar><scan><horizontal>"
        f"<samples>{lidar.beams}</samples><min_angle>{first}</min_angle>"
        f"<max_angle>{first + step * (lidar.beams - 1)}</max_angle></horizontal></scan>"
        f"<range><min>{lidar.range_min}</min><max>{lidar.range_max}</max></range></lidar></sensor>"
        for n, (x, y, yaw) in enumerate(poses)
    )
    (folder / "lidars.sdf").write_text(
        "<sdf version='1.9'><model name='lidars'><static>true</static>"
        f"<link name='link'>{sensors}</link></model></sdf>"
    )
    prefix = find_gazebo()
    environment = environment_of(prefix, path.parents[1]) | {"GZ_FUEL_CACHE_PATH": str(folder)}
    environment.pop("DISPLAY", None)
    script = Path(__file__).with_name("gazebo_scans.py")
    command = [prefix / "bin/python", script, path, folder / "lidars.sdf", folder / "scans.json"]
    subprocess.run(command, env=environment, timeout=280, check=False)
    return np.array(json.loads((folder / "scans.json").read_text()))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["turtlebot3_world", "turtlebot3_house"])
def test_a_sliced_world_gives_the_scans_of_gazebo(simulate, tmp_path, turtlebot, name):
    robot = altered(turtlebot, lidar=EXACT_LIDAR | {"x": 0})
    path = shared_data(f"turtlebot3-worlds/worlds/{name}.world")
    floor, ours = Floor(load_world(path, robot), robot), []
    poses = [floor.course(np.random.default_rng(seed)).start for seed in range(20)]
    simulator = simulate("fast", robot, floor.world)
    for pose in poses:
        simulator.reset([pose], 0)
        ours.append(simulator.advance(0.4)[0].scan.ranges)
    theirs = scans_of_gazebo(path.resolve(), robot, poses, tmp_path)
    agrees = np.isclose(ours, theirs, rtol=0, atol=0.05)
    returned = np.isfinite(ours) | np.isfinite(theirs)
    print(f"{name}: {agrees.mean():.4f} of all beams, {agrees[returned].mean():.4f} of returns")
    assert agrees[returned].mean() >= 0.95


@pytest.mark.slow
@pytest.mark.parametrize("name", ["barn", "rooms:3"])
def test_gazebos_scan_is_the_painted_one_to_within_a_beam(simulate, request, name):
    """Its rays are pixels of a depth camera."""
    robot = altered(load_robot("diffbot"), lidar=EXACT_LIDAR | {"x": 0.05, "yaw": 1})
    path = request.getfixturevalue(name) / "world_6.world" if name == "barn" else name
    world, scans = load_world(path, robot), []
    start = Floor(world, robot).course(np.random.default_rng(0)).start
    for plant in ("fast", "gazebo"):
        (simulator := simulate(plant, robot, world)).reset([start], 0)
        scans.append(np.minimum(simulator.advance(0.3)[0].scan.ranges, 8))
    around = np.array([np.roll(scans[0], by) for by in (-1, 0, 1)])
    assert np.mean((around.min(0) - 0.01 < scans[1]) & (scans[1] < around.max(0) + 0.01)) > 0.97
    assert np.median(np.abs(scans[0] - scans[1])) < 0.005


@pytest.mark.slow
@pytest.mark.parametrize("yaw", [0, 0.8, 1.57])
def test_skid_steering_turns_as_the_file_says_at_any_heading(simulate, jackal, yaw):
    simulator = simulate("gazebo", altered(jackal, lidar={"rate": 5}), room())
    simulator.reset([Pose(0, 0, yaw)], 0)
    assert hold(simulator, Command(0.5, 1.0), 1)[1].state.velocity.turn == pytest.approx(1, 0.05)


@pytest.mark.thorough
def test_the_server_ends_with_a_host_that_is_killed():
    program = (
        "from alight.plant import *; from alight.robots import *; from alight.worlds import *\n"
        "setup = PlantSetup(load_robot('turtlebot3'), World('open', (-1, -1, 1, 1)))\n"
        "plant = make_simulator('gazebo', setup)\n"
        "print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as host:
        assert host.stdout.readline()
        (server,) = Path(f"/proc/{host.pid}/task/{host.pid}/children").read_text().split()
        assert processes(os.getsid, int(server))
        host.send_signal(signal.SIGKILL)
    for _ in range(100):
        if not processes(os.getsid, int(server)):
            return
        sleep(0.1)
    pytest.fail("the server still runs")


@pytest.mark.slow
def test_gazebo_drives_in_a_window(display):
    arguments = "eval nav-turtlebot3 --plant gazebo --world empty --episodes 1 --window"
    assert figures(*arguments.split())["success"] == 1
