import math

import numpy as np
import pytest

from alight.errors import AlightError
from alight.geometry import Pose
from alight.ground.courses import Floor
from alight.plant import PlantSetup, make_simulator
from alight.readings import Command
from alight.robots import load_robot
from alight.worlds import Box, Cylinder, Walker, World, load_world
from alight_sim.ground.fast.records import draw_robot_params
from support import altered, figures, hold, room, shared_data, slow_on

PLANTS = ["fast", "pybullet", slow_on("newton"), slow_on("gazebo")]


@pytest.mark.parametrize("name", ["clutter:1", "passages:2", "rooms:3", "moving:4", "willow"])
@pytest.mark.parametrize("engine", ["pybullet", slow_on("newton")])
def test_painted_scans_equal_an_engines_rays(simulate, engine, name):
    robot = altered(load_robot("diffbot"), lidar={"noise": 0, "dropout": 0, "x": 0.05, "yaw": 1})
    is_map = name == "willow"
    world = load_world(
        shared_data("maps/willow/willow-2010-02-18-0.10.yaml") if is_map else name, robot
    )
    floor, rng = Floor(world, robot), np.random.default_rng(0)
    simulators = [simulate(plant, robot, world) for plant in ("fast", engine)]
    for _ in range(5):
        start, scans = floor.course(rng).start, []
        for simulator in simulators:
            simulator.reset([start], 0)
            scans.append(np.minimum(simulator.advance(0.02)[0].scan.ranges, 8))
        # A ray that grazes a cylinder may miss the polygon that an engine has for it.
        assert np.mean(np.abs(scans[0] - scans[1]) < 0.01) > 0.96


@pytest.mark.parametrize("plant", PLANTS)
@pytest.mark.parametrize("obstacle", [Box(1.1, 0, 0, 0.2, 3), Cylinder(1.05, 0.1, 0.05)])
def test_an_obstacle_stops_the_robot_and_it_can_back_off(simulate, plant, obstacle, jackal):
    simulator = simulate(plant, altered(jackal, bumper=True), room(obstacle))
    assert not hold(simulator, Command(0.3), 2)[2]
    readings, truth, _ = hold(simulator, Command(0.3), 1)
    assert readings.contact
    assert truth.state.pose.x == pytest.approx(1 - 0.254, abs=0.015)
    readings, truth, _ = hold(simulator, Command(-0.3), 1)
    assert not readings.contact


@pytest.mark.parametrize("plant", PLANTS)
@pytest.mark.parametrize("name", ["diffbot", "jackal", "turtlebot3"])
@pytest.mark.parametrize("spare", [0.004, -0.004])
def test_a_robot_is_exactly_as_wide_as_its_footprint(simulate, plant, name, spare):
    robot = load_robot(name)
    post = Cylinder(0.5, robot.footprint.inner_radius + spare + 0.05, 0.05)
    simulator = simulate(plant, robot, room(post))
    assert hold(simulator, Command(0.2), 5)[2] == (spare < 0)


@pytest.mark.parametrize("plant", PLANTS)
def test_a_rectangle_needs_room_to_turn(simulate, plant, jackal):
    corridor = room(Box(0, 0.35, 0, 4, 0.1), Box(0, -0.35, 0, 4, 0.1))
    simulator = simulate(plant, jackal, corridor)
    assert not hold(simulator, Command(0.5), 1)[2]
    assert hold(simulator, Command(turn=1), 2)[2]


@pytest.mark.parametrize("plant", PLANTS)
def test_a_worn_wheel_curves_the_path_and_odometry_does_not_know(simulate, plant):
    robot = altered(load_robot("diffbot"), dynamics={"wheel_scale": (0.95, 1.0)})
    readings, truth, _ = hold(simulate(plant, robot, room()), Command(0.4), 4)
    assert readings.odom.pose.yaw == pytest.approx(0, abs=0.02)
    assert truth.state.pose.yaw == pytest.approx(0.05 * readings.odom.pose.x / 0.28, abs=0.03)


