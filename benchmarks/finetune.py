"""How far corrections and practice repair a shipped policy on a robot that it never trained on.

Each run practises in one world, with the scripted operator and trials of each new version, and the
policy in use is scored unassisted on fresh goals in other worlds. The gaps are the robot files in
gaps/. At the last minute, every seed of the default recipe is scored on --goals; everywhere else
the seeds share that many. The other recipes practise half as long. Three more ways train in
simulation: `identify` retrains on the robot that two minutes' recording tells of, `adaptive` trains
one policy for all gaps on the ranges in wide/, and `wide-ranges` is that without the history. The
whole takes about four hours of one core, and --quick some minutes.
"""

import gc
import json
import math
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
from incidents import Incidents
from retraining import (
    ADAPTIVE,
    IDENTIFY,
    LOGGED_MINUTES,
    WAYS,
    WIDE,
    identify_and_retrain,
    trained_widely,
)

from alight.core.family import family_of
from alight.errors import exit_on_wrong_input
from alight.evaluation.episodes import Episodes
from alight.evaluation.figures import clustered_interval
from alight.evaluation.running import evaluate
from alight.robots import AnyRobot, load_robot
from alight.util.files import make_folder, write_whole
from alight.util.workers import map_on_cores, usable_cores
from alight_cli.output import json_option, report
from alight_cli.practice import Rehearsal
from alight_policies.finetuning.recipes import DEFAULT_RECIPE, RECIPES, UNASSISTED_RECIPE
from alight_policies.runtime.policy import Policy, load_policy

GAPS = {path.stem: path for path in sorted(Path(__file__).with_name("gaps").glob("*.yaml"))}
ALONE = "no-operator"
"""In place of a recipe: the default one, with nobody who corrects, as `unassisted` has nobody."""
_COMPARED_ON, _COMPARED_SEEDS = "late", 3
_POLICY_AND_WORLD = {"nav": ("nav-jackal", "clutter"), "swarm": ("swarm-velocity", "4x4x2")}
_SCORING_SEED = 1000  # Practice has seeds from 0, so that no scored world is practised in.
Outcome = dict[str, Any]
"""`scores`: by minute, the successes (episodes, robots); `incidents`: counts during practice."""


@dataclass(frozen=True)
class Run:
    gap: str
    recipe: str
    seed: int
    goals: dict[float, int]
    """How many to score on, by minute."""
    plant: str
    folder: Path
    """Where policies that several runs share are kept."""

    @property
    def simulated(self) -> AnyRobot:
        return load_robot(GAPS.get(self.gap, self.gap))

    @property
    def task(self) -> str:
        return family_of(self.simulated).system

    @property
    def name(self) -> str:
        scored = "+".join(f"{goals}@{minute:g}" for minute, goals in self.goals.items())
        return f"{Path(self.gap).stem}-{self.recipe}-{self.seed}-{self.plant}-{scored}"

    def outcome(self) -> Outcome:
        (name, world), incidents = _POLICY_AND_WORLD[self.task], Incidents()
        robot = (policy := load_policy(name)).metadata.robot
        episodes = family_of(robot).episodes()(
            policy, robot, self.simulated, self.plant, seed=self.seed, world=world
        )
        recipe = self.recipe.replace(ALONE, DEFAULT_RECIPE)
        corrects = self.recipe not in (ALONE, UNASSISTED_RECIPE)
        scores = {}
        gc.freeze()  # The collector need not go through torch's objects again and again.
        with tempfile.TemporaryDirectory() as folder:
            rehearsal = Rehearsal(episodes, Path(folder), recipe, corrects, incidents.watch)
            if self.recipe in WAYS:
                return self._retrained(rehearsal, incidents)
            with closing(rehearsal.turns()) as turns:
                seconds = 0.0
                for minute, goals in self.goals.items():
                    while seconds < 60 * minute - 1e-6:
                        seconds, policy = next(turns)
                    scores[f"{minute:g} min"] = self._score(policy, episodes, goals)
        return {"scores": scores, "incidents": incidents.counts}

    def _retrained(self, rehearsal: Rehearsal, incidents: Incidents) -> Outcome:
        if self.recipe == IDENTIFY:
            policy, seconds = identify_and_retrain(rehearsal)
        else:
            policy, seconds = trained_widely(self.task, self.recipe, self.folder)
        ((minute, goals),) = self.goals.items()
        scores = {f"{minute:g} min": self._score(policy, rehearsal.episodes, goals)}
        costs = {"robot_minutes": minute, "wall_minutes": minute + seconds / 60}
        return {"scores": scores, "incidents": {**incidents.counts, **costs}}

    def _score(self, policy: Policy, practised: Episodes, goals: int) -> list[Any]:
        count, seed = math.ceil(goals / len(practised.names)), _SCORING_SEED + self.seed
        fresh = replace(
            practised, policy=policy, robot=policy.metadata.robot, count=count, seed=seed
        )
        return evaluate(fresh, workers=1).successes.tolist()


