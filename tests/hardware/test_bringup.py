"""`alight check` names each fault that is injected, and its lines mend it."""

import math
from contextlib import closing
from dataclasses import replace

import pytest
import yaml

from alight.core.checks import lines_of
from alight.errors import AlightError
from alight.geometry import Pose
from alight.plant import PlantSetup, make_simulator
from alight.readings import STOP
from alight.robots import load_robot
from alight.worlds import Box, Cylinder
from alight_hardware.ground.bringup import moving, standing
from alight_hardware.ground.bringup.diagnosis import Witness, diagnose
from alight_hardware.ground.bringup.watching import watch
from alight_sim.ground.fast.plant import FastPlant
from emulating import PAIRS, emulated, fitted
from support import altered, room

ROBOT = fitted("arduino", "ld19")
WORLD = room(Box(1.9, 1.2, 0.4, 0.5, 0.8), Cylinder(-1.5, 1.6, 0.2), half=2.6)


class Watching:
    """A plant with a person beside it, who sees the truth."""

    def __init__(self, plant):
        self.plant, self.send, self.velocities = plant, plant.send, []

    @property
    def time(self):
        return self.plant.time

    def advance(self, seconds):
        self.velocities.append(self.plant.truth()[0].state.velocity)
        return self.plant.advance(seconds)

    def tell(self):
        first = next(each.forward for each in self.velocities if abs(each.forward) > 0.05)
        return Witness(first > 0, sum(each.turn for each in self.velocities) > 0)


def check(plant, robot, is_watched=True):
    with closing(plant):
        plant = Watching(plant)
        watched = watch(plant, (None, standing.SECONDS))
        moving.check_room(watched.scans[-1][1], robot)
        moves = moving.move(plant, robot)
    ask = plant.tell if is_watched else lambda: None
    findings = standing.static_checks(watched, robot) + diagnose(moves, robot, ask, False)
    return [each.fault for each in findings if each.fault], lines_of(findings)


@pytest.mark.parametrize(("base", "lidar"), PAIRS)
def test_a_sound_robot_has_no_fault(base, lidar):
    robot = fitted(base, lidar)
    assert check(emulated(robot, world=WORLD), robot, is_watched=False) == ([], [])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["turtlebot3", "jackal"])
def test_nor_has_one_in_pybullet(name):
    plant = make_simulator("pybullet", PlantSetup(robot := load_robot(name), WORLD))
    plant.reset([Pose(0.3, -0.5, 2.0)], 0)
    assert check(plant, robot, is_watched=False) == ([], [])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("truth", "wiring", "faults"),
    [
        ({}, ["reversed-left"], ["reversed left wheel"]),
        ({}, ["reversed-right"], ["reversed right wheel"]),
        ({}, ["reversed-left", "reversed-right"], ["reversed wheels"]),
        ({}, ["swapped"], ["swapped wheels"]),
        ({}, ["posts"], ["beams hit the robot"]),
        ({"lidar": {"upside_down": True}}, [], ["mirrored lidar"]),
        ({"lidar": {"yaw": math.pi}}, [], ["rotated lidar"]),
        ({"lidar": {"yaw": -0.12}}, [], ["rotated lidar"]),
        ({"lidar": {"rate": 5}}, [], ["wrong scan rate"]),
        ({"drive": {"wheel_radius": 0.035}}, [], ["wrong wheel size"]),
        ({"drive": {"track": 0.24}}, [], ["wrong track"]),
        ({"dynamics": {"delay": 0.3}}, [], ["long command delay"]),
        (
            {"lidar": {"yaw": 1.0, "upside_down": True}, "drive": {"wheel_radius": 0.028}},
            ["swapped"],
            ["swapped wheels", "mirrored lidar and rotated lidar", "wrong wheel size"],
        ),
    ],
)
def test_each_fault_is_named_and_the_lines_mend_it(truth, wiring, faults):
    def checked(believed):
        return check(emulated(altered(ROBOT, **truth), believed, WORLD, miswired=wiring), believed)

    found, lines = checked(ROBOT)
    assert found == faults
    assert checked(altered(ROBOT, **yaml.safe_load("\n".join(lines)))) == ([], [])


def test_without_a_witness_it_names_both_causes_unless_a_gyroscope_tells():
    plant = emulated(ROBOT, world=WORLD, miswired=["swapped"])
    assert check(plant, ROBOT, is_watched=False) == (["swapped wheels or mirrored lidar"], [])
    robot = fitted("kobuki", "ld19")
    plant = emulated(robot, world=WORLD, miswired=["swapped"])
    assert check(plant, robot, False) == (["swapped wheels"], ["drivers: {swap_wheels: true}"])
    plant = emulated(altered(robot, lidar={"upside_down": True}), robot, WORLD)
    assert check(plant, robot, False) == (["mirrored lidar"], ["lidar: {upside_down: true}"])


def test_a_robot_that_goes_much_too_far_is_stopped_short_of_the_wall():
    coarse = altered(ROBOT, drivers={"counts_per_turn": 480})
    with closing(emulated(coarse, ROBOT, room(Box(1.0, 0, 0, 0.1, 2)))) as plant:
        with pytest.raises(AlightError, match="counts_per_turn"):
            moving.move(plant, ROBOT)
        plant.advance(1)
        assert not plant.truth()[0].touched
        assert plant.truth()[0].state.velocity.forward < 0.01


class Careless(FastPlant):
    """It drives on with its last command, and its clock is seconds off."""

    def advance(self, seconds):
        self.send(self._command)
        (readings,) = super().advance(seconds)
        return [replace(readings, odom=replace(readings.odom, stamp=self.time - 3))]


class Patient(FastPlant):
    """It keeps its last command for half a second, as diff_drive_controller does."""

    kept, until = None, 0.0

    def send(self, command):
        self.kept, self.until = command, self.time + 0.5

    def advance(self, seconds):
        super().send(self.kept if self.time < self.until else STOP)
        return super().advance(seconds)


def test_a_base_with_the_usual_timeout_is_not_taken_for_one_that_drives_on():
    assert check(Patient(PlantSetup(ROBOT, WORLD)), ROBOT) == ([], [])


def test_a_base_that_drives_on_and_a_skewed_clock_are_named():
    faults, lines = check(Careless(PlantSetup(ROBOT, WORLD)), ROBOT)
    assert faults == ["clock skew", "it does not stop on silence"]
    assert lines == ["drivers: {times_out: false}"]


@pytest.mark.parametrize(
    ("world", "why"),
    [
        (room(Cylinder(0, -0.6, 0.1)), "It needs 0.5 m all round"),
        (room(Box(0, 1, 0, 40, 0.1), Box(0, -1, 0, 40, 0.1), half=20), "as in a corridor"),
        (room(half=20), "sees too little"),
    ],
)
def test_it_does_not_move_where_it_has_no_room_or_could_tell_nothing(world, why):
    with pytest.raises(AlightError, match=why):
        check(FastPlant(PlantSetup(ROBOT, world)), ROBOT)
