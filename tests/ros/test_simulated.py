"""`alight up nav` with a simulator: separate processes, over real DDS."""

import math
import os
import pty
import subprocess
import time
from contextlib import closing

import numpy as np
import pytest
from rviz import check_rviz_layout

from alight.core import messages
from alight.core.messages import BOOL, READING_TYPES, TWIST, TWIST_STAMPED
from alight.readings import Command
from alight.recording.inspection import describe_recording
from alight.recording.reader import RecordingReader
from alight.worlds import Box
from support import ALIGHT, figures, room, slow_on, write_map

ODOMETRY = READING_TYPES["odom"]


def speed(probe):
    return probe.last_odometry("ground_truth").velocity.forward


@pytest.mark.parametrize("plant", ["fast", "pybullet", slow_on("newton"), slow_on("gazebo")])
def test_a_goal_from_outside_replaces_the_robots_own_and_is_reached(up, probe, tmp_path, plant):
    world = write_map(tmp_path, room(Box(1, 0, 0, 0.1, 2)).grid(0.05))
    probe.listen(ODOMETRY, "ground_truth")
    system = up(plant=plant, world=world, pace="lockstep")
    probe.until(lambda: probe.heard["ground_truth"], 300)  # Newton's first start compiles.
    probe.until(lambda: probe.status["driver"] == "policy" and probe.status["goal_number"] > 1)
    probe.send_goal(2.0, 0.0)
    probe.until_status(goal=[2.0, 0.0])
    probe.until_status(reason="goal reached")
    probe.heard["ground_truth"].clear()
    probe.until(lambda: len(probe.heard["ground_truth"]) > 100)
    assert math.dist(probe.last_odometry("ground_truth").pose[:2], (2, 0)) < 0.3
    stamps = [messages.stamp_of(each) for each in probe.heard["ground_truth"][-20:]]
    assert np.median(np.diff(stamps)) == pytest.approx(0.1)

    assert system.interrupt() == 0
    probe.until(lambda: not system.members(), 5)
    assert "Traceback" not in system.log.read_text()


@pytest.mark.slow
def test_lockstep_keeps_a_period_that_is_no_whole_number_of_ticks(up, probe, tmp_path):
    (config := tmp_path / "task.yaml").write_text("control_rate: 40")
    probe.listen(ODOMETRY, "ground_truth")
    up(policy="none", config=config, pace="lockstep")
    probe.until(lambda: len(probe.heard["ground_truth"]) > 200)
    steps = np.diff([messages.stamp_of(each) for each in probe.heard["ground_truth"]]).round(3)
    assert {0.02, 0.04} <= set(steps)


def test_the_topics_are_the_standard_ones_and_run_in_real_time(up, probe):
    probe.listen(READING_TYPES["scan"], "scan")
    probe.listen(ODOMETRY, "odom")
    up(start="1,-0.5,2", autostart=False)
    probe.until(lambda: probe.heard["odom"] and probe.heard["scan"])
    probe.until(lambda: probe.call("start").success)
    probe.until_status(driver="policy")
    assert messages.odometry_of(probe.heard["odom"][0]).pose == pytest.approx((1, -0.5, 2), abs=0.1)
    probe.spin(0.5)
    probe.heard["scan"].clear()
    probe.spin(3)
    assert 12 <= len(probe.heard["scan"]) <= 17
    graph = dict(probe.node.get_topic_names_and_types())
    for topic, type_name in {
        "odom": ODOMETRY,
        "ground_truth": ODOMETRY,
        "pose": "geometry_msgs/msg/PoseWithCovarianceStamped",
        "cmd_vel": TWIST_STAMPED,
        "cmd_vel_policy": TWIST_STAMPED,
        "cmd_vel_teleop": TWIST,
        "plan": "nav_msgs/msg/Path",
        "map": "nav_msgs/msg/OccupancyGrid",
        "geofence": "geometry_msgs/msg/PolygonStamped",
    }.items():
        assert graph[f"{probe.namespace}/{topic}"] == [type_name]
    assert {"/clock", "/diagnostics"} <= graph.keys()
    listeners = probe.node.get_subscriptions_info_by_topic(f"{probe.namespace}/ground_truth")
    assert listeners == []
    assert check_rviz_layout(probe, "nav").get("name") == "turtlebot3"


