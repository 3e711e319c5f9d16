"""What cloning from another tool's bag gains.

The scripted operator drives a robot, whose lidar is turned by 90 degrees, through generated worlds.
Each drive becomes a bag with no goals and no odometry but TF. `alight finetune` clones a first
policy from the bags, and fine-tunes a policy that is as good as untrained. All three are scored in
other worlds, on the stock robot.
"""

import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import click
from foreign_bags import driven, rows_of, write_bag

from alight.errors import exit_on_wrong_input
from alight.robots import Robot, load_robot, of_family
from alight.util.progress import tracked
from alight.worlds import load_world
from alight_cli.output import json_option, report_table, seed_option

_KINDS, _FIRST_WORLD, _SECONDS = ("clutter", "rooms"), 9000, 120


def alight(*arguments: object) -> Any:
    command = [sys.executable, "-m", "alight_cli", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


@click.command(help=__doc__)
@click.option("--robot", "name", default="turtlebot3", show_default=True)
@click.option("--bags", type=click.IntRange(1), default=5, help="Of two minutes each.")
@click.option("--episodes", type=click.IntRange(1), default=200, show_default=True)
@seed_option
@json_option
def main(name: str, bags: int, episodes: int, seed: int, as_json: bool) -> None:
    robot = of_family(load_robot(name), Robot)
    if robot.lidar.sees_all_round:
        robot = robot.with_lidar_yaw(robot.lidar.yaw + math.pi / 2)
    with tempfile.TemporaryDirectory() as temporary:
        folder, paths = Path(temporary), []
        for index in tracked("driving", range(seed * bags, (seed + 1) * bags)):
            world = load_world(_KINDS[index % len(_KINDS)], robot, _FIRST_WORLD + index)
            rows = rows_of(driven(world, robot, _SECONDS, index), robot)
            paths.append(write_bag(folder / f"drive{index}", rows))
        alight("train", "nav", "--robot", name, "--steps", 1, "--out", folder / "untrained")
        for base, out in ((folder / "untrained/policy.onnx", "fine-tuned"), ("none", "cloned")):
            alight("finetune", base, "--from", *paths, "--robot", name, "--out", folder / out)
        table = {
            each: alight("eval", folder / each / "policy.onnx", "--episodes", episodes)
            for each in ("untrained", "fine-tuned", "cloned")
        }
    report_table("pilot", table, as_json)


if __name__ == "__main__":
    with exit_on_wrong_input():
        main()
