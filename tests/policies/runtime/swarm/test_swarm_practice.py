"""A swarm that practises trusts its model only as far as it is right, and learns from contacts."""

import math
from dataclasses import replace

import numpy as np
import pytest

from alight.core.fits import RobotFit
from alight.flight.plant import drone_names
from alight.piloting import COLLISION_MARK, OperatorInput
from alight.readings import Command
from alight.robots import load_robot
from alight.worlds import Box, Cylinder
from alight.worlds.room import Room
from alight_policies.runtime.behaviour import PilotSetup
from alight_policies.runtime.control import Pilot
from alight_policies.runtime.lessons import Lessons, Obstacle
from alight_policies.runtime.policy import load_policy
from alight_policies.runtime.practice import Practice
from alight_policies.runtime.swarm import pace
from alight_policies.runtime.swarm.safety_filter import CAUTIOUS
from flying import Swarm, hall, simulator_with
from support import altered

CRAZYFLIE, POLICY = load_robot("crazyflie"), load_policy("swarm-velocity")
ROOM = Room("lab", (-2, -2, 2, 2), 2.0)
SLUGGISH = {"radio": {"delay": 0.3}, "controller": {"lag": 0.6}}
PILLAR = Cylinder(0, 0, 0.3, 0, 3)


def practising(starts, robot=CRAZYFLIE, room=None, unknown=(), **options):
    """Its pilot is told of a Crazyflie, and of none of the `unknown` obstacles."""
    practice, room = Practice(POLICY, len(starts)), room or hall()
    practice.explores = False
    swarm = Swarm("swarm-velocity", starts, room, robot, CRAZYFLIE, practice=practice, **options)
    if unknown:
        swarm.simulator = simulator_with("fast", starts, replace(room, obstacles=unknown), robot)
    return swarm, practice


def forward(speed):
    return {0: OperatorInput(teleop=Command(speed))}


@pytest.fixture
def no_first_margin(monkeypatch):
    monkeypatch.setattr(pace, "_FIRST_ERROR", 0.0)


@pytest.mark.slow
def test_a_sound_swarm_begins_slowly_and_is_soon_at_full_speed():
    swarm, practice = practising([(-1, 0, 1), (1, 0, 1)], room=ROOM, picks_goals=True)
    assert 0.3 < swarm.speeds(swarm.run(2)).max() < 0.65
    assert swarm.last.reasons == [CAUTIOUS] * 2
    swarm.run(33)
    safety = swarm.pilot.safety
    assert (safety.speed_limit, safety.radius) == (ROOM.speed_limit, CRAZYFLIE.radius)
    assert (practice.learned, practice.lessons, swarm.touched.any()) == ({}, Lessons(), False)


def test_hovering_earns_no_speed():
    swarm, _ = practising([(0, 0, 1)])
    swarm.run(4)
    assert (swarm.pilot.safety.speed_limit < 0.45, swarm.last.reasons) == (True, [CAUTIOUS])


@pytest.mark.slow
def test_a_wrong_model_keeps_it_slow_until_a_fit_comes():
    starts, robot = [(-1, 0, 1), (1, 0, 1), (0, 1, 1), (0, -1, 1)], altered(CRAZYFLIE, **SLUGGISH)
    swarm, practice = practising(starts, robot, ROOM, picks_goals=True)
    swarm.run(40)
    safety = swarm.pilot.safety
    assert (safety.speed_limit < 1, safety.radius > CRAZYFLIE.radius + 0.05) == (True, True)
    practice.fit = RobotFit(changes=SLUGGISH, seconds=40)
    swarm.run(30)
    assert (safety.speed_limit > 1.2, swarm.touched.any()) == (True, False)
    assert not any("stopped" in each.drivers for each in swarm.decisions)


def test_a_model_raises_no_speed_limit():
    swarm = Swarm("swarm-velocity", [(-3, 0, 1)], told=altered(CRAZYFLIE, limits={"speed": 0.5}))
    swarm.pilot.use_model(CRAZYFLIE)
    assert 0.4 < swarm.speeds(swarm.run(2, forward(2))).max() < 0.65


@pytest.mark.parametrize(
    ("radius", "drones", "learned"), [(0.16, 2, 0.16), (0.046, 2, None), (0.16, 1, None)]
)
def test_drones_that_stand_on_the_floor_show_their_radius(radius, drones, learned):
    starts = [(x, 0, radius) for x in range(drones)]
    swarm, practice = practising(starts, altered(CRAZYFLIE, radius=radius))
    swarm.run(0.4)
    assert practice.learned.get("radius") == pytest.approx(learned, abs=0.015)


def test_drones_too_close_for_the_height_at_which_they_stand_are_on_a_platform():
    starts, platform = [(0, 0, 0.25), (0.2, 0, 0.25)], Box(0, 0, 0, 1, 1, 0, 0.204)
    swarm, practice = practising(starts, unknown=(platform,))
    swarm.run(0.2)
    assert practice.learned == {}


