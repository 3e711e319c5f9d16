"""Identifying a ground robot from steps that a simulator gave for scripted commands."""

import math
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from alight.core import messages
from alight.core.family import family_of
from alight.geometry import Pose
from alight.ground.recent_drive import RecentDrive
from alight.plant import PlantSetup, make_simulator
from alight.readings import STOP, Command
from alight.recording import cdr
from alight.recording.mcap_file import Entry
from alight.recording.reader import RecordedStep
from alight.robots import load_robot
from alight.robots.loading import changed
from alight.worlds import Box, Cylinder
from alight_sim.ground.identification import identify_ground
from support import reading_fields, room

ROOM = room(Box(3.2, 3.0, 0.4, 0.8, 0.5), Cylinder(-3.3, -2.8, 0.3), half=4.0)
ROBOT = changed(load_robot("diffbot"), {"lidar": {"beams": 180}})
KEYS = [(1, 0), (0, 1), (1, 0.6), (0, 0), (-0.5, 0), (0, -1), (0.5, 0.8), (0, 1), (1, -0.3), (0, 1)]


def keyed(time, speed=0.5):
    forward, turn = KEYS[int(time / 1.3) % len(KEYS)]
    return Command(speed * forward, 1.5 * turn)


def gentle(time):
    return Command(0.2 * math.sin(0.8 * time), 0.5 * math.sin(0.5 * time))


def steps(true, seconds, told=keyed, obeyed=None, plant="fast", start=0.0, meddle=None):
    """`told` and `obeyed` give the command at each time, as recorded and as the base gets it."""
    types = messages.READING_TYPES | {"cmd_vel": messages.TWIST_STAMPED}
    with closing(make_simulator(plant, PlantSetup(true, ROOM))) as simulator:
        simulator.reset([Pose()], 500)
        for _ in range(round(10 * seconds)):
            (readings,), now = simulator.advance(0.1), simulator.time
            if meddle:
                meddle(now, simulator, readings)
            simulator.send((obeyed or told)(now))
            fields = reading_fields(readings)
            fields["cmd_vel"] = messages.stamped_twist_fields(told(now), now)
            entries = {
                x: Entry(x, types[x], 0, cdr.serialise(types[x], y)) for x, y in fields.items()
            }
            yield RecordedStep(0, start + now, {"command": list(told(now))}, entries)


def identifier_of(recorded, robot=ROBOT):
    identifier = family_of(robot).tools().identifier(robot)
    for step in recorded:
        identifier.add(step)
    return identifier


def log_of(recorded):
    drive = RecentDrive(1000)
    for step in recorded:
        drive.add(step)
    return drive.log()


def test_no_fit_comes_before_the_robot_has_moved():
    assert identifier_of([]).fit() is None
    assert identifier_of(steps(ROBOT, 10, told=lambda time: STOP)).fit() is None
    assert identifier_of(steps(ROBOT, 10, obeyed=lambda time: STOP)).fit() is None


def test_a_gentle_drive_leaves_the_limits_as_stated():
    true = changed(ROBOT, {"limits": {"speed": 0.3, "acceleration": 0.6}})
    fit = identifier_of(steps(true, 15, gentle)).fit()
    assert (fit.findings, fit.warnings) == ((), ())
    assert changed(ROBOT, fit.changes).limits == ROBOT.limits
    assert fit.seconds == pytest.approx(15, abs=0.2)


def test_gaps_are_found_and_put_in_words():
    gaps = {
        "dynamics": {"delay": 0.3, "wheel_scale": (0.95, 1.05)},
        "limits": {"acceleration": 0.6, "speed": 0.38},
        "lidar": {"x": 0.1, "yaw": -0.7},
    }
    fit = identifier_of(steps(changed(ROBOT, gaps), 25)).fit()
    assert fit.findings == (
        "it obeys 0.30 s late, and its file says 0.06",
        "it brakes half as hard as its file says",
        "it goes no faster than 0.38 m/s, and its file says 0.5",
        "it pulls to the left, as if that wheel were 10% smaller",
        "its lidar is turned 40 degrees to the right",
        "its lidar sits 10 cm further forward than its file says",
    )
    fitted = changed(ROBOT, fit.changes)
    for section, values in gaps.items():
        for key, value in values.items():
            assert getattr(getattr(fitted, section), key) == pytest.approx(value, abs=0.015)
    assert fitted.randomise.delay < ROBOT.randomise.delay


