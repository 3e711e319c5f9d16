"""The safety filter in a swarm's training must do what its pilot's does."""

from types import SimpleNamespace

import numpy as np
import pytest

from alight.flight.states import States
from alight.quadrotor import braking
from alight.quadrotor.airspace import Airspace
from alight.quadrotor.bounds import BOLD
from alight.quadrotor.motion import Course, Motion
from alight.quadrotor.planes import FAR, Others
from alight.quadrotor.rotations import from_heading, heading_of
from alight.quadrotor.vectors import components
from alight.tasks.swarm.scenarios import plan_flight
from alight.tasks.swarm.task import SwarmTask
from alight.worlds.room import load_room
from alight_policies.runtime.swarm.foresight import Foresight
from alight_policies.runtime.swarm.surroundings import bounds_of
from alight_sim.quadrotor.fast.records import LANES
from alight_sim.swarm.environment import SwarmEnvironment
from support import altered

DRONES, ROOM = 4, load_room("5x5x2", 0.2)


def reckless(robot, steps, safety_filter, hold=1):
    """Yields the environment, and the actions that it is about to take: straight on, fast."""
    rng = np.random.default_rng(0)
    flights = [plan_flight("own", ROOM, DRONES, rng) for _ in range(8)]
    options = {"hold": hold, "flights": flights, "safety_filter": safety_filter, "replay": False}
    environment = SwarmEnvironment(SwarmTask(robot), robot, DRONES * LANES, 0, **options)
    actions = rng.uniform(-0.6, 0.6, (DRONES * LANES, 3)).astype(np.float32)
    for _ in range(steps):
        yield environment, actions
        environment.step(actions)


def sent_by_the_pilot(robot, environment, actions, lane):
    (block,), drones = environment.fleet.blocks, environment.fleet.drones
    slot = (block["clock"]["tick"] - block["clock"]["sensor_delay"]) % block["clock"]["history"]
    own = States(
        drones["sensed_positions"][:, slot, :, lane],
        drones["sensed_orientation"][..., lane],
        drones["sensed_velocities"][:, slot, :, lane],
        drones["sensed_rates"][..., lane],
    )
    foresight, none = Foresight(motion := Motion.of(robot), DRONES), np.zeros(DRONES)
    foresight.sent[1 : len(environment.safety.sent) + 1] = environment.safety.sent[:, lane::LANES]
    course = foresight.course(own, none, none)
    echo = Course(drones["heard_position"][..., lane], drones["heard_velocity"][..., lane])
    positions = np.where(np.eye(DRONES, dtype=bool)[..., None], FAR, echo.positions)
    unseen = np.full((DRONES, DRONES), motion.delay + robot.radio.delay + 0.5 / robot.radio.rate)
    sensors = SimpleNamespace(
        foresight=foresight, doubts=none, shadows=foresight.straying.shadows, columns={}
    )
    ahead, limit = (course, Others(positions, echo.velocities, echo, unseen)), ROOM.speed_limit
    size = np.tile(BOLD, (DRONES, 1)), robot.radius, limit
    bounds = bounds_of(sensors, Airspace.of(ROOM), ahead, *size, none > 0)
    asked = components(SwarmTask(robot).velocities_of(actions[lane::LANES], limit))
    wanted = np.column_stack(from_heading(heading_of(components(own.orientations)), asked))
    return wanted, braking.restrain(motion, course, bounds, wanted)


@pytest.mark.parametrize("changes", [{}, {"radio": {"delay": 0.3}, "radius": 0.12}])
def test_what_passes_is_what_the_pilot_would_send(crazyflie, changes):
    robot, expected, misses, corrections = altered(crazyflie, **changes), {}, [], []
    for number, (environment, actions) in enumerate(reckless(robot, 50, True)):
        is_new = environment.current.terminated | environment.current.truncated
        for lane, (wanted, sent) in expected.items():
            passed, goes_on = environment.safety.sent[0, lane::LANES], ~is_new[lane::LANES]
            misses += np.linalg.norm(passed - sent, axis=1)[goes_on].tolist()
            corrections += np.linalg.norm(wanted - sent, axis=1).tolist()
        lanes = number % LANES, (number + 11) % LANES
        expected = {x: sent_by_the_pilot(robot, environment, actions, x) for x in lanes}
    assert np.mean(np.array(corrections) > 0.1) > 0.2
    assert np.mean(np.array(misses) < 0.01) > 0.95  # It heeds only the nearest things.


def test_it_keeps_reckless_drones_from_crashing(crazyflie):
    crashes = [
        sum(each.current.terminated.sum() for each, _ in reckless(crazyflie, 50, is_on, hold=2))
        for is_on in (False, True)
    ]
    assert crashes[1] < crashes[0] / 10


def test_the_other_rooms_fly_as_without_it(crazyflie):
    flights = [plan_flight("own", ROOM, DRONES, np.random.default_rng(0))]
    actions, seen = np.full((2 * DRONES * LANES, 3), 0.5, np.float32), []
    for share in (0, 0.5):
        options = {"flights": flights, "safety_filter": share}
        environment = SwarmEnvironment(SwarmTask(crazyflie), crazyflie, len(actions), 0, **options)
        environment.restart(np.random.default_rng(0))
        seen.append([environment.step(actions) for _ in range(10)][-1].observation)
    filtered, others = np.split((seen[0] != seen[1]).any(axis=1), 2)
    assert (filtered.any(), others.any()) == (True, False)
