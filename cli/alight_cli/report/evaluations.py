"""Evaluations: their figures, side by side and over seeds."""

from collections.abc import Sequence
from pathlib import PurePath

import numpy as np

from alight.evaluation.figures import clustered_interval, paired_interval
from alight.evaluation.results import read_evaluation
from alight_cli.report.courses import course_blocks
from alight_cli.report.finding import Found, grouped
from alight_cli.report.page import PERCENT, Block, Cell, Measure, Plot, Section, add_seeds
from alight_cli.report.plots import curves_plot, group_keys
from alight_cli.report.scores import Scores
from alight_cli.report.seeds import Curve, Estimate

_MEASURES = {key: Measure(key, PERCENT) for key in ("success", "collision", "timeout")} | {
    "seconds_to_goal": Measure("seconds to goal", "{:.1f}")
}
_GAIN = Measure("points gained", "{:+.1f}")
_MOST_SETS_OF_COURSES = 5


def evaluation_sections(found: Sequence[Found]) -> list[Section]:
    """One for each robot and world. Earlier versions come first, as what later ones gain on."""
    evaluations = [(run, read_evaluation(run.folder)) for run in found]
    scores = [Scores(run, kept, plant) for run, kept in evaluations for plant in kept.plants]
    scores.sort(key=lambda each: (each.kept.policy.version, each.found.role != "before"))
    return [_section(group) for group in grouped(scores, lambda each: each.setting)]


def _section(scores: Sequence[Scores]) -> Section:
    _, robot, courses = scores[0].setting
    section = Section(f"Evaluation: {robot} in {courses}")
    groups = grouped(scores, lambda each: each.experiment)
    names = [_name_of(group) for group in groups]
    seeds = [[each.figures for each in group] for group in groups]
    measures = _MEASURES | {key: Measure(*each) for key, each in scores[0].view.figures.items()}
    add_seeds(section, measures, list(zip(names, seeds, strict=True)))

    cohorts = grouped(scores, lambda each: each.courses)
    note = "By the simulator's truth, with 95% intervals."
    if any(cohort[1:] for cohort in cohorts):
        note += " Points gained compare success with the first run that had the same courses."
    rows = [_row(each, cohort[0], measures) for cohort in cohorts for each in cohort]
    section.blocks.append(Block("Scores", note, rows))
    if scores[0].outcomes.shape[1] == 1:  # The robots of a group have no times of their own.
        section.blocks.append(_outcomes_in_time(groups, names))
    for index, cohort in enumerate(cohorts[:_MOST_SETS_OF_COURSES]):
        suffix = f" of {cohort[0].found.name}" if cohorts[1:] else ""
        section.blocks += course_blocks(cohort, suffix, is_folded=index > 0)
    if cohorts[_MOST_SETS_OF_COURSES:]:
        note = f"Only the first {_MOST_SETS_OF_COURSES} sets of courses are drawn."
        section.blocks.append(Block(note=note))
    return section


def _name_of(seeds: Sequence[Scores]) -> str:
    first = seeds[0]
    if not seeds[1:]:
        return first.name
    return f"{first.found.role or f'{first.found.name} and {len(seeds) - 1} more'}, {first.plant}"


def _row(scores: Scores, first: Scores, measures: dict[str, Measure]) -> dict[str, Cell]:
    policy, figures = scores.kept.policy, scores.figures
    successes = scores.outcomes == "success"
    interval = clustered_interval(successes)
    named = f"{PurePath(policy.name).name}, version {policy.version}"
    row: dict[str, Cell] = {
        "run": scores.found.name,
        "policy": named if policy.digest else policy.name,
        "plant": scores.plant,
        "episodes": f"{len(successes):,}",
        **{each.heading: each.cell(figures[k]) for k, each in measures.items() if k in figures},
    }
    row["success"] = _MEASURES["success"].cell(Estimate(figures["success"], *interval))
    if scores is not first:
        low, high = paired_interval(first.outcomes == "success", successes)
        gain = figures["success"] - first.figures["success"]
        row[_GAIN.heading] = _GAIN.cell(Estimate(100 * gain, 100 * low, 100 * high))
    return row


def _outcomes_in_time(groups: Sequence[Sequence[Scores]], names: Sequence[str]) -> Block:
    longest = max(x.seconds for group in groups for each in group for x in each.episodes)
    times = np.linspace(0, 1.02 * longest + 0.1, 100)

    def share_by_then(scores: Scores, outcome: str) -> Curve:
        ends = sorted(each.seconds for each in scores.episodes if each.outcomes[0] == outcome)
        return Curve(times, np.searchsorted(ends, times, "right") / len(scores.episodes))

    plots = []
    for outcome, title in (("success", "Arrived by then"), ("collision", "Collided by then")):
        curves = [[share_by_then(each, outcome) for each in group] for group in groups]
        plots.append(Plot(title, curves_plot(curves, "seconds", is_share=True, are_steps=True)))
    return Block("As an episode goes on", keys=group_keys(names), plots=plots)
