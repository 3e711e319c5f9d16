"""Headings, places to pass, live maps, and goals that are given up."""

import math

import numpy as np
import pytest
from mapper import occupancy_grid

from alight.errors import AlightError
from alight.geometry import wrap_angle
from alight.ground.routes.occupancy import occupancy_of
from alight.worlds import Box, Cylinder
from alight_policies.runtime.nav.alignment import ALIGNING
from support import Drive, Holds, room, touches, trail

GOAL = np.array([2.0, 0.0])
PEN = (
    Box(1.5, 0, 0, 0.1, 1.1),
    Box(2.5, 0, 0, 0.1, 1.1),
    *(Box(2, y, 0, 1.1, 0.1) for y in (-0.5, 0.5)),
)


def assert_rests_at(drive, place, heading, seconds=40):
    moments = drive.run(seconds)
    assert moments[-1].decision.event == "reached"
    pose = drive.run(1.5)[-1].truth.state.pose
    assert math.dist(pose[:2], place) < 0.15
    assert abs(wrap_angle(pose.yaw - heading)) < 0.2
    assert not touches(moments)
    return moments


def send_map(drive, cells, x=-3.0, y=-3.0):
    drive.pilot.behaviour.navigator.use_map(*occupancy_of(occupancy_grid(cells, x, y)))


def cells_of(world, free=0):
    """Of 6 by 6 m about the origin."""
    grid = world.grid(0.05)
    centres = np.stack(np.mgrid[:120, :120][::-1], axis=-1) * 0.05 - 2.975
    return np.where(grid.solid[tuple(np.moveaxis(grid.cells_of(centres), -1, 0))], 100, free)


@pytest.mark.parametrize("heading", [0.0, 2.0, -math.pi])
@pytest.mark.parametrize("name", ["turtlebot", "jackal"])
def test_a_goals_heading_is_met(request, name, heading):
    drive = Drive(room(), request.getfixturevalue(name), start=(-1, 1, 0))
    drive.pilot.go_to(GOAL, "map", heading)
    moments = assert_rests_at(drive, GOAL, heading)
    aligning = [each.decision for each in moments if each.decision.reason == ALIGNING]
    assert aligning
    assert all(np.isnan(each.action).all() for each in aligning if each.action is not None)


def test_a_slow_robot_does_not_swing_about_the_heading(jackal):
    slow = jackal.dynamics.model_copy(update={"delay": 0.4, "lag": 0.4})
    drive = Drive(room(), jackal.model_copy(update={"dynamics": slow}))
    drive.pilot.go_to(GOAL, "map", 2.5)
    assert_rests_at(drive, GOAL, 2.5)


def test_a_heading_in_the_robots_frame_turns_it_where_it_stands(turtlebot):
    drive = Drive(room(), turtlebot, start=(1, 1, 1))
    drive.run(0.2)
    drive.pilot.go_to(np.zeros(2), "base_link", 1.5)
    assert_rests_at(drive, (1, 1), 2.5)


def test_a_route_that_is_sent_again_keeps_the_goal_and_its_heading(turtlebot):
    drive = Drive(room(), turtlebot)
    drive.pilot.go_to(GOAL, "map", -2.0)
    drive.run(1)
    drive.pilot.follow(np.array([(0, 0), (1, 0.5), GOAL]), "map")
    assert assert_rests_at(drive, GOAL, -2.0)[-1].decision.goal_number == 1


def test_a_heading_that_there_is_no_room_for_is_given_up(jackal):
    drive = Drive(room(*(Box(0, y, 0, 6, 0.1) for y in (-0.36, 0.36))), jackal, start=(1, 0, 0))
    drive.pilot.go_to(GOAL, "map", math.pi)
    moments = drive.run(90)
    assert moments[-1].decision.reason.endswith("no room to stand there at that heading")
    assert math.dist(trail(moments)[-1], GOAL) < 0.15
    assert not touches(moments)


def test_the_last_centimetres_are_not_closed_against_a_pressed_bumper(turtlebot):
    def bump(_, readings):
        readings.contact = readings.odom and bool(readings.odom.pose.x > 1.9)

    drive = Drive(room(), turtlebot)
    drive.pilot.go_to(GOAL, "map", 2.0)
    moments = drive.run(20, spoil=bump)
    pressed = [each.decision for each in moments if each.readings.contact]
    assert {each.driver for each in pressed} == {"recovery"}
    assert drive.pilot.behaviour.progress().recoveries


def test_a_heading_that_is_not_a_number_is_refused(turtlebot):
    with pytest.raises(AlightError, match="heading is not finite"):
        Drive(room(), turtlebot).pilot.go_to(GOAL, "map", math.nan)


def test_places_are_passed_in_order_without_a_stop_even_where_the_way_ends_at_its_start(jackal):
    drive, via = Drive(room(half=5), jackal), np.array([(3.0, 0.0), (3.0, 3.0), (0.0, 3.0)])
    drive.pilot.go_to(np.zeros(2), "map", via=via)
    drive.run(0.5)
    assert drive.pilot.behaviour.progress()[:2] == (pytest.approx(12, abs=0.5), 4)
    moments = drive.run(40)
    distances = np.linalg.norm(trail(moments)[:, None] - via, axis=2)
    assert distances.min(axis=0).max() < 0.55
    assert (np.diff(distances.argmin(axis=0)) > 0).all()
    assert {each.decision.driver for each in moments[:-1]} == {"policy"}
    assert drive.pilot.behaviour.ending[:2] == (1, "reached")