@pytest.mark.parametrize("type_name", [pytest.param(TWIST, marks=pytest.mark.slow), TWIST_STAMPED])
def test_takeover_and_emergency_stop_are_obeyed_and_recorded(up, probe, tmp_path, type_name):
    folder = tmp_path / 'my "run": #1, é'
    probe.listen(ODOMETRY, "ground_truth")
    system = up(record=folder)
    probe.until(lambda: probe.status["driver"] == "policy" and probe.heard["ground_truth"])
    back = Command(-0.1)  # Slow enough for the safety filter to let it pass.
    fields = (
        messages.twist_fields(back)
        if type_name == TWIST
        else messages.stamped_twist_fields(back, 0)
    )
    for _ in range(20):
        probe.publish(type_name, "cmd_vel_teleop", fields)
        probe.spin(0.05)
    assert probe.status["driver"] == "operator"
    assert speed(probe) == pytest.approx(-0.1, abs=0.02)
    probe.spin(1.5)
    assert (probe.status["driver"], round(speed(probe), 2)) == ("stopped", 0)
    assert probe.call("start").success
    probe.until_status(driver="policy")

    probe.publish(BOOL, "estop", {"data": True})
    probe.until_status(reason="emergency stop")
    assert not probe.call("start").success
    probe.publish(BOOL, "estop", {"data": False})
    probe.spin(0.5)
    assert probe.status["reason"] == "emergency stop"
    assert probe.call("start").success

    system.interrupt()
    assert describe_recording(folder)["unfinished_files"] == []
    with closing(RecordingReader(folder)) as reader:
        human = [step.status for step in reader.steps() if step.status["driver"] == "operator"]
    assert human[5]["human"] == human[5]["command"] == [-0.1, 0] != human[5]["proposed"]


def test_when_the_pilot_is_killed_the_robot_stops_and_the_recording_survives(up, probe, tmp_path):
    probe.listen(ODOMETRY, "ground_truth")
    system = up(record=tmp_path / "run")
    probe.until(lambda: speed(probe) > 0.2)
    system.kill("pilot")
    killed_at = probe.last_odometry("ground_truth").stamp
    probe.until(lambda: abs(speed(probe)) < 0.02)
    assert probe.last_odometry("ground_truth").stamp - killed_at < 0.3 + 0.4  # Silence, braking.
    with closing(RecordingReader(tmp_path / "run")) as reader:
        assert killed_at - list(reader.steps())[-1].time < 1
    system.process.kill()
    probe.until(lambda: not system.members(), 10)


@pytest.mark.slow
def test_the_pilot_takes_up_the_learners_policy_without_a_restart(up, probe, tmp_path):
    askew = tmp_path / "askew.yaml"
    askew.write_text("extends: turtlebot3\nlidar: {yaw: 0.5}\ndynamics: {delay: 0.3}")
    system = up(
        world="clutter",
        pace="lockstep",
        finetune=True,
        record=tmp_path / "run",
        operator="scripted",
        simulated_robot=askew,
    )
    probe.until(lambda: probe.status["policy_version"], 200)
    assert figures("versions", tmp_path / "run")["versions"][0]["goals"] >= 4
    system.kill("learner")
    goal_number = probe.status["goal_number"]
    probe.until(lambda: probe.status["goal_number"] > goal_number)
    system.interrupt()
    recorded = describe_recording(tmp_path / "run")
    assert recorded["policy_versions"][0] == 0 < recorded["policy_versions"][-1]
    assert recorded["takeovers"] > 0


@pytest.mark.thorough
def test_without_a_policy_the_operator_demonstrates(up, probe, tmp_path):
    system = up(policy="none", operator="scripted", pace="lockstep", record=tmp_path)
    probe.until(lambda: probe.status["driver"] and probe.status["goal_number"] > 1)
    system.interrupt()
    recorded = describe_recording(tmp_path)
    assert "policy" not in recorded["seconds_by_driver"]
    assert recorded["messages"]["/action"] > 30


@pytest.mark.thorough
def test_a_low_battery_calls_the_operator(up, probe):
    up()
    probe.until_status(driver="policy")
    probe.publish(messages.BATTERY, "battery_state", {"percentage": 8.0})
    probe.until_status(driver="stopped", help="the battery is low: change it, then call start")


@pytest.mark.thorough
def test_the_keyboard_takes_over_and_hands_back(up, probe):
    up()
    probe.until_status(driver="policy")
    keyboard, terminal = pty.openpty()
    command = [*ALIGHT, "teleop", "--namespace", probe.namespace]
    with subprocess.Popen(command, stdin=terminal, stdout=subprocess.PIPE) as teleop:
        try:
            shown = b""
            while b"POLICY" not in shown:
                shown += teleop.stdout.read1() or pytest.fail("teleop ended")
            time.sleep(0.5)
            for keys, status in (
                (b"\x1b[D", {"driver": "operator", "human": [0, 1]}),
                (b"", {"driver": "stopped"}),
                (b"\n", {"driver": "policy"}),
                (b"x", {"reason": "emergency stop"}),
                (b"\n", {"driver": "policy"}),
                (b" ", {"reason": "waiting for start"}),
            ):
                os.write(keyboard, keys)
                probe.until_status(10, **status)
        finally:
            teleop.terminate()
            teleop.communicate()
    assert teleop.returncode == 0
