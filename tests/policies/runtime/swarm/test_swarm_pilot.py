"""The swarm's pilot, flying the shipped policies and the baseline."""

import math
from dataclasses import replace

import numpy as np
import pytest

from alight.errors import AlightError
from alight.flight.states import ROTORS, SILENT, Commands, States
from alight.piloting import OperatorInput
from alight.readings import Command
from alight.robots import load_robot
from alight.worlds import Box, Cylinder
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.swarm.goals import NO_PLACE
from alight_policies.runtime.swarm.pilot import SwarmPilot
from flying import FLYERS, Swarm, hall, load_swarm_policy, simulator_with, without
from support import altered

PADS = [(-1, 0, 0.046), (1, 0, 0.046)]
SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
each_flyer = pytest.mark.parametrize("flyer", FLYERS)


def misses(swarm, goals):
    return np.linalg.norm(swarm.positions - goals, axis=1).max()


@each_flyer
def test_it_takes_off_swaps_places_and_lands(flyer):
    swarm, goals = Swarm(flyer, PADS), [(1, 0, 1), (-1, 0, 1)]
    swarm.run(3)
    assert swarm.positions[:, 2] == pytest.approx([0.5, 0.5], abs=0.15)
    swarm.touched[:] = False
    swarm.pilot.go_to(goals)
    swarm.run(6)
    assert (misses(swarm, goals) < 0.12, swarm.touched.any()) == (True, False)
    events = [event for each in swarm.decisions for event in each.events.items()]
    assert sorted(events) == [(0, "reached"), (1, "reached")]
    swarm.pilot.stop()
    sinking = -np.diff(swarm.run(5)[..., 2], axis=0) / swarm.pilot.period
    assert sinking.max() < 0.7
    assert swarm.positions[:, 2].max() < 0.05
    assert swarm.last.commands.kinds.tolist() == [SILENT] * 2


@each_flyer
@pytest.mark.parametrize("rate", [5, 30, 50])
def test_one_drone_tracks_a_moving_goal(flyer, rate):
    swarm, errors = Swarm(flyer, [(1, 0, 1)]), []
    for seconds in np.arange(0, 6, 1 / rate):
        while swarm.simulator.time < seconds - 1e-6:
            swarm.run(swarm.pilot.period)
        swarm.pilot.go_to([goal := (math.cos(seconds / 2), math.sin(seconds / 2), 1)])
        errors.append(misses(swarm, [goal]))
    assert max(errors[2 * rate :]) < 0.2
    assert swarm.last.goal_numbers.tolist() == [1]


@each_flyer
def test_a_rooms_speed_limit_is_kept(flyer):
    swarm = Swarm(flyer, [(-3, 0, 1)], hall(speed_limit=0.5))
    swarm.pilot.go_to([(3, 0, 1)])
    speeds = np.linalg.norm(np.diff(swarm.run(5)[:, 0], axis=0), axis=1) / swarm.pilot.period
    assert 0.3 < speeds.max() < 0.6


@each_flyer
def test_it_goes_round_a_partition_and_over_a_table(flyer):
    room = hall(Box(0, -1, 0, 0.1, 6, 0, 3), Box(2, -1, 0, 1.5, 1.5, 0, 0.7))
    swarm, goals = Swarm(flyer, [(-2, -2, 1.3)], room), [(2, -1, 1.2)]
    swarm.pilot.go_to(goals)
    swarm.run(14)
    assert (misses(swarm, goals) < 0.15, swarm.touched.any()) == (True, False)


@each_flyer
def test_the_others_make_way_for_a_drone_that_is_taken_over(flyer):
    swarm = Swarm(flyer, [(-2, 0, 1), (0, 0.03, 1), (1.5, -0.03, 1)])
    swarm.run(1)
    trails = swarm.run(14, {0: OperatorInput(teleop=Command(forward=0.6))})
    assert list(swarm.last.drivers) == ["operator", "policy", "policy"]
    assert swarm.last.status()["drones"]["cf0"]["human"] == [0.6, 0, 0, 0]
    assert 3.5 < trails[-1, 0, 0] < 3.93  # It has passed both, and is kept off the wall.
    assert not swarm.touched.any()
    swarm.run(1.5)
    assert "the operator is silent" in swarm.last.reasons[0]
    assert swarm.positions[0, 2] > 0.7
    left_at = swarm.positions[0]
    swarm.pilot.start(0)
    swarm.run(3)
    assert misses(swarm, [left_at, (0, 0, 1), (1.5, 0, 1)]) < 0.25