def outcome_of(runs: Sequence[Run], keep: Path | None, index: int) -> Outcome:
    if keep is None:
        return runs[index].outcome()
    if not (path := keep / f"{runs[index].name}.json").exists():
        write_whole(path, json.dumps(runs[index].outcome()).encode())
    return dict(json.loads(path.read_bytes()))


def train_shared(runs: Sequence[Run], index: int) -> None:
    trained_widely(runs[index].task, runs[index].recipe, runs[index].folder)


def outcomes_of(runs: Sequence[Run], keep: Path | None) -> list[Outcome]:
    shared = list({(x.task, x.recipe): x for x in runs if x.recipe in (ADAPTIVE, WIDE)}.values())
    if shared:
        workers = min(usable_cores(), len(shared))
        map_on_cores("training", partial(train_shared, shared), len(shared), workers)
    workers = min(usable_cores(), len(runs))
    return map_on_cores("practising", partial(outcome_of, runs, keep), len(runs), workers)


def figures_of(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """Of the runs of one gap and recipe. The interval is of goals, and leaves out the scatter of
    runs, which `by_seed` shows."""
    figures: dict[str, Any] = {}
    for when in outcomes[0]["scores"]:
        runs = [np.array(outcome["scores"][when]) for outcome in outcomes]
        figures[when] = {
            "success": float(np.mean(runs)),
            "interval": clustered_interval(np.vstack(runs)),
            "by_seed": [float(each.mean()) for each in runs],
        }
    counts = [outcome["incidents"] for outcome in outcomes]
    return figures | {name: statistics.fmean(each[name] for each in counts) for name in counts[0]}


@click.command(help=__doc__)
@click.option("--gap", "gaps", multiple=True, help=f"A robot file.  [default: {', '.join(GAPS)}]")
@click.option("--recipe", "recipes", type=click.Choice([*RECIPES, ALONE, *WAYS]), multiple=True)
@click.option("--seeds", type=click.IntRange(1, _SCORING_SEED), default=5, show_default=True)
@click.option("--minutes", type=click.FloatRange(0.1), multiple=True, help="[default: 5, 10, 20]")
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
    is_whole = not (gaps or recipes or quick)
    *earlier, last = 0.0, *sorted(set(minutes or ((20.0,) if quick else (5.0, 10.0, 20.0))))
    seeds = 1 if quick else seeds
    schedule = dict.fromkeys(earlier, math.ceil(goals / seeds)) | {last: goals}
    compared = min(seeds, _COMPARED_SEEDS)
    share = math.ceil(goals / compared)
    schedules = {way: {LOGGED_MINUTES * (way == IDENTIFY): share} for way in WAYS}
    for gap in gaps:
        load_robot(GAPS.get(gap, gap))
    if keep is not None:
        make_folder(keep)
    with tempfile.TemporaryDirectory() as scratch:
        run_of = partial(Run, plant=plant, folder=keep or Path(scratch))
        runs = [
            run_of(gap, recipe, seed, schedules.get(recipe, schedule))
            for gap in gaps or ([_COMPARED_ON] if quick else GAPS)
            for recipe in recipes or [DEFAULT_RECIPE, *WAYS * is_whole]
            for seed in range(compared if recipe in WAYS else seeds)
        ]
        runs += [
            run_of(_COMPARED_ON, recipe, seed, {last / 2: share})
            for recipe in (*RECIPES, ALONE)
            for seed in range(compared * is_whole)
            if recipe != DEFAULT_RECIPE
        ]
        outcomes = outcomes_of(runs, keep)

    grouped = defaultdict(list)
    for run, outcome in zip(runs, outcomes, strict=True):
        grouped[run.gap, run.recipe].append(outcome)
    table = {key: figures_of(group) for key, group in grouped.items()}
    rows = [row for (_, recipe), row in table.items() if recipe == runs[0].recipe]
    summary = {}
    if runs[0].recipe not in WAYS:
        before = [row["0 min"]["success"] for row in rows]
        summary = {"worst_before": min(before), "best_before": max(before)}
    last = max(runs[0].goals)
    summary["worst_after"] = min(row[f"{last:g} min"]["success"] for row in rows)
    summary["robot_minutes"] = last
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
