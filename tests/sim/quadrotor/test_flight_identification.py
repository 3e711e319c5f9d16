"""Live identification of a swarm, which a script flies about in the `fast` plant."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from alight.core import messages
from alight.flight.plant import SwarmSetup, make_swarm_simulator
from alight.flight.states import VELOCITY, Commands
from alight.recording import cdr
from alight.recording.mcap_file import Entry
from alight.recording.reader import RecordedStep
from alight.robots.loading import changed, load_robot
from alight.worlds.room import load_room
from alight_sim.quadrotor.identification import SwarmIdentifier
from support import ROOT, altered

ODOM, PERIOD = messages.READING_TYPES["odom"], 0.04


def flown(true, seconds=12, speed=0.5, room="30x30x10", height=5.0, heard=1, seed=500, drones=4):
    """Recorded steps. The drones hear their commands multiplied by `heard`."""
    rng, setup = np.random.default_rng(seed), SwarmSetup(true, load_room(room, 0), drones, True)
    left, near, right, far = setup.room.bounds
    xs, yaws = np.linspace(left, right, drones + 2)[1:-1], rng.uniform(-3, 3, drones)
    values, kinds, steps = np.zeros((drones, 4)), np.full(drones, VELOCITY), []
    with closing(make_swarm_simulator("fast", setup)) as swarm:
        swarm.reset(np.column_stack([xs, 0 * xs + (near + far) / 2, 0 * xs + height, yaws]), seed)
        for _ in range(round(seconds / PERIOD)):
            own, now = swarm.advance(PERIOD).own, swarm.time
            wishes = speed * rng.uniform(-1, 1, (drones, 4)) * (1, 1, 0.6, 0)
            wishes[:, 2] += 0.2 * (height - own.positions[:, 2])
            values = np.where(rng.random((drones, 1)) < 0.06, wishes, values)
            swarm.send(Commands(kinds, values * heard))
            entries, statuses = {}, {}
            for name, odom, command in zip(swarm.names, own.odometries(now), values, strict=True):
                data = cdr.serialise(ODOM, messages.odometry_fields(odom))
                entries[f"{name}/odom"] = Entry(f"/{name}/odom", ODOM, 0, data)
                entries[f"{name}/cmd_vel"] = None
                statuses[name] = {"driver": "policy", "command": command.tolist()}
            steps.append(RecordedStep(0, now, {"drones": statuses}, entries))
    return steps


def fitted(robot, steps, identifier=None):
    identifier = identifier or SwarmIdentifier(robot)
    for step in steps:
        identifier.add(step)
    return identifier.fit()


def test_a_sound_swarm_has_no_findings_though_it_runs_into_walls(crazyflie):
    fit = fitted(crazyflie, flown(crazyflie, 20, 0.7, "3x3x2", 1.0))
    assert (fit.findings, changed(crazyflie, fit.changes)) == ((), crazyflie)


def test_a_late_radio_is_found_and_nothing_else(crazyflie):
    steps = flown(altered(crazyflie, radio={"delay": 0.39}))
    assert fitted(crazyflie, steps[:40]) is None
    fit = fitted(crazyflie, steps)
    found = changed(crazyflie, fit.changes)
    assert found.radio.delay == pytest.approx(0.39, abs=0.015)
    assert (
        found.randomise.radio_delay[0] < 0.39 / found.radio.delay < found.randomise.radio_delay[1]
    )
    assert (len(fit.findings), fit.warnings, found.limits) == (1, (), crazyflie.limits)
    assert fit.seconds == pytest.approx(12, abs=0.1)


def test_a_cage_in_a_breeze_is_found_and_forgotten_only_once_it_is_off(crazyflie):
    caged, identifier = load_robot(ROOT / "benchmarks/gaps/caged.yaml"), SwarmIdentifier(crazyflie)
    found = changed(crazyflie, fitted(crazyflie, flown(caged, 16), identifier).changes)
    assert found.limits.tilt == pytest.approx(0.09, abs=0.01)
    assert found.air.wind == pytest.approx((1, 0), abs=0.5)
    hovering = flown(caged, 8, speed=0)
    restarts = (replace(step, part=part) for part in range(1, 10) for step in hovering)
    assert changed(crazyflie, fitted(crazyflie, restarts, identifier).changes).limits.tilt < 0.11
    freed = [replace(step, part=10) for step in flown(crazyflie, 8, speed=1)] * 8
    assert changed(crazyflie, fitted(crazyflie, freed, identifier).changes).limits.tilt > 0.4


def test_a_soft_controller_and_weak_motors_are_found_once_they_are_tried(crazyflie):
    exact = {"thrust_to_weight": (1, 1), "charge": (1, 1)}
    true = altered(crazyflie, mass=0.048, controller={"lag": 0.5}, randomise=exact)
    found = changed(crazyflie, fitted(crazyflie, flown(true, 16, speed=1.2)).changes)
    assert found.controller.lag == pytest.approx(0.5, rel=0.12)
    assert found.thrust_to_weight == pytest.approx(true.thrust_to_weight, rel=0.1)


def test_drones_that_fly_otherwise_than_told_get_a_warning_and_no_fit(crazyflie):
    fit = fitted(crazyflie, flown(crazyflie, heard=np.array([-1, 1, 1, 1])))
    assert fit.findings == ()
    assert "headings" in fit.warnings[0]