@each_flyer
def test_a_drone_whose_readings_stop_lands_and_is_flown_round(flyer):
    swarm = Swarm(flyer, [(0, 0, 2), (-2, 0.02, 1)])
    swarm.run(1)
    swarm.pilot.go_to([(2, 0, 1)], [1])
    trails = swarm.run(9, spoil=lambda readings: without(readings, 0))
    assert swarm.last.reasons[0] == "odom is stale: landed"
    assert trails[-1, 0, 2] < 0.05
    assert np.hypot(*(trails[:, 1] - trails[:, 0])[:, :2].T).min() > 0.25
    assert math.dist(trails[-1, 1], (2, 0, 1)) < 0.15


@pytest.mark.parametrize("flyer", FLYERS[:2])
@pytest.mark.parametrize("fault", ["readings", "action"])
def test_what_is_not_finite_makes_it_hold(flyer, fault, monkeypatch):
    def spoil(readings):
        return replace(readings, own=readings.own._replace(velocities=np.full((1, 3), math.nan)))

    swarm = Swarm(flyer, [(-3, 0, 1)])
    swarm.pilot.go_to([(3, 0, 1)])
    swarm.run(1.5)
    if fault == "action":
        act = Policy.act
        monkeypatch.setattr(Policy, "act", lambda *arguments: act(*arguments) * math.nan)
    trails = swarm.run(1.8, spoil=spoil) if fault == "readings" else swarm.run(1.8)
    assert list(swarm.last.drivers) == ["stopped"]
    assert np.linalg.norm(trails[-1] - trails[-2]) / swarm.pilot.period < 0.15
    assert trails[-1, 0, 2] > 0.7


@pytest.mark.parametrize(
    ("part", "reason"), [("own", "odom is stale"), ("broadcast", "it is not in swarm/states")]
)
def test_a_frozen_state_that_is_stamped_anew_lands_it(part, reason):
    def spoil(readings):
        if part == "own":
            return replace(readings, own=state)
        broadcast = readings.broadcast
        return replace(readings, broadcast=broadcast and broadcast._replace(states=state))

    swarm = Swarm("swarm-velocity", [(-3, 0, 1)])
    swarm.pilot.go_to([(3, 0, 1)])
    swarm.run(1.5)
    state = swarm.simulator.truth().states
    trails = swarm.run(7, spoil=spoil)
    assert swarm.last.reasons[0] == f"{reason}: landed"
    assert trails[-1, 0, 2] < 0.05


@each_flyer
def test_the_geofence_holds_the_policy_and_the_operator(flyer):
    swarm = Swarm(flyer, [(1.5, -1.5, 1), (-1.5, 1.5, 1), (-3, -1, 1)])
    swarm.run(0.5)
    swarm.pilot.use_fence(np.array([(-2, -2), (2, -2), (2, -0.5), (0, -0.5), (0, 2), (-2, 2)]), 1.6)
    with pytest.raises(AlightError, match="outside the geofence"):
        swarm.pilot.go_to([(1, 1, 1)], [0])
    swarm.pilot.go_to([(-0.6, 1.5, 1)], [0])
    trails = swarm.run(9, {1: OperatorInput(teleop=Command(left=1.0, up=1.0))})
    assert not ((trails[:, 0, 0] > 0) & (trails[:, 0, 1] > -0.5)).any()
    assert math.dist(trails[-1, 0], (-0.6, 1.5, 1)) < 0.2
    assert (trails[:, 1, 1:].max(axis=0) < (2, 1.6)).all()
    assert trails[-1, 2, 0] > -2  # It was outside, and has come in.


def test_the_way_back_into_the_geofence_leads_round_obstacles():
    swarm = Swarm("swarm-velocity", [(-2, 0, 2.5)], hall(Box(0, 0, 0, 0.2, 3, 0, 3)))
    swarm.run(0.5)
    swarm.pilot.use_fence(np.array([(1, -3), (3, -3), (3, 3), (1, 3)]), 1.5)
    swarm.run(0.1)
    assert list(swarm.last.drivers) == ["recovery"]
    swarm.run(10)
    assert (list(swarm.last.drivers), swarm.touched.any()) == (["policy"], False)
    with pytest.raises(AlightError, match="outside the geofence"):
        swarm.pilot.go_to([(2, 0, 2)])


@pytest.mark.parametrize(("shift", "ceiling"), [(6, math.inf), (500, math.inf), (0, 0.1)])
def test_a_geofence_without_room_to_fly_is_refused(shift, ceiling):
    swarm = Swarm("classical", [(0, 0, 1)])
    with pytest.raises(AlightError, match=r"no room to fly|ceiling must be"):
        swarm.pilot.use_fence(SQUARE + shift, ceiling)


