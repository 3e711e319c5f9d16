"""From `alight check` to a goal in `map`, on each stock robot, judged by the stand-in's truth."""

import json
import math
import shlex

import pytest
from standins.world import wrapped

from support import ALIGHT

pytestmark = pytest.mark.thorough

BEYOND_THE_MAP, IN_THE_UNKNOWN = (-0.8, -2.3), (-0.6, -1.6)
"""Both lie behind the partition."""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def check(robot, launch, *options):
    """The exit status and the figures."""
    run = launch([*ALIGHT, "check", "--plant", "external", "--json", *options])
    robot.probe.until(lambda: run.process.poll() is not None, seconds=120)
    (figures,) = (line for line in run.log.read_text().splitlines() if line.startswith("{"))
    return run.process.returncode, json.loads(figures)


def as_printed(line):
    program, *words = shlex.split(line)
    assert program == "alight"
    return [*ALIGHT, *words]


def bring_up(robot, launch, preset):
    """As a new user would, with no word to alight about the robot. Returns the system."""
    status, figures = check(robot, launch, "--no-move")
    assert (status, figures["faults"], figures["train"], figures["preset"]) == (0, [], "", preset)
    assert f"robot:={figures['draft']}" in figures["launch"]
    system = launch(as_printed(figures["launch"]))
    robot.probe.until_status(frame="map", reason="waiting for start")
    assert robot.probe.node.count_publishers("pose") == 0
    truth = robot.truth()
    assert truth["travelled"] == truth["turned"] == 0
    robot.probe.until(lambda: robot.probe.call("start").success)
    return system


def autostart(launch, arguments):
    launch(as_printed(f"alight up nav plant:=external console:=false autostart:=true {arguments}"))


def navigate_to_pose(probe, place, heading, frame):
    """Returns the result's future."""
    action = pytest.importorskip("nav2_msgs.action").NavigateToPose
    from rclpy.action import ActionClient

    client, goal = ActionClient(probe.node, action, "navigate_to_pose"), action.Goal()
    goal.pose.header.frame_id, pose = frame, goal.pose.pose
    pose.position.x, pose.position.y = place
    pose.orientation.z, pose.orientation.w = math.sin(heading / 2), math.cos(heading / 2)
    probe.until(client.server_is_ready)
    probe.spin(0.2)  # The server learns of the match a little later.
    sent = client.send_goal_async(goal)
    probe.until(sent.done)
    assert sent.result().accepted
    return sent.result().get_result_async()


def close_the_loop_on_the_way(robot):
    before = robot.truth()["travelled"]
    robot.until(lambda truth: truth["travelled"] > before + 0.8)
    robot.truth(close_loop=True)


def until_reached(robot):
    probe = robot.probe
    probe.until(lambda: probe.status["counts"]["goals"] or probe.status["help"])
    assert probe.status["counts"]["goals"] == 1, probe.status


def assert_arrived(robot, first_map, goal, within):
    """Returns its true heading."""
    truth = robot.until(lambda truth: not any(truth["velocity"]))
    *place, heading = truth["pose"]
    assert math.dist(place, goal) < within
    assert truth["contacts"] == robot.probe.status["counts"]["collisions"] == 0
    assert truth["map"]["origin"][1] < first_map["origin"][1] - 0.5
    assert truth["map"]["size"][1] > first_map["size"][1] + 10
    return heading


def test_a_turtlebot3_under_cartographer(stock, launch):
    robot = stock("turtlebot3")
    probe = robot.probe
    bring_up(robot, launch, preset="turtlebot3_waffle")
    first = robot.truth(value_at=IN_THE_UNKNOWN)
    assert first["value"] == -1
    probe.send_goal(*IN_THE_UNKNOWN)
    close_the_loop_on_the_way(robot)
    until_reached(robot)
    assert_arrived(robot, first["map"], IN_THE_UNKNOWN, within=0.3)
    truth = robot.truth()
    assert truth["spikes"] and len(truth["map"]["values"]) > 20


