"""What the hardware drivers cost a shipped policy: the same courses in a simulator, directly and
through the drivers on emulated devices. The whole takes about a quarter of an hour of one core."""

import math
import tempfile
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

from alight.errors import exit_on_wrong_input
from alight.evaluation.episodes import Evaluation, Judge
from alight.evaluation.figures import paired_interval
from alight.evaluation.flights import RandomFlights, SwarmEvaluation
from alight.flight.plant import drone_names
from alight.geometry import Array
from alight.ground.courses import RandomCourses
from alight.robots import Quadrotor, Robot, of_family
from alight.robots.drivers import SerialDrivers
from alight.util.workers import map_on_cores
from alight.worlds.room import load_room
from alight_cli.output import json_option, report
from alight_hardware.emulators.faults import Faults
from alight_hardware.emulators.quadrotor.plant import EmulatedSwarm
from alight_policies.onboard.project import export_for_crazyflie
from alight_policies.runtime.pilot import pilot_maker
from alight_policies.runtime.policy import load_policy, shipped_names
from alight_policies.runtime.swarm.pilot import SwarmPilot, swarm_pilot_maker

DEVICES = {
    "nav-turtlebot3": ("opencr+lds01", "arduino+rplidar", "create2+ld19", "kobuki+lds02"),
    "nav-jackal": ("arduino+ld19",),
}
"""They take turns. Of the bases, only an Arduino can be as fast as a Jackal."""
_ROOM, _DRONES, _SEED = "10x10x10:1", 8, 2000
_FASTEST_SPIN = 10.0


def drive(name: str, plant: str, goals: int, index: int) -> list[list[bool]]:
    """Whether that course succeeded: directly, and through the drivers."""
    policy = load_policy(name)
    robot = of_family(policy.metadata.robot, Robot)
    base, lidar = DEVICES[name][index % len(DEVICES[name])].split("+")
    spinning = robot.lidar.model_copy(update={"rate": min(robot.lidar.rate, _FASTEST_SPIN)})
    drivers = SerialDrivers(base=base, lidar=lidar)
    robot = robot.model_copy(update={"lidar": spinning, "drivers": drivers})
    courses, outcomes = RandomCourses("mixed", robot, goals, _SEED), []
    for each in (plant, f"emulated-{plant}"):
        evaluation = Evaluation(courses, each, robot, pilot_maker(policy, robot), _SEED)
        with closing(Judge(evaluation)) as judge:
            outcomes.append([judge.run(index).outcome == "success"])
    return outcomes


def fly(name: str, plant: str, goals: int, index: int) -> list[list[bool]]:
    """The same for each drone of that flight. A rotor policy is exported, and runs on board."""
    policy, flights = load_policy(name), RandomFlights(_ROOM, None, "own", _DRONES, goals, _SEED)
    robot = of_family(policy.metadata.robot, Quadrotor)
    direct = SwarmEvaluation(
        flights, plant, robot, swarm_pilot_maker(policy, robot, _DRONES), _SEED
    )
    emulated = replace(direct, plant=f"emulated-{plant}")
    with tempfile.TemporaryDirectory() as folder:
        if policy.metadata.task_settings["action"] == "rotor":
            export_for_crazyflie(policy, robot, load_room(_ROOM), Path(folder))
            emulated = replace(
                direct,
                plant=partial(EmulatedSwarm, plant, faults=Faults(), firmware=Path(folder)),
                make_pilot=partial(
                    SwarmPilot, policy, robot, names=drone_names(_DRONES), is_on_board=True
                ),
            )
        return [each.run(index).success.tolist() for each in (direct, emulated)]


def figures_of(successes: Array) -> dict[str, Any]:
    """From (episodes, 2, robots). The interval is the 95% one of the paired difference."""
    direct, emulated = successes.swapaxes(0, 1)
    return {
        "direct": float(direct.mean()),
        "through_the_drivers": float(emulated.mean()),
        "difference_interval": paired_interval(direct, emulated),
    }


@click.command(help=__doc__)
@click.option("--policy", "names", type=click.Choice(shipped_names()), multiple=True)
@click.option("--goals", type=click.IntRange(1), default=200, show_default=True)
@click.option("--plant", type=click.Choice(["fast", "pybullet"]), default="fast", show_default=True)
@json_option
def main(names: tuple[str, ...], goals: int, plant: str, as_json: bool) -> None:
    figures = {}
    for name in names or shipped_names():
        work, count = (drive, goals) if name in DEVICES else (fly, math.ceil(goals / _DRONES))
        figures[name] = figures_of(
            np.array(map_on_cores(name, partial(work, name, plant, count), count))
        )
    report(figures, as_json)


if __name__ == "__main__":
    with exit_on_wrong_input():
        main()
