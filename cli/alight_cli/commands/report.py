from pathlib import Path

import click

from alight_cli.output import PATH, force_option, json_option, report


@click.command("report")
@click.argument("folders", metavar="DIR...", type=PATH, nargs=-1, required=True)
@click.option(
    "--out",
    type=PATH,
    metavar="FILE.html",
    help="[default: DIR/report.html; for several, in a new folder in runs/]",
)
@force_option
@json_option
def command(folders: tuple[Path, ...], out: Path | None, force: bool, as_json: bool) -> None:
    """Write one HTML page on DIR's training, evaluations and recordings.

    Several DIRs are aggregated as seeds. The folders within one DIR stand side by side.
    """
    from alight_cli.report.writing import write_report

    written = write_report(folders, out, force)
    report(written if as_json else {key: written[key] for key in ("report", "runs")}, as_json)
