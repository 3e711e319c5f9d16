"""What training sees must be what the pilot sees."""

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alight.core.grid import Grid
from alight.geometry import Pose
from alight.ground.routes.field import Field, distance_field
from alight.ground.routes.route import Route
from alight.ground.scan import ScanAdapter
from alight.ground.scan_arcs import Arcs
from alight.readings import Command, Scan
from alight.robots import load_robot
from alight.tasks.nav.task import NavTask
from alight_sim.ground.fast.lidar import FAN
from alight_sim.ground.fast.records import draw_robot_params
from alight_sim.nav import field as twin_field
from alight_sim.nav import twin
from alight_sim.nav.configuring import beam_pattern, runs_in
from alight_sim.nav.environment import NavEnvironment
from support import altered

ROBOTS = [load_robot(name) for name in ("turtlebot3", "jackal", "diffbot")]
ROBOTS.append(altered(ROBOTS[1], lidar={"upside_down": True, "yaw": 0.3, "masked": [(0.2, 0.5)]}))


@settings(deadline=None, max_examples=200, derandomize=True)
@given(st.sampled_from(ROBOTS), st.integers(40, 400), st.integers(0, 2**32))
def test_the_compiled_sectors_equal_the_scan_adapters(robot, beams, seed):
    rng, task, lidar = np.random.default_rng(seed), NavTask(robot), robot.lidar
    ranges = rng.uniform(robot.footprint.outer_radius + 0.06, 5, beams).astype(np.float32)
    ranges[ranges > lidar.range_max] = np.inf
    for special in (np.inf, np.nan, -np.inf):
        ranges[rng.random(beams) < rng.uniform(0, 0.4) ** 2] = special
    phase, (first, step) = rng.uniform(-0.5, 0.5), lidar.beam_pattern(beams)
    scan = Scan(0.0, first + phase * step, step, lidar.range_min, lidar.range_max, ranges)

    fan, rays, sectors = beam_pattern(lidar, beams, phase, task.settings.sectors)
    params, nearness = draw_robot_params(robot, 1, rng)[0], np.zeros(72, np.float32)
    in_fan_order = (ranges[::-1] if lidar.upside_down else ranges).copy()
    twin.sector_nearness(
        params,
        np.array([fan], FAN)[0],
        rays,
        sectors,
        task.settings.sight,
        in_fan_order,
        nearness,
    )
    assert nearness == pytest.approx(task.nearness(ScanAdapter(robot).adapt(scan)), abs=1e-4)


@settings(deadline=None, max_examples=100, derandomize=True)
@given(st.sampled_from(ROBOTS), st.integers(16, 400), st.integers(0, 2**32))
def test_the_compiled_arcs_equal_the_pilots(robot, beams, seed):
    rng, lidar = np.random.default_rng(seed), robot.lidar
    ranges = rng.uniform(robot.footprint.outer_radius + 0.06, 3.4, beams).astype(np.float32)
    for special in (np.inf, np.nan, -np.inf):
        ranges[rng.random(beams) < rng.uniform(0, 0.6) ** 2] = special
    phase, (first, step) = rng.uniform(-0.5, 0.5), lidar.beam_pattern(beams)
    scan = Scan(0.0, first + phase * step, step, lidar.range_min, lidar.range_max, ranges)
    arcs = Arcs(
        rng.uniform(-6, 6, 40), rng.choice([0, 0.01, 0.3, np.pi], 40), rng.uniform(1, 9, 40)
    )

    fan, _, sectors = beam_pattern(lidar, beams, phase, 72)
    order, runs = (each.astype(np.uint16, order="C") for each in runs_in(arcs, fan, sectors))
    params, nearest = draw_robot_params(robot, 1, rng)[0], np.zeros(40, np.float32)
    in_fan_order = (ranges[::-1] if lidar.upside_down else ranges).copy()
    twin.nearest_in_arcs(params, order, runs, np.float32(arcs.tops), in_fan_order, nearest)
    assert nearest == pytest.approx(arcs.nearest(ScanAdapter(robot).adapt(scan)), abs=1e-4)


def route_of(environment, robot_index):
    """The route that a training robot has ahead of it, as the pilot would hold it."""
    state, curriculum = environment.state(), environment._curriculum
    layout = curriculum.layouts[state["bodies"]["arena"][robot_index]]
    shape = layout["rows"], layout["columns"]
    moves = curriculum.mapped_routes[layout["first_cell"] :][: np.prod(shape)].astype(int)
    strides = ((moves >> 2 & 3) - 2) * shape[1] + (moves & 3) - 2
    successors = (np.arange(len(moves)) + strides).reshape(shape)
    origin = Pose(layout["origin_x"], layout["origin_y"], layout["origin_yaw"])
    cell = np.array(divmod(state["episodes"]["cell"][robot_index], shape[1]))
    cells = Field(np.zeros(shape), successors).trace(cell)
    return Route(Grid(np.zeros(shape, bool), layout["resolution"], origin).centres_of(cells))


@pytest.mark.parametrize("robot", ROBOTS[:2])
def test_route_speeds_and_commands_are_observed_as_by_the_pilot(robot):
    task, rng = NavTask(robot), np.random.default_rng(0)
    environment, compared = NavEnvironment(task, robot, 16, seed=0), 0
    state = environment.state()
    for _ in range(40):
        state["episodes"]["replan_chance"] = 0
        routes = [route_of(environment, index) for index in range(16)]
        earlier = [Command(*sent[0]) for sent in state["episodes"]["sent"]]
        actions = rng.normal((0.3, 0), 0.8, (16, 2)).astype(np.float32)
        step = environment.step(actions)
        for index in np.flatnonzero(~(step.terminated | step.truncated)):
            body, episode, route = state["bodies"][index], state["episodes"][index], routes[index]
            pose = Pose(body["x"] + episode["error_x"], body["y"] + episode["error_y"], body["yaw"])
            route.follow(pose.position)
            expected = task.observe(
                step.observation[index, :72],
                pose.to_child(route.ahead(task.lookaheads)),
                Command(body["odom_speed"], body["odom_turn_rate"]),
                [task.command_of(actions[index], earlier[index]), earlier[index]],
            )
            assert step.observation[index] == pytest.approx(expected, abs=1e-4)
            compared += 1
    assert compared > 500


def test_training_does_not_depend_on_the_number_of_threads(jackal):
    observations = []
    for threads in (1, numba.config.NUMBA_NUM_THREADS):
        numba.set_num_threads(threads)
        environment = NavEnvironment(NavTask(jackal), jackal, 40, seed=3)
        for _ in range(30):
            step = environment.step(np.full((40, 2), 0.2, np.float32))
        observations.append(step.observation)
    np.testing.assert_array_equal(*observations)


@pytest.mark.parametrize("seed", range(8))
def test_the_compiled_distance_field_finds_the_planners_routes(seed):
    rng = np.random.default_rng(seed)
    costs = np.where(rng.random((23, 31)) < 0.3, np.inf, rng.uniform(1, 30, (23, 31)))
    target, marked = rng.integers(costs.shape), rng.random(costs.shape) < 0.03
    compiled, planned = twin_field.distance_field(costs, target), distance_field(costs, target)
    assert compiled.totals == pytest.approx(planned.totals)
    meets = twin_field.passes_through(compiled, marked)
    for cell in map(tuple, np.argwhere(np.isfinite(planned.totals))):
        assert len(route := compiled.trace(cell)) == len(planned.trace(cell))
        assert tuple(route[-1]) == tuple(target)
        assert meets[cell] == marked[tuple(route.T)].any()
