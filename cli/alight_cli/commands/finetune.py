from pathlib import Path
from typing import Any

import click

from alight_cli.output import PATH, force_option, json_option, report, seed_option, use_option
from alight_policies.finetuning.recipes import CLONING_RECIPE, OFFLINE_RECIPE, RECIPES

_NO_POLICY = "none"


@click.command("finetune")
@click.argument("policy")
@click.argument("further", nargs=-1, type=PATH, metavar="")
@click.option(
    "--from", "recordings", type=PATH, multiple=True, required=True, metavar="RECORDING|BAG..."
)
@click.option(
    "--recipe",
    "recipe_name",
    help=f"One of {', '.join(RECIPES)}.  [default: {OFFLINE_RECIPE}; with a bag, {CLONING_RECIPE}]",
)
@click.option("--updates", type=click.IntRange(1, 10**8), default=10_000)
@click.option("--robot", help="The one that drove in the bags.  [default: POLICY's]")
@click.option("--config", type=PATH, metavar="FILE", help="The task of a first policy from bags.")
@use_option
@seed_option
@click.option("--out", type=PATH, metavar="DIR", help="[default: a new folder in runs/]")
@force_option
@json_option
def command(
    policy: str,
    further: tuple[Path, ...],
    recordings: tuple[Path, ...],
    out: Path | None,
    force: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Fine-tune POLICY on finished recordings or on bags of teleoperation, into DIR/policy.onnx.

    With POLICY `none`, clone a first policy from what the operator did.
    """
    from alight.util.files import new_run_folder
    from alight.util.outputs import check_outputs, check_room, write_outputs
    from alight_cli.finetuning import Lesson
    from alight_policies.runtime.policy import load_policy
    from alight_policies.runtime.versions import POLICY_FILE

    base = None if policy.lower() == _NO_POLICY else load_policy(policy)
    sources = list({each.resolve(): each for each in (*recordings, *further)}.values())
    lesson = Lesson(base, sources, **options)
    path = (out or new_run_folder("finetune")) / POLICY_FILE
    check_outputs([path], force)
    if base:  # What is learned adds to it.
        check_room(path, len(base.content))
    learned = lesson.learn(Path(policy).name)
    write_outputs({path: learned.content})
    steps = learned.metadata.lineage[-1].steps
    report({"policy": str(path), "version": learned.version, "steps": steps}, as_json)
