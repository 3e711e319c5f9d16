"""Plants, tasks, training environments, drivers and emulators, found through entry points."""

from functools import cache
from importlib.metadata import entry_points
from typing import Any, Literal

from alight.errors import AlightError, suggest

HARDWARE = "hardware"
Kind = Literal["plant", "task", "environment", "base", "lidar", "emulator"]


def names(kind: Kind) -> set[str]:
    return entry_points(group=f"alight.{kind}s").names


@cache
def load(kind: Kind, name: str) -> Any:
    installed = entry_points(group=f"alight.{kind}s")
    if name not in installed.names:
        raise AlightError(f"unknown {kind} '{name}': {suggest(name, installed.names)}")
    return installed[name].load()


def load_simulator(name: str) -> Any:
    if name == HARDWARE:
        raise AlightError(
            "this needs a simulator, and plant hardware is a real robot. Use fast or pybullet, or "
            "emulated-fast for the drivers on emulated devices"
        )
    return load("plant", name)