def test_a_goal_that_a_geofence_has_moved_can_be_sent_again():
    swarm = Swarm("classical", [(0, 0, 1)])
    swarm.pilot.go_to([(3, 0, 1)])
    for corners in (SQUARE, SQUARE[:0]):
        swarm.pilot.use_fence(corners)
    swarm.pilot.go_to([(3, 0, 1)])
    swarm.run(0.1)
    assert swarm.last.goals.tolist() == [[3, 0, 1]]


@pytest.mark.parametrize("said", [{}, {0: OperatorInput(estop=True)}])
def test_a_stop_lands_a_drone_that_something_else_has_launched(said):
    swarm = Swarm("swarm-velocity", PADS[:1])
    swarm.pilot.stop()
    swarm.run(0.5)
    swarm.simulator.takeoff(0)
    assert swarm.run(3)[-1, 0, 2] > 0.4
    if not said:
        swarm.pilot.stop()
    assert swarm.run(4, said)[-1, 0, 2] < 0.05


def test_a_start_without_readings_lapses():
    swarm = Swarm("swarm-velocity", PADS[:1])
    swarm.run(3, spoil=lambda readings: without(readings, 0))
    assert swarm.run(3)[..., 2].max() < 0.05


def test_it_does_not_take_off_under_a_table():
    swarm = Swarm("swarm-velocity", PADS, hall(Box(-1, 0, 0, 1, 1, 0.45, 0.5)))
    assert swarm.run(3)[:, 0, 2].max() < 0.05 < swarm.positions[1, 2]
    assert "no room to take off" in swarm.last.status()["help"]


@pytest.mark.parametrize("silent", ["swarm/states", "the lower drone"])
def test_a_stack_lands_apart_even_without_news(silent):
    def spoil(readings):
        return without(readings, 0) if "lower" in silent else replace(readings, broadcast=None)

    swarm = Swarm("classical", [(0, 0, 0.8), (0, 0, 1.8)])
    swarm.run(1)
    swarm.run(1, spoil=spoil)
    swarm.pilot.stop()
    assert swarm.run(7, spoil=spoil)[-1, :, 2].max() < 0.05
    assert math.dist(*swarm.positions) > 0.25


def test_it_does_not_land_on_an_edge():
    swarm = Swarm("classical", [(0.51, 0, 2.3)], hall(Box(0, 0, 0, 1, 1, 0, 1.8)))
    swarm.run(0.5)
    swarm.pilot.stop()
    heights = swarm.run(7)[:, 0, 2]
    assert heights[-1] < 0.05
    assert -np.diff(heights).min() / swarm.pilot.period < 0.7


def test_an_emergency_stop_lands_a_stack_apart_and_latches():
    swarm = Swarm("swarm-velocity", [(0, 0, 0.8), (0, 0, 1.4)])
    swarm.run(1)
    trails = swarm.run(6, dict.fromkeys((0, 1), OperatorInput(estop=True)))
    assert trails[-1, :, 2].max() < 0.05
    assert np.linalg.norm(trails[:, 0] - trails[:, 1], axis=1).min() > 0.2
    with pytest.raises(AlightError, match="emergency stop is held"):
        swarm.pilot.start()


@pytest.mark.parametrize("request_", ["land", "emergency"])
def test_a_drone_that_its_plant_brought_down_is_stopped_and_starts_again(request_):
    swarm = Swarm("swarm-velocity", [(0, 0, 0.4)])
    swarm.run(1)
    getattr(swarm.simulator, request_)(0)
    swarm.run(4)
    assert "it has come down" in swarm.last.reasons[0]
    swarm.pilot.start()
    swarm.run(4)
    assert list(swarm.last.drivers) == ["policy"]
    assert swarm.positions[0, 2] > 0.3


def test_a_low_battery_lands_that_drone():
    swarm = Swarm("swarm-velocity", [(0, 0, 1), (2, 0, 1)])
    swarm.run(1)
    swarm.run(4, spoil=lambda readings: replace(readings, charges=np.array([0.08, 0.5])))
    assert "battery is low" in swarm.last.reasons[0]
    assert swarm.positions[:, 2] == pytest.approx([0.046, 1], abs=0.1)


def test_a_drone_with_no_room_for_a_goal_hovers_and_calls_for_help():
    swarm = Swarm("swarm-velocity", [(0, 0, 1)], picks_goals=True)
    swarm.pilot.use_fence(SQUARE * (2, 0.28))
    swarm.run(4)
    assert swarm.last.calls == [""]
    swarm.run(4)
    assert swarm.last.calls == [NO_PLACE]
    assert swarm.positions[0, 2] > 0.8
    swarm.pilot.use_fence(SQUARE * 2)
    swarm.pilot.start()
    swarm.run(10)
    assert (swarm.last.calls, swarm.last.goal_numbers[0] > 1) == ([""], True)


