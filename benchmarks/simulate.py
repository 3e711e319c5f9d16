"""How many steps of the whole nav task the fast simulator takes in a CPU-second.

A step is one control period of one Jackal: five ticks of dynamics with contacts, a noisy scan of
about 180 beams, the route, the observation, the reward, and a reset when the episode ends. All
randomisation is on. The shipped policy drives, and its own time is not counted.
"""

import statistics
import tarfile
import tempfile
import time
from pathlib import Path

import click
import numba

from alight.errors import AlightError, exit_on_wrong_input
from alight.robots import Robot, load_robot
from alight.tasks.nav.task import NavTask
from alight.worlds import World, load_world
from alight_cli.output import json_option, report
from alight_policies.runtime.policy import load_policy
from alight_sim.nav.environment import NavEnvironment

_ROBOTS, _GOALS, _STEPS = 1024, 16, 100
_BARN_ARCHIVE = Path(__file__).parents[2] / "shared/data/barn/test-worlds.tar.xz"
_BARN_WORLD = "BARN/world_150.world"


def _barn_world(robot: Robot) -> World:
    if not _BARN_ARCHIVE.is_file():
        raise AlightError(f"there is no {_BARN_ARCHIVE}. Give a BARN world file with --world")
    with tarfile.open(_BARN_ARCHIVE) as archive, tempfile.TemporaryDirectory() as folder:
        path, member = Path(folder, Path(_BARN_WORLD).name), archive.extractfile(_BARN_WORLD)
        path.write_bytes(member.read() if member else b"")
        return load_world(path, robot)


@click.command(help=__doc__)
@click.option("--world", "world_name", help=f"Any world.  [default: {_BARN_WORLD}]")
@click.option("--repeats", type=click.IntRange(1), default=15, show_default=True)
@json_option
def main(world_name: str | None, repeats: int, as_json: bool) -> None:
    robot, policy = load_robot("jackal"), load_policy("nav-jackal")
    world = load_world(world_name, robot) if world_name else _barn_world(robot)
    task = NavTask(robot, policy.metadata.task_settings)
    environment = NavEnvironment(task, robot, _ROBOTS, 0, [world] * _GOALS)
    numba.set_num_threads(1)
    rates = []
    for _ in range(1 + repeats):
        seconds = 0.0
        for _ in range(_STEPS):
            actions = policy.act(environment.current.observation)
            began = time.process_time()
            environment.step(actions)
            seconds += time.process_time() - began
        rates.append(round(_ROBOTS * _STEPS / seconds))
    rates = rates[1:]  # The first round scatters the robots along their routes.
    figures = {
        "world": world.name,
        "obstacles": len(world.obstacles),
        "nav_steps": round(statistics.median(rates)),
        "nav_steps_range": (min(rates), max(rates)),
    }
    report(figures, as_json)


if __name__ == "__main__":
    with exit_on_wrong_input():
        main()
