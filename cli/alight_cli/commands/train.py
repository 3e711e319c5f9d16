from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from alight.errors import AlightError
from alight_cli.family_options import FamilyCommand, given_options, own_options
from alight_cli.output import PATH, force_option, json_option, report, seed_option

if TYPE_CHECKING:
    from alight.robots.loading import AnyRobot
    from alight.tasks.config import TaskConfig
    from alight_policies.training.settings import TrainingRun


@click.command("train", cls=FamilyCommand)
@click.argument("task", required=False)
@click.option(
    "--config",
    "file",
    type=PATH,
    metavar="FILE",
    help="A settings file, as `alight config` prints.",
)
@click.option("--robot", help="A preset or a YAML file.  [default: turtlebot3 for nav]")
@click.option(
    "--from", "parent", metavar="POLICY", help="Continue from it, and by default on its robot."
)
@click.option(
    "--adaptive/--no-adaptive",
    default=None,
    help="Learn to infer the robot's dynamics from recent history.  [default: as --from, or not]",
)
@click.option(
    "--minutes", type=float, help="Wall time, set-up included.  [default: 3, 10 for swarm]"
)
@click.option("--steps", type=int, help="Instead of minutes: a run that repeats exactly.")
@seed_option
@click.option("--out", type=PATH, metavar="DIR", help="[default: a new folder in runs/]")
@click.option("--device", default="cpu", help="For the networks and Isaac Lab, such as cuda.")
@click.option("--resume", is_flag=True, help="Carry on with the interrupted run in --out.")
@force_option
@json_option
def command(
    task: str | None,
    file: Path | None,
    out: Path | None,
    device: str,
    resume: bool,
    force: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Train a policy for TASK, such as nav or swarm, and write DIR/policy.onnx.

    TASK may be left out where --config, --from or --resume names it.
    """
    from alight.tasks.config import read_config

    config = read_config(file)
    config = config.for_task(task) if task else config
    run = None if resume else _planned(config, **options)

    from alight.util.files import new_run_folder
    from alight_policies.training.process_group import is_distributed, local_rank
    from alight_policies.training.run import train

    if is_distributed():
        if out is None:
            raise AlightError("under torchrun, a restart must find the run again: give --out")
        if resume:
            raise AlightError(
                "under torchrun, the first command carries on too: leave --resume out"
            )
        device = f"cuda:{local_rank()}" if device == "cuda" else device
    run = run or _resumed(config, out, options)
    folder = out or new_run_folder(f"train-{run.task}")
    figures = train(run, run.training.environment(run, device), folder, device, resume, force)
    if local_rank() == 0:
        report(figures, as_json)


def _planned(
    config: "TaskConfig",
    robot: str | None,
    parent: str | None,
    adaptive: bool | None,
    usual_robot: "AnyRobot | None" = None,
    **options: Any,
) -> "TrainingRun":
    from alight.core.family import family_of
    from alight.tasks.task import robot_for_task
    from alight_policies.runtime.policy import load_policy
    from alight_policies.training.planning import plan_run

    earlier = load_policy(parent) if parent else None
    if not (task := config.task or (earlier and earlier.metadata.task)):
        raise AlightError(
            "no task is named. Give one, as in `alight train nav`, or a --config with `task: nav`"
        )
    if earlier and earlier.metadata.task != task:
        raise AlightError(f"policy {parent} is for task {earlier.metadata.task}. Name that")
    usual_robot = earlier.calibrated_robot if earlier else usual_robot
    described = usual_robot if usual_robot and not robot else robot_for_task(task, robot)
    values = {name: options.pop(name) for name in ("minutes", "steps", "seed")}
    values["adaptive"] = bool(earlier and earlier.metadata.state) if adaptive is None else adaptive
    typed = own_options(family_of(described), options)
    return plan_run(task, described, typed, earlier, config, **values)


def _resumed(config: "TaskConfig", out: Path | None, options: dict[str, Any]) -> "TrainingRun":
    """The interrupted run. Whatever is given again must be as it was."""
    from alight.tasks.config import NO_CONFIG
    from alight_policies.training.planning import check_resumes
    from alight_policies.training.run_folder import interrupted_run

    if out is None:
        raise AlightError("--resume needs the run's folder: give --out")
    run = interrupted_run(out)
    if config.task not in (None, run.task):
        raise AlightError(f"the run in {out} is of task {run.task}. Name that")
    check_resumes(run, config.for_task(run.task), f"the run in {out}")
    asked = _planned(NO_CONFIG.for_task(run.task), **options, usual_robot=run.robot)
    for name in given_options().intersection(asked.options):
        if asked.options[name] != run.options.get(name):
            flag = "from" if name == "parent" else name
            raise AlightError(f"the run in {out} has another --{flag}. Leave it out")
    return run