def test_a_limit_is_kept_while_it_is_not_reached_and_dropped_once_it_is_exceeded(monkeypatch):
    monkeypatch.setattr("alight_sim.ground.identification.live._WINDOW_SECONDS", 15.0)
    weak, identifier = changed(ROBOT, {"limits": {"acceleration": 0.4}}), identifier_of([])
    found = []
    for part, (true, told) in enumerate([(weak, keyed), (weak, gentle), (ROBOT, keyed)]):
        for step in steps(true, 16, told):
            identifier.add(replace(step, part=part))
        fit = identifier.fit()
        found.append((fit.changes["limits"]["acceleration"], len(fit.findings)))
    assert np.ravel(found) == pytest.approx([0.4, 1, 0.4, 1, 1.2, 0], abs=0.03)


def test_stalls_and_pushes_are_no_findings():
    def push(now, simulator, readings):
        if 14 < now % 16 < 14.5:
            simulator._body["x"] += 0.04
            simulator._body["yaw"] += 0.1

    def held(time):
        return STOP if 5 < time % 12 < 7.5 else keyed(time)

    fit = identifier_of(steps(ROBOT, 35, obeyed=held, meddle=push)).fit()
    assert (fit.findings, fit.warnings) == ((), ())
    assert fit.changes["dynamics"]["wheel_scale"] == pytest.approx([1, 1], abs=0.015)


def test_without_scans_the_drive_is_still_fitted():
    def blind(now, simulator, readings):
        readings.scan = None

    fit = identifier_of(steps(changed(ROBOT, {"dynamics": {"delay": 0.2}}), 12, meddle=blind)).fit()
    assert fit.changes["dynamics"].keys() == {"delay", "lag"}
    assert fit.changes["dynamics"]["delay"] == 0.2


def test_the_recent_drive_is_bounded_and_a_wait_pushes_nothing_out():
    drive = RecentDrive(10)
    for step in steps(ROBOT, 40, lambda time: keyed(time) if time < 20 else STOP):
        drive.add(step)
    log = drive.log()
    assert len(log.odometry) == pytest.approx(100, abs=2)
    assert len(log.scans) == len(log.scan_times) == pytest.approx(80, abs=2)
    assert log.commands[:, 1:].any(axis=1).sum() > 50


def test_a_capped_base_with_stale_odometry_does_not_pass_for_small_wheels():
    true = changed(
        ROBOT, {"limits": {"speed": 0.3, "turn_rate": 2}, "lidar": {"rate": 5, "beams": 200}}
    )
    log = log_of(
        steps(true, 40, lambda time: keyed(time)._replace(forward=0.5 * (keyed(time)[0] > 0.4)))
    )
    log.odometry[1::2, 1:] = log.odometry[::2, 1:]
    found = identify_ground(log, ROBOT)
    truth = {"wheel_radius_left": 0.0325, "track": 0.28, "speed": 0.3, "lidar_rate": 5}
    for name, value in truth.items():
        assert abs(found.parameters[name] - value) <= found.errors[name] < 0.04 * value
    assert (found.changes["lidar"]["beams"], found.warnings) == (200, ())


def test_a_base_that_goes_slower_than_it_is_told_is_named():
    found = identify_ground(
        log_of(steps(ROBOT, 30, obeyed=lambda t: Command(*np.multiply(keyed(t), 0.7)))), ROBOT
    )
    assert found.parameters["wheel_radius_left"] == pytest.approx(0.0325, rel=0.02)
    assert "goes at 70% of the speed" in found.warnings[0]
    assert "speed" in found.untold


def test_commands_of_another_robot_are_named_and_leave_the_dynamics_alone():
    fit = identifier_of(steps(ROBOT, 20, obeyed=lambda time: keyed(1.7 * time + 4))).fit()
    assert "does not follow the commands" in fit.warnings[0]
    assert (fit.findings, "limits" in fit.changes) == ((), False)


def test_a_lidar_that_is_upside_down_is_named():
    fit = identifier_of(steps(changed(ROBOT, {"lidar": {"upside_down": True}}), 20)).fit()
    assert "upside_down" in fit.warnings[0]
    assert fit.findings == ()


@pytest.mark.slow
def test_sliding_tyres_do_not_pass_for_other_wheels():
    jackal = load_robot("jackal")
    recorded = steps(jackal, 40, lambda time: keyed(time, 1.2), plant="pybullet")
    fit = identifier_of(recorded, jackal).fit()
    assert (fit.findings, fit.warnings) == ((), ())
    assert fit.changes["dynamics"]["wheel_scale"] == pytest.approx([1, 1], abs=0.01)
