"""Robots on emulated devices, for the tests of drivers."""

from alight.ground.contract import contract_room
from alight.plant import TICK, PlantSetup
from alight.robots import load_robot
from alight_hardware.emulators.faults import Faults
from alight_hardware.emulators.ground.plant import EmulatedPlant
from support import altered

BASES, LIDARS = ("arduino", "opencr", "create2", "kobuki"), ("rplidar", "lds01", "ld19", "lds02")
PAIRS = list(zip(BASES, LIDARS, strict=True))


def fitted(base, lidar, **drivers):
    robot = load_robot("turtlebot3" if base == "opencr" else "diffbot")
    robot = altered(robot, drivers={"base": base, "lidar": lidar} | drivers)
    return altered(robot, gyro=base in ("opencr", "kobuki"))


def emulated(robot, believed=None, world=None, **faults):
    setups = [each and PlantSetup(each, world or contract_room()) for each in (robot, believed)]
    return EmulatedPlant("fast", setups[0], Faults(**faults), setups[1])


def run(plant, seconds, command=None):
    """All readings of that time."""
    readings = []
    for _ in range(round(seconds / TICK)):
        if command is not None:
            plant.send(command)
        readings += plant.advance(TICK)
    return readings


def last(readings, name):
    return [value for each in readings if (value := getattr(each, name)) is not None][-1]
