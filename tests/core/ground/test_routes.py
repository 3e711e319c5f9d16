import math
import time
from concurrent.futures import Executor, Future

import numpy as np
import pytest

from alight.core.grid import Grid
from alight.errors import AlightError
from alight.geometry import Pose
from alight.ground.localisation import Localiser
from alight.ground.routes import planner
from alight.ground.routes.field import distance_field
from alight.ground.routes.navigator import InlineExecutor, Navigator
from alight.ground.routes.route import Route
from alight.ground.routes.sensed import SensedGrid
from alight.ground.scan import ScanAdapter
from alight.piloting import OperatorInput
from alight.readings import Odometry
from alight.util.workers import LastingWorker
from alight.worlds import Box, Cylinder, Walker
from alight_families.ground.episodes import GroundEpisodes
from alight_policies.runtime.pilot import NavPilot
from alight_policies.runtime.policy import load_policy
from support import Drive, readings_at, room, trail

# A pen that opens away from the goal, so that the way there starts in the wrong direction.
PEN = (Box(0.6, 0, 0, 0.1, 2), Box(-0.2, 1, 0, 1.7, 0.1), Box(-0.2, -1, 0, 1.7, 0.1))
GOAL = np.array([2.0, 0.0])


def assert_arrives(moments, goal=GOAL):
    assert moments[-1].decision.event == "reached"
    assert math.dist(trail(moments)[-1], goal) < 0.3
    assert not any(moment.truth.touched for moment in moments)


def test_a_distance_field_measures_lengths_and_does_not_slip_through_corners():
    assert distance_field(np.ones((5, 9)), np.array([0, 0])).totals[4, 8] == pytest.approx(
        4 + 4 * 2**0.5
    )
    assert (
        distance_field(np.where(np.eye(5), math.inf, 1.0), np.array([0, 4])).totals[4, 0]
        == math.inf
    )


@pytest.mark.parametrize("is_known", [True, False])
def test_the_blank_sheet_about_a_map_is_not_searched(jackal, monkeypatch, is_known):
    cells, origin, sizes = np.full((1000, 1400), -1), Pose(-30, -50, 0.3), []
    if is_known:  # A room that is parted in two.
        cells[400:480, 900:1000] = 100
        cells[402:478, 902:948] = cells[402:478, 952:998] = 0

    def counted(costs, target, bias):
        sizes.append(costs.size)
        return distance_field(costs, target, bias)

    monkeypatch.setattr(planner, "distance_field", counted)
    walls, occupied = (Grid(solid, 0.075, origin) for solid in (cells != 0, cells == 100))
    terrain = planner.Terrain(jackal.footprint, walls, None, np.empty((0, 2)), None, occupied, True)
    route = planner.plan_route(terrain, *walls.centres_of(np.array([(440, 920), (440, 980)])), None)
    assert (route is None) == is_known
    assert max(sizes) < cells.size / 10


def test_replanning_near_the_route_in_use_finds_what_a_whole_search_does(jackal, monkeypatch):
    sizes, plans = [], []

    def counted(costs, target, bias):
        sizes.append(np.isfinite(costs).sum())
        return distance_field(costs, target, bias)

    def compared(grid, costs, ends, in_use, bias):
        field = narrowed(grid, costs, ends, in_use, bias)
        plans.append(
            [each.totals[tuple(ends[0])] for each in (field, distance_field(costs, ends[1]))]
        )
        return field

    narrowed = planner._field_towards
    monkeypatch.setattr(planner, "distance_field", counted)
    monkeypatch.setattr(planner, "_field_towards", compared)
    for seed in range(3):
        course = GroundEpisodes(None, jackal, jackal, seed=seed, world="clutter").draw(0)
        drive = Drive(course.world, jackal, start=course.start)
        drive.pilot.go_to(course.goal, "map")
        drive.run(20)
    assert np.allclose(*np.transpose(plans))
    assert np.median(sizes) < max(sizes) / 2


def test_progress_does_not_cut_a_loop_short():
    out = np.column_stack([np.linspace(0, 2, 41), np.zeros(41)])
    route = Route(np.vstack([out, out[::-1] + np.array([0, 0.05])]))
    route.follow(np.array([0.2, 0.05]))
    assert route.ahead(np.array([1.0]))[0] == pytest.approx([1.2, 0])


@pytest.mark.parametrize("knows", ["map", "pose", "only odometry"])
def test_a_goal_behind_a_wall_is_reached(turtlebot, knows):
    drive = Drive(room(*PEN), turtlebot, pose=knows != "only odometry")
    if knows == "map":
        drive.pilot.use_map(room(*PEN).grid(0.05))
    drive.pilot.go_to(GOAL, "odom" if knows == "only odometry" else "map")
    assert_arrives(drive.run(70))


