"""A drone is sent no velocity from which it could not stop, whoever flies it."""

import math

import numpy as np
import pytest

from alight.errors import AlightError
from alight.piloting import OperatorInput
from alight.quadrotor.airspace import prisms_of
from alight.quadrotor.motion import Motion
from alight.quadrotor.planes import nearest_faces, to_prisms
from alight.readings import Command
from alight.robots import load_robot
from alight.worlds import Box, Cylinder
from flying import Swarm, hall, simulator_with, steer
from support import altered

CRAZYFLIE = load_robot("crazyflie")
SLOW = altered(CRAZYFLIE, radio={"delay": 0.5}, controller={"lag": 0.5}, limits={"tilt": 0.11})
SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
RADIUS = CRAZYFLIE.radius


def told_to(*velocities):
    return {
        drone: OperatorInput(teleop=Command(x, 0.0, y, z))
        for drone, (x, y, z) in enumerate(velocities)
    }


@pytest.mark.parametrize(
    "change", [{}, {"controller": {"lag": 0.5}}, {"limits": {"tilt": 0.11}}], ids=str
)
def test_the_model_foresees_a_stop_with_little_to_spare(change):
    robot = altered(CRAZYFLIE, **change)
    simulator, motion = simulator_with("fast", [(-3.5, 0, 1)], robot=robot), Motion.of(robot)
    start = steer(simulator, [(1.2, 0, 0, 0)], 3)[-1].states
    farthest = max(x.states.positions[0, 0] for x in steer(simulator, [(0, 0, 0, 0)], 3))
    foreseen = start.velocities * (motion.delay + motion.stopping_seconds(start.velocities))
    assert 0.5 < (farthest - start.positions[0, 0]) / foreseen[0, 0] < 1


def test_distances_are_to_the_nearest_face_edge_or_corner():
    table = prisms_of([Box(0, 0, 0, 2, 2, 0.5, 0.7)])
    normals, gaps = nearest_faces(table, np.array([(1.3, 0, 1.1), (0, 0, 0.2), (0.9, 0, 0.68)]))
    assert gaps[:, 0] == pytest.approx([0.5, 0.3, -0.02], abs=1e-6)
    np.testing.assert_allclose(normals[:, 0], [(0.6, 0, 0.8), (0, 0, -1), (0, 0, 1)], atol=1e-6)


def test_a_way_past_a_pole_is_clear_and_one_through_a_thin_wall_is_not():
    prisms = prisms_of([Cylinder(0, 0.3, 0.01, 0, 3), Box(-0.9, 5, 0, 0.001, 2, 0, 3)])
    starts, stops = np.array([[(x, 0, 1), (x, 5, 1)] for x in (-1.0, 1.0)])
    gaps = to_prisms(prisms, np.ones((2, 2), bool), starts, stops, 0.5).gaps
    assert gaps.min(axis=1) == pytest.approx([0.29, -1.9], abs=0.01)


def test_a_slow_drone_that_is_rammed_stops_short_of_everything_and_can_leave():
    room = hall(Cylinder(0, -3, 0.02, 0, 3), Box(3, 3, 0, 1, 1, 0, 0.7))
    starts = [(-1, 0, 1), (-3, -3, 1), (3, 3, 2.8), (-3, 3, 0.5), (-1, 2, 2.8)]
    velocities = np.array([(9, 0, 0), (9, 0, 0), (0, 0, -9), (0, 0, 9), (0, 0, -9)])
    swarm = Swarm("swarm-velocity", starts, room, SLOW)
    trails = swarm.run(10, told_to(*velocities))
    assert swarm.speeds(trails)[:, 0].max() > 1
    ends = trails[-1, [0, 2, 3, 4], [0, 2, 2, 2]]
    assert np.abs(ends - (4, 0.7, 3, 0)).max() < 0.5
    swarm.run(2.5, told_to(*-velocities))
    assert np.linalg.norm(swarm.positions - trails[-1], axis=1).min() > 0.5
    assert not swarm.touched.any()


@pytest.mark.parametrize("robot", [CRAZYFLIE, SLOW], ids=["quick", "slow"])
def test_two_drones_that_are_rammed_head_on_keep_apart(robot):
    swarm = Swarm("classical", [(-3, 0, 1), (3, 0, 1)], robot=robot)
    trails = swarm.run(7, told_to((9, 0, 0), (-9, 0, 0)))
    assert 0.25 < np.linalg.norm(trails[:, 0] - trails[:, 1], axis=1).min() < 2.5


def test_slow_drones_swap_corners_under_the_shipped_policy():
    starts = np.column_stack([1.5 * SQUARE, np.ones(4)])
    swarm = Swarm("swarm-velocity", starts, hall(Cylinder(0.7, 0.6, 0.3, 0, 3)), SLOW)
    swarm.pilot.go_to(goals := starts * (-1, -1, 1))
    swarm.run(14)
    assert np.linalg.norm(swarm.positions - goals, axis=1).max() < 0.3
    assert not swarm.touched.any()


def facing_a_narrow_gap(*others):
    posts = [Cylinder(0, y, 0.3, 0, 3) for y in (-0.55, 0.55)]
    swarm = Swarm("swarm-velocity", [(-1.5, 0, 1)], hall(*posts, *others), SLOW)
    swarm.pilot.go_to([(1.5, 0, 1)])
    return swarm


def test_a_slow_drone_is_led_round_a_gap_that_is_too_narrow_for_it():
    swarm = facing_a_narrow_gap()
    swarm.run(20)
    assert "stuck: going round" in {each.reasons[0] for each in swarm.decisions}
    assert math.dist(swarm.positions[0], (1.5, 0, 1)) < 0.3
    assert (swarm.last.drivers, swarm.touched.any()) == (["policy"], False)


