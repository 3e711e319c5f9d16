from typing import Any

import click

from alight.errors import AlightError
from alight_cli.output import PATH, force_option, json_option, report, seed_option, use_option

_FORMAT_OF = {".urdf": "urdf", ".sdf": "sdf", ".world": "sdf"}
_FORMAT_OF |= dict.fromkeys((".usd", ".usda", ".usdc"), "usd")


@click.command("export")
@click.argument("source", required=False)
@click.option(
    "--to",
    "target",
    type=click.Choice(["urdf", "sdf", "usd", "crazyflie", "map"], case_sensitive=False),
    help="[default: by the suffix of --out; for a policy and a folder, crazyflie]",
)
@click.option("--out", type=PATH, required=True, help="A file, or a folder.")
@click.option("--robot", help="A preset or a YAML file.  [default: SOURCE's]")
@click.option("--world", help="As for `alight eval`.  [default: none; for crazyflie, 4x4x2]")
@click.option("--density", help="For a room's size: the share of cells with a pillar.")
@use_option
@seed_option
@force_option
@json_option
def command(source: str | None, target: str | None, as_json: bool, **options: Any) -> None:
    """Write a robot, a world or both for other simulators, or a policy for a Crazyflie.

    SOURCE is a robot or a policy. With --to crazyflie, a policy that gives thrusts becomes a
    controller in C for the firmware. With --to map, a recording or a bag becomes a ROS map.

    \b
      alight export jackal --out jackal.urdf
      alight export jackal --world rooms:7 --out rooms.usda
      alight export swarm-rotor --to crazyflie --world lab.yaml --out onboard
      alight export runs/office --to map --out office.yaml
    """
    from alight.core.family import families
    from alight.core.tools import ExportOptions
    from alight_cli.exporting import export_scene, names_a_policy

    export = ExportOptions(source, **options)
    by_suffix = _FORMAT_OF.get(export.out.suffix.lower())
    if target and by_suffix and target != by_suffix:
        raise AlightError(f"{export.out} is no name for --to {target}. Change one of the two")
    target = target or by_suffix or ("crazyflie" if names_a_policy(source) else None)
    if target is None:
        raise AlightError(f"{export.out} names no format. Add --to urdf, sdf, usd or map")
    if export.given and target != "map":
        raise AlightError("--use is for --to map. Leave it out")
    if target in _FORMAT_OF.values():
        report(export_scene(export, target, into_folder=by_suffix is None), as_json)
    else:
        exporters = {k: v for each in families() for k, v in each.tools().exporters().items()}
        report(exporters[target](export), as_json)