def test_the_map_tells_what_the_lidar_cannot(turtlebot):
    drive = Drive(room(), turtlebot)
    drive.pilot.use_map(room(Box(1, 0, 0, 0.1, 2)).grid(0.05))
    drive.pilot.go_to(GOAL, "map")
    moments = drive.run(40)
    assert_arrives(moments)
    assert np.abs(trail(moments)[:, 1]).max() > 1


def test_a_way_that_the_map_shows_open_may_be_shut(turtlebot):
    drive = Drive(room(*PEN), turtlebot)
    drive.pilot.use_map(room().grid(0.05))
    drive.pilot.go_to(GOAL, "map")
    assert_arrives(drive.run(90))


def test_a_plan_is_followed_and_what_stands_on_it_is_avoided(turtlebot):
    drive = Drive(room(Cylinder(1, 1.5, 0.12)), turtlebot)
    drive.pilot.follow(np.array([(0, 0), (0, 1.5), (2, 1.5), GOAL]), "map")
    moments = drive.run(50)
    assert_arrives(moments)
    assert np.hypot(*(trail(moments) - (2, 1.5)).T).min() < 0.4


def test_a_walker_is_not_run_into(jackal):
    drive = Drive(room(half=5, walkers=(Walker(0, -1, 0, 1, 0.25, 0.3),)), jackal, (-3, 0, 0))
    drive.pilot.go_to(GOAL, "map")
    assert_arrives(drive.run(20))


def test_a_goal_in_the_robots_frame_stays_where_it_was_given(turtlebot):
    drive = Drive(room(), turtlebot, start=(1, 1, math.pi / 2))
    drive.run(0.2)
    drive.pilot.go_to(np.array([1.0, 0.0]), "base_link")
    assert_arrives(drive.run(20), (1, 2))


def test_an_unreachable_goal_leaves_the_robot_stopped_and_says_why(turtlebot):
    drive = Drive(room(), turtlebot)
    drive.pilot.use_map(room().grid(0.05))
    drive.pilot.go_to(np.array([9.0, 0.0]), "map")
    last = drive.run(2)[-1].decision
    assert (last.driver, last.reason) == ("stopped", "no route to the goal")


def test_own_goals_stay_inside_the_fence_until_one_comes_from_outside(turtlebot):
    drive = Drive(room(), turtlebot, picks_goals=True)
    drive.pilot.use_fence(np.array([(-1.5, -1), (1.5, -1), (1.5, 1), (-1.5, 1)]), "map")
    moments = drive.run(60, until_event=False)
    assert sum(moment.decision.event == "reached" for moment in moments) >= 4
    assert (np.abs(trail(moments)).max(axis=0) < (1.5, 1)).all()
    with pytest.raises(AlightError, match="outside the geofence"):
        drive.pilot.go_to(GOAL, "map")
    drive.pilot.go_to(np.array([0.0, 0.5]), "map")
    assert_arrives(drive.run(30), (0, 0.5))
    assert {moment.decision.driver for moment in drive.run(5)} == {"stopped"}


def test_a_robot_outside_its_fence_drives_back_in(turtlebot):
    drive = Drive(room(), turtlebot)
    drive.pilot.use_fence(np.array([(0.5, -1), (2.8, -1), (2.8, 1), (0.5, 1)]), "map")
    drive.pilot.go_to(GOAL, "map")
    assert_arrives(drive.run(30))


def test_a_planner_that_dies_is_replaced(turtlebot):
    with LastingWorker() as planner:
        pilot = NavPilot(load_policy("nav-turtlebot3"), turtlebot, planner=planner)
        pilot.start()
        pilot.go_to(GOAL, "odom")
        dies = "import os, alight.ground.routes.planner as p; p.plan_route = lambda *_: os._exit(1)"
        planner.submit(exec, dies, {})
        reasons = []
        while not reasons or reasons[-1]:
            now = len(reasons) / 10
            reasons.append(pilot.step(now, readings_at(now), OperatorInput()).reason)
            time.sleep(0.02)
            assert now < 200
    assert any("the planner failed" in reason for reason in reasons)


def test_control_does_not_wait_for_the_planner(turtlebot):
    class Stalled(Executor):
        def submit(self, *_):
            return Future()

    pilot = NavPilot(load_policy("nav-turtlebot3"), turtlebot, planner=Stalled())
    pilot.start()
    pilot.go_to(GOAL, "odom")
    assert pilot.step(1.0, readings_at(1.0), OperatorInput()).reason == "planning a route"


