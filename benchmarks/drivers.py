"""What the hardware drivers cost a shipped policy: the same courses in a simulator, directly and
through the drivers on emulated devices. The whole takes about a quarter of an hour of one core."""

import math
import tempfile
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

from alight.errors import exit_on_wrong_input
from alight.evaluation.episodes import Episodes
from alight.evaluation.figures import paired_interval
from alight.evaluation.running import Runner
from alight.flight.plant import SwarmSetup
from alight.geometry import Array
from alight.robots import Quadrotor, Robot, of_family
from alight.robots.drivers import SerialDrivers
from alight.tasks.swarm.settings import ACTIONS
from alight.util.workers import map_on_cores
from alight.worlds.room import Room, load_room
from alight_cli.output import json_option, report
from alight_families.ground.episodes import GroundEpisodes
from alight_families.quadrotor.episodes import QuadrotorEpisodes
from alight_hardware.emulators.faults import Faults
from alight_hardware.emulators.quadrotor.plant import EmulatedSwarm
from alight_policies.onboard.project import export_for_crazyflie
from alight_policies.runtime.policy import load_policy, shipped_names
from alight_policies.runtime.swarm.pilot import SwarmPilot

DEVICES = {
    "nav-turtlebot3": ("opencr+lds01", "arduino+rplidar", "create2+ld19", "kobuki+lds02"),
    "nav-jackal": ("arduino+ld19",),
}
"""They take turns. Of the bases, only an Arduino can be as fast as a Jackal."""
_ROOM, _DRONES, _SEED = "10x10x10:1", 8, 2000
_FASTEST_SPIN = 10.0


@dataclass
class OnBoardEpisodes(QuadrotorEpisodes):
    """The policy runs in emulated drones, as it was exported into `firmware`."""

    firmware: Path = Path()

    def simulator(self, setup: SwarmSetup) -> EmulatedSwarm:
        return EmulatedSwarm(self.plant, setup, faults=Faults(), firmware=self.firmware)

    def pilot(self, room: Room) -> SwarmPilot:
        return SwarmPilot(self.policy, self.robot, room, self.names, is_on_board=True)


def _successes(episodes: Episodes, index: int) -> list[bool]:
    with closing(Runner(episodes)) as runner:
        return [each == "success" for each in runner.rollout(index).result.outcomes]


def drive(name: str, plant: str, goals: int, index: int) -> list[list[bool]]:
    """Whether that course succeeded: directly, and through the drivers."""
    policy = load_policy(name)
    robot = of_family(policy.metadata.robot, Robot)
    base, lidar = DEVICES[name][index % len(DEVICES[name])].split("+")
    spinning = robot.lidar.model_copy(update={"rate": min(robot.lidar.rate, _FASTEST_SPIN)})
    drivers = SerialDrivers(base=base, lidar=lidar)
    robot = robot.model_copy(update={"lidar": spinning, "drivers": drivers})
    direct = GroundEpisodes(policy, robot, robot, plant, goals, _SEED)
    return [_successes(direct.varied(plant=each), index) for each in (plant, f"emulated-{plant}")]


def fly(name: str, plant: str, goals: int, index: int) -> list[list[bool]]:
    """The same for each drone of that flight. A rotor policy is exported, and runs on board."""
    policy = load_policy(name)
    robot = of_family(policy.metadata.robot, Quadrotor)
    common, options = (
        (policy, robot, robot, plant, goals, _SEED),
        {"world": _ROOM, "drones": _DRONES},
    )
    direct = QuadrotorEpisodes(*common, **options)
    emulated = direct.varied(plant=f"emulated-{plant}")
    with tempfile.TemporaryDirectory() as folder:
        if policy.metadata.outputs[0].name in ACTIONS["rotor"]:
            export_for_crazyflie(policy, robot, load_room(_ROOM), Path(folder))
            emulated = OnBoardEpisodes(*common, **options, firmware=Path(folder))
        return [_successes(each, index) for each in (direct, emulated)]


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
