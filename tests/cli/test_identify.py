"""From logs to robot files and maps."""

import csv
import importlib.util
import math
import shutil
from contextlib import closing
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.convert import convert
from scipy.spatial import KDTree

from alight.core.family import family_of
from alight.errors import AlightError
from alight.flight.piloting import fly
from alight.flight.plant import SwarmSetup, make_swarm_simulator
from alight.ground.logs import read_drive
from alight.ground.mapping import map_of
from alight.loop import drive
from alight.piloting import OperatorInput
from alight.quadrotor.logs import read_flights
from alight.readings import Command
from alight.recording import cdr
from alight.recording.reader import RecordingReader
from alight.recording.recorder import Recorder
from alight.recording.steps import step_messages
from alight.robots import load_robot
from alight.tasks.swarm.places import pads_in
from alight.worlds import Box, Cylinder
from alight.worlds.room import load_room
from alight.worlds.ros_map import read_map
from alight_policies.runtime.policy import load_policy
from alight_policies.runtime.swarm.pilot import SwarmPilot
from alight_sim.fitting import Unknown, fit_what_is_told
from alight_sim.ground.identification import identify_ground
from alight_sim.quadrotor.identification import identify_flight
from support import ROOT, Drive, alight, altered, figures, record_drive, room, shared_data

ROOM = room(Box(1.2, 1.0, 0.4, 0.8, 0.5), Cylinder(-1.3, -0.8, 0.3))
FLIGHTS = "flights/B2_circle_fast_rep1.csv", "flights/B3_figure8_fast_rep1.csv"