def test_planning_is_put_off_until_the_command_is_out_and_knows_the_newest_scan(turtlebot):
    terrains = []

    class Noting(Executor):
        def submit(self, _, terrain, *__):
            terrains.append(terrain)
            return Future()

    pilot = NavPilot(load_policy("nav-turtlebot3"), turtlebot, planner=Noting())
    pilot.go_to(GOAL, "odom")
    pilot.step(1.0, readings_at(1.0, ahead=1.05), OperatorInput())
    assert not terrains
    pilot.behaviour.catch_up()
    walls = terrains[0].walls
    assert walls.solid[tuple(walls.cells_of((1.02, 0.02)))]


def test_a_tight_gap_is_tried_once_the_way_round_has_grown_long(turtlebot):
    localiser = Localiser()
    navigator, solid = Navigator(turtlebot, localiser, InlineExecutor()), np.zeros((200, 80), bool)
    solid[20:180, 38:42] = True
    solid[98:103] = False  # 0.25 m, for a robot of 0.21 m.
    seen = Grid(solid, 0.05, Pose(-2, -5)), np.ones_like(solid)
    navigator.costmap.sensed.snapshot = lambda *_: seen

    def takes_the_gap_from(now, y):
        localiser.add_odometry(Odometry.planar(now, Pose(-1, y), 0.0, 0.0))
        navigator.update(now, lambda: np.empty((0, 2)), may_pick=False)
        return np.abs(navigator.route.points[:, 1]).max() < 2

    navigator.go_to(np.array([1.0, 0.0]), "odom")
    taken = [takes_the_gap_from(now, y) for now, y in enumerate([0, 1, 0, 1.1, 0])]
    assert taken == [False, False, False, True, True]
    navigator.go_to(np.array([1.0, 0.0]), "odom")
    assert not takes_the_gap_from(5, 0)


@pytest.mark.parametrize("has_inner_door", [True, False])
def test_a_building_is_searched_before_the_way_round_its_outside(turtlebot, has_inner_door):
    walls, explored = Grid(np.zeros((240, 240), bool), 0.05, Pose()), np.zeros((240, 240), bool)
    walls.solid[40:200, 40:120], walls.solid[42:198, 42:118] = True, False  # A room of 4 x 8 m.
    walls.solid[40:42, 120:150] = walls.solid[198:200, 120:150] = True  # Its outer walls go on.
    walls.solid[40:42, 90:110] = False  # The front door, close by.
    walls.solid[170:190, 118:120] = not has_inner_door
    explored[40:200, 40:120] = True
    terrain = planner.Terrain(turtlebot.footprint, walls, explored, np.empty((0, 2)), None)
    route = planner.plan_route(terrain, np.array([5.0, 3.0]), np.array([7.0, 3.5]), None)
    assert (route[:, 1].min() > 2) == has_inner_door


def test_a_wall_to_one_side_does_not_bend_a_route_over_open_ground(turtlebot):
    walls, explored = Grid(np.zeros((200, 400), bool), 0.05, Pose()), np.zeros((200, 400), bool)
    walls.solid[100, 20:100] = explored[:100, :100] = True
    terrain = planner.Terrain(turtlebot.footprint, walls, explored, np.empty((0, 2)), None)
    route = planner.plan_route(terrain, np.array([2.0, 2.0]), np.array([18.0, 2.0]), None)
    assert route[:, 1] == pytest.approx(2, abs=0.06)


def test_a_fence_may_lead_a_route_far_over_unseen_floor(turtlebot):
    walls = Grid(np.zeros((160, 160), bool), 0.05, Pose())
    fence = np.array([(1, 1), (3, 1), (3, 6), (5, 6), (5, 1), (7, 1), (7, 7.5), (1, 7.5)])
    terrain = planner.Terrain(turtlebot.footprint, walls, walls.solid, np.empty((0, 2)), fence)
    route = planner.plan_route(terrain, np.array([2.0, 2.0]), np.array([6.0, 2.0]), None)
    assert route[:, 1].max() > 6


def test_the_sensed_grid_follows_the_robot_and_forgets_what_has_left(turtlebot):
    sensed, adapter = SensedGrid(turtlebot.lidar, 0.05), ScanAdapter(turtlebot)

    def is_solid(*point):
        grid, _ = sensed.snapshot(np.array([point]), 1.0)
        return grid.solid[tuple(grid.cells_of(point))]

    for x in (500.0, 512.0):  # The second lies far enough for the window to move.
        sensed.add(adapter.adapt(readings_at(0, ahead=1.05).scan), Pose(x, -70.0))
    assert is_solid(501.02, -69.98)
    assert is_solid(513.02, -69.98)
    for _ in range(5):
        sensed.add(adapter.adapt(readings_at(0, ahead=3.0).scan), Pose(512.0, -70.0))
    assert not is_solid(513.02, -69.98)
