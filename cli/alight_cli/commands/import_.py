from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from alight.errors import AlightError
from alight_cli.family_options import FamilyCommand, own_options
from alight_cli.output import PATH, force_option, json_option, report


class _Command(FamilyCommand):
    def options_of(self, family: Any) -> list[Any]:
        return [each for each in super().options_of(family) if each.part == "task_settings"]


@click.command("import", cls=_Command)
@click.argument("source", metavar="FILE", type=PATH)
@click.argument("arguments", metavar="[NAME:=VALUE]...", nargs=-1)
@click.option("--config", type=PATH, metavar="FILE", help="For a model: its settings file.")
@click.option("--task", help="For a model with a task's default settings: nav, swarm or another.")
@click.option("--robot", help="For a model: the preset or YAML file that it was trained for.")
@click.option(
    "--episodes",
    type=click.IntRange(0, 1000),
    help="For a model: how many to score it in, or 0 for none.  [default: 20 robots' worth]",
)
@click.option("--world", help="For a model: where to score it.  [default: as for `alight eval`]")
@click.option("--out", type=PATH, metavar="FILE", help="[default: robot.yaml, or policy.onnx]")
@force_option
@json_option
def command(source: Path, out: Path | None, force: bool, as_json: bool, **options: Any) -> None:
    """Draft a robot file from a URDF, xacro, SDF or USD model, or make a policy of an ONNX model.

    NAME:=VALUE sets an argument of a xacro file.
    """
    arguments = _xacro_arguments(source, options.pop("arguments"))
    if source.suffix.lower() == ".onnx":
        report(_import_model(source, out or Path("policy.onnx"), force, **options), as_json)
    elif given := [name for name, value in options.items() if value is not None]:
        raise AlightError(f"--{given[0]} is for an ONNX model. Leave it out")
    else:
        report(_import_robot(source, out or Path("robot.yaml"), force, arguments), as_json)


def _import_model(source: Path, out: Path, force: bool, **options: Any) -> dict[str, Any]:
    from alight.util.outputs import check_outputs, write_outputs

    if out.suffix.lower() != ".onnx" or out.resolve() == source.resolve():
        raise AlightError(f"--out {out} is no name for a new policy. Give one such as policy.onnx")
    check_outputs([out], force)
    scoring = [options.pop(key) for key in ("episodes", "world")]
    typed = {x: y.name if isinstance(y, Path) else y for x, y in options.items() if y is not None}
    config, robot = _config_and_robot(**options)
    words = "".join(f" --{x} {y}" for x, y in (typed | {"robot": robot.name}).items())

    from alight_policies.importing.importer import import_model

    policy, figures = import_model(
        source, config, robot, f"alight import {source.name}{words}", *scoring
    )
    write_outputs({out: policy.content})
    return {"policy": str(out), "digest": policy.digest, **figures}


def _config_and_robot(
    config: Path | None, task: str | None, robot: str | None, **options: Any
) -> tuple[Any, Any]:
    from alight.core.family import family_of
    from alight.robots.loading import load_robot
    from alight.tasks.config import TaskConfig, read_config
    from alight.tasks.task import robot_for_task

    if not (robot and (task or config)):
        raise AlightError(
            "a model needs --task and --robot, or --config and --robot: say what it was trained for"
        )
    given = read_config(config) if config else TaskConfig()
    given = given.for_task(task) if task else given
    described = robot_for_task(given.task, robot) if given.task else load_robot(robot)
    own = own_options(family_of(described), options)
    for name in (x for x, y in own.items() if given.settings.get(x, y) != y):
        raise AlightError(f"{given.source} sets `{name}` too. Leave out --{name}")
    return replace(given, settings={**given.settings, **own}), described


def _xacro_arguments(source: Path, words: tuple[str, ...]) -> dict[str, str]:
    for word in words:
        if ":=" not in word[1:] or source.suffix.lower() == ".onnx":
            raise AlightError(
                f"cannot use '{word}': give one file, and a xacro file's arguments as NAME:=VALUE"
            )
    return dict(word.split(":=", 1) for word in words)


def _import_robot(
    source: Path, out: Path, force: bool, arguments: dict[str, str]
) -> dict[str, Any]:
    from alight.core.family import families
    from alight.util.outputs import check_outputs

    importers = {x: y for each in families() for x, y in each.training().robot_importers().items()}
    if (kind := "" if source.is_dir() else source.suffix.lower()) not in importers:
        suffixes = ", ".join(filter(None, importers))
        raise AlightError(f"cannot import {source}: give a file ending in {suffixes}, .onnx")
    if out.suffix.lower() not in (".yaml", ".yml"):
        raise AlightError(f"--out {out} is no robot file. Give a name such as robot.yaml")
    check_outputs([out], force)
    return importers[kind](source, out, arguments)
