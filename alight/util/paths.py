"""Paths as users write them. `alight --help` imports this, so it needs no library."""

import os
import unicodedata
from pathlib import Path, PureWindowsPath

from alight.errors import AlightError


def user_path(name: str | Path) -> Path:
    """With `~` expanded, which a shell leaves alone after `=` and in files."""
    try:
        return Path(name).expanduser()
    except RuntimeError:
        if os.path.lexists(name):
            return Path(name)
        raise AlightError(
            f"{name}: {Path(name).parts[0]} is nobody's home folder on this machine. Give the "
            "whole path, or begin with ~/ for your own"
        ) from None


def listed_in(*variables: str) -> list[Path]:
    """The folders on those search paths of the environment."""
    entries = (x for name in variables for x in os.environ.get(name, "").split(os.pathsep))
    return [Path(os.path.expanduser(each)).absolute() for each in entries if each]  # noqa: PTH111


def found_in(folder: Path, name: str) -> Path | None:
    """The file that a path from another machine means, if it has travelled with `folder`: the
    longest end of the path that exists there, or else the file of that name in any letter case."""
    parts = [part for part in PureWindowsPath(name).parts if not PureWindowsPath(part).anchor]
    for first in range(len(parts)):
        if is_file(path := folder.joinpath(*parts[first:])):
            return path
    wanted = _folded(PureWindowsPath(name).name)
    return next((path for path in sorted(folder.glob("*")) if _folded(path.name) == wanted), None)


def is_file(path: Path) -> bool:
    """`Path.is_file` raises for an overlong name, and for another user's closed folder."""
    return os.path.isfile(path)  # noqa: PTH113


def _folded(name: str) -> str:
    """macOS stores an accent apart from its letter."""
    return unicodedata.normalize("NFC", name).casefold()
