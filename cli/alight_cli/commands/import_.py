import logging
import os
from pathlib import Path
from typing import Any

import click

from alight.errors import AlightError
from alight_cli.output import json_option, report

_log = logging.getLogger(__name__)


@click.command("import")
@click.argument("source", metavar="FILE", type=Path)
@click.option("--out", type=Path, metavar="FILE", help="[default: robot.yaml]")
@click.option("--force", is_flag=True, help="Replace --out if it exists.")
@json_option
def command(source: Path, out: Path | None, force: bool, as_json: bool) -> None:
    """Draft a ground robot's file from FILE, a URDF or a USD model."""
    from alight.robots.importing.files import SUFFIXES

    if source.suffix.lower() not in SUFFIXES:
        raise AlightError(f"cannot import {source}: give a file ending in {', '.join(SUFFIXES)}")
    out = (out or Path("robot.yaml")).expanduser()
    if os.path.lexists(out) and not force:
        raise AlightError(f"{out} already exists. Choose another --out, or add --force")
    report(_import_robot(source.expanduser(), out), as_json)


def _import_robot(source: Path, out: Path) -> dict[str, Any]:
    from alight.files import make_folder, write_whole
    from alight.robots.importing.files import draft_from

    if out.suffix.lower() not in (".yaml", ".yml") or os.path.isdir(out):  # noqa: PTH112
        raise AlightError(f"--out {out} is no robot file. Give a name such as robot.yaml")
    draft = draft_from(source, out.parent)
    make_folder(out.parent)
    try:
        write_whole(out, draft.text().encode())
    except OSError as error:
        raise AlightError(f"cannot write {out}: {error.strerror}. Choose another --out") from error
    for note in draft.notes:
        _log.warning("%s: %s", source.name, note)
    guessed = [key for key, entry in draft.entries.items() if not entry.is_read]
    return {"robot_file": str(out), **draft.values(), "guessed": guessed}
