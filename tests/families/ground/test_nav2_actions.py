"""Nav2's actions on a pilot in the fast simulator, with the fields of each distribution."""

import math
from types import SimpleNamespace as Message

import numpy as np
import pytest

from alight.core.messages import pose_of
from alight.errors import AlightError
from alight.geometry import Pose, wrap_angle
from alight.piloting import OperatorInput
from alight.robots.loading import load_robot
from alight.worlds import Box
from alight_families.ground.nav2.action import Outcome
from alight_families.ground.nav2.actions import (
    FollowPath,
    FollowWaypoints,
    NavigateThroughPoses,
    NavigateToPose,
)
from alight_families.ground.nav2.dispatcher import Client, Dispatcher
from support import Drive, Holds, room, speeds, trail

ERROR = "error_code error_msg"
NAVIGATING = (
    "current_pose navigation_time estimated_time_remaining number_of_recoveries distance_remaining"
)
HUMBLE = {
    NavigateToPose: ("result", NAVIGATING),
    NavigateThroughPoses: ("result", f"{NAVIGATING} number_of_poses_remaining"),
    FollowWaypoints: ("missed_waypoints:sequence<int32>", "current_waypoint"),
    FollowPath: ("result", "distance_to_goal speed"),
}
JAZZY = {kind: (ERROR, feedback) for kind, (_, feedback) in HUMBLE.items()} | {
    FollowWaypoints: (
        f"missed_waypoints:sequence<nav2_msgs/MissedWaypoint> {ERROR}",
        "current_waypoint",
    )
}
KILTED = JAZZY | {
    NavigateThroughPoses: (
        f"{ERROR} waypoint_statuses",
        f"{NAVIGATING} number_of_poses_remaining waypoint_statuses",
    ),
    FollowWaypoints: (
        f"missed_waypoints:sequence<nav2_msgs/WaypointStatus> {ERROR}",
        "current_waypoint",
    ),
}
LYRICAL = KILTED | {FollowPath: (ERROR, "tracking_feedback")}
PILLAR = Box(0, -2, 0, 1.2, 1.2)
CANCELLED = Outcome("cancelled", "goal cancelled")


def message_class(fields):
    types = dict(each.partition(":")[::2] for each in fields.split())
    return Message(get_fields_and_field_types=lambda: types)


def header(frame):
    return Message(frame_id=frame, stamp=Message(sec=0, nanosec=0))


def stamped(x, y, yaw=0.0, frame="map"):
    turn = Message(x=0.0, y=0.0, z=math.sin(yaw / 2), w=math.cos(yaw / 2))
    pose = Message(position=Message(x=x, y=y, z=0.0), orientation=turn)
    return Message(header=header(frame), pose=pose)


def path(start, end, yaw=0.0, frame="map"):
    poses = [stamped(*each, yaw) for each in np.linspace(start, end, 20)]
    return Message(header=header(frame), poses=poses)


class Robot:
    def __init__(self, distribution=KILTED):
        self.drive = Drive(world := room(PILLAR), load_robot("turtlebot3"))
        self.drive.pilot.use_map(world.grid(0.05))
        self.behaviour, self.distribution = self.drive.pilot.behaviour, distribution
        self.dispatcher, self.moments = Dispatcher(self.behaviour), self.drive.run(0.5)

    @property
    def pose(self):
        return self.moments[-1].truth.state.pose

    def place(self, poses, frame, stamp):
        fixed, transform = self.behaviour.sensors.localiser.anchor(frame)
        return np.array(
            [transform.compose(pose_of(x.position, x.orientation)) for x in poses]
        ), fixed

    def send(self, kind, **request):
        result, feedback = map(message_class, self.distribution[kind])
        interface = Message(Result=result, Feedback=feedback)
        action = kind(interface, Message(**request), self.behaviour, self.place)
        goal = Message(action=action, feedback=[], outcome=None, result=None)

        def end(outcome, result):
            assert goal.outcome is None
            goal.outcome, goal.result = outcome, result

        self.dispatcher.take(action, Client(goal.feedback.append, end), self.drive.simulator.time)
        return goal

    def run(self, seconds=60, operator=None):
        """Or until no action is left."""
        for _ in range(round(seconds * 5)):
            self.moments += self.drive.run(0.2, operator, until_event=False)
            self.dispatcher.advance()
            self.dispatcher.report({"header": {}}, self.drive.simulator.time)
            if self.dispatcher.action is None:
                return

    def is_at(self, x, y, yaw):
        return math.dist(self.pose[:2], (x, y)) < 0.2 and abs(wrap_angle(self.pose.yaw - yaw)) < 0.3

    def has_passed(self, x, y, within):
        return np.hypot(*(trail(self.moments) - (x, y)).T).min() < within

    def stands(self):
        moments = self.drive.run(2, until_event=False)
        return abs(speeds(moments[10:])).max() < 0.005


