from pathlib import Path
from typing import Any

import click

from alight_cli.output import PATH, json_option, report, seed_option

_MINUTES = click.FloatRange(0.01, 600)


@click.command("demo")
@click.option("--out", type=PATH, metavar="DIR", help="[default: a new folder in runs/]")
@click.option("--training-minutes", type=_MINUTES, default=0.5)
@click.option("--practice-minutes", type=_MINUTES, default=1.25, help="Of wall time.")
@click.option("--episodes", type=click.IntRange(1, 10**6), default=50, help="Before, and after.")
@click.option("--in-process", is_flag=True, help="Practise without ROS 2, as where there is none.")
@seed_option
@json_option
def command(out: Path | None, episodes: int, seed: int, as_json: bool, **options: Any) -> None:
    """The whole loop: train, meet a different robot, and repair the policy on it."""
    from alight.util.files import new_run_folder
    from alight_cli.demo import Demo

    demo = Demo(out or new_run_folder("demo"), seed, episodes)
    report(demo.run(**options), as_json)
