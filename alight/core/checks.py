"""Running a list of checks, each on a fresh plant."""

from collections.abc import Callable, Iterable
from contextlib import closing
from typing import Any, NamedTuple, TypeVar

Trial = TypeVar("Trial")


class Check(NamedTuple):
    name: str
    problem: str
    """Empty if the check passed."""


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
