import gc
import math
import sys
import weakref
from importlib.metadata import version
from time import sleep

import numpy as np
import pytest

from alight.errors import AlightError
from alight.geometry import Pose
from alight.ground.contract import check_contract, contract_room
from alight.ground.courses import Floor
from alight.plant import PlantSetup, make_simulator
from alight.readings import Command
from alight.robots import load_robot
from alight.worlds import Box, Walker, load_world
from support import EXACT_LIDAR, ROOT, altered, figures, hold, room

pytest.importorskip("newton", reason="Newton is not installed: it is the extra `newton`")
from alight_sim.ground.newton import engine
from usd_models import AWKWARD, write_awkward, write_hall, write_rover

slow = pytest.mark.slow
pytestmark = pytest.mark.timeout(900)  # Whichever runs first may have to compile the kernels.


@pytest.fixture
def robot_named(tmp_path):
    def robot_named(name):
        if name == "asset":
            return write_rover(tmp_path / "rover.usda")
        if name == "odd":
            shape = {"radius": None, "length": 0.5, "width": 0.34, "offset": -0.08}
            mount = {"x": 0.04, "y": -0.03, "yaw": 2.0, "upside_down": True}
            return altered(load_robot("diffbot"), lidar=mount, footprint=shape)
        if name != "heavy":
            return load_robot(name)
        return altered(
            load_robot("diffbot"),
            mass=40.0,
            height=0.7,
            footprint={"radius": None, "length": 0.8, "width": 0.56, "offset": -0.12},
            drive={"wheel_radius": 0.11, "track": 0.5},
            lidar={"x": 0.14, "y": -0.09, "z": 0.25, "yaw": 2.0, "upside_down": True},
        )

    return robot_named


def newton(robot, world, **options):
    return make_simulator("newton", PlantSetup(robot, world, **options))


def drive(simulator, command, seconds):
    """The last true pose, and whether the robot touched anything."""
    _, truth, touched = hold(simulator, command, seconds)
    return truth.state.pose, touched


def share_of_equal_ranges(robot, world):
    """Between Newton and `fast`: the least over several places."""
    floor, rng, shares = Floor(world, robot), np.random.default_rng(0), []
    simulators = [make_simulator(plant, PlantSetup(robot, world)) for plant in ("fast", "newton")]
    for _ in range(8):
        start, scans = floor.course(rng).start, []
        for simulator in simulators:
            simulator.reset([start], 0)
            scans.append(np.minimum(simulator.advance(0.02)[0].scan.ranges, 8))
        shares.append(np.mean(np.abs(scans[0] - scans[1]) < 0.01))
    return min(shares)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param("turtlebot3", marks=pytest.mark.thorough),
        *(pytest.param(x, marks=slow) for x in ("jackal", "diffbot", "odd", "heavy", "asset")),
    ],
)
def test_newton_keeps_the_contract(robot_named, name):
    robot = robot_named(name)
    checks = check_contract(lambda: newton(robot, contract_room()), robot)
    assert {check.name: check.problem for check in checks if check.problem} == {}


@slow
@pytest.mark.parametrize("name", ["diffbot", "asset"])
def test_a_users_stage_is_seen_as_it_is_sliced_and_its_floor_is_no_collision(
    tmp_path, robot_named, name
):
    robot = altered(robot_named(name), lidar=EXACT_LIDAR)
    world = load_world(write_hall(tmp_path / "hall.usda"), robot)
    assert share_of_equal_ranges(robot, world) > 0.97
    simulator, front = newton(robot, world), robot.footprint.radius or 0.15
    pose, touched = drive(simulator, Command(0.3), 4)
    assert not touched
    assert pose == pytest.approx((1.15, 0, 0), abs=0.04)
    pose, touched = drive(simulator, Command(0.3), 1.5)
    assert touched
    assert pose.x == pytest.approx(1.5 - front, abs=0.02)


@slow
@pytest.mark.parametrize("shape", AWKWARD)
def test_an_awkward_collider_is_as_solid_as_it_is_sliced(tmp_path, shape):
    robot = altered(load_robot("diffbot"), lidar=EXACT_LIDAR)
    world = load_world(write_awkward(tmp_path / "awkward.usda", shape), robot)
    simulator, painted = newton(robot, world), make_simulator("fast", PlantSetup(robot, world))
    scans = [np.minimum(each.advance(0.02)[0].scan.ranges, 8) for each in (simulator, painted)]
    assert np.mean(np.abs(scans[0] - scans[1]) < 0.01) > 0.97
    assert not drive(simulator, Command(0.3), 2.4)[1]
    pose, touched = drive(simulator, Command(0.3), 1.5)
    assert touched
    assert pose.x == pytest.approx(1 - robot.footprint.radius, abs=0.02)


