"""Plants, tasks and training environments, found through entry points."""

from functools import cache
from importlib.metadata import entry_points
from typing import Any, Literal

from alight.errors import AlightError, suggest

Kind = Literal["plant", "task", "environment"]


def names(kind: Kind) -> set[str]:
    return entry_points(group=f"alight.{kind}s").names


@cache
def load(kind: Kind, name: str) -> Any:
    installed = entry_points(group=f"alight.{kind}s")
    if name not in installed.names:
        raise AlightError(f"unknown {kind} '{name}': {suggest(name, installed.names)}")
    return installed[name].load()