def test_a_turtlebot4_is_taken_over_by_its_own_gamepad_on_the_way(stock, launch):
    robot = stock("turtlebot4")
    probe = robot.probe
    system = bring_up(robot, launch, preset="turtlebot4")
    first = robot.truth(value_at=BEYOND_THE_MAP)
    assert first["value"] is None
    probe.send_goal(*BEYOND_THE_MAP)
    close_the_loop_on_the_way(robot)

    robot.truth(gamepad={"buttons": ["l1"], "left": -1.0})
    probe.until_status(driver="operator")
    *place, heading = robot.until(lambda truth: abs(truth["velocity"][0]) < 1e-6)["pose"]
    turned = robot.until(lambda truth: truth["pose"][2] < heading - 0.5)
    assert math.dist(turned["pose"][:2], place) < 0.01
    assert probe.status["driver"] == "operator"
    robot.truth(gamepad={})
    probe.until_status(driver="policy")

    until_reached(robot)
    assert_arrived(robot, first["map"], BEYOND_THE_MAP, within=0.3)
    assert probe.status["counts"]["takeovers"] == 1
    assert "also sen" not in system.log.read_text()
    assert "is blind" not in system.log.read_text()


def test_a_ros2_control_base_goes_by_nav2s_action_to_a_heading(stock, launch):
    robot, heading = stock("ros2_control"), 0.5
    bring_up(robot, launch, preset="")
    first = robot.truth(value_at=BEYOND_THE_MAP)
    assert first["value"] is None
    result = navigate_to_pose(robot.probe, BEYOND_THE_MAP, heading, "robot1/map")
    close_the_loop_on_the_way(robot)
    robot.probe.until(result.done, seconds=90)
    from action_msgs.msg import GoalStatus

    assert result.result().status == GoalStatus.STATUS_SUCCEEDED, result.result()
    faces = assert_arrived(robot, first["map"], BEYOND_THE_MAP, within=0.15)
    assert abs(wrapped(faces - heading)) < 0.2
    assert robot.truth()["dropped"] == 0


def test_a_robot_file_that_disagrees_with_tf_is_named_before_anything_moves(
    stock, launch, tmp_path
):
    robot = stock("turtlebot4")
    probe = robot.probe
    (tmp_path / "straight.yaml").write_text("extends: turtlebot4\nlidar: {yaw: 0}\n")
    autostart(launch, "robot:=straight.yaml policy:=nav-turtlebot4 namespace:=/tb4")
    probe.until(lambda: probe.status["driver"])
    probe.send_goal(-1.0, 0.0)
    probe.until(lambda: "rplidar_link" in probe.call("start").message)
    refusal = probe.call("start")
    assert not refusal.success and "yaw: 1.571" in refusal.message
    probe.until(lambda: "yaw: 1.571" in probe.status["warning"])
    assert not any(json.loads(each.data)["started"] for each in probe.heard["status"])
    truth = robot.truth()
    assert truth["travelled"] == truth["turned"] == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("turtlebot3", ""),
        ("turtlebot4", "--namespace /tb4"),
        (
            "ros2_control",
            "--namespace /robot1 --odom-topic diffbot_base_controller/odom "
            "--cmd-vel-topic diffbot_base_controller/cmd_vel",
        ),
    ],
)
def test_the_check_drives_each_robot_and_faults_only_the_one_with_no_timeout(
    stock, launch, name, options
):
    robot = stock(name)
    status, figures = check(robot, launch, "--move", "--saw", "forward,left", *options.split())
    truth = robot.until(lambda truth: not any(truth["velocity"]))
    assert truth["travelled"] > 0.25 and truth["turned"] > 0.5 and not truth["contacts"]
    faults = ["it does not stop on silence"] * (name == "turtlebot3")
    assert (status, figures["faults"]) == (len(faults), faults)


@pytest.mark.slow
def test_a_turtlebot3_with_one_percent_left_asks_for_a_battery(stock, launch):
    robot = stock("turtlebot3")
    autostart(launch, "robot:=turtlebot3_waffle goals:=own")
    robot.probe.until_status(driver="policy", help="")
    robot.truth(volts=10.52)
    robot.probe.until(lambda: "battery" in robot.probe.status["help"])


@pytest.mark.slow
def test_a_turtlebot4s_turbo_takes_over_and_its_b_stops_the_pilot_with_the_base(stock, launch):
    robot = stock("turtlebot4")
    probe = robot.probe
    autostart(launch, "robot:=turtlebot4 namespace:=/tb4 goals:=own")
    probe.until_status(driver="policy")
    robot.truth(gamepad={"buttons": ["r1"], "left": 1.0})
    probe.until_status(driver="operator")
    robot.until(lambda truth: truth["velocity"] == pytest.approx([0, 1.9]))
    robot.truth(gamepad={"buttons": ["b"]})
    probe.until_status(driver="stopped", started=False)
    assert not robot.until(lambda truth: not any(truth["velocity"]))["contacts"]
