"""What packages add by entry point: families, systems, plants, tasks, terms, drivers and more."""

from functools import cache
from importlib.metadata import EntryPoints, entry_points
from typing import Any, Literal

from alight.errors import AlightError, suggest

Kind = Literal[
    "family",
    "system",
    "plant",
    "task",
    "term",
    "reward",
    "environment",
    "base",
    "lidar",
    "emulator",
]


@cache
def _installed(kind: Kind) -> EntryPoints:
    return entry_points(group="alight.families" if kind == "family" else f"alight.{kind}s")


def names(kind: Kind) -> set[str]:
    return _installed(kind).names


@cache
def load(kind: Kind, name: str) -> Any:
    if name not in names(kind):
        raise AlightError(f"unknown {kind} '{name}': {suggest(name, names(kind))}")
    return _installed(kind)[name].load()
