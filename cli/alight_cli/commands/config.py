import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from alight.errors import AlightError, suggest
from alight_cli.family_options import FamilyCommand, given_options, own_options
from alight_cli.output import json_option

if TYPE_CHECKING:
    from alight.tasks.task import Task

Described = tuple["Task", dict[str, Any], list[str]]
"""A task, the file's other parts, and the lines of the file's heading."""


class _ConfigCommand(FamilyCommand):
    def options_of(self, family: Any) -> Sequence[Any]:
        return [x for x in family.training().options if x.part not in ("run", "environment")]


@click.command("config", cls=_ConfigCommand)
@click.argument("what", metavar="TASK|POLICY")
@click.option("--robot", help="A preset or a YAML file.  [default: turtlebot3 for nav]")
@json_option
def command(what: str, robot: str | None, as_json: bool, **options: Any) -> None:
    """Print a settings file: the defaults of TASK, or the settings of POLICY.

    Save it, change it, and give it to `alight train --config` or `alight import --config`.
    """
    from alight.core import registry
    from alight.tasks.config import FORMAT, spelt_out
    from alight.tasks.config_text import config_text

    is_task = what in registry.names("task")
    task, parts, heading = _of_task(what, robot, options) if is_task else _of_policy(what)
    document = {"format": FORMAT} | spelt_out(task) | {k: x for k, x in parts.items() if x}
    click.echo(json.dumps(document) if as_json else config_text(document, task, heading))


def _of_task(name: str, robot: str | None, options: dict[str, Any]) -> Described:
    from alight.core.family import family_of
    from alight.tasks.task import make_task, robot_for_task
    from alight_policies.training.planning import plan_run

    described = robot_for_task(name, robot)
    run = plan_run(name, described, own_options(family_of(described), options), None)
    task = make_task(name, described, run.task_settings)
    heading = [
        f"The defaults of task {name} on robot {described.name}. A key left out keeps its default.",
        f"alight train --config FILE --robot {robot or described.name}",
    ]
    return task, run.learning(task), heading


def _of_policy(name: str) -> Described:
    from alight.core import registry
    from alight.tasks.task import make_task
    from alight.util.paths import user_path
    from alight_policies.runtime.policy import load_policy, shipped_names

    path, known = user_path(name), {*registry.names("task"), *shipped_names()}
    if not (path.suffix or path.exists() or name.lower() in shipped_names()):
        raise AlightError(
            f"unknown task or policy '{name}': {suggest(name, known)}, or give an ONNX file"
        )
    for option in given_options() - {"what", "as_json"}:
        raise AlightError(f"--{option} is for a task, and a policy has its own. Leave it out")
    metadata = load_policy(name).metadata
    heading = [f"The settings of policy {path.name}, which is for robot {metadata.robot.name}."]
    if not metadata.ppo:
        heading.append("It does not record PPO's settings.")
    task = make_task(metadata.task, metadata.robot, metadata.task_settings)
    return (
        task,
        {"network": metadata.network, "ppo": metadata.ppo, "model": metadata.model},
        heading,
    )
