"""Nav2's actions over DDS. tests/families/ground/test_nav2_actions.py has what their goals do."""

import math
from types import SimpleNamespace

import pytest

pytest.importorskip("nav2_msgs")

from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from lifecycle_msgs.srv import GetState
from nav2_msgs.action import FollowPath, FollowWaypoints, NavigateThroughPoses, NavigateToPose
from nav2_msgs.srv import ClearEntireCostmap
from rclpy.action import ActionClient, ActionServer
from rclpy.node import Node

from alight.core import messages
from alight_ros import topics
from alight_ros.conversion import fill

pytestmark = pytest.mark.thorough
NAMES = {
    NavigateToPose: "navigate_to_pose",
    NavigateThroughPoses: "navigate_through_poses",
    FollowWaypoints: "follow_waypoints",
    FollowPath: "follow_path",
}


def pose(x, y, yaw=0.0, frame="map"):
    orientation = {"z": math.sin(yaw / 2), "w": math.cos(yaw / 2)}
    place = {"position": {"x": float(x), "y": float(y)}, "orientation": orientation}
    return fill(PoseStamped(), {"header": {"frame_id": frame}, "pose": place})


def path_to(x, y, start=(0, 0)):
    return {"header": {"frame_id": "map"}, "poses": [pose(*start), pose(x, y)]}


def answer(probe, ask):
    probe.until(ask.done)
    return ask.result()


def call(probe, client):
    """Make the client before the pilot, which may otherwise answer before it has found it."""
    probe.until(client.service_is_ready)
    return answer(probe, client.call_async(client.srv_type.Request()))


def pilot_serves(probe):
    """By the owners of the actions' status topics."""
    senders = probe.node.get_publishers_info_by_topic
    return {
        name
        for name in NAMES.values()
        if any(x.node_name == "pilot_actions" for x in senders(f"{name}/_action/status"))
    }


@pytest.fixture
def send(probe):
    clients = {kind: ActionClient(probe.node, kind, name) for kind, name in NAMES.items()}

    def send_goal(kind, **fields):
        probe.until(clients[kind].server_is_ready)
        feedback = []
        ask = clients[kind].send_goal_async(
            fill(kind.Goal(), fields), lambda message: feedback.append(message.feedback)
        )
        handle = answer(probe, ask)
        ended = handle.get_result_async()
        return SimpleNamespace(
            handle=handle, feedback=feedback, ended=ended, end=lambda: answer(probe, ended)
        )

    return send_goal


def test_each_action_drives_the_robot_and_gives_its_result(up, probe, send):
    up(pace="lockstep", start="0,0,0", goals="given")
    far = send(NavigateToPose, pose=pose(1, 0, 1.5))
    assert far.end().status == GoalStatus.STATUS_SUCCEEDED
    probe.listen("nav_msgs/msg/Odometry", "ground_truth", topics.NEWEST_ONLY)
    assert probe.last_odometry("ground_truth").pose == pytest.approx((1, 0, 1.5), abs=0.25)

    through = send(NavigateThroughPoses, poses={"goals": [pose(1, 1), pose(0, 1)]}).end()
    assert [each.waypoint_status for each in through.result.waypoint_statuses] == [1, 1]
    ended = send(FollowWaypoints, poses=[pose(0, 0, frame="nowhere"), pose(0, 0)]).end()
    assert ended.status == GoalStatus.STATUS_SUCCEEDED
    assert [(x.waypoint_index, x.error_code) for x in ended.result.missed_waypoints] == [(0, 9002)]
    assert send(FollowPath, path=path_to(1, 0)).end().status == GoalStatus.STATUS_SUCCEEDED
    ended = send(NavigateToPose, pose=pose(0, 0, frame="nowhere")).end()
    assert ended.status == GoalStatus.STATUS_ABORTED and "nowhere" in ended.result.error_msg


def test_a_goal_waits_for_start_and_ends_by_cancel_preemption_or_exit(up, probe, send):
    client = probe.node.create_client
    states = [client(GetState, f"{node}/get_state") for node in ("bt_navigator", "amcl")]
    clearing = client(ClearEntireCostmap, "local_costmap/clear_entirely_local_costmap")
    system = up(start="0,0,0", goals="given", autostart=False)
    assert [call(probe, each).current_state.label for each in states] == ["active"] * 2
    assert probe.call("lifecycle_manager_navigation/is_active").success
    call(probe, clearing)
    probe.until_status(frame="map")
    probe.listen(messages.READING_TYPES["pose"], "amcl_pose", topics.LATCHED)
    probe.publish(messages.READING_TYPES["pose"], "initialpose", {})
    probe.until(lambda: probe.heard["amcl_pose"])

    first = send(NavigateToPose, pose=pose(40, 0, frame="odom"))
    probe.until(lambda: len(first.feedback) > 5 and probe.status["goal"])
    assert probe.status["reason"] == "waiting for start"
    assert first.feedback[-1].current_pose.header.frame_id == "map"
    assert "a simulated robot takes this goal" in system.log.read_text()
    second = send(FollowPath, path=path_to(40, 0))
    assert first.end().status == GoalStatus.STATUS_ABORTED
    assert probe.call("start").success
    probe.until(lambda: second.feedback and second.feedback[-1].speed > 0.05)
    second.handle.cancel_goal_async()
    assert second.end().status == GoalStatus.STATUS_CANCELED
    probe.until_status(driver="stopped", goal=None)

    third = send(FollowPath, path=path_to(40, 0))
    probe.until_status(driver="policy")
    probe.send_goal(-1.0, 0.0)
    assert "pre-empted" in third.end().result.error_msg
    last = send(FollowPath, path=path_to(40, 0))
    probe.until(lambda: last.feedback)
    assert system.interrupt() == 0
    assert last.end().result.error_msg == "the pilot has ended"


def test_it_leaves_to_nav2_what_nav2_serves_and_takes_its_paths_only_by_action(up, probe, send):
    navigator = Node("bt_navigator", namespace=probe.namespace, context=probe.context)
    ActionServer(navigator, NavigateToPose, "navigate_to_pose", print)
    system = up(start="0,0,0", goals="given", autostart=False)
    probe.until(lambda: pilot_serves(probe) == {"follow_path", "follow_waypoints"})
    goal = send(FollowPath, path=path_to(2, 0))
    probe.until_status(goal=[2, 0])
    probe.send_goal(0.0, 1.0)
    probe.publish(messages.PATH, "plan", path_to(0, 1))
    probe.until(
        lambda: all(f"{x} is left" in system.log.read_text() for x in ("plan", "goal_pose"))
    )
    assert not goal.ended.done() and probe.status["goal"] == [2, 0]

    controller = ActionServer(navigator, FollowPath, "follow_path", print)
    assert "controller_server" in goal.end().result.error_msg
    probe.until(lambda: pilot_serves(probe) == {"follow_waypoints"})
    # As Nav2's planner does. One that comes while the pilot withdraws is still left to Nav2.
    probe.node.create_timer(0.2, lambda: probe.publish(messages.PATH, "plan", path_to(0, 1)))
    probe.until_status(goal=[0, 1])

    controller.destroy()
    probe.until(lambda: pilot_serves(probe) == {"follow_path", "follow_waypoints"})
    navigator.destroy_node()
