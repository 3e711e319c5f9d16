"""What a family gives `alight check`, and what its checks are made of."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import closing
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import yaml

from alight.core.family import HARDWARE, family_of

if TYPE_CHECKING:
    from alight_ros.checking import CheckRun

Trial = TypeVar("Trial")


class Check(NamedTuple):
    name: str
    problem: str
    """Empty if the check passed."""


class Finding(NamedTuple):
    """Of a real robot: what was measured, and what to do about it."""

    name: str
    measured: str
    fault: str = ""
    """Empty if all is well."""
    advice: str = ""
    fix: dict[str, dict[str, Any]] | None = None
    """Values of the robot file, by section."""


class Outlook(NamedTuple):
    """The findings of a running robot, and how to go on from them."""

    findings: list[Finding]
    figures: dict[str, Any]
    """Any of `draft`, `guessed` and `preset`, and the shell lines `train`, `guard` and `launch`."""


class Checks:
    """The defaults follow from the family's topics, teleoperation, behaviour and safety filter."""

    braking_seconds = 0.3
    """How long a robot may take to come to rest once it is to stop."""

    def in_simulator(self, run: CheckRun) -> list[Check]:
        """The plant contract: what every simulator of the family must do."""
        return run.shared_contract(self.braking_seconds)

    def on_robot(self, run: CheckRun) -> list[Check] | list[Finding] | Outlook:
        """With the plant `external` or `hardware`. Nothing may move unless the user agrees."""
        if run.plant == HARDWARE:
            raise family_of(run.robot).lacks("checks for --plant hardware")
        return run.topic_findings()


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


class BreachError(Exception):
    pass


def expect(what: str, measured: float, expected: float, tolerance: float) -> None:
    if not abs(measured - expected) <= tolerance:
        raise BreachError(f"{what} is {measured:.3f}, not {expected:.3f} within {tolerance:.3f}")


def run_checks(
    checks: Iterable[Callable[[Trial], None]],
    fresh_plant: Callable[[], Any],
    trial_on: Callable[[Any], Trial],
) -> list[Check]:
    """A check is named after its function."""
    results = []
    for check in checks:
        problem = ""
        with closing(fresh_plant()) as plant:
            try:
                check(trial_on(plant))
            except BreachError as breach:
                problem = str(breach)
        results.append(Check(check.__name__.strip("_").replace("_", " "), problem))
    return results
