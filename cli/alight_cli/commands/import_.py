import logging
from pathlib import Path
from typing import Any

import click

from alight.errors import AlightError
from alight_cli.output import PATH, force_option, json_option, report

_ROBOTS = 128

_log = logging.getLogger(__name__)


@click.command("import")
@click.argument("source", metavar="FILE", type=PATH)
@click.option("--task", help="For a model: nav or swarm.")
@click.option("--robot", help="For a model: the preset or YAML file that it was trained for.")
@click.option(
    "--action", type=click.Choice(["velocity", "rotor"]), help="For swarm.  [default: velocity]"
)
@click.option("--out", type=PATH, metavar="FILE", help="[default: robot.yaml, or policy.onnx]")
@force_option
@json_option
def command(source: Path, out: Path | None, force: bool, as_json: bool, **options: Any) -> None:
    """Draft a ground robot's file from a URDF or USD model, or make a policy of an ONNX model."""
    from alight.ground.importing.files import SUFFIXES
    from alight.util.outputs import check_outputs

    is_model = source.suffix.lower() == ".onnx"
    if not is_model and source.suffix.lower() not in SUFFIXES:
        endings = ", ".join([*SUFFIXES, ".onnx"])
        raise AlightError(f"cannot import {source}: give a file ending in {endings}")
    if not is_model and any(options.values()):
        raise AlightError("--task, --robot and --action are for an ONNX model. Leave them out")
    out = out or Path("policy.onnx" if is_model else "robot.yaml")
    if is_model and (out.suffix.lower() != ".onnx" or out.resolve() == source.resolve()):
        raise AlightError(f"--out {out} is no name for a new policy. Give one such as policy.onnx")
    if not is_model and out.suffix.lower() not in (".yaml", ".yml"):
        raise AlightError(f"--out {out} is no robot file. Give a name such as robot.yaml")
    check_outputs([out], force)
    report(
        _import_model(source, out, **options) if is_model else _import_robot(source, out), as_json
    )


def _import_model(
    source: Path, out: Path, task: str | None, robot: str | None, action: str | None
) -> dict[str, Any]:
    from alight.core import registry
    from alight.robots import load_robot
    from alight.tasks.task import make_task
    from alight.util.outputs import write_outputs

    if not (task and robot):
        raise AlightError("a model needs --task and --robot: say what it was trained for")
    described = load_robot(robot)
    if action and described.family == "ground":
        raise AlightError("--action is for the swarm task. Leave it out")
    made = make_task(task, described, {"action": action} if action else None)

    from alight_policies.importing import Foreign

    foreign = Foreign(source, made)
    environment = registry.load("environment", task)(made, described, _ROBOTS, 0)
    if (level := environment.state().get("level")) is not None:
        level[...] = 1.0
    words = f"alight import {source.name} --task {task} --robot {described.name}"
    policy = foreign.policy(described, environment, words + f" --action {action}" * bool(action))
    write_outputs({out: policy.content})
    return {"policy": str(out), "digest": policy.digest}


def _import_robot(source: Path, out: Path) -> dict[str, Any]:
    from alight.ground.importing.files import draft_from
    from alight.util.outputs import write_outputs

    draft = draft_from(source, out.parent)
    write_outputs({out: draft.text().encode()})
    for note in draft.notes:
        _log.warning("%s: %s", source.name, note)
    guessed = [key for key, entry in draft.entries.items() if not entry.is_read]
    return {"robot_file": str(out), **draft.values(), "guessed": guessed}