@pytest.fixture
def robot():
    return Robot()


def test_it_goes_to_a_pose_and_tells_how_far_it_has_come(robot):
    goal = robot.send(NavigateToPose, pose=stamped(1.5, 0, 2.0))
    robot.run()
    assert goal.outcome.is_success and robot.is_at(1.5, 0, 2.0)
    assert goal.result == {"error_code": 0, "error_msg": ""}
    early, last = goal.feedback[10], goal.feedback[-1]
    assert list(early) == NAVIGATING.split() and early["navigation_time"]["sec"] == 2
    assert 0.9 < early["distance_remaining"] < 1.4 and last["distance_remaining"] < 0.2
    assert 3 < early["estimated_time_remaining"]["sec"] < 12


@pytest.mark.parametrize("distribution", [HUMBLE, KILTED], ids=["humble", "kilted"])
def test_it_goes_through_poses_of_several_frames_in_order(distribution):
    robot, frame = Robot(distribution), "map" if distribution is HUMBLE else ""
    poses = [stamped(1, 0, frame="base_link"), stamped(1, 1.2, frame=frame), stamped(0, 1.2, 3.0)]
    goals = Message(header=header("map"), goals=poses)
    goal = robot.send(NavigateThroughPoses, poses=poses if distribution is HUMBLE else goals)
    robot.run()
    assert goal.outcome.is_success and robot.is_at(0, 1.2, 3.0)
    assert robot.has_passed(1, 0, 0.6) and robot.has_passed(1, 1.2, 0.6)
    assert [*dict.fromkeys(x["number_of_poses_remaining"] for x in goal.feedback)] == [3, 2, 1]
    assert list(goal.feedback[0]) == distribution[NavigateThroughPoses][1].split()
    if distribution is KILTED:
        said = [x["waypoint_statuses"] for x in (goal.feedback[0], goal.feedback[-1], goal.result)]
        assert [[x["waypoint_status"] for x in each] for each in said] == [
            [0, 0, 0],
            [1, 1, 0],
            [1, 1, 1],
        ]


def test_waypoints_begin_at_their_index_loop_and_go_on_after_a_miss(robot):
    poses = [stamped(0, 0, 1.0), stamped(0, -2), stamped(0.7, 0, -1.0)]
    goal = robot.send(FollowWaypoints, poses=poses, number_of_loops=1, goal_index=2)
    robot.run(120)
    visited = [each["current_waypoint"] for each in goal.feedback]
    assert [x for i, x in enumerate(visited) if not i or x != visited[i - 1]] == [2, 0, 1, 2]
    assert goal.outcome.is_success and robot.is_at(0.7, 0, -1.0)
    (missed,) = goal.result["missed_waypoints"]
    assert (missed["waypoint_index"], missed["error_code"]) == (1, 206) and missed["error_msg"]


def test_waypoints_in_odom_end_when_odom_begins_anew(robot):
    goal = robot.send(FollowWaypoints, poses=[stamped(x, 0, frame="odom") for x in (1, 2)])
    robot.behaviour.navigator.shift_odometry(Pose(-1, 0, 2))
    robot.run(0.2)
    assert "odom began anew" in goal.result["error_msg"] and robot.stands()


LOST = stamped(1, 0, frame="nowhere")


@pytest.mark.parametrize(
    ("distribution", "fields"),
    [
        (HUMBLE, None),
        (JAZZY, {"index": 0, "goal": LOST, "error_code": 9002}),
        (KILTED, {"waypoint_status": 3, "waypoint_index": 0, "waypoint_pose": LOST}),
    ],
    ids=["humble", "jazzy", "kilted"],
)
def test_a_missed_waypoint_has_the_shape_of_its_distribution(distribution, fields):
    robot = Robot(distribution)
    before = robot.send(NavigateToPose, pose=stamped(2, 0))
    goal = robot.send(FollowWaypoints, poses=[LOST])
    robot.run()
    assert before.outcome.cause == "cancelled" and robot.stands()
    (missed,) = goal.result["missed_waypoints"]
    if distribution is HUMBLE:
        assert goal.result == {"missed_waypoints": [0]} and before.result == {}
    else:
        assert missed == fields if distribution is JAZZY else missed.items() > fields.items()


def test_a_new_path_each_second_is_no_new_goal_and_does_not_slow_the_robot(robot):
    goals = []
    while len(goals) < 30 and not (goals and goals[-1].outcome):
        goals.append(robot.send(FollowPath, path=path(robot.pose[:2], (2, 0), 1.5)))
        robot.run(1)
    assert goals[-1].outcome.is_success and robot.is_at(2, 0, 1.5)
    assert {each.outcome.cause for each in goals[:-1]} == {"cancelled"}
    assert robot.behaviour.navigator.goal_number == 1
    assert speeds(robot.moments[20:70]).min() > 0.15
    assert goals[3].feedback[0] == pytest.approx({"distance_to_goal": 1.4, "speed": 0.2}, abs=0.15)


