"""The safety stage of a practising ground robot, whose file may be badly wrong."""

from collections import deque

import numpy as np
import pytest

from alight.core.fits import RobotFit
from alight.geometry import Pose
from alight.plant import PlantSetup, make_simulator
from alight.readings import STOP, Command, Odometry
from alight.robots import load_robot
from alight.robots.loading import changed
from alight_policies.runtime.nav.caution.pace import Caution
from alight_policies.runtime.nav.motion import CommandLog, Drivetrain, Motion
from alight_policies.runtime.nav.safety_filter import CAUTIOUS
from alight_policies.runtime.policy import load_policy
from alight_policies.runtime.practice import Practice
from support import Drive, Holds, altered, hold, room, speeds, touches

JACKAL = load_robot("jackal")
STOP_AND_GO = ([0.6] * 12 + [0.0] * 12) + ([1.2] * 22 + [0.0] * 22)


class Wheels:
    """They answer in a straight line, at 10 Hz, and Caution watches."""

    def __init__(self):
        self.sent, self.now, self.speed = CommandLog(), 0.0, 0.0
        self.caution, self.random = Caution(JACKAL, self.sent, True), np.random.default_rng(0)

    def drive(self, told, speeding_up=3.0, braking=3.0):
        """Returns the braking that is then relied on."""
        for speed in told:
            self.sent.add(self.now, Command(speed))
            for _ in range(10):
                change = (speed - self.speed) * 0.15
                self.speed += np.clip(change, -braking / 100, speeding_up / 100)
            self.now += 0.1
            measured = self.speed * self.random.normal(1, 0.02)
            self.caution.add(self.now, Odometry.planar(self.now, Pose(), measured, 0.0, "odom"))
        self.caution.conclude(Motion(STOP, self.now, (0.0, 0.08)))
        return self.caution.drivetrains[1].braking.forward


def practising(changes, half=3.0, **options):
    practice = Practice(load_policy("nav-jackal"))
    world, true = room(half=half), changed(JACKAL, changes)
    return Drive(world, JACKAL, simulated=true, practice=practice, **options), practice


def test_braking_that_was_never_seen_is_not_relied_on():
    wheels = Wheels()
    assert wheels.drive([0.0] * 3 + [0.6] * 100) < 0.6
    assert wheels.caution.top_speed <= 0.6
    assert wheels.drive(STOP_AND_GO) == pytest.approx(2.1)
    assert wheels.caution.top_speed == JACKAL.limits.speed


@pytest.mark.parametrize("braking", [0.6, 1.0, 1.6])
def test_a_strong_motor_vouches_nothing_for_the_brakes(braking):
    assert 0.6 * braking < Wheels().drive(STOP_AND_GO, braking=braking) < braking


def test_a_load_shows_before_the_first_stop_with_it_and_its_fit_restores_the_speed():
    wheels = Wheels()
    wheels.drive(STOP_AND_GO)
    assert wheels.drive([2.0] * 10, speeding_up=0.6) < 0.6
    assert wheels.caution.top_speed < 1.4
    wheels.caution.use_model(altered(JACKAL, limits={"acceleration": 0.6}))
    wheels.drive([0.0] * 15 + STOP_AND_GO, 0.6, 0.6)
    assert wheels.caution.top_speed == JACKAL.limits.speed


def test_an_operator_cannot_crash_a_robot_whose_file_is_badly_wrong():
    wrong = {"dynamics": {"delay": 0.5, "lag": 0.5}, "limits": {"acceleration": 0.6}}
    moments = practising(wrong, start=(-2, 0, 0))[0].run(14, Holds(2.0))
    assert (touches(moments), 0.5 < speeds(moments).max() < 1.3) == (False, True)
    assert CAUTIOUS in {each.decision.reason for each in moments}
    assert not any(each.decision.help for each in moments)


def test_a_fitted_lidar_replaces_the_turn_that_the_pilot_found():
    mount = {"lidar": {"yaw": 0.3, "x": 0.15}}
    drive, practice = practising(mount, start=(-2, 0, 0))
    drive.run(4, Holds(0.5))
    sensors = drive.pilot.behaviour.sensors
    assert sensors.scans.turn == pytest.approx(0.3, abs=0.1)
    practice.fit = RobotFit(changes=mount, seconds=4)
    moments = drive.run(2, Holds(0.5))
    assert (sensors.scans.turn, sensors.scans.remounts) == (0.0, 2)
    assert speeds(moments).min() > 0.45
    assert not any(each.decision.statuses[0].warning for each in moments)
    seen = moments[-1].truth.state.pose.to_parent(sensors.obstacles(10.0))
    assert np.median(np.abs(np.abs(seen).max(axis=1) - 2.95)) < 0.02


def test_wheels_that_a_fit_can_explain_are_no_fault_in_practice():
    slipping = {"dynamics": {"slip": 0.3}}
    drive, practice = practising(slipping, start=(-2.4, 0, 0))
    moments, agreement = drive.run(8, Holds(0.6)), drive.pilot.behaviour.sensors.scans.agreement
    assert not any(each.decision.help for each in moments)
    assert agreement.scale == pytest.approx(0.7, abs=0.05)
    practice.fit = RobotFit(changes=slipping, seconds=8)
    drive.run(0.2, Holds(0.6))
    assert agreement.scale == pytest.approx(1.0, abs=0.07)


def test_a_model_never_raises_the_stated_top_speed():
    drive = Drive(room(half=6), altered(JACKAL, limits={"speed": 1.2}), start=(-5, 0, 0))
    drive.pilot.use_model(JACKAL)
    assert max(each.decision.commands.forward for each in drive.run(3, Holds(2.0))) == 1.2


@pytest.mark.parametrize("gyro", [False, True])
def test_the_forecast_bends_as_unequal_wheels_do(gyro):
    worn = altered(JACKAL, dynamics={"wheel_scale": (0.85, 1.05), "skid": 0.0}, gyro=gyro)
    simulator, told = make_simulator("fast", PlantSetup(worn, room(half=20))), Command(1.0, 0.3)
    readings, before, _ = hold(simulator, told, 2.0)
    move = before.state.pose.inverse().compose(hold(simulator, told, 1.5)[1].state.pose)
    end = Drivetrain.nominal(worn).play(readings.odom.velocity, [(1.5, told)])[-1]
    assert end[1:4] == pytest.approx(move, abs=0.02)


def test_a_practising_robot_still_stands_for_readings_that_are_far_too_late():
    drive, queue = practising({})[0], deque(maxlen=16)

    def delays(time, readings):
        queue.append((readings.odom, readings.scan))
        readings.odom, readings.scan = queue[0]

    moments = drive.run(3, Holds(0.0), spoil=delays)
    for turn in (0.5, -0.5, 0.0, -0.8):
        moments += drive.run(2.5, Holds(2.0, turn), spoil=delays)
    assert "late" in moments[-1].decision.help
    assert (speeds(moments).max() < 0.2, abs(speeds(moments)[-1]) < 0.01) == (True, True)
