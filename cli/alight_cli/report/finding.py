"""What there is to report in the user's folders."""

import os
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from alight.errors import AlightError
from alight.evaluation.results import EVALUATION_FILE
from alight.logs.bags import Bag, bags_at
from alight.logs.files import files_at
from alight.recording.bag import is_recording

Kind = Literal["evaluation", "recording", "training", "bag"]
Item = TypeVar("Item")

TRAINING_LOGS = "tensorboard"
_SIGNS: dict[Kind, str] = {
    "evaluation": EVALUATION_FILE,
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
    bag: Bag | None = None


def find_runs(folders: Sequence[Path]) -> list[Found]:
    """In each folder, and in those directly below it. A run that is named twice counts once."""
    found: dict[tuple[Kind, Path], Found] = {}
    for folder in folders:
        for kind, place, bag in _runs_in(folder):
            role = "" if place == folder else place.name
            found.setdefault((kind, place.resolve()), Found(kind, place, "", role, bag))
    common = Path(os.path.commonpath([path for _, path in found]))
    if any(path == common for _, path in found):
        common = common.parent
    return [each._replace(name=str(path.relative_to(common))) for (_, path), each in found.items()]


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    """In the order in which each key first comes."""
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def _runs_in(folder: Path) -> list[tuple[Kind, Path, Bag | None]]:
    try:
        if folder.is_file():
            if files_at(folder):
                return [("bag", folder, Bag(folder))]
            raise AlightError(f"{folder} is a file. Give its folder: {folder.parent}")
        below = sorted(path for path in folder.iterdir() if path.is_dir())
    except OSError as error:
        raise AlightError(
            f"cannot read folder {folder}: {error.strerror}. Check the path"
        ) from error
    runs: list[tuple[Kind, Path, Bag | None]] = []
    for place in (folder, *below):
        runs += [(kind, place, None) for kind, sign in _SIGNS.items() if any(place.glob(sign))]
        if is_recording(place):
            runs.append(("recording", place, None))
        elif files_at(place):
            runs += [("bag", each.path, each) for each in bags_at(place)]
    if not runs:
        raise AlightError(
            f"{folder} holds no training run, evaluation or recording. Give a bag, or the folder "
            "of `alight train --out`, `alight eval --out`, `record:=` or the demo"
        )
    return runs
