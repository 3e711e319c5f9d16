"""What the check reports."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import yaml


class Finding(NamedTuple):
    name: str
    measured: str
    fault: str = ""
    """Empty if all is well."""
    advice: str = ""
    fix: dict[str, dict[str, Any]] | None = None
    """Values of the robot file, by section."""


def lines_of(findings: Iterable[Finding]) -> list[str]:
    """Those of a robot file that has all of their fixes."""
    merged: dict[str, dict[str, Any]] = {}
    for finding in findings:
        for section, values in (finding.fix or {}).items():
            merged.setdefault(section, {}).update(values)
    return [
        f"{section}: {yaml.safe_dump(values, default_flow_style=True, width=1000).strip()}"
        for section, values in merged.items()
    ]