def test_a_path_that_doubles_back_is_not_begun_again_after_a_detour(turtlebot):
    drive = Drive(room(Cylinder(0, 0, 0.3)), turtlebot, start=(-1.5, 0, 0))
    drive.pilot.follow(np.array([(-1.5, 0), (1.5, 0), (1.5, 0.1), (-1.5, 0.1)]), "map")
    moments = drive.run(50)
    assert moments[-1].decision.event == "reached"
    assert trail(moments)[:, 0].max() > 1.2


def test_a_goal_that_is_cancelled_stops_the_robot_and_is_no_failure(turtlebot):
    drive = Drive(room(), turtlebot)
    drive.pilot.go_to(GOAL, "map")
    drive.run(3)
    drive.pilot.behaviour.cancel_goal()
    decisions = [each.decision for each in drive.run(2)]
    assert {(x.driver, x.reason, x.event) for x in decisions} == {
        ("stopped", "goal cancelled", None)
    }
    assert decisions[-1].counts["goals"] == 0


@pytest.mark.parametrize("floor", [-1, 49, 55])
def test_floor_that_is_unknown_or_graded_is_driven_over(turtlebot, floor):
    drive = Drive(room(Cylinder(1, 0, 0.2)), turtlebot)
    send_map(drive, cells_of(room(), floor))
    drive.pilot.go_to(GOAL, "map")
    assert drive.run(30)[-1].decision.event == "reached"


def test_a_goal_beyond_the_edge_of_a_growing_map_is_reached_round_a_wall_that_it_lacks(turtlebot):
    drive = Drive(room(Box(1.2, 0, 0, 0.1, 2)), turtlebot)
    send_map(drive, np.zeros((20, 20)), -0.5, -0.5)
    drive.pilot.go_to(GOAL, "map")
    moments = drive.run(40)
    assert moments[-1].decision.event == "reached"
    assert not touches(moments)


def test_what_a_finished_map_leaves_unknown_is_gone_round(turtlebot):
    drive, cells = Drive(room(), turtlebot), cells_of(room())
    cells[30:90, 78:82] = -1
    send_map(drive, cells)
    drive.pilot.go_to(GOAL, "map")
    assert np.abs(trail(drive.run(40))[:, 1]).max() > 1.5


def test_a_map_that_is_wrong_for_some_seconds_does_not_end_the_goal(turtlebot):
    drive = Drive(room(), turtlebot)
    send_map(drive, cells_of(room(*PEN)))
    drive.pilot.go_to(GOAL, "map")
    assert drive.run(8)[-1].decision.reason == "no route to the goal"
    send_map(drive, cells_of(room()))
    assert drive.run(20)[-1].decision.event == "reached"


@pytest.mark.parametrize(
    ("obstacles", "goal", "cause", "words"),
    [
        (PEN, GOAL, "no_route", "no route to the goal"),
        ((Cylinder(2, 0, 0.4),), GOAL, "occupied", "an obstacle there"),
        ((), 20 * GOAL, "outside_map", "outside the map"),
    ],
)
def test_a_goal_without_a_route_is_given_up_with_the_cause(
    turtlebot, obstacles, goal, cause, words
):
    drive, cells = Drive(room(), turtlebot), cells_of(room(*obstacles))
    cells[[0, -1]] = cells[:, [0, -1]] = 100
    send_map(drive, cells)
    drive.pilot.go_to(goal, "map")
    last = drive.run(17)[-1].decision
    assert (last.event, drive.pilot.behaviour.ending.cause) == ("abandoned", cause)
    assert words in last.reason


@pytest.mark.parametrize(("order", "where"), [("go_to", GOAL), ("follow", np.array([-GOAL, GOAL]))])
def test_a_goal_or_a_route_stands_for_a_minute_without_a_pose(turtlebot, order, where):
    drive = Drive(room(), turtlebot, pose=False)
    getattr(drive.pilot, order)(where, "map")
    moments = drive.run(70)
    assert moments[-1].time == pytest.approx(60, abs=3)
    assert {each.decision.driver for each in moments} == {"stopped"}
    assert drive.pilot.behaviour.ending.cause == "no_pose"


def test_the_wait_for_a_pose_does_not_shorten_the_wait_for_a_route(turtlebot):
    def lose_pose(_, readings):
        readings.pose = None

    drive = Drive(room(), turtlebot)
    send_map(drive, cells_of(room(*PEN)))
    drive.pilot.go_to(GOAL, "map")
    drive.run(16, spoil=lose_pose)
    assert drive.run(20)[-1].time == pytest.approx(16 + 15, abs=3)


def test_no_time_counts_against_a_goal_while_the_operator_drives(turtlebot):
    drive = Drive(room(), turtlebot)
    send_map(drive, cells_of(room(*PEN)))
    drive.pilot.go_to(GOAL, "map")
    assert not any(each.decision.event for each in drive.run(25, Holds(0.0, 0.3)))


def test_without_a_map_a_search_round_a_closed_pen_ends(jackal):
    drive = Drive(room(*PEN, half=4), jackal)
    drive.pilot.go_to(GOAL, "map")
    moments = drive.run(200)
    assert moments[-1].decision.event == "abandoned"
    assert not touches(moments)
