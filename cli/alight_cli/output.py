"""Printing figures, for people or for programs."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from alight.util.paths import user_path


class _UserPath(click.ParamType):
    name = "path"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        return user_path(value)


PATH = _UserPath()
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
force_option = click.option("--force", is_flag=True, help="Replace files that are in the way.")
seed_option = click.option("--seed", type=click.IntRange(0, (1 << 31) - 1), default=0)


def _parts(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    parts = [pair.partition("=") for pair in pairs]
    if not all(name.strip() and source.strip() for name, _, source in parts):
        raise click.BadParameter("give PART=NAME, as in odom=/wheel/odom.")
    return {name.strip().lower(): source.strip() for name, _, source in parts}


use_option = click.option(
    "--use",
    "given",
    multiple=True,
    callback=_parts,
    metavar="PART=NAME",
    help="The log's topic or column for a part, where that is not plain. May be repeated.",
)


def _namespace(_: click.Context, __: click.Parameter, text: str) -> str:
    from alight_ros.systems.system import check_namespace

    try:
        return check_namespace(text)
    except ValueError as error:
        raise click.BadParameter(f"{error}.") from error


namespace_option = partial(click.option, "--namespace", default="/", callback=_namespace)
_REACHES = click.Choice(["auto", "localhost", "network"])
discovery_option = partial(click.option, "--discovery", type=_REACHES, default="auto")


def report(figures: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(figures))
        return
    width = max(map(len, figures)) + 2
    for name, value in figures.items():
        click.echo(f"{name.replace('_', ' '):{width}}{_text(value)}")


def report_table(kind: str, columns: Mapping[str, Mapping[str, Any]], as_json: bool) -> None:
    """The figures of several things of a kind, side by side. JSON has them under the plural."""
    if as_json:
        click.echo(json.dumps({f"{kind}s": columns}))
        return
    names = dict.fromkeys(name for figures in columns.values() for name in figures)
    rows = [[x.replace("_", " "), *(each.get(x, "") for each in columns.values())] for x in names]
    print_rows([[kind, *columns], *rows])


def print_rows(cells: Sequence[Sequence[Any]]) -> None:
    rows = [list(map(_text, row)) for row in cells]
    widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("".join(map(str.ljust, row, widths)).rstrip())


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:,.0f}"
    if isinstance(value, Mapping):
        return (
            ", ".join(f"{printable(str(key))} {_text(each)}" for key, each in value.items())
            or "none"
        )
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value)) or "none"
    return "none" if value is None else printable(str(value))


def printable(text: str) -> str:
    """A file's or a robot's words must not steer the terminal."""
    return "".join(filter(str.isprintable, text))
