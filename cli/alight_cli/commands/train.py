from pathlib import Path

import click

from alight.errors import AlightError
from alight_cli.output import json_option, report, seed_option

_DEFAULT_MINUTES = 3.0


@click.command("train")
@click.argument("task")
@click.option("--robot", default="turtlebot3", help="A preset or a YAML file.")
@click.option("--minutes", type=float, help="Wall time, set-up included.  [default: 3]")
@click.option("--steps", type=int, help="Instead of minutes: a run that repeats exactly.")
@seed_option
@click.option("--out", type=Path, metavar="DIR", help="[default: a new folder in runs/]")
@click.option("--device", default="cpu", help="Where torch keeps the networks, such as cuda.")
@click.option("--resume", is_flag=True, help="Carry on with the interrupted run in --out.")
@json_option
@click.pass_context
def command(
    context: click.Context,
    task: str,
    robot: str,
    minutes: float | None,
    steps: int | None,
    seed: int,
    out: Path | None,
    device: str,
    resume: bool,
    as_json: bool,
) -> None:
    """Train a policy for TASK (nav) from nothing, and write DIR/policy.onnx."""
    from alight import registry
    from alight.files import new_run_folder
    from alight.robots import load_robot
    from alight.settings import validate
    from alight_policies.training.settings import TrainingRun

    registry.load("task", task)
    if minutes is None and steps is None:
        minutes = _DEFAULT_MINUTES
    values = {"robot": load_robot(robot), "seed": seed, "minutes": minutes, "steps": steps}
    run = validate(TrainingRun, {"task": task, **values}, "alight train")

    from alight_policies.training.run import interrupted_run, train

    if resume:
        if out is None:
            raise AlightError("--resume needs the run's folder: give --out")
        run = interrupted_run(out)
        for name, value in values.items():
            is_given = context.get_parameter_source(name) != click.core.ParameterSource.DEFAULT
            if is_given and value != getattr(run, name):
                raise AlightError(f"the run in {out} has another --{name}. Leave it out")
    folder = out or new_run_folder(f"train-{task}")
    report(train(run, registry.load("environment", run.task), folder, device, resume), as_json)