@pytest.mark.parametrize("starts", [[(3.2, 0, 1)], [(0, 0, 1), (1, 0, 1)]], ids=["wall", "drone"])
@pytest.mark.usefixtures("no_first_margin")
def test_a_contact_with_what_is_known_shows_the_radius(starts):
    swarm, practice = practising(starts, altered(CRAZYFLIE, radius=0.28))
    swarm.run(
        3, dict.fromkeys(range(len(starts)), OperatorInput(teleop=Command(1e-3))) | forward(1)
    )
    assert practice.learned["radius"] == pytest.approx(0.28, abs=0.015)
    swarm.touched[:] = False
    swarm.run(2, forward(1))
    assert (swarm.touched.any(), practice.lessons.obstacles) == (False, ())


def test_one_contact_keeps_all_drones_from_an_unknown_pillar():
    swarm, practice = practising([(-0.9, 0, 1), (0, -3, 2)], unknown=(PILLAR,))
    swarm.pilot.go_to([(1.2, 0, 1)], [0])
    swarm.run(3)
    (found,) = practice.lessons.obstacles
    assert (math.dist(found.centre, (0, 0)) < 0.15, practice.learned) == (True, {})
    assert swarm.last.statuses[0].extra["lessons"] == "1 spot to keep away from"
    swarm.touched[:] = False
    swarm.pilot.go_to([(0, 1.2, 2)], [1])
    swarm.run(10)
    assert np.abs(swarm.positions - [(1.2, 0, 1), (0, 1.2, 2)]).max() < 0.2
    assert not swarm.touched.any()


def test_a_mark_tells_of_a_contact_that_was_too_gentle_to_feel():
    swarm, practice = practising([(-0.42, 0, 1)], unknown=(PILLAR,))
    while not swarm.touched.any():
        swarm.run(0.2, forward(0.06))
    swarm.run(0.4, forward(0.06))
    assert practice.lessons.obstacles == ()
    swarm.run(0.04, {0: OperatorInput(teleop=Command(0.06), mark=COLLISION_MARK)})
    swarm.run(0.4, forward(0.06))
    (found,) = practice.lessons.obstacles
    assert math.dist(found.centre, (0, 0)) < 0.2


@pytest.mark.parametrize("steps", [1, 3])
@pytest.mark.parametrize("size", [0.3, 0.7, 3.0])
def test_a_spike_in_the_velocity_is_no_contact(size, steps):
    def spiked(readings):
        own = readings.own._replace(velocities=readings.own.velocities - (size, 0, 0))
        return replace(readings, own=own)

    swarm, practice = practising([(0, 0, 1)])
    swarm.run(0.8, forward(0.4))
    swarm.run(0.04 * steps, forward(0.4), spiked)
    swarm.run(0.4, forward(0.4))
    assert practice.lessons.obstacles == ()


@pytest.mark.parametrize(("start", "is_known"), [(-1.3, False), (3.2, True)])
@pytest.mark.usefixtures("no_first_margin")
def test_three_takeovers_mark_a_place_unless_something_known_explains_them(start, is_known):
    swarm, practice = practising([(start, 0, 1)])
    swarm.pilot.go_to([(3.9, 0, 1)])
    for _ in range(3):
        assert practice.lessons.obstacles == ()
        swarm.pilot.start()
        swarm.run(1.2)
        taken_at = swarm.positions[0, 0]
        while swarm.positions[0, 0] > start + 0.15:
            swarm.run(0.08, forward(-0.5))
    ahead = [each.centre[0] - taken_at for each in practice.lessons.obstacles if each.guessed]
    assert ahead == ([] if is_known else [pytest.approx(0.5, abs=0.25)])


def test_a_deployed_swarm_keeps_away_from_what_practice_has_found():
    swarm = Swarm("swarm-velocity", [(-1.5, 0, 1)], hall(PILLAR))
    lessons = Lessons(obstacles=(Obstacle(centre=(0, 0), radius=0.35),))
    swarm.pilot = Pilot(PilotSetup(POLICY, CRAZYFLIE, drone_names(1), lessons=lessons), room=hall())
    swarm.pilot.start()
    swarm.pilot.behaviour.go_to([(1.5, 0, 1)])
    swarm.run(4)
    assert (swarm.positions[0, 0] > 1.3, swarm.touched.any()) == (True, False)


def test_a_weak_drone_keeps_further_from_the_wall_that_the_wind_blows_it_towards():
    robot = altered(CRAZYFLIE, air={"wind": (1, 0)}, limits={"tilt": 0.09})
    swarm = Swarm("classical", [(3, 0, 1), (-3, 0, 1)], robot=robot)
    trails = swarm.run(8, forward(0.5) | {1: OperatorInput(teleop=Command(-0.5))})
    downwind, upwind = 4 - np.abs(trails[100:, :, 0]).mean(axis=0)
    assert (downwind > upwind + 0.1, swarm.touched.any()) == (True, False)
    assert swarm.last.drivers == ["operator"] * 2
