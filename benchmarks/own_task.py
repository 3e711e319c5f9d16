"""A task from a settings file, beside the default one, on a TurtleBot3.

\b
rate      Steps a CPU-second of 1,024 robots on one core, in the same worlds and on the same random
          actions. The two tasks take turns.
training  `alight train --config` on two cores, and then `alight eval` in clutter.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import numba
import numpy as np
from measuring import alight, median_rates, on_cores

from alight.errors import exit_on_wrong_input
from alight.robots import load_robot
from alight.tasks.config import read_config
from alight.tasks.nav.task import NavTask
from alight_cli.output import json_option, report
from alight_sim.nav.environment import NavEnvironment

_ROBOT, _ROBOTS = "turtlebot3", 1024
_MAPLESS = Path(__file__).with_name("mapless.yaml")


def _round_of(task: Any) -> Callable[[], float]:
    environment = NavEnvironment(task, task.robot, _ROBOTS, 0)
    environment.state()["level"][:] = 1
    actions = np.random.default_rng(0).normal((0.5, 0), 0.5, (100, _ROBOTS, 2)).astype(np.float32)
    environment.step(actions[0])

    def rate() -> float:
        began = time.process_time()
        for each in actions:
            environment.step(each)
        return len(actions) * _ROBOTS / (time.process_time() - began)

    return rate


def rates(config: Path, repeats: int) -> dict[str, float]:
    robot = load_robot(_ROBOT)
    tasks = {"default_steps": NavTask(robot), "config_steps": read_config(config).task_on(robot)}
    numba.set_num_threads(1)
    with on_cores(1):
        found = median_rates("rate", {name: _round_of(x) for name, x in tasks.items()}, repeats)
    return found | {"config_vs_default": found["config_steps"] / found["default_steps"]}


def trained(config: Path, minutes: float, episodes: int, seed: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder, on_cores(2):
        given = "--config", config, "--robot", _ROBOT, "--minutes", minutes, "--seed", seed
        run = alight("train", *given, "--out", folder)
        scoring = "--plant", "fast", "--world", "clutter", "--episodes", episodes
        scores = alight("eval", run.figures["policy"], *scoring).figures
    kept = {key: run.figures[key] for key in ("steps", "training_success")}
    return kept | {"training_seconds": run.seconds} | scores


@click.command(help=__doc__)
@click.option("--part", "parts", type=click.Choice(["rate", "training"]), multiple=True)
@click.option("--config", type=Path, default=_MAPLESS, help="[default: mapless.yaml]")
@click.option("--minutes", type=float, default=2.0, show_default=True)
@click.option("--episodes", type=click.IntRange(1), default=200, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, help="Of training.")
@click.option("--repeats", type=click.IntRange(1), default=9, show_default=True, help="For rate.")
@json_option
def main(
    parts: tuple[str, ...],
    config: Path,
    minutes: float,
    episodes: int,
    seed: int,
    repeats: int,
    as_json: bool,
) -> None:
    figures: dict[str, Any] = {}
    if not parts or "rate" in parts:
        figures |= rates(config, repeats)
    if not parts or "training" in parts:
        figures |= trained(config, minutes, episodes, seed)
    report(figures, as_json)


if __name__ == "__main__":
    with exit_on_wrong_input():
        main()
