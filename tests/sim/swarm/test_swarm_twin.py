"""What a swarm's training sees must be what its pilot sees."""

from dataclasses import replace

import numba
import numpy as np
import pytest

from alight.flight.states import Sight, States
from alight.quadrotor.airspace import Airspace
from alight.tasks.swarm.scenarios import SCENARIOS, plan_flight
from alight.tasks.swarm.task import SwarmTask
from alight.worlds import Box, Cylinder
from alight.worlds.room import load_room
from alight_sim.quadrotor.fast.records import LANES
from alight_sim.swarm.environment import SwarmEnvironment
from flying import hall


def flights_of(drones):
    rng, pillars = np.random.default_rng(0), load_room("6x6x3", 0.5)
    furnished = hall(Box(1, 1, 0, 0.8, 0.3, 0, 3), Cylinder(-1, 0, 0.1, 0, 3), speed_limit=0.7)
    return [plan_flight(x, room, drones, rng) for x in SCENARIOS for room in (pillars, furnished)]


def seen_by_the_pilot(environment, task, flights, lane):
    (block,), drones, agents = environment.fleet[:3]
    flight, clock = flights[block["layout"][lane]], block["clock"]
    slot = (clock["tick"] - clock["sensor_delay"]) % clock["history"]
    own = States(
        drones["sensed_positions"][:, slot, :, lane],
        drones["sensed_orientation"][..., lane],
        drones["sensed_velocities"][:, slot, :, lane],
        drones["sensed_rates"][..., lane],
    )
    offsets = drones["heard_position"][..., lane] - own.positions[:, None]
    offsets[np.diag_indices(len(drones))] = 1e3
    sight = Sight(
        flight.goals_at(block["age"][lane] * float(environment.config.seconds) + 1e-6),
        agents["goal_velocity"][..., lane],
        offsets,
        drones["heard_velocity"][..., lane],
        Airspace.of(flight.room).around(own.positions),
        flight.room.speed_limit,
    )
    return task.observe(own, agents["efforts"][:, : len(task.resting_efforts), lane], sight)


@pytest.mark.parametrize("action", ["velocity", "rotor"])
@pytest.mark.parametrize("drones", [1, 3, 8])
def test_observations_and_efforts_are_the_pilots(crazyflie, action, drones):
    task, flights = SwarmTask(crazyflie, {"action": action}), flights_of(drones)
    environment = SwarmEnvironment(task, crazyflie, drones * LANES, 0, hold=1, flights=flights)
    rng, efforts = np.random.default_rng(0), environment.fleet.agents["efforts"]
    kept, differences = len(task.resting_efforts), []
    for _ in range(25):
        before = efforts[:, :kept].swapaxes(1, 2).reshape(-1, kept).copy()
        actions = rng.uniform(-0.4, 0.4, (drones * LANES, len(task.outputs))).astype(np.float32)
        step = environment.step(actions)
        goes_on = ~(step.terminated | step.truncated)
        after = efforts[:, :kept].swapaxes(1, 2).reshape(-1, kept)
        assert after[goes_on] == pytest.approx(task.remember(before, actions)[goes_on], abs=1e-5)
        for lane in range(0, LANES, 3):
            expected = seen_by_the_pilot(environment, task, flights, lane)
            differences += np.abs(step.observation[lane::LANES] - expected).max(axis=1).tolist()
    # Two things that are equally near, to within a hundredth of a millimetre, may change places.
    assert np.mean(np.array(differences) < 1e-3) > 0.998


def head_on(crazyflie, replay):
    """Two drones that fly straight at each other, and meet after 2.6 s."""
    flight = plan_flight("own", hall(), 2, np.random.default_rng(0))
    starts = np.array([(-1.2, 0, 1, 0), (1.2, 0, 1, np.pi)])
    goals = np.broadcast_to(2 * starts[::-1, :3], flight.goals.shape)
    flights = [replace(flight, starts=starts, goals=goals)]
    environment = SwarmEnvironment(SwarmTask(crazyflie), crazyflie, 64, 0, replay, flights=flights)
    (block,), crashes, replayed_from = environment.fleet.blocks, 0, []
    for _ in range(300):
        step = environment.step(np.tile(np.float32([0.25, 0, 0]), (64, 1)))
        crashes += (step.reward[step.terminated] < -1).sum()
        begun = (block["is_replay"] > 0) & (block["played"] == 0)
        replayed_from += (block["age"][begun] * environment.config.seconds).tolist()
    return crashes, replayed_from


def test_replays_begin_shortly_before_a_collision(crazyflie):
    (crashes, replayed_from), (_, never) = head_on(crazyflie, True), head_on(crazyflie, False)
    assert crashes > 20
    assert len(replayed_from) > 20
    assert 0.5 < min(replayed_from) < 1.6
    assert never == []


def test_training_does_not_depend_on_the_number_of_threads(crazyflie):
    observations, flights = [], flights_of(2)
    for threads in (1, numba.config.NUMBA_NUM_THREADS):
        numba.set_num_threads(threads)
        environment = SwarmEnvironment(SwarmTask(crazyflie), crazyflie, 256, 3, flights=flights)
        for _ in range(60):
            step = environment.step(np.full((256, 3), 0.4, np.float32))
        observations.append(step.observation)
    np.testing.assert_array_equal(*observations)