@slow
def test_falling_off_the_floor_is_a_collision(tmp_path, turtlebot):
    world = load_world(write_awkward(tmp_path / "awkward.usda", "floor facing down"), turtlebot)
    simulator = newton(turtlebot, world)
    simulator.reset([Pose(0, 3.5, math.pi / 2)], 0)
    assert not drive(simulator, Command(0.2), 1.5)[1]
    assert drive(simulator, Command(0.2), 3)[1]


@slow
def test_a_collider_that_is_too_dense_is_reported_once(tmp_path, monkeypatch, caplog, turtlebot):
    monkeypatch.setattr("alight_sim.ground.newton.graphs._MOST_TRIANGLES", 4)
    world = load_world(write_awkward(tmp_path / "awkward.usda", "floor facing down"), turtlebot)
    newton(turtlebot, world).advance(0.1)
    assert caplog.text.count("simpler colliders") == 1


@slow
def test_a_thin_wall_holds_at_top_speed(jackal):
    simulator = newton(jackal, room(Box(2.5, 0, 0, 0.004, 6)))
    poses, touches = zip(*(drive(simulator, Command(2.0), 0.1) for _ in range(30)), strict=True)
    assert any(touches)
    assert max(pose.x for pose in poses) == pytest.approx(2.5 - 0.254, abs=0.05)


@slow
def test_a_walker_is_felt_where_it_has_walked_to(turtlebot):
    simulator = newton(turtlebot, room(walkers=(Walker(1, 2, 1, -2, 0.3, 1e-3),)))
    simulator.reset([Pose()], 1)
    y = float(simulator.truth()[0].walkers[0, 1])
    assert y < 1.5  # Well along its beat, where the seed puts it again.
    simulator.reset([Pose(0.2, y)], 1)
    pose, touched = drive(simulator, Command(0.2), 3)
    assert touched
    assert pose.x == pytest.approx(1 - 0.3 - 0.105, abs=0.01)


@slow
def test_a_reset_leaves_nothing_of_the_drive_before(jackal):
    simulator, poses = newton(jackal, room(), randomise=True), []
    for _ in range(2):
        simulator.reset([Pose(1, -1, math.pi / 2)], 3)
        poses.append(drive(simulator, Command(1.0, 1.0), 1)[0])
        assert drive(simulator, Command(2.0), 4)[1]
    assert poses[0] == pytest.approx(poses[1], abs=1e-4)


@slow
def test_a_dropped_plant_frees_its_model(turtlebot):
    simulator = newton(turtlebot, room())
    model = weakref.ref(simulator._model)
    simulator.close()
    del simulator
    gc.collect()
    assert model() is None


@slow
def test_the_shipped_policy_drives_in_newton():
    result = figures("eval", "nav-turtlebot3", "--plant", "newton", "--episodes", 5, timeout=800)
    assert result["success"] >= 0.8


def test_only_compiling_is_reported_and_never_on_stdout(tmp_path, monkeypatch, capsys):
    engine.wp.init()
    monkeypatch.setattr(engine.wp.config, "kernel_cache_dir", str(tmp_path))
    monkeypatch.setattr(engine, "_SECONDS_BETWEEN_LOOKS", 0.01)
    (tmp_path / "wp_old").mkdir()
    capsys.readouterr()
    with engine.compiling():
        sleep(0.1)
    assert capsys.readouterr() == ("", "")
    with engine.compiling():
        (tmp_path / "wp_new").mkdir()
        sleep(0.5)
    out, err = capsys.readouterr()
    assert not out and "Compiling Newton's kernels" in err


def test_a_window_is_refused(turtlebot):
    with pytest.raises(AlightError, match="no window"):
        newton(turtlebot, room(), window=True)


def test_a_device_that_is_absent_is_refused(monkeypatch, turtlebot):
    monkeypatch.setenv("NEWTON_DEVICE", "cuda:99")
    with pytest.raises(AlightError, match=r"NEWTON_DEVICE is 'cuda:99'.*cpu"):
        newton(turtlebot, room())


def test_the_patched_functions_are_those_of_the_pinned_newton():
    """engine.py finds them by a prefix. For a new Newton, check that each is still pure."""
    assert f'"newton[sim]=={version("newton")}"' in (ROOT / "pyproject.toml").read_text()
    assert version("newton") == "1.6.1"
    module = sys.modules[engine.newton.geometry.NarrowPhase.__module__]
    patched = {name for name, each in vars(module).items() if hasattr(each, "cache_info")}
    assert {name.removeprefix("create_narrow_phase_") for name in patched} == {
        *("primitive_kernel", "kernel_gjk_mpr", "kernels_gjk_mpr_split"),
        *(f"process_mesh_{other}_contacts_kernel" for other in ("mesh", "plane", "triangle")),
    }
