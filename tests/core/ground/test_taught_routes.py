"""The planner, with obstacles and lanes that it has been taught."""

from dataclasses import replace

import numpy as np
import pytest

from alight.geometry import Pose
from alight.ground.routes.planner import Terrain, pick_route, plan_route
from alight.ground.routes.taught import Taught
from alight.worlds import Box
from support import room

WEST, EAST, DISC = np.array([-2.5, 0.0]), np.array([2.5, 0.0]), np.array([(0, 0, 0.3)])
WALL_WITH_A_DOOR = Box(0, 1.7, 0, 0.1, 2.6), Box(0, -1.7, 0, 0.1, 2.6)


def terrain_of(robot, taught, *obstacles):
    walls = room(*obstacles).grid(0.075)
    return Terrain(robot.footprint, walls, None, np.empty((0, 2)), None, taught=taught)


@pytest.mark.parametrize("kind", ["solid", "guessed"])
def test_routes_go_round_an_obstacle_and_only_a_sure_one_shuts_a_door(jackal, kind):
    taught = Taught(**{kind: DISC})
    route = plan_route(terrain_of(jackal, taught), WEST, EAST, None)
    assert np.hypot(*route.T).min() > 0.3 + jackal.footprint.outer_radius
    parted = terrain_of(jackal, taught, *WALL_WITH_A_DOOR)
    assert (plan_route(parted, WEST, EAST, None) is None) == (kind == "solid")
    assert all(pick_route(parted, WEST, seed, DISC[:0])[-1, 0] < 0 for seed in range(4))


@pytest.mark.parametrize("yaw", [0, 0.4, 2.0])
def test_a_lane_draws_only_routes_that_go_its_way(jackal, yaw):
    turned = Pose(yaw=yaw)
    terrain = terrain_of(jackal, Taught(lanes=turned.to_parent([[(-2, -0.7), (2, -0.7)]])))
    terrain = replace(terrain, walls=replace(terrain.walls, origin=turned.compose(Pose(-3, -3))))
    west, east = turned.to_parent([WEST, EAST])
    for ends, side in (((west, east), -0.7), ((east, west), 0.0)):
        x, y = turned.to_child(plan_route(terrain, *ends, None)).T
        assert y[np.abs(x) < 1] == pytest.approx(side, abs=0.12)
