"""The swarm's plants: their contract, their contacts, and each effect that they model."""

import numpy as np
import pytest

from alight.errors import AlightError
from alight.flight.plant import FLIGHT_TICK
from alight.flight.states import OFF, ROTORS, Commands
from alight.quadrotor.contract import check_swarm_contract, contract_simulator
from alight.worlds import Box, Cylinder
from alight_sim.quadrotor.fast.crowd import Crowd, blow
from alight_sim.quadrotor.fast.forces import meet
from alight_sim.quadrotor.fast.records import ROBOT_PARAMS_FIELDS, draw_robot_params
from alight_sim.quadrotor.simulator import FastSwarm
from flying import PLANTS, hall, simulator_with, steer
from support import altered

STILL = 0, 0, 0, 0


def breaches(fresh_plant, robot):
    return [check.name for check in check_swarm_contract(fresh_plant, robot) if check.problem]


@pytest.mark.parametrize("plant", PLANTS)
@pytest.mark.parametrize("is_large", [False, True])
def test_every_plant_keeps_the_contract(plant, crazyflie, is_large):
    large = {"mass": 0.9, "arm": 0.17, "radius": 0.2, "inertia": (7e-3, 7e-3, 1.2e-2)}
    robot = altered(crazyflie, **large, motors={"thrust": 5.5}) if is_large else crazyflie
    assert breaches(lambda: contract_simulator(plant, robot), robot) == []


@pytest.mark.parametrize(
    ("method", "fault", "breach"),
    [
        (
            "send",
            lambda send, self, sent: send(self, Commands(sent.kinds, sent.values * (1, -1, 1, 1))),
            "flies in metres a second",
        ),
        (
            "send",
            lambda send, self, sent: send(self, Commands(sent.kinds, sent.values * (1, 1, 1, -1))),
            "turns left and flies by its heading",
        ),
        ("emergency", lambda _, self, drone: self.land(drone), "falls in an emergency"),
        ("land", lambda land, self, drone: land(self, 0), "takes off and lands on its pad"),
        ("_broadcast", lambda *_: None, "broadcasts every drone where it is"),
    ],
)
def test_the_checks_catch_a_faulty_plant(monkeypatch, crazyflie, method, fault, breach):
    sound = getattr(FastSwarm, method)
    monkeypatch.setattr(FastSwarm, method, lambda *arguments: fault(sound, *arguments))
    assert breach in breaches(lambda: contract_simulator("fast", crazyflie), crazyflie)


@pytest.mark.parametrize("plant", PLANTS)
@pytest.mark.parametrize(
    ("start", "command", "obstacle", "axis", "surface"),
    [
        ((0, 0, 1), (1, 0, 0, 0), Cylinder(1.3, 0, 0.3, 0, 3), 0, 1.0),
        ((0, 0, 1), (0, 1, 0, 0), Box(0, 1.1, np.pi / 2, 0.2, 2, 0, 3), 1, 1.0),
        ((0, 0, 1.5), (0, 0, -1, 0), Box(0, 0, 0.3, 1, 1, 0, 0.8), 2, 0.8),
        ((3, 0, 1), (1, 0, 0, 0), None, 0, 4.0),
        ((0, 0, 2), (0, 0, 1, 0), None, 2, 3.0),
        ((0, 0, 1), (0, 0, -1, 0), None, 2, 0.0),
    ],
)
def test_a_drone_touches_things_at_their_surface(plant, start, command, obstacle, axis, surface):
    simulator = simulator_with(plant, [start, (-3, -3, 1)], hall(*filter(None, [obstacle])))
    truths = steer(simulator, [command, STILL], 2.5)
    first = next(truth for truth in truths if truth.touched[0])
    assert abs(first.states.positions[0, axis] - surface) == pytest.approx(0.046, abs=0.012)
    assert not any(truth.touched[1] for truth in truths)


@pytest.mark.parametrize("plant", PLANTS)
@pytest.mark.parametrize(("aside", "touches"), [(0.0, True), (0.2, False)])
def test_drones_that_meet_both_touch(plant, aside, touches):
    simulator = simulator_with(plant, [(-1, 0, 1), (1, aside, 1)])
    truths = steer(simulator, [(1.5, 0, 0, 0), (-1.5, 0, 0, 0)], 1.2)
    assert np.any([truth.touched for truth in truths], axis=0).tolist() == [touches] * 2


@pytest.mark.parametrize("plant", PLANTS)
@pytest.mark.parametrize(
    ("motors", "axis"), [((2, 3), 0), ((1, 2), 1), ((1, 3), 2)], ids=["roll", "pitch", "yaw"]
)
def test_rotors_are_in_the_firmwares_order(plant, crazyflie, motors, axis):
    thrusts = 1 / crazyflie.thrust_to_weight + np.where(np.isin(range(4), motors), 0.1, -0.1)
    rates = steer(simulator_with(plant, [(0, 0, 2)]), [thrusts], 0.1, ROTORS)[-1].states.rates[0]
    assert rates[axis] > 3 * np.abs(np.delete(rates, axis)).max()


@pytest.mark.parametrize("plant", PLANTS)
def test_when_thrusts_stop_coming_the_controller_catches_the_drone(plant):
    simulator = simulator_with(plant, [(0, 0, 2)])
    steer(simulator, [(0.5, 0.5, 0.6, 0.6)], 0.1, ROTORS)
    simulator.advance(2.0)
    states = simulator.truth().states
    assert states.positions[0, 2] == pytest.approx(2, abs=0.2)
    assert np.abs(states.velocities).max() < 0.1


