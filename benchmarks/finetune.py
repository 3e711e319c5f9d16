"""How far practice repairs a shipped policy on a robot that it never trained on.

Each run practises in one world, with the scripted operator and a learner that has one core for as
long as the robot runs. The version in use is scored unassisted on fresh goals in other worlds: on
--goals at the last minute, and on a quarter as many before. The gaps are the robot files in gaps/,
and `drawn-N` is one that the seed N draws.

With no --gap or --recipe, it also practises with no operator wherever the outline is as stated,
runs sound robots for 20 minutes, teaches what only a person can, and counts how often a worse
version is promoted. Four more ways train in simulation: `true-robot` continues on the true robot,
and is what times are compared with; `identify` does so on the robot that two minutes' recording
tells of; `adaptive` trains one policy for all gaps on the ranges in wide/, and `wide-ranges` is
that without the history.
"""

import math
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import click
from promotion import CASES, rates_of
from repairing.gaps import DRAWN, GAPS, SOUND, gap_robot
from repairing.retraining import IDENTIFY, LOGGED_MINUTES, TRUE_ROBOT, WAYS
from repairing.runs import ALONE, Run, figures_of, outcomes_of
from repairing.scoring import SCORING_SEED
from taught import TAUGHT

from alight.errors import exit_on_wrong_input
from alight.util.files import make_folder
from alight_cli.output import json_option, report
from alight_policies.finetuning.recipes import DEFAULT_RECIPE, LIVE_RECIPES

_QUICK_GAP, _SOUND_MINUTES = "loaded", 20.0
Table = Mapping[tuple[str, str], dict[str, Any]]


def table_of(runs: list[Run], keep: Path | None) -> Table:
    """By gap and recipe."""
    grouped = defaultdict(list)
    for run, outcome in zip(runs, outcomes_of(runs, keep), strict=True):
        grouped[run.gap, run.recipe].append(outcome)
    return {
        (gap, recipe): figures_of(group, grouped.get((gap, TRUE_ROBOT), ()))
        for (gap, recipe), group in grouped.items()
    }


def _most(values: Iterable[float | None]) -> float | None:
    return max((each for each in values if each is not None), default=None)


def summary_of(table: Table, runs: list[Run]) -> dict[str, Any]:
    """Of the first recipe, on the gaps that it practised on for as long as on the first."""
    recipe, last = runs[0].recipe, max(runs[0].goals)
    alike = {x.gap: x for x in runs if x.recipe == recipe and x.goals == runs[0].goals}
    rows = [table[gap, recipe] for gap in alike]
    after = [row[f"{last:g} min"]["success"] for row in rows]
    summary = {"worst_after": min(after), "mean_after": statistics.fmean(after)}
    if recipe in WAYS:
        return summary | {"robot_minutes": last}
    before, contacts = [row["0 min"]["success"] for row in rows], defaultdict(list)
    for gap, run in alike.items():
        kind = "outline" if run.changes_the_outline else "dynamics"
        contacts[f"contacts_{run.task}_{kind}"].append(table[gap, recipe]["collisions"])
    return {
        "worst_before": min(before),
        "best_before": max(before),
        **summary,
        "robot_minutes": last,
        **{key: _most(x.get(key) for x in rows) for key in ("largest_fall", "time_vs_true_robot")},
        **{key: statistics.fmean(each) for key, each in sorted(contacts.items())},
    }


@click.command(help=__doc__)
@click.option("--gap", "gaps", multiple=True, help=f"{', '.join(GAPS)}, drawn-N or a robot file.")
@click.option(
    "--recipe", "recipes", type=click.Choice([*LIVE_RECIPES, ALONE, *WAYS]), multiple=True
)
@click.option("--seeds", type=click.IntRange(1, SCORING_SEED), default=1, show_default=True)
@click.option("--minutes", type=click.FloatRange(0.1), multiple=True, help="[default: 1, 2, 5]")
@click.option("--goals", type=click.IntRange(1), default=200, show_default=True)
@click.option("--plant", default="pybullet", show_default=True)
@click.option("--quick", is_flag=True, help="One gap, one seed, and scores only before and after.")
@click.option("--keep", type=Path, metavar="DIR", help="Keep each run's result, and reuse it.")
@json_option
def main(
    gaps: tuple[str, ...],
    recipes: tuple[str, ...],
    seeds: int,
    minutes: tuple[float, ...],
    goals: int,
    plant: str,
    quick: bool,
    keep: Path | None,
    as_json: bool,
) -> None:
    is_whole, few = not (gaps or recipes or quick), math.ceil(goals / 4)
    *earlier, last = 0.0, *sorted(set(minutes or ((5.0,) if quick else (1.0, 2.0, 5.0))))
    schedule = dict.fromkeys(earlier, few) | {last: goals}
    schedules = {way: {LOGGED_MINUTES * (way == IDENTIFY): goals} for way in WAYS}
    schedules[TRUE_ROBOT] = {0.0: few}
    for gap in gaps:
        gap_robot(gap)
    with tempfile.TemporaryDirectory() as scratch:
        run_of = partial(Run, plant=plant, folder=make_folder(keep) if keep else Path(scratch))
        runs = [
            run_of(gap, recipe, seed, schedules.get(recipe, schedule))
            for recipe in recipes or [DEFAULT_RECIPE, *[ALONE, TRUE_ROBOT] * is_whole]
            for gap in gaps or ([_QUICK_GAP] if quick else [*GAPS, *DRAWN])
            for seed in range(1 if quick else seeds)
        ]
        if is_whole:
            runs = [x for x in runs if not (x.recipe == ALONE and x.changes_the_outline)]
            twice = dict.fromkeys((0.0, _SOUND_MINUTES), goals)
            runs += [run_of(robot, DEFAULT_RECIPE, 0, twice) for robot in SOUND]
        table = table_of(runs, keep)
    summary = summary_of(table, runs)
    if is_whole:
        worse = {name: x for name, x in CASES.items() if x.after < x.before}
        summary["worse_promoted"] = {name: rates_of(x)["promoted"] for name, x in worse.items()}
        summary |= {f"taught_{name}": teach(0, plant) for name, teach in TAUGHT.items()}
    if as_json:
        report(summary | {"runs": {", ".join(key): row for key, row in table.items()}}, as_json)
        return
    lines = {
        f"{gap}, {recipe}: {what}": value
        for (gap, recipe), row in table.items()
        for what, value in row.items()
    }
    report(lines | summary, as_json)


if __name__ == "__main__":
    with exit_on_wrong_input():
        main()
