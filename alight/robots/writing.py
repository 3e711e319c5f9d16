"""Writing robot files."""

import os
from collections.abc import Iterable
from pathlib import Path

import yaml

from alight.robots.model import RobotModel


def robot_text(robot: RobotModel, notes: Iterable[str], folder: Path) -> str:
    """Of a file in `folder`. It extends no other, so that it can be copied to the robot."""
    values = {"format": 1, "family": robot.family}
    values |= robot.model_dump(mode="json", exclude_defaults=True)
    if isinstance(asset := values.get("asset"), dict):
        asset["usd"] = os.path.relpath(asset["usd"], folder)
    text = yaml.safe_dump(values, sort_keys=False, default_flow_style=None, allow_unicode=True)
    # A line break in a note would turn its rest into a key.
    printable = ("".join(x if x.isprintable() else " " for x in note) for note in notes)
    return "".join(f"# {note}\n" for note in printable) + text