def test_drones_pick_goals_of_their_own_until_one_is_given():
    swarm = Swarm("swarm-velocity", [(0, 0, 1), (2, 0, 1)], picks_goals=True)
    swarm.run(1)
    swarm.pilot.go_to([(0, 0, 1)], [0])
    swarm.run(25)
    assert swarm.last.goal_numbers[0] == 2 < swarm.last.goal_numbers[1]


@pytest.mark.parametrize("goal", [(9, 0, 1), (0, 0, -1), (0, math.nan, 1), (0, 0)])
def test_a_wrong_goal_is_refused_and_one_in_a_pillar_is_moved_out(goal):
    swarm = Swarm("classical", [(0, 0, 1)], hall(Cylinder(2, 0, 0.3, 0, 3)))
    swarm.pilot.go_to([(1.9, 0, 1)])
    with pytest.raises(AlightError):
        swarm.pilot.go_to([goal])
    swarm.run(0.1)
    assert swarm.last.goals[0] == pytest.approx((1.45, 0, 1))


@each_flyer
def test_a_pilot_of_one_drone_flies_it_as_the_pilot_of_all_does(flyer, crazyflie):
    swarm = Swarm(flyer, [(-1, 0, 1), (1, 0, 1), (0, 0.5, 1)])
    own = SwarmPilot(load_swarm_policy(flyer), crazyflie, hall(), ["cf1"])
    own.start()
    own.go_to([(-1, 0, 1)])
    swarm.pilot.go_to([(1, 0, 1), (-1, 0, 1), (0, -1, 1)])
    commands = []

    def share(readings):
        row = States(*(part[1:2] for part in readings.own))
        alone = replace(readings, own=row, fresh=readings.fresh[1:2], charges=None)
        commands.append(own.step(swarm.simulator.time, alone, {}).commands.values[0])
        return readings

    swarm.run(3, spoil=share)
    expected = [each.commands.values[1] for each in swarm.decisions]
    np.testing.assert_allclose(commands, expected, atol=2e-3)


@pytest.mark.parametrize(
    ("flyer", "change", "cause"),
    [
        ("swarm-rotor", {"motors": {"thrust": 0.3}}, "thrust over weight"),
        ("swarm-velocity", {"radius": 0.2}, "radius"),
        ("nav-jackal", {}, "crazyflie"),
    ],
)
def test_a_policy_that_does_not_fit_is_refused(flyer, change, cause):
    robot = altered(load_robot("crazyflie"), **change)
    with pytest.raises(AlightError, match=cause):
        SwarmPilot(load_swarm_policy(flyer), robot, hall(), ["cf0"])


def test_a_drone_that_lies_on_something_unknown_is_stopped_and_calls_for_help():
    swarm = Swarm("swarm-velocity", [(0, 0, 1), (2, 0, 1)])
    swarm.simulator = simulator_with("fast", swarm.positions, hall(Box(0, 0, 0, 1, 1, 0, 0.6)))
    swarm.run(1)
    swarm.simulator.emergency(0)
    swarm.run(4)
    assert swarm.last.drivers == ["stopped", "policy"]
    assert "does not move as it is told" in swarm.last.calls[0]


@pytest.mark.parametrize(
    "mass",
    [
        pytest.param(0.029, marks=pytest.mark.slow),
        0.033,
        pytest.param(0.036, marks=pytest.mark.slow),
    ],
)
@pytest.mark.thorough
def test_the_rotor_policy_flies_on_the_firmwares_thrust(mass, crazyflie):
    """A full command is 0.12 N, and a motor that is asked for under 0.0128 N is switched off."""
    real = altered(crazyflie, mass=mass, motors={"thrust": 0.12}, battery={"sag": 0.0})
    swarm, goals = Swarm("swarm-rotor", PADS, robot=real, told=crazyflie), [(1, 0, 1), (-1, 0, 1)]
    send = swarm.simulator.send

    def cut_off(commands):
        is_off = (commands.kinds == ROTORS)[:, None] & (commands.values < 0.0128 / 0.12)
        send(Commands(commands.kinds, np.where(is_off, 0.0, commands.values)))

    swarm.simulator.send = cut_off
    swarm.run(3)
    swarm.touched[:] = False
    swarm.pilot.go_to(goals)
    swarm.run(6)
    assert (misses(swarm, goals) < 0.3, swarm.touched.any()) == (True, False)
