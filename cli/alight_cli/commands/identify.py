import logging
from pathlib import Path
from typing import Any

import click

from alight.errors import AlightError
from alight_cli.output import PATH, force_option, json_option, report, use_option

_log = logging.getLogger(__name__)


@click.command("identify")
@click.argument("log", type=PATH)
@click.option("--robot", required=True, help="The preset or YAML file to begin from.")
@click.option(
    "--out", type=PATH, required=True, metavar="FILE.yaml", help="The plot goes beside it."
)
@click.option("--test", type=PATH, metavar="LOG", help="[default: a quarter of LOG is held out]")
@use_option
@force_option
@json_option
def command(
    log: Path,
    robot: str,
    out: Path,
    test: Path | None,
    given: dict[str, str],
    force: bool,
    as_json: bool,
) -> None:
    """Fit the simulator to LOG, and write a robot file to train on.

    LOG is a recording, any bag (MCAP, sqlite3 or ROS 1), or a quadrotor's CSV file.
    """
    from alight.core.family import family_of
    from alight.robots.loading import load_robot
    from alight.util.outputs import check_outputs, write_outputs

    stock = load_robot(robot)
    if out.suffix.lower() not in (".yaml", ".yml"):
        raise AlightError(f"--out {out} is no robot file. Give a name such as measured.yaml")
    picture = out.with_suffix(".png")
    check_outputs([out, picture], force)

    from alight_cli import identifying

    found = family_of(stock).tools().identify(stock, log, test, given)
    text = identifying.robot_file(found, stock, log, out)
    write_outputs({out: text.encode(), picture: identifying.plot(found)})
    for warning in found.warnings:
        _log.warning("%s", warning)
    if found.error_after >= found.error_before:
        _log.warning("the fit predicts the held-out stretches no better than %s", stock.name)
    figures: dict[str, Any] = {"robot_file": str(out), "plot": str(picture)}
    figures["error"] = found.error_meaning
    figures |= {"error_before": found.error_before, "error_after": found.error_after}
    if as_json:
        rest = {"parameters": found.parameters, "standard_errors": found.errors}
        report(figures | rest | {"cannot_tell": found.untold, "warnings": found.warnings}, as_json)
        return
    for name, value in found.parameters.items():
        if (error := found.errors.get(name)) is None:
            figures[name] = f"{value:.4g} kept, as the log cannot tell: {found.untold[name]}"
        else:
            figures[name] = f"{value:.4g} ± {error:.2g}"
    report(figures, as_json)