@pytest.fixture(scope="module")
def benchmark():
    spec = importlib.util.spec_from_file_location("identify", ROOT / "benchmarks/identify.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


@pytest.fixture(scope="module")
def driven(tmp_path_factory, turtlebot):
    """The policy drives a robot that is late, drifts, and is quicker than it asks."""
    folder = tmp_path_factory.mktemp("driven") / "drive é"
    dynamics = {"delay": 0.16, "wheel_scale": (0.93, 1.0)}
    limits = {"acceleration": 5, "turn_acceleration": 30}
    true = altered(turtlebot, dynamics=dynamics, limits=limits, gyro=False)
    robot = Drive(ROOM, turtlebot, pose=False, simulated=true, picks_goals=True)
    with closing(Recorder(folder, turtlebot, robot.pilot.task)) as recorder:
        for moment in islice(drive(robot.simulator, robot.pilot), 600):
            recorder.record(moment.time, step_messages(*moment[:-1]))
    return folder


@pytest.mark.parametrize(("robot", "plant"), [("diffbot", "pybullet"), ("jackal", "fast")])
@pytest.mark.thorough
def test_hidden_values_are_found(benchmark, robot, plant):
    errors = {key: abs(each) for key, each in benchmark.errors_of(robot, plant, 100, 0).items()}
    assert errors.pop("error_after_over_before") < 0.2
    assert errors.pop("covered") > 0.8
    assert max(errors.pop(f"lidar_{axis} (cm)") for axis in "xy") < 1
    assert errors.pop("delay (s)") < 0.01
    assert errors.pop("lidar_yaw (degrees)") < 1
    assert all(
        errors[key] < (2 if key.startswith(("wheel", "track", "turning")) else 10) for key in errors
    ), errors


@pytest.mark.parametrize("true", [1.0, 2.0])
def test_a_vague_value_stays_at_its_stock_unless_the_log_rules_that_out(true):
    seen = true + np.random.default_rng(0).normal(0, 1, 400)
    unknowns, stretches = {"size": Unknown(1.0, 0, 5, 0.03)}, np.arange(400) // 20
    found = fit_what_is_told(lambda x: seen - x["size"], unknowns, stretches, {})
    assert found.values["size"] == pytest.approx(true, abs=0.2)
    assert ("size" in found.errors) == (true != 1)


def test_the_command_writes_a_robot_file_and_a_plot(driven, tmp_path):
    out = tmp_path / "measured.yaml"
    found, robot = (
        figures("identify", driven, "--robot", "turtlebot3", "--out", out),
        load_robot(out),
    )
    assert found["error_after"] < 0.3 * found["error_before"]
    assert robot.dynamics.wheel_scale == pytest.approx((0.93, 1.0), abs=0.01)
    assert (robot.dynamics.delay, robot.gyro) == (0.16, False)
    assert 1.0 <= robot.limits.acceleration <= 5  # No command asked for all that it gives.
    assert robot.randomise.lag < load_robot("turtlebot3").randomise.lag
    assert out.with_suffix(".png").read_bytes().startswith(b"\x89PNG")
    again = alight("identify", driven, "--robot", "turtlebot3", "--out", out)
    assert (again.returncode, "--force" in again.stderr) == (2, True)


def test_a_gentle_drive_cannot_tell_the_acceleration(tmp_path, turtlebot):
    class Gentle:
        def react(self, truth, status):
            time = truth.state.stamp
            return OperatorInput(teleop=Command(0.12 * math.sin(time), 0.5 * math.sin(0.7 * time)))

    true = altered(turtlebot, limits={"acceleration": 5})
    moments = Drive(ROOM, turtlebot, pose=False, simulated=true).run(40, Gentle())
    record_drive(tmp_path / "drive", turtlebot, moments)
    out = tmp_path / "measured.yaml"
    found = figures("identify", tmp_path / "drive", "--robot", "turtlebot3", "--out", out)
    assert "acceleration" in found["cannot_tell"]
    assert load_robot(out).limits.acceleration == 1.0


def converted(source, target, storage="sqlite3"):
    convert([source], target, storage, 8, None, "file", cdr.typestore(), None, [], [], [], [])
    return target


def test_every_kind_of_bag_reads_alike(driven, tmp_path):
    (bare := tmp_path / "bare").mkdir()
    shutil.copy(next(converted(driven, tmp_path / "sqlite").glob("*.db3")), bare)
    bags = (
        tmp_path / "sqlite",
        bare,
        converted(driven, tmp_path / "old.bag"),
        driven / "part_0.mcap",
    )
    expected = read_drive(driven, {})
    for log in (read_drive(each, {}) for each in bags):
        assert log.commands == pytest.approx(expected.commands)
        assert log.odometry == pytest.approx(expected.odometry)
        assert [x.stamp for x in log.scans] == pytest.approx([x.stamp for x in expected.scans])


@pytest.mark.parametrize("offset", [1_700_000_000_000, 150])
def test_topics_of_other_names_and_stamps_of_another_clock(driven, tmp_path, turtlebot, offset):
    names = {
        "/cmd_vel": "/base/in",
        "/cmd_vel_policy": "/nav/out",
        "/odom": "/wheels",
        "/scan": "/l",
    }
    with rosbag2.Reader(driven) as reader, rosbag2.Writer(tmp_path / "bag", version=8) as writer:
        added = {
            x.topic: writer.add_connection(names[x.topic], x.msgtype, typestore=cdr.typestore())
            for x in reader.connections
            if x.topic in names
        }
        for connection, time, data in reader.messages():
            if connection.topic in added:
                writer.write(added[connection.topic], time + offset * 10**6, data)
    with pytest.raises(AlightError, match="--use cmd_vel=/"):
        read_drive(tmp_path / "bag", {})
    found = identify_ground(read_drive(tmp_path / "bag", {"cmd_vel": "base/in"}), turtlebot)
    assert found.parameters["delay"] == 0.16


def test_an_old_pose_does_not_undo_the_matching_of_scans(driven, turtlebot):
    log = read_drive(driven, {}, needs=())
    fixed, alone = (map_of(replace(log, fixes=log.odometry[:n]), [turtlebot]) for n in (1, 0))
    assert fixed.is_free.sum() == pytest.approx(alone.is_free.sum(), rel=0.03)


@pytest.mark.parametrize("factors", [1000, (1, -1, 1)])
def test_a_flight_in_other_units_or_another_frame_is_refused(factors):
    (log,) = read_flights(shared_data(FLIGHTS[0]), {})
    with pytest.raises(AlightError, match="in metres"):
        identify_flight(
            [replace(log, velocities=log.velocities * factors)], load_robot("crazyflie")
        )


def test_logs_that_will_not_do_are_named(driven, tmp_path):
    (junk := tmp_path / "junk.bag").write_bytes(b"no bag")
    with rosbag1.Writer(tmp_path / "empty.bag"):
        pass
    for path, given, cause in [
        (tmp_path / "absent", {}, "does not exist"),
        (junk, {}, "cannot read bag"),
        (tmp_path / "empty.bag", {}, "has no odom"),
        (driven, {"odometry": "x"}, "did you mean 'odom'"),
        (driven, {"scan": "/scans"}, "did you mean '/scan'"),
    ]:
        with pytest.raises(AlightError, match=cause):
            read_drive(path, given)


def test_a_drive_that_drifts_becomes_a_true_map(driven, tmp_path):
    path, _ = figures("export", driven, "--to", "map", "--out", tmp_path)["files"]
    mapped, true = read_map(tmp_path / "map.yaml"), ROOM.grid(0.02)
    free = mapped.centres_of(np.argwhere(~mapped.solid))
    gaps, _ = KDTree(true.centres_of(np.argwhere(~true.solid))).query(free)
    assert np.abs(free).max() < 3.1
    assert np.quantile(gaps, 0.999) < 0.08
    assert 25 < len(free) * mapped.resolution**2 < 36
    assert figures("eval", "nav-turtlebot3", "--world", path, "--episodes", 3)["success"] > 0.5


@pytest.mark.parametrize("order", [1, -1])
def test_drag_is_found_in_one_real_flight_and_holds_in_the_other(order):
    stock = altered(load_robot("crazyflie"), air={"drag_per_mass": 0, "vertical_drag_per_mass": 0})
    learned, tested = (read_flights(shared_data(name), {}) for name in FLIGHTS[::order])
    found = identify_flight(learned, stock, tested)
    assert 0.39 < found.parameters["drag_per_mass"] < 0.43  # As the accelerometer has it.
    assert 0.04 < found.changes["motors"]["lag"] < 0.08
    assert found.error_after < 0.5 * found.error_before
    blind = identify_flight([replace(learned[0], forces=None)], stock)
    miss = blind.parameters["drag_per_mass"] - found.parameters["drag_per_mass"]
    assert 0 < abs(miss) < blind.errors["drag_per_mass"] < 0.12


def test_a_table_reads_alike_as_a_spreadsheet_saves_it(tmp_path):
    with shared_data(FLIGHTS[0]).open() as file:
        headings, *rows = list(csv.reader(file))[:400]
    headings = ["Zeit [ms]", *(each.upper() for each in headings[1:])]
    rows = [[f"{1000 * float(row[0]):.3f}", *row[1:]] for row in rows]
    lines = [
        "Flug am Montag",
        "",
        ";".join(headings),
        *(";".join(x).replace(".", ",") for x in rows),
    ]
    (path := tmp_path / "Flug 1.CSV").write_text("\r\n".join(lines)[:-500], encoding="utf-8-sig")
    with pytest.raises(AlightError, match="--use t=HEADING"):
        read_flights(path, {})
    (saved,), (clean,) = (
        read_flights(path, {"t": "Zeit"}),
        read_flights(shared_data(FLIGHTS[0]), {}),
    )
    assert saved.motors == pytest.approx(clean.motors[:398], abs=1e-5)
    assert saved.velocities == pytest.approx(clean.velocities[:398])


def test_typeset_headings_and_signs_are_read_and_a_spoiled_column_is_named(tmp_path):
    rows = [f"{i / 100},0,0,1,0,0,\N{MINUS SIGN}0.6,0.8,.5,.5,.5,.5" for i in range(20)]
    text = "\n".join(["t,x,y,z,qx,qy,qz,qw,Motor M1,Motor M2,Motor M3,Motor M4", *rows])
    (path := tmp_path / "flight.csv").write_text(text, encoding="utf-8")
    (log,) = read_flights(path, {})
    assert (log.motors.shape, log.orientations[0, 2]) == ((20, 5), -0.6)
    path.write_text(text.replace("\N{MINUS SIGN}0.6", "(0.6)"))
    with pytest.raises(AlightError, match="column qz"):
        read_flights(path, {})


def flown(folder, policy, true, seconds):
    policy, hall = load_policy(policy), load_room("4x4x2", None, 0)
    robot = policy.metadata.robot
    with (
        closing(make_swarm_simulator("fast", SwarmSetup(true, hall, 2))) as simulator,
        closing(Recorder(folder, robot, policy.task_on(robot))) as recorder,
    ):
        pads = pads_in(hall, 2, robot.radius, np.random.default_rng(0))
        simulator.reset(np.column_stack([pads, [0, 1]]), 0)
        (pilot := SwarmPilot(policy, robot, hall, simulator.names, True, 0)).start()
        for each in islice(fly(simulator, pilot), round(seconds * policy.metadata.control_rate)):
            recorder.record(each.time, step_messages(*each[:-1]))
    return identify_flight(read_flights(folder, {}), robot)


@pytest.mark.thorough
def test_a_recording_of_thrusts_tells_thrust_lag_and_drag(tmp_path):
    changes = {"motors": {"lag": 0.09, "thrust": 0.165}, "air": {"drag_per_mass": 0.45}}
    found = flown(tmp_path, "swarm-rotor", altered(load_robot("crazyflie"), **changes), 30)
    assert found.changes["motors"] == pytest.approx({"thrust": 0.165, "lag": 0.09}, rel=0.15)
    assert found.parameters["drag_per_mass"] == pytest.approx(0.45, rel=0.1)


def test_a_recording_of_velocities_tells_delay_and_drag_but_no_thrust(tmp_path):
    changes = {"radio": {"delay": 0.16}, "air": {"drag_per_mass": 0.45}}
    found = flown(tmp_path, "swarm-velocity", altered(load_robot("crazyflie"), **changes), 30)
    assert found.changes["radio"]["delay"] == pytest.approx(0.16, abs=0.02)
    assert found.parameters["drag_per_mass"] == pytest.approx(0.45, rel=0.1)
    assert {"thrust_per_mass", "tilt"} <= found.untold.keys()

    live = family_of(robot := load_robot("crazyflie")).tools().identifier(robot)
    with closing(RecordingReader(tmp_path)) as reader:
        for step in reader.steps():
            live.add(step)
    assert live.fit().changes["radio"]["delay"] == pytest.approx(0.16, abs=0.02)
