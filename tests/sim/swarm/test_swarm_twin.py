"""What a swarm's training sees must be what its pilot sees."""

import math
from dataclasses import replace

import numba
import numpy as np
import pytest

from alight.errors import AlightError
from alight.flight.states import Sight, States
from alight.quadrotor.airspace import Airspace
from alight.tasks.swarm.inputs import stock_terms
from alight.tasks.swarm.rewards import RewardWeights
from alight.tasks.swarm.scenarios import SCENARIOS, plan_flight
from alight.tasks.swarm.task import SwarmTask
from alight.worlds import Box, Cylinder
from alight.worlds.room import load_room
from alight_sim.quadrotor.fast.records import LANES
from alight_sim.swarm.environment import SwarmEnvironment
from flying import REARRANGED, ROTORS_REARRANGED, hall, install_own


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
        agents["action"][:, : len(task.outputs), lane],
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


def flown(robot, settings, drones=3, steps=25, hold=2):
    task, flights = SwarmTask(robot, settings), flights_of(drones)
    environment = SwarmEnvironment(task, robot, drones * LANES, 0, hold=hold, flights=flights)
    rng = np.random.default_rng(0)
    for _ in range(steps):
        actions = rng.uniform(-1, 1, (drones * LANES, len(task.outputs))).astype(np.float32)
        yield task, flights, environment, actions, environment.step(actions)


def assert_sees_as_the_pilot(robot, settings):
    """With the history that a pilot would keep, which begins anew with each episode."""
    differences, ends, kept = [], 0, None
    for task, flights, environment, _, step in flown(robot, settings, steps=50):
        is_over, expected = step.terminated | step.truncated, step.observation.copy()
        for lane in range(0, LANES, 5) if kept is not None else ():
            frame, rows = seen_by_the_pilot(environment, task, flights, lane), kept[lane::LANES]
            task.layout.advance(rows, frame, is_over[lane::LANES])
            differences += np.abs(expected[lane::LANES] - rows).max(axis=1).tolist()
            ends += is_over[lane::LANES].sum()
        kept = expected
    assert environment.hold == 1
    assert ends > 0 or not task.is_rotor
    assert np.mean(np.array(differences) < 2e-3) > 0.99


def test_the_usual_terms_are_the_pilots_in_any_order_and_with_history(crazyflie):
    assert_sees_as_the_pilot(crazyflie, {"observation": REARRANGED, "action": ROTORS_REARRANGED})


def crowd(drone):
    near = [math.hypot(x[0], x[1]) for x in drone.neighbours]
    return min(near) if drone.position[2] > 1.5 else -1.0, drone.obstacles[7, 2]


def thrift(step):
    return step.position[2] + step.action[0] - step.efforts[1] + min(step.drone_gap, 1.0)


def lost(step):
    return math.sqrt(-step.speed_limit)


@pytest.mark.slow
@pytest.mark.parametrize("action", ["velocity", "rotor"])
def test_every_term_and_a_users_own_are_the_pilots(crazyflie, monkeypatch, action):
    install_own(monkeypatch, crowd)
    names = [*stock_terms(SwarmTask(crazyflie).settings), "crowd"]
    settings = {"observation": names, "action": action, "frame_stack": 2, "obstacles": 8}
    assert_sees_as_the_pilot(crazyflie, settings)


@pytest.mark.parametrize(
    "action",
    [
        ROTORS_REARRANGED,
        [{"term": "up", "low": 9, "high": -9}, {"term": "forward", "low": 0}, "left"],
    ],
)
def test_actions_in_any_order_and_range_give_the_pilots_commands(crazyflie, action):
    ((task, _, environment, actions, _),) = flown(crazyflie, {"action": action}, 1, 1)
    (sent,), (limits,) = (
        environment.fleet.drones["command"],
        environment.fleet.blocks["speed_limit"],
    )
    expected = task.commands_of(actions) if task.is_rotor else task.velocities_of(actions, limits)
    assert sent.T[:, : len(action)] == pytest.approx(expected, abs=1e-5)


def rewards_with(robot, weights):
    steps = flown(robot, {"reward": weights, "action": "rotor"}, 8, 40)
    return np.array([np.array([step.reward, step.terminated]) for *_, step in steps])


def test_each_weight_counts_once(crazyflie):
    none = dict.fromkeys(RewardWeights._fields, 0)
    weights = SwarmTask(crazyflie, {"action": "rotor"}).settings.weights
    alone = {x: rewards_with(crazyflie, none | {x: 1})[:, 0] for x in weights}
    usual, crashed = rewards_with(crazyflie, {}).swapaxes(0, 1)
    assert all(each.any() for each in alone.values())
    assert np.array_equal(alone["collision"], crashed)
    assert alone["alive"] == pytest.approx(0.02 * (1 - crashed))
    assert sum(weights[x] * alone[x] for x in weights) == pytest.approx(usual, abs=1e-5)
    with pytest.raises(AlightError, match="unknown reward 'colision': did you mean 'collision'"):
        rewards_with(crazyflie, {"colision": 1})


@pytest.mark.slow
def test_a_users_reward_is_of_the_state_before_any_reset(crazyflie, monkeypatch):
    install_own(monkeypatch, thrift, lost)
    weights, efforts = dict.fromkeys(RewardWeights._fields, 0) | {"thrift": 2}, None
    for _, _, environment, actions, step in flown(crazyflie, {"reward": weights}, steps=60):
        drones, agents = environment.fleet.drones, environment.fleet.agents
        gaps = np.minimum(agents["closest_drone"].ravel() - 2 * crazyflie.radius, 1)
        rates = (
            drones["position"][:, 2].ravel()
            + actions[:, 0]
            + gaps
            - (0 if efforts is None else efforts)
        )
        goes_on = ~(step.terminated | step.truncated)
        assert step.reward[goes_on] == pytest.approx(2 * 0.08 * rates[goes_on], abs=1e-5)
        assert not step.reward[step.terminated].any()
        efforts = agents["efforts"][:, 1].flatten()
    with pytest.raises(AlightError, match="lost did not give 1 finite value"):
        rewards_with(crazyflie, {"lost": 1})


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
