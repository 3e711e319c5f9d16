import re
from dataclasses import replace
from itertools import product

import pytest

from alight.ground.contract import check_contract, contract_room
from alight.plant import PlantSetup, make_simulator
from alight.readings import Command
from alight.robots import load_robot
from alight_sim.ground.fast.plant import FastPlant
from support import altered, needs, slow_on

ODD_MOUNT = {"x": 0.04, "y": -0.03, "yaw": 2.0, "upside_down": True}


def breaches(fresh_plant, robot):
    return {
        check.name: check.problem for check in check_contract(fresh_plant, robot) if check.problem
    }


@pytest.mark.parametrize(
    ("plant", "name"),
    [
        *product(["fast", "pybullet"], ["turtlebot3", "jackal", "diffbot", "odd"]),
        pytest.param("gazebo", "turtlebot3", marks=[needs("gazebo"), pytest.mark.thorough]),
        *(slow_on("gazebo", name) for name in ("jackal", "odd")),
    ],
)
def test_every_plant_keeps_the_contract(plant, name):
    robot = load_robot("diffbot" if name == "odd" else name)
    if name == "odd":
        shape = {"radius": None, "length": 0.5, "width": 0.34, "offset": -0.08}
        robot = altered(robot, lidar=ODD_MOUNT, footprint=shape)
    assert breaches(lambda: make_simulator(plant, PlantSetup(robot, contract_room())), robot) == {}


class TurnsRight(FastPlant):
    def send(self, command, robot=0):
        super().send(Command(command.forward, -command.turn))


class NeverTimesOut(FastPlant):
    def advance(self, seconds):
        self.send(self._command)
        return super().advance(seconds)


class Mirrored(FastPlant):
    def _scan(self):
        scan = super()._scan()
        return replace(scan, ranges=scan.ranges[::-1])


@pytest.mark.parametrize(
    ("plant", "change", "breach"),
    [
        (TurnsRight, {}, "turns left in radians a second"),
        (NeverTimesOut, {}, "stops on silence"),
        (Mirrored, {}, "scans the room in metres counter clockwise"),
        (FastPlant, {"lidar": {"rate": 4}}, "keeps its rates"),
        (FastPlant, {"dynamics": {"wheel_scale": (1.3, 1.3)}}, "drives in metres a second"),
    ],
)
def test_the_checks_catch_a_faulty_plant(plant, change, breach):
    robot = load_robot("diffbot")
    setup = PlantSetup(altered(robot, **change), contract_room())
    assert breach in breaches(lambda: plant(setup), robot)


@pytest.mark.parametrize(("gyro", "factor"), [(False, 1.5), (True, 3.0)])
def test_a_wrong_track_factor_is_named_with_a_value_that_passes(gyro, factor):
    def breaches_with(factor):
        drive = {"wheel_radius": 0.07, "track": 0.27, "wheelbase": 0.24, "track_factor": factor}
        slow = {"speed": 0.5, "turn_rate": 2}
        robot = altered(load_robot("jackal"), drive=drive, limits=slow, randomise={"track": 0.03})
        robot = altered(robot, lidar={"beams": 90, "rate": 5}).model_copy(update={"gyro": gyro})
        setup = PlantSetup(robot, contract_room())
        return breaches(lambda: make_simulator("pybullet", setup), robot)

    problem = breaches_with(factor)["turns left in radians a second"]
    value = float(re.search(r"drive.track_factor: ([\d.]+)", problem)[1])
    assert value == pytest.approx(2.0, abs=0.15)
    assert breaches_with(value) == {}


def test_a_skidding_robot_that_turns_the_wrong_way_is_not_blamed_on_its_tyres():
    robot = load_robot("jackal")
    found = breaches(lambda: TurnsRight(PlantSetup(robot, contract_room())), robot)
    assert found["turns left in radians a second"].startswith("the turn rate is -0.8")


def test_a_lidar_that_is_faster_than_the_simulator_scans_at_every_tick():
    robot = altered(load_robot("diffbot"), lidar={"rate": 62, "beams": 60})
    assert breaches(lambda: FastPlant(PlantSetup(robot, contract_room())), robot) == {}
