"""How far corrections and practice repair a shipped policy on a robot that it never trained on.

Each run practises in one world, with the scripted operator and trials of each new version, and the
policy in use is scored unassisted on fresh goals in other worlds. The gaps are the robot files in
gaps/. The whole takes some hours of one core, and --quick some minutes.
"""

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

from alight.errors import exit_on_wrong_input
from alight.evaluation.courses import RandomCourses
from alight.evaluation.episodes import Evaluation, Judge
from alight.evaluation.figures import clustered_interval
from alight.evaluation.flights import RandomFlights, SwarmEvaluation
from alight.geometry import Array
from alight.robots import Quadrotor, Robot, load_robot, of_family
from alight.workers import map_on_cores, usable_cores
from alight_cli.output import json_option, report
from alight_cli.practice import Incidents, Rehearsal
from alight_policies.finetuning.settings import DEFAULT_RECIPE, RECIPES
from alight_policies.runtime.pilot import pilot_maker
from alight_policies.runtime.policy import Policy, load_policy
from alight_policies.runtime.swarm.pilot import swarm_pilot_maker

GAPS = {path.stem: path for path in sorted(Path(__file__).with_name("gaps").glob("*.yaml"))}
ALONE = "no-operator"
"""In place of a recipe: the default one, with nobody who corrects."""
_COMPARED_ON, _DRONES = "late", 8
_SCORING_SEED = 1000  # Practice has seeds from 0, so that no scored world is practised in.


@dataclass(frozen=True)
class Run:
    gap: str
    recipe: str
    seed: int
    minutes: tuple[float, ...]
    """When to score. At 0 alone, there is no practice."""
    goals: int
    plant: str

    def outcome(self) -> tuple[dict[float, Array], dict[str, int]]:
        """By minute, the successes (episodes, robots); and the incidents of practice."""
        simulated = load_robot(GAPS[self.gap])
        flies = isinstance(simulated, Quadrotor)
        policy = load_policy("swarm-velocity" if flies else "nav-jackal")
        world, incidents = "4x4x2" if flies else "clutter", Incidents()
        recipe, corrects = self.recipe.replace(ALONE, DEFAULT_RECIPE), self.recipe != ALONE
        in_use = dict.fromkeys(self.minutes, policy)
        with tempfile.TemporaryDirectory() as folder:
            setting = self.plant, world, self.seed, Path(folder), recipe, corrects, _DRONES
            with closing(Rehearsal(policy, simulated, *setting).turns(incidents)) as turns:
                seconds = 0.0
                for minute in self.minutes:
                    while seconds < 60 * minute - 1e-6:
                        seconds, policy = next(turns)
                    in_use[minute] = policy
        scores = {each: self._score(each, world) for each in set(in_use.values())}
        return {minute: scores[each] for minute, each in in_use.items()}, incidents.counts

    def _score(self, policy: Policy, world: str) -> Array:
        simulated, seed = load_robot(GAPS[self.gap]), _SCORING_SEED + self.seed
        if isinstance(simulated, Quadrotor):
            flights = RandomFlights(
                world, None, "own", _DRONES, math.ceil(self.goals / _DRONES), seed
            )
            pilot = swarm_pilot_maker(policy, of_family(policy.metadata.robot, Quadrotor), _DRONES)
            flying = SwarmEvaluation(flights, self.plant, simulated, pilot, seed)
            return np.array([flying.run(index).success for index in range(len(flights))])
        courses = RandomCourses(world, simulated, self.goals, seed)
        driver = pilot_maker(policy, of_family(policy.metadata.robot, Robot))
        with closing(Judge(Evaluation(courses, self.plant, simulated, driver, seed))) as judge:
            return np.array([[judge.run(x).outcome == "success"] for x in range(self.goals)])


def outcome_of(runs: Sequence[Run], index: int) -> tuple[dict[float, Array], dict[str, int]]:
    return runs[index].outcome()


def figures_of(outcomes: Sequence[tuple[dict[float, Array], dict[str, int]]]) -> dict[str, Any]:
    """Of the runs of one gap and recipe. The interval is of goals, and leaves out the scatter of
    runs, which `by_seed` shows."""
    figures: dict[str, Any] = {}
    for minute in outcomes[0][0]:
        runs = [scores[minute] for scores, _ in outcomes]
        figures[f"{minute:g} min"] = {
            "success": float(np.mean(runs)),
            "interval": clustered_interval(np.vstack(runs)),
            "by_seed": [float(each.mean()) for each in runs],
        }
    counts = {name: [counted[name] for _, counted in outcomes] for name in outcomes[0][1]}
    return figures | {name: statistics.fmean(each) for name, each in counts.items()}


@click.command(help=__doc__)
@click.option("--gap", "gaps", type=click.Choice(list(GAPS)), multiple=True, help="[default: all]")
@click.option("--recipe", "recipes", type=click.Choice([*RECIPES, ALONE]), multiple=True)
@click.option("--seeds", type=click.IntRange(1, _SCORING_SEED), default=5, show_default=True)
@click.option("--minutes", type=click.FloatRange(0.1), multiple=True, help="[default: 5, 10, 20]")
@click.option("--goals", type=click.IntRange(1), default=200, show_default=True)
@click.option("--plant", default="pybullet", show_default=True)
@click.option("--quick", is_flag=True, help="One gap, one seed, and scores only before and after.")
@json_option
def main(
    gaps: tuple[str, ...],
    recipes: tuple[str, ...],
    seeds: int,
    minutes: tuple[float, ...],
    goals: int,
    plant: str,
    quick: bool,
    as_json: bool,
) -> None:
    is_whole = not (gaps or recipes or quick)
    minutes = (0.0, *sorted(set(minutes or ((20.0,) if quick else (5.0, 10.0, 20.0)))))
    runs = [
        Run(gap, recipe, seed, minutes, goals, plant)
        for gap in gaps or ([_COMPARED_ON] if quick else GAPS)
        for recipe in recipes or [DEFAULT_RECIPE]
        for seed in range(1 if quick else seeds)
    ]
    for recipe in [name for name in (*RECIPES, ALONE) if name != DEFAULT_RECIPE] * is_whole:
        compared = replace(runs[0], gap=_COMPARED_ON, recipe=recipe, minutes=minutes[-1:])
        runs += [replace(compared, seed=seed) for seed in range(min(seeds, 3))]
    workers = min(usable_cores(), len(runs))
    outcomes = map_on_cores("practising", partial(outcome_of, runs), len(runs), workers)

    grouped = defaultdict(list)
    for run, outcome in zip(runs, outcomes, strict=True):
        grouped[run.gap, run.recipe].append(outcome)
    table = {key: figures_of(group) for key, group in grouped.items()}
    rows = [row for (_, recipe), row in table.items() if recipe == runs[0].recipe]
    summary = {
        "worst_before": min(row["0 min"]["success"] for row in rows),
        "best_before": max(row["0 min"]["success"] for row in rows),
        "worst_after": min(row[f"{minutes[-1]:g} min"]["success"] for row in rows),
        "robot_minutes": minutes[-1],
    }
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
