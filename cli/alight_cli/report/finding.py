"""What there is to report in the user's folders."""

import os
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import product
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from alight.errors import AlightError
from alight.evaluation.results import EVALUATION_FILE

Kind = Literal["evaluation", "recording", "training"]
Item = TypeVar("Item")

TRAINING_LOGS = "tensorboard"
_SIGNS: dict[Kind, str] = {
    "evaluation": EVALUATION_FILE,
    "recording": "[!.]*.mcap",
    "training": f"{TRAINING_LOGS}/*tfevents*",
}


class Found(NamedTuple):
    kind: Kind
    folder: Path
    name: str
    """The end of its path that tells it from the others."""
    role: str
    """Its name within the folder that was given, or empty. Only runs of one role can be seeds of
    one experiment, so that `before` and `after` are never averaged."""


def find_runs(folders: Sequence[Path]) -> list[Found]:
    """In each folder, and in those directly below it. A run that is named twice counts once."""
    found: dict[tuple[Kind, Path], tuple[Path, str]] = {}
    for folder in folders:
        for kind, place in _runs_in(folder):
            role = "" if place == folder else place.name
            found.setdefault((kind, place.resolve()), (place, role))
    common = Path(os.path.commonpath([path for _, path in found]))
    if any(path == common for _, path in found):
        common = common.parent
    return [
        Found(kind, place, str(path.relative_to(common)), role)
        for (kind, path), (place, role) in found.items()
    ]


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    """In the order in which each key first comes."""
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def _runs_in(folder: Path) -> list[tuple[Kind, Path]]:
    try:
        if folder.is_file():
            raise AlightError(f"{folder} is a file. Give its folder: {folder.parent}")
        below = sorted(path for path in folder.iterdir() if path.is_dir())
    except OSError as error:
        raise AlightError(
            f"cannot read folder {folder}: {error.strerror}. Check the path"
        ) from error
    candidates = product((folder, *below), _SIGNS)
    runs = [(kind, place) for place, kind in candidates if any(place.glob(_SIGNS[kind]))]
    if not runs:
        raise AlightError(
            f"{folder} holds no training run, evaluation or recording. Give the folder of "
            "`alight train --out`, `alight eval --out`, `record:=` or the demo"
        )
    return runs
