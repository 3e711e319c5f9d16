from pathlib import Path
from typing import Any

import click

from alight_cli.output import PATH, force_option, json_option, report, use_option


@click.command("report")
@click.argument("folders", metavar="DIR|BAG...", type=PATH, nargs=-1, required=True)
@click.option(
    "--out",
    type=PATH,
    metavar="FILE.html",
    help="[default: DIR/report.html, or BAG.html; for several, in a new folder in runs/]",
)
@click.option("--robot", help="For a bag whose transforms do not place its lidar.")
@use_option
@force_option
@json_option
def command(folders: tuple[Path, ...], out: Path | None, as_json: bool, **options: Any) -> None:
    """Write one HTML page on DIR's training, evaluations, recordings and bags.

    Several DIRs are aggregated as seeds. The folders within one DIR stand side by side.
    """
    from alight_cli.report.writing import write_report

    written = write_report(folders, out, **options)
    report(written if as_json else {key: written[key] for key in ("report", "runs")}, as_json)
