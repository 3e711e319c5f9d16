from pathlib import Path

import click

from alight.errors import AlightError
from alight_cli.output import PATH, force_option, json_option, report, seed_option
from alight_policies.finetuning.recipes import OFFLINE_RECIPE, RECIPES

_NO_POLICY = "none"


@click.command("finetune")
@click.argument("policy")
@click.argument("further", nargs=-1, type=PATH, metavar="")
@click.option(
    "--from", "recordings", type=PATH, multiple=True, required=True, metavar="RECORDING..."
)
@click.option("--recipe", default=OFFLINE_RECIPE, help=f"One of {', '.join(RECIPES)}.")
@click.option("--updates", type=click.IntRange(1, 10**8), default=10_000)
@seed_option
@click.option("--out", type=PATH, metavar="DIR", help="[default: a new folder in runs/]")
@force_option
@json_option
def command(
    policy: str,
    further: tuple[Path, ...],
    recordings: tuple[Path, ...],
    recipe: str,
    updates: int,
    seed: int,
    out: Path | None,
    force: bool,
    as_json: bool,
) -> None:
    """Fine-tune POLICY on finished recordings, and write DIR/policy.onnx.

    With POLICY `none`, clone a first policy from what the operator did.
    """
    from alight.util.files import new_run_folder
    from alight.util.outputs import check_outputs, check_room, write_outputs
    from alight_policies.finetuning.settings import recipe_for
    from alight_policies.runtime.policy import load_policy
    from alight_policies.runtime.versions import POLICY_FILE

    base = None if policy.lower() == _NO_POLICY else load_policy(policy)
    settings = recipe_for(recipe, base.training if base else None)
    if base is None and settings.name != OFFLINE_RECIPE:
        raise AlightError("--recipe is for fine-tuning a policy. Leave it out to clone one")
    folders = list({each.resolve(): each for each in (*recordings, *further)}.values())
    path = (out or new_run_folder("finetune")) / POLICY_FILE
    check_outputs([path], force)
    if base:  # What is learned adds to it.
        check_room(path, len(base.content))

    from alight_policies.finetuning.offline import clone, finetune

    words = f"alight finetune {Path(policy).name} --from {' '.join(x.name for x in folders)}"
    words += f" --recipe {settings.name}" * bool(base) + f" --updates {updates} --seed {seed}"
    if base is None:
        learned = clone(folders, updates, seed, words)
    else:
        learned = finetune(base, folders, settings, updates, seed, words)
    write_outputs({path: learned.content})
    steps = learned.metadata.lineage[-1].steps
    report({"policy": str(path), "version": learned.version, "steps": steps}, as_json)