def test_a_drone_with_no_way_that_is_wide_enough_hovers_and_says_so():
    sides = [sign * y for sign in (-1, 1) for y in np.arange(1.1, 4, 0.55)]
    swarm = facing_a_narrow_gap(*(Cylinder(0, y, 0.3, 0, 3) for y in sides))
    swarm.run(25)
    assert swarm.last.calls[0].startswith("it finds no way that is wide enough")
    assert (swarm.positions[0, 2] > 0.5, swarm.touched.any()) == (True, False)
    swarm.pilot.go_to([(-3, 0, 1)])
    swarm.pilot.start()
    swarm.run(8)
    assert math.dist(swarm.positions[0], (-3, 0, 1)) < 0.3


@pytest.mark.parametrize("is_corrected", [False, True])
def test_a_model_that_is_replaced_in_flight_counts_at_once(is_corrected):
    wide = altered(CRAZYFLIE, radius=0.5, radio={"delay": 0.3})
    swarm = Swarm("classical", [(0, 0, 1)], robot=wide, told=CRAZYFLIE)
    swarm.run(1.5, told_to((9, 0, 0)))
    if is_corrected:
        swarm.pilot.use_model(wide)
    swarm.run(4, told_to((9, 0, 0)))
    assert swarm.touched.any() != is_corrected
    with pytest.raises(AlightError, match="quadrotor"):
        swarm.pilot.use_model(load_robot("jackal"))


@pytest.mark.parametrize("flyer", ["swarm-velocity", "swarm-rotor"])
def test_outside_the_geofence_only_motion_that_leads_back_in_passes(flyer):
    starts = np.array([(1.05, 0, 1), (0, 2, 1), (-2, -2, 1), (-0.3, 0.3, 2)])
    swarm = Swarm(flyer, starts)
    swarm.pilot.use_fence(SQUARE, 1.5)
    trails = swarm.run(2, told_to((1, 0, 0), (1, 0, 0), (-1, 0.5, 0), (0, 0, 1)))
    assert np.abs(trails - starts).max() < 0.08
    trails = swarm.run(3, told_to((-0.2, 0, 0), (0, -0.5, 0), (0.5, 0.5, 0), (0, 0, -0.3)))
    assert (np.abs(trails[-1]) < (1, 1, 1.5)).all()


def test_a_slow_drone_that_is_rammed_into_a_geofence_does_not_leave_by_its_far_side():
    swarm = Swarm("classical", [(-3.8, 0, 1)], robot=SLOW)
    swarm.pilot.use_fence(SQUARE * (0.5, 1))
    trails = swarm.run(9, told_to((9, 0, 0)))
    assert -0.5 < trails[-1, 0, 0] <= trails[:, 0, 0].max() < 0.5


def test_a_geofence_is_no_collision():
    swarm = Swarm("swarm-velocity", [(1.5, 0, 1.5)])
    swarm.pilot.use_fence(SQUARE, 1.4)
    swarm.run(3)
    assert min(each.clearances[0] for each in swarm.decisions) > 0.8
    assert (swarm.last.drivers, swarm.last.counts[0]["collisions"]) == (["policy"], 0)


def test_a_geofence_whose_sides_cross_is_refused():
    swarm = Swarm("classical", [(0, 0, 1)])
    with pytest.raises(AlightError, match="crosses"):
        swarm.pilot.use_fence(np.array([(-3, -3), (3, 1), (3, -3), (-3, 3)]))
    assert swarm.pilot.behaviour.airspace.fence is None


def test_drones_that_a_small_geofence_excludes_come_in_without_touching():
    swarm = Swarm("swarm-velocity", np.column_stack([1.5 * SQUARE, np.ones(4)]))
    swarm.pilot.use_fence(0.4 * SQUARE)
    swarm.run(6)
    assert (np.abs(swarm.positions[:, :2]).max() < 0.45, swarm.touched.any()) == (True, False)


@pytest.mark.parametrize("value", [math.nan, math.inf, 1e200])
def test_an_absurd_teleop_command_gives_a_finite_one(value):
    swarm = Swarm("classical", [(3, 3, 1)])
    swarm.run(2, {0: OperatorInput(teleop=Command(value, value, value, 0))})
    assert max(np.abs(each.commands.values).max() for each in swarm.decisions) <= 2
    assert not swarm.touched.any()


@pytest.mark.parametrize(
    ("corners", "ceiling", "cause"),
    [
        (SQUARE[:2], 2, "three corners"),
        (SQUARE * (1, math.nan), 2, "finite"),
        (np.column_stack([f(np.arange(0, 6, 0.02)) for f in (np.cos, np.sin)]), 2, "200 corners"),
        (SQUARE, math.nan, "ceiling"),
    ],
)
def test_a_wrong_geofence_is_refused_with_its_cause(corners, ceiling, cause):
    with pytest.raises(AlightError, match=cause):
        Swarm("classical", [(0, 0, 1)]).pilot.use_fence(corners, ceiling)


@pytest.mark.parametrize("said", [{}, dict.fromkeys(range(4), OperatorInput(estop=True))])
def test_drones_that_rush_to_one_goal_keep_apart_even_in_an_emergency_stop(said):
    swarm = Swarm("swarm-velocity", np.column_stack([1.5 * SQUARE, np.ones(4)]))
    swarm.pilot.go_to([(0, 0, 1)] * 4)
    trails = np.vstack([swarm.run(1.3), swarm.run(4.5, said)])
    apart = np.linalg.norm(trails[:, :, None] - trails[:, None], axis=3) + np.eye(4)
    assert 2 * RADIUS + 0.03 < apart.min() < 1
    assert (trails[-1, :, 2].max() < 0.05) == bool(said)
