"""The stand-ins are independent, can tell a failure, and have their vendors' quirks."""

import ast
import math
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from standins.world import START, Body, cast, circle, compose

from alight.core.messages import TWIST, TWIST_STAMPED, header

ROS = {"rclpy", "builtin_interfaces"} | {
    f"{name}_msgs" for name in ("geometry", "nav", "sensor", "std", "tf2")
}


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level != 1:
            yield "." * node.level + (node.module or "")


def test_the_stand_ins_import_only_ros_numpy_and_each_other():
    paths = Path(__file__).with_name("standins").glob("*.py")
    packages = {name.split(".")[0] for path in paths for name in imported_by(path)}
    assert packages - (sys.stdlib_module_names - {"importlib"}) == ROS | {"numpy"}


def test_a_wall_stops_the_body_and_counts_as_one_contact():
    body = Body(circle(0.2))
    body.move(0.0, 0.0, math.pi / 2)
    for _ in range(300):
        body.move(0.0, 0.01, 0.0)
    assert body.pose[0] == pytest.approx(-1.7, abs=0.011)
    assert (body.contacts, body.least_clearance) == (1, 0)


def test_the_start_faces_an_open_door():
    x, y, yaw = (np.full(4, each) for each in START)
    ranges = cast(x, y, yaw + np.arange(4) * math.pi / 2)
    assert ranges == pytest.approx([math.inf, 1.9, 0.95, 1.2])


def streaming(robot, type_name, topic, forward=0.0, turn=0.0, stamp=0.0):
    """Returns the timer that sends the command."""
    twist = {"linear": {"x": forward}, "angular": {"z": turn}}
    fields = twist if type_name == TWIST else {"header": header(stamp, ""), "twist": twist}
    robot.probe.publish(type_name, topic, fields)
    return robot.probe.node.create_timer(0.1, lambda: robot.probe.publish(type_name, topic, fields))


def is_still(truth):
    return not any(truth["velocity"])


@pytest.mark.slow
def test_a_turtlebot3_never_stops_and_has_its_spike_its_percent_and_its_cropped_scans(stock):
    robot = stock("turtlebot3")
    probe, heard = robot.probe, robot.probe.heard
    from rclpy.qos import qos_profile_sensor_data

    probe.listen("sensor_msgs/msg/LaserScan", "scan", qos_profile_sensor_data)
    probe.listen("sensor_msgs/msg/BatteryState", "battery_state")
    probe.listen("nav_msgs/msg/Odometry", "odom")
    probe.until(lambda: heard["scan"] and heard["battery_state"] and heard["odom"])
    assert heard["scan"][0].angle_max - heard["scan"][0].angle_min < math.tau - 0.5
    assert heard["battery_state"][0].percentage == pytest.approx(77.8, abs=0.1)
    streaming(robot, TWIST, "cmd_vel", turn=1.009).cancel()
    assert robot.until(lambda truth: truth["turned"] > 2)["velocity"] == pytest.approx([0, 1])
    probe.until(lambda: min(each.twist.twist.angular.z for each in heard["odom"]) < -20)


@pytest.mark.slow
def test_a_turtlebot4_keeps_to_its_speed_stops_on_silence_and_backs_only_a_little(stock):
    robot = stock("turtlebot4")
    timer = streaming(robot, TWIST_STAMPED, "cmd_vel", forward=1.0, stamp=1.0)
    assert robot.until(lambda truth: truth["travelled"] > 0.2)["velocity"][0] == pytest.approx(
        0.306
    )
    timer.cancel()
    ahead = robot.until(is_still)["pose"][1]
    streaming(robot, TWIST, "cmd_vel_unstamped", forward=-0.1)
    robot.until(lambda truth: not is_still(truth))
    assert ahead - robot.until(is_still)["pose"][1] == pytest.approx(0.15, abs=0.02)


@pytest.mark.slow
def test_ros2_control_drops_a_command_stamped_by_this_hosts_clock(stock):
    robot, topic = stock("ros2_control"), "diffbot_base_controller/cmd_vel"
    streaming(robot, TWIST_STAMPED, topic, turn=1.0, stamp=time.time())
    assert robot.until(lambda truth: truth["dropped"] > 3)["turned"] == 0
    streaming(robot, TWIST_STAMPED, topic, turn=2.0)
    assert robot.until(lambda truth: truth["turned"] > 1)["velocity"] == pytest.approx([0, 1])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["turtlebot3", "turtlebot4", "ros2_control"])
def test_tf_leads_from_the_map_to_the_true_pose_once_the_loop_is_closed(stock, name):
    robot = stock(name)
    topic = "tf" if name == "turtlebot4" else "/tf"
    robot.probe.listen("tf2_msgs/msg/TFMessage", topic)

    def error():
        links = {
            each.header.frame_id.split("/")[-1]: each.transform
            for message in robot.probe.heard[topic][-20:]
            for each in message.transforms
        }
        if not links.keys() >= {"map", "odom"}:
            return math.nan
        poses = [
            (x.translation.x, x.translation.y, 2 * math.atan2(x.rotation.z, x.rotation.w))
            for x in (links["map"], links["odom"])
        ]
        return math.dist(compose(*poses), START)

    robot.probe.until(lambda: error() > 0.4)
    robot.truth(close_loop=True)
    robot.probe.until(lambda: error() < 1e-6)
    robot.until(lambda truth: truth["map"] and robot.truth(value_at=(-1, 0))["value"] in range(50))
    hidden = robot.truth(value_at=(1, -1.3))
    assert hidden["value"] in (-1, None) and -1 in hidden["map"]["values"]