def test_delay_lag_and_acceleration_shape_the_answer(jackal):
    def speed_after(seconds, **dynamics):
        robot = altered(jackal, dynamics={"delay": 0, "lag": 0} | dynamics)
        simulator = make_simulator("fast", PlantSetup(robot, room()))
        return hold(simulator, Command(0.6), seconds)[1].state.velocity.forward

    assert speed_after(0.1) == pytest.approx(0.1 * jackal.limits.acceleration)
    assert speed_after(0.3, delay=0.2) == pytest.approx(speed_after(0.1))
    assert speed_after(0.4, lag=0.4) == pytest.approx(0.6 * (1 - 1 / math.e))


@pytest.mark.parametrize("engine", ["pybullet", slow_on("gazebo")])
def test_training_covers_how_skid_steering_slides(simulate, engine, jackal):
    def slide(plant, skid):
        robot = altered(jackal, dynamics={"skid": skid})
        simulator = simulate(plant, robot, World("open", (-9, -9, 9, 9)))
        before = hold(simulator, Command(1.2, 1.8), 2)[1].state.pose
        moved = before.inverse().compose(hold(simulator, Command(1.2, 1.8), 0.5)[1].state.pose)
        return moved.yaw / 2 - math.atan2(moved.y, moved.x)

    most = jackal.dynamics.skid + jackal.randomise.skid
    assert slide("fast", 0) == pytest.approx(0, abs=1e-3)
    assert 0.05 < slide(engine, 0) < slide("fast", most)


def test_noise_and_dropouts_are_as_the_file_says(turtlebot):
    robot = altered(turtlebot, lidar={"noise": 0.02, "dropout": 0.1})
    simulator = make_simulator("fast", PlantSetup(robot, room(half=1)))
    scans = np.array([simulator.advance(0.4)[0].scan.ranges for _ in range(200)])
    assert np.isnan(scans).mean() == pytest.approx(0.1, abs=0.01)
    assert np.nanstd(scans, axis=0).mean() == pytest.approx(0.02, abs=0.001)


def test_everything_that_breaks_a_transfer_is_randomised(jackal):
    varied, nominal = (draw_robot_params(jackal, 50, np.random.default_rng(0), on) for on in (1, 0))
    names = "delay_ticks lag_gain acceleration left_scale true_track grip skid drift range_noise"
    for name in [*names.split(), "dropout", "scan_period", "lidar_yaw_error"]:
        assert np.ptp(varied[name]) > 0 == np.ptp(nominal[name])
    simulator = make_simulator("fast", PlantSetup(jackal, room(), randomise=True))
    counts = set()
    for seed in range(5):
        simulator.reset([Pose()], seed)
        counts.add(len(simulator.advance(0.1)[0].scan.ranges))
    assert len(counts) == 5


@pytest.mark.parametrize("plant", PLANTS)
def test_a_walker_paces_and_turns_back_from_the_robot(simulate, plant, turtlebot):
    world = room(walkers=(Walker(-2, 0, 2, 0, 0.2, 0.5),))
    simulator = simulate(plant, turtlebot, world)
    steps = [hold(simulator, Command(), 0.2) for _ in range(60)]
    distances = [abs(truth.walkers[0, 0]) for _, truth, _ in steps]
    assert 0.45 < min(distances) < 0.65 < 1.9 < max(distances)
    assert not any(touched for _, _, touched in steps)


@pytest.mark.thorough
def test_pybullet_drives_in_a_window(display):
    arguments = "eval nav-jackal --plant pybullet --world empty --episodes 1 --window"
    assert figures(*arguments.split())["success"] == 1


def test_pybullet_refuses_a_world_of_too_many_walls(turtlebot, monkeypatch):
    monkeypatch.setattr("alight_sim.bullet.client._MOST_WALLS", 15)
    with pytest.raises(AlightError, match="16 pieces of wall"):
        make_simulator("pybullet", PlantSetup(turtlebot, room()))
