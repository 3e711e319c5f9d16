from pathlib import Path

import click

from alight.util.paths import user_path
from alight_cli.output import PATH, force_option, json_option, report, seed_option
from alight_policies.classifying import DEFAULT_BACKBONE, DEFAULT_MARGIN


@click.command("classifier")
@click.argument("recordings", nargs=-1, type=PATH, required=True)
@click.option(
    "--backbone",
    default=DEFAULT_BACKBONE,
    help="A ResNet of timm's on Hugging Face, or its safetensors file.",
)
@click.option(
    "--margin",
    type=click.FloatRange(0, 100),
    default=DEFAULT_MARGIN,
    help="Metres around a success in which unmarked frames are left out.",
)
@click.option("--mirror", is_flag=True, help="Success looks the same with left and right swapped.")
@seed_option
@click.option("--out", type=PATH, metavar="DIR", help="[default: a new folder in runs/]")
@force_option
@json_option
def command(
    recordings: tuple[Path, ...],
    backbone: str,
    margin: float,
    mirror: bool,
    seed: int,
    out: Path | None,
    force: bool,
    as_json: bool,
) -> None:
    """Learn from the operator's marks what success looks like, and write DIR/classifier.onnx.

    The figures are of a quarter of the goals, which it does not learn from.
    """
    from alight.util.files import new_run_folder
    from alight.util.outputs import check_outputs, write_outputs
    from alight_policies.classifying.backbone import load_weights
    from alight_policies.classifying.examples import examples_in
    from alight_policies.classifying.training import score, split, train_classifier

    path = (out or new_run_folder("classifier")) / "classifier.onnx"
    check_outputs([path], force)
    folders = list({each.resolve(): each for each in recordings}.values())
    learned, held_out = split(examples_in(folders, margin), seed)
    weights = load_weights(backbone)
    words = f"alight classifier {' '.join(x.name for x in folders)} --margin {margin} --seed {seed}"
    words += " --mirror" * mirror
    name = Path(backbone).name if user_path(backbone).exists() else backbone
    classifier = train_classifier(learned, weights, seed, name, words, mirror)
    write_outputs({path: classifier.content})
    report({"classifier": str(path), **score(classifier, held_out)}, as_json)