@pytest.mark.parametrize("plant", PLANTS)
def test_downwash_is_bounded_and_the_ground_lifts(plant, crazyflie):
    robot = altered(crazyflie, motors={"noise": 0}, battery={"sag": 0})
    starts = [(0, 0, 2), (0, 0, 1.85), (2, 0, 2), (-2, 0, 0.06)]
    hovering = np.full((4, 4), 1 / robot.thrust_to_weight)
    truth = steer(simulator_with(plant, starts, robot=robot), hovering, 0.1, ROTORS)[-1]
    upper, lower, alone, low = truth.states.velocities[:, 2] / (0.1 * 9.81)
    assert (upper, alone) == pytest.approx((0, 0), abs=0.005)
    assert lower == pytest.approx(-robot.downwash.limit, rel=0.15)
    assert low > 0.03


def test_a_sagging_battery_ends_in_a_landing_and_is_changed_after_a_rest(crazyflie):
    robot = altered(crazyflie, battery={"minutes": 0.2})
    simulator = simulator_with("fast", [(0, 0, 1)], robot=robot)
    steer(simulator, [STILL], 9)
    assert simulator.advance(0.01).charges[0] == pytest.approx(0.25, abs=0.05)
    sinking = steer(simulator, [[1 / robot.thrust_to_weight] * 4], 0.3, ROTORS)
    assert sinking[-1].states.velocities[0, 2] < -0.05
    assert steer(simulator, [STILL], 7)[-1].states.positions[0, 2] < 0.05
    with pytest.raises(AlightError, match="battery is empty"):
        simulator.takeoff(0)
    simulator.advance(10)
    simulator.takeoff(0)
    assert steer(simulator, [STILL], 3)[-1].states.positions[0, 2] > 0.45


def test_readings_are_noisy_and_the_radio_is_late_and_slow(crazyflie):
    robot = altered(crazyflie, radio={"rate": 10, "delay": 0.08}, sensors={"delay": 0.02})
    simulator = simulator_with("fast", [(-3.5, 0, 1)], robot=robot)
    steer(simulator, [(1, 0, 0, 0)], 3)
    own, heard = [], []
    for _ in range(300):
        simulator.send(Commands(np.array([1]), np.array([(1.0, 0, 0, 0)])))
        readings, truth = simulator.advance(0.01), simulator.truth().states.positions[0]
        own.append(truth - readings.own.positions[0])
        heard += [truth - readings.broadcast.states.positions[0]] if readings.broadcast else []
    assert np.mean(own, axis=0) == pytest.approx((0.02, 0, 0), abs=0.003)
    assert np.std(own, axis=0) == pytest.approx([0.005] * 3, rel=0.2)
    assert len(heard) == 30
    assert np.mean(heard, axis=0)[0] == pytest.approx(0.1, abs=0.012)


def test_wind_carries_a_drone_off_and_a_seed_repeats(crazyflie):
    def drift(wind):
        robot = altered(crazyflie, randomise={"wind": wind, "drag": (1.5, 1.5)})
        simulator = simulator_with("fast", [(0, 0, 1)], robot=robot, randomise=True, seed=1)
        return np.hypot(*steer(simulator, [STILL], 1)[-1].states.positions[0, :2])

    assert drift(5) == drift(5) > 3 * drift(0)


def test_the_drawn_drones_span_the_published_models(crazyflie):
    drawn = draw_robot_params(crazyflie, 5000, np.random.default_rng(0))
    assert next(iter(ROBOT_PARAMS_FIELDS)) == "mass"
    assert drawn[:, 0].min() <= 0.027
    assert drawn[:, 0].max() >= 0.048
    spread = crazyflie.randomise
    for value, (least, most), published in (
        (crazyflie.thrust_to_weight, spread.thrust_to_weight, (1.49, 2.25)),
        (crazyflie.motors.lag, spread.motor_lag, (0.0375, 0.136)),
        (crazyflie.motors.torque_to_thrust, spread.torque_to_thrust, (0.006, 0.025)),
        (crazyflie.arm, spread.arm, (0.0397, 0.05)),
        (crazyflie.air.drag_per_mass, spread.drag, (0, 0.46)),
    ):
        assert value * least <= published[0] < published[1] <= value * most


def test_a_crowd_feels_the_downwash_that_trying_every_pair_gives():
    starts = np.random.default_rng(0).uniform((-3.8, -0.5, 0.2), (3.8, 0.5, 2.8), (200, 3))
    simulator = simulator_with("fast", starts)
    drones, air = simulator._drones, simulator._air
    drones["mode"][::7] = OFF
    blow(drones, air, Crowd.of(len(drones)))
    sorted_out = drones["downwash"][:, 0].copy()
    meet(drones, air)
    assert (sorted_out > 0.01).sum() > 20
    assert sorted_out == pytest.approx(drones["downwash"][:, 0], abs=1e-4)


def test_in_a_crowd_just_those_touch_that_overlap(crazyflie):
    starts = np.random.default_rng(1).uniform((-1, -1, 1), (1, 1, 1.3), (100, 3))
    simulator = simulator_with("fast", starts)
    simulator.advance(FLIGHT_TICK)
    distances = np.linalg.norm(starts[:, None] - starts, axis=2) + 9 * np.eye(len(starts))
    gaps, touched = distances.min(axis=1) - 2 * crazyflie.radius, simulator.truth()[1]
    assert (gaps < -0.005).sum() > 5
    assert touched[gaps < -0.005].all()
    assert not touched[gaps > crazyflie.radius].any()