def test_lyrical_has_a_paths_feedback_in_a_message_of_its_own():
    robot = Robot(LYRICAL)
    goal = robot.send(FollowPath, path=path((0, 0), (2, 0)))
    robot.run(0.2)
    ((name, tracking),) = goal.feedback[0].items()
    assert name == "tracking_feedback" and tracking["distance_to_goal"] > 1.8


@pytest.mark.parametrize(
    ("kind", "request_", "code", "reason"),
    [
        (NavigateToPose, {"pose": LOST}, 9002, "nowhere"),
        (NavigateToPose, {"pose": stamped(math.nan, 0)}, 204, "not finite"),
        (NavigateToPose, {"pose": stamped(1, 0, math.nan)}, 204, "not finite"),
        (NavigateToPose, {"pose": stamped(2.8, 0)}, 204, "geofence"),
        (NavigateThroughPoses, {"poses": []}, 309, "no poses"),
        (NavigateThroughPoses, {"poses": [LOST, stamped(1, 0)]}, 9102, "nowhere"),
        (FollowWaypoints, {"poses": []}, 602, "0 poses"),
        (FollowWaypoints, {"poses": [stamped(1, 0)], "goal_index": 1}, 602, "index 1"),
        (FollowPath, {"path": Message(header=header("map"), poses=[])}, 103, "no poses"),
        (FollowPath, {"path": path((0, 0), (1, 0), frame="nowhere")}, 102, "nowhere"),
    ],
)
def test_a_bad_goal_is_aborted_and_the_one_in_hand_goes_on(robot, kind, request_, code, reason):
    robot.behaviour.use_fence(2.5 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]), "map")
    good, bad = robot.send(NavigateToPose, pose=stamped(2, 0)), robot.send(kind, **request_)
    robot.run(0.2)
    assert bad.result["error_code"] == code and reason in bad.result["error_msg"]
    assert good.outcome is None and robot.behaviour.navigator.goal == pytest.approx([2, 0])


def test_a_bad_path_ends_the_path_before_it(robot):
    first = robot.send(FollowPath, path=path((0, 0), (2, 0)))
    robot.run(2)
    robot.send(FollowPath, path=path((0, 0), (2, 0), frame="nowhere"))
    assert first.outcome.cause == "cancelled" and robot.stands()


def test_a_goal_that_is_given_up_has_nav2s_code_and_the_pilots_reason(robot):
    goal = robot.send(NavigateToPose, pose=stamped(0, -2))
    robot.run()
    assert goal.result == {"error_code": 206, "error_msg": robot.behaviour.navigator.problem}


def test_only_the_newest_goal_can_be_cancelled_and_that_stops_the_robot(robot):
    first = robot.send(FollowWaypoints, poses=[stamped(2, 0), stamped(0, 2)])
    second = robot.send(NavigateToPose, pose=stamped(2, 1))
    assert "pre-empted" in first.result["error_msg"] and first.result["error_code"] == 0
    robot.dispatcher.cancel(first.action, CANCELLED)
    robot.run(3)
    assert second.outcome is None and speeds(robot.moments)[-1] > 0.1
    robot.dispatcher.cancel(second.action, CANCELLED)
    assert second.outcome == CANCELLED and robot.stands()


def test_a_goal_from_a_topic_preempts_unless_it_is_refused(robot):
    goal, route = robot.send(FollowWaypoints, poses=[stamped(2, 0)] * 2), np.array([[0, 0], [2, 0]])
    with pytest.raises(AlightError):
        robot.dispatcher.give_way(lambda: robot.behaviour.follow(route, "nowhere"))
    assert goal.outcome is None
    robot.dispatcher.give_way(lambda: robot.behaviour.follow(route, "map"))
    assert goal.outcome.cause == "cancelled" and not robot.stands()


def test_a_goal_that_was_reached_just_before_the_next_has_succeeded(robot):
    first = robot.send(NavigateToPose, pose=stamped(0.5, 0))
    robot.drive.run(20)
    robot.send(NavigateToPose, pose=stamped(2, 0))
    assert first.outcome.is_success


def test_a_goal_waits_out_a_stop_an_emergency_stop_and_a_takeover(robot):
    robot.drive.pilot.stop()
    goal = robot.send(NavigateToPose, pose=stamped(1, 0))
    robot.run(30)
    assert robot.is_at(0, 0, 0)
    robot.drive.pilot.start()
    for is_held in (True, False):
        said = OperatorInput(estop=is_held)
        robot.run(5, Message(react=lambda *_, said=said: said))
    assert robot.stands()
    robot.drive.pilot.start()
    robot.run(4, Holds(0.0, 0.5))
    robot.run(10)
    assert goal.outcome is None
    robot.drive.pilot.start()
    robot.run()
    assert goal.outcome.is_success and robot.is_at(1, 0, 0)
