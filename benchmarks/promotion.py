"""How often promotion takes a worse version, and how soon a better one.

This is a Monte Carlo of the pilot's own rules on drawn outcomes, with no simulator. Each trial is
of a lone robot. `misled` cases give a worse version the strongest evidence that a simulator can.
"""

import math
import random
from dataclasses import dataclass
from statistics import median
from types import SimpleNamespace
from typing import Any

import click

from alight_cli.output import json_option, report_table, seed_option
from alight_policies.runtime.metadata import Evidence, Stage
from alight_policies.runtime.promotion import Promotion
from alight_policies.runtime.trials import TRIAL_GOALS

_GOALS_BEFORE, _GOALS_AFTER = 16, 80
_PACE_SPREAD = 0.2  # Of the logarithm, from goal to goal.
_STREAK = 0.5  # The chance that a failure is followed by another, whichever version drives then.


@dataclass(frozen=True)
class Case:
    before: float
    after: float
    """The success of the incumbent and of the candidate, each when it drives alone."""
    has_evidence: bool = False
    is_streaky: bool = False
    quicker: float = 1.0
    """The candidate's pace over the incumbent's."""


CASES = {
    "worse": Case(0.9, 0.8),
    "worse_than_perfect": Case(1.0, 0.9),
    "worse_than_poor": Case(0.6, 0.5),
    "worse_in_streaks": Case(0.9, 0.8, is_streaky=True),
    "worse_but_quicker": Case(0.9, 0.8, quicker=1.25),
    "equal": Case(0.98, 0.98),
    "better": Case(0.67, 0.97),
    "misled": Case(0.9, 0.8, True),
    "misled_from_perfect": Case(1.0, 0.9, True),
    "misled_in_streaks": Case(0.9, 0.8, True, is_streaky=True),
    "misled_and_quicker": Case(0.9, 0.8, True, quicker=1.25),
    "misled_from_poor": Case(0.6, 0.5, True),
    "repaired_in_part": Case(0.4, 0.7, True),
    "repaired": Case(0.67, 0.97, True),
    "repaired_and_quicker": Case(0.85, 0.98, True, quicker=1.2),
    "only_quicker": Case(0.99, 0.99, True, quicker=1.25),
}


def _version(number: int, evidence: Evidence | None = None) -> Any:
    """All that promotion reads of a policy."""
    metadata = SimpleNamespace(evidence=evidence, lineage=[Stage(method="drawn", steps=0)])
    return SimpleNamespace(version=number, metadata=metadata)


class _Robot:
    def __init__(self, case: Case, draws: random.Random) -> None:
        knowledge: Any = SimpleNamespace(fit=None)
        self.promotion = Promotion(_version(0), TRIAL_GOALS, knowledge, draws.getrandbits(32))
        self._case, self._draws, self._has_failed = case, draws, False

    def drive(self) -> None:
        """One goal."""
        case, draws, policy = self._case, self._draws, self.promotion.choose()
        failure = 1 - (case.after if policy.version else case.before)
        if case.is_streaky:  # Streaks begin so rarely that the success stays the same.
            failure = _STREAK if self._has_failed else failure * (1 - _STREAK) / (1 - failure)
        self._has_failed = draws.random() < failure
        if self._has_failed:
            self.promotion.report(policy, False, has_contact=draws.random() < 0.5)
        else:
            pace = draws.lognormvariate(math.log(case.quicker) * policy.version, _PACE_SPREAD)
            self.promotion.report(policy, True, pace=pace)


def _trial(case: Case, draws: random.Random) -> tuple[bool, int, bool]:
    """Whether the candidate is promoted, after how many goals, and whether it stays in use."""
    robot, goals = _Robot(case, draws), 0
    for _ in range(_GOALS_BEFORE):
        robot.drive()
    evidence = Evidence(against=0, episodes=200, success=1, success_before=0, shows_gain=True)
    robot.promotion.offer(_version(1, evidence if case.has_evidence else None))
    while robot.promotion.verdicts.get(1, "on trial") == "on trial":
        robot.drive()
        goals += 1
    is_promoted = robot.promotion.incumbent.version == 1
    for _ in range(_GOALS_AFTER * is_promoted):
        robot.drive()
    return is_promoted, goals, robot.promotion.incumbent.version == 1


def rates_of(case: Case, trials: int = 1000, seed: int = 0) -> dict[str, Any]:
    """The shares of trials that promote, and that leave it in use 80 goals later, and the median
    number of goals of those that promote."""
    draws = random.Random(seed)
    rows = [_trial(case, draws) for _ in range(trials)]
    goals = [count for is_promoted, count, _ in rows if is_promoted]
    return {
        "promoted": len(goals) / trials,
        "still_in_use": sum(stays for *_, stays in rows) / trials,
        "goals": median(goals) if goals else None,
    }


def promotion_rates(trials: int = 1000, seed: int = 0) -> dict[str, dict[str, Any]]:
    """By case."""
    return {name: rates_of(case, trials, seed) for name, case in CASES.items()}


@click.command(help=__doc__)
@click.option("--trials", type=click.IntRange(1), default=2000, help="Of each case.")
@seed_option
@json_option
def main(trials: int, seed: int, as_json: bool) -> None:
    rates = promotion_rates(trials, seed)
    figures = {key: {name: each[key] for name, each in rates.items()} for key in rates["worse"]}
    report_table("figure", figures, as_json)


if __name__ == "__main__":
    main()
