"""One run of practice, or of another way across a gap, and its figures."""

import gc
import json
import statistics
import tempfile
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from incidents import Incidents

from alight.core.family import family_of
from alight.evaluation.figures import clustered_interval
from alight.util.files import write_whole
from alight.util.workers import map_on_cores, usable_cores
from alight_cli.practice import Rehearsal
from alight_policies.finetuning.recipes import DEFAULT_RECIPE, UNASSISTED_RECIPE
from alight_policies.runtime.policy import Policy, load_policy
from repairing import retraining
from repairing.gaps import gap_robot, has_another_outline
from repairing.scoring import Scoring, time_ratio

ALONE = "no-operator"
"""In place of a recipe: the default one, with nobody who corrects, as `unassisted` has nobody."""
_POLICY_AND_WORLD = {"nav": ("nav-jackal", "clutter"), "swarm": ("swarm-velocity", "4x4x2")}
Outcome = dict[str, Any]
"""`scores`: by minute, what Scoring gives; `versions`: likewise; `incidents`: their counts."""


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
    def task(self) -> str:
        return family_of(gap_robot(self.gap)).system

    @property
    def shipped(self) -> Policy:
        return load_policy(_POLICY_AND_WORLD[self.task][0])

    @property
    def changes_the_outline(self) -> bool:
        return has_another_outline(self.shipped.metadata.robot, gap_robot(self.gap))

    @property
    def name(self) -> str:
        scored = "+".join(f"{goals}@{minute:g}" for minute, goals in self.goals.items())
        return f"{Path(self.gap).stem}-{self.recipe}-{self.seed}-{self.plant}-{scored}"

    def outcome(self) -> Outcome:
        policy, world, incidents = self.shipped, _POLICY_AND_WORLD[self.task][1], Incidents()
        robot = policy.metadata.robot
        episodes = family_of(robot).episodes()(
            policy, robot, gap_robot(self.gap), self.plant, seed=self.seed, world=world
        )
        recipe, scoring = self.recipe.replace(ALONE, DEFAULT_RECIPE), Scoring(episodes)
        corrects = self.recipe not in (ALONE, UNASSISTED_RECIPE)
        scores, versions = {}, {}
        gc.freeze()  # The collector need not go through torch's objects again and again.
        with tempfile.TemporaryDirectory() as folder:
            rehearsal = Rehearsal(episodes, Path(folder), recipe, corrects, incidents.watch)
            if self.recipe in retraining.WAYS:
                return self._retrained(rehearsal, incidents, scoring)
            with closing(rehearsal.turns()) as turns:
                seconds = 0.0
                for minute, goals in self.goals.items():
                    while seconds < 60 * minute - 1e-6:
                        seconds, policy = next(turns)
                    scores[f"{minute:g} min"] = scoring.score(policy, goals)
                    versions[f"{minute:g} min"] = policy.version
        return {"scores": scores, "versions": versions, "incidents": incidents.counts}

    def _retrained(self, rehearsal: Rehearsal, incidents: Incidents, scoring: Scoring) -> Outcome:
        policy, seconds = retraining.retrained(self.recipe, rehearsal, self.folder)
        ((minute, goals),) = self.goals.items()
        when, costs = f"{minute:g} min", {"wall_minutes": minute + seconds / 60}
        return {
            "scores": {when: scoring.score(policy, goals)},
            "versions": {when: policy.version},
            "incidents": {**incidents.counts, "robot_minutes": minute, **costs},
        }


def _outcome_of(runs: Sequence[Run], keep: Path | None, index: int) -> Outcome:
    if keep is None:
        return runs[index].outcome()
    if not (path := keep / f"{runs[index].name}.json").exists():
        write_whole(path, json.dumps(runs[index].outcome()).encode())
    return dict(json.loads(path.read_bytes()))


def _train_shared(runs: Sequence[Run], index: int) -> None:
    retraining.trained_widely(runs[index].task, runs[index].recipe, runs[index].folder)


def outcomes_of(runs: Sequence[Run], keep: Path | None) -> list[Outcome]:
    wide = (x for x in runs if x.recipe in (retraining.ADAPTIVE, retraining.WIDE))
    if shared := list({(x.task, x.recipe): x for x in wide}.values()):
        workers = min(usable_cores(), len(shared))
        map_on_cores("training", partial(_train_shared, shared), len(shared), workers)
    workers = min(usable_cores(), len(runs))
    return map_on_cores("practising", partial(_outcome_of, runs, keep), len(runs), workers)


def figures_of(outcomes: Sequence[Outcome], references: Sequence[Outcome]) -> dict[str, Any]:
    """Of the runs of one gap and recipe. The interval is of goals, and leaves out the scatter of
    runs, which `by_seed` shows. `references` are those of a policy trained on the true robot."""
    figures: dict[str, Any] = {}
    for when in outcomes[0]["scores"]:
        goals = [np.array(outcome["scores"][when]) for outcome in outcomes]
        pooled = np.vstack(goals)
        arrived = pooled[..., 0] > 0
        figures[when] = {
            "success": float(arrived.mean()),
            "interval": clustered_interval(arrived),
            "by_seed": [float(each[..., 0].mean()) for each in goals],
            "seconds": float(pooled[arrived, 1].mean()) if arrived.any() else None,
            "versions": [outcome["versions"][when] for outcome in outcomes],
        }
    counts = [outcome["incidents"] for outcome in outcomes]
    figures |= {name: statistics.fmean(each[name] for each in counts) for name in counts[0]}
    if len(outcomes[0]["scores"]) > 1:
        figures["largest_fall"] = max(map(_largest_fall, outcomes))
        figures["time_vs_start"] = _mean_ratio(outcomes, [_at(x, 0) for x in outcomes])
    if references:
        figures["time_vs_true_robot"] = _mean_ratio(outcomes, [_at(x, -1) for x in references])
    return figures


def _at(outcome: Outcome, place: int) -> Any:
    return list(outcome["scores"].values())[place]


def _mean_ratio(outcomes: Sequence[Outcome], others: Sequence[Any]) -> float | None:
    ratios = [time_ratio(_at(x, -1), other) for x, other in zip(outcomes, others, strict=True)]
    return None if None in ratios else statistics.fmean(filter(None, ratios))


def _largest_fall(outcome: Outcome) -> float:
    """Of success below its start, on the courses that both were scored on."""
    first, *later = (np.array(each)[..., 0] for each in outcome["scores"].values())
    return max(0.0, *(float(first[: len(x)].mean() - x[: len(first)].mean()) for x in later))
