"""Recordings: how much help the robot needed, when, where, and with which version."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, get_args

import numpy as np

from alight.core.status import ControlMode
from alight.evaluation.figures import wilson_interval
from alight.geometry import Array
from alight_cli.report.finding import Found, grouped
from alight_cli.report.page import PERCENT, Block, Cell, Measure, Plot, Section, add_seeds, counted
from alight_cli.report.plots import curves_plot, group_keys, versions_plot
from alight_cli.report.seeds import Curve, Estimate
from alight_cli.report.summary import RecordingSummary, Sums, summarise_recording
from alight_cli.report.trails import trails_block
from alight_policies.runtime.versions import Versions, account_of

_WINDOWS, _SHORTEST_WINDOW = 12, 60.0
_MOST_OPEN_ROWS = 12
_MEASURES = {
    "unassisted": Measure("goals reached unassisted", PERCENT),
    "takeovers_a_minute": Measure("takeovers a minute"),
    "collisions_a_minute": Measure("collisions a minute"),
    "operator_share": Measure("operator drove", PERCENT),
}
_CURVES = {  # The numerator, the denominator, and whether it is a share or else a rate.
    "Goals reached unassisted": ("unassisted", "goals", True),
    "Takeovers a minute": ("takeovers", "seconds", False),
    "Collisions a minute": ("collisions", "seconds", False),
}


class _Run(NamedTuple):
    found: Found
    summary: RecordingSummary

    @property
    def robots(self) -> str:
        group = f", {self.summary.robots} {self.summary.view.robots_noun}"
        return self.summary.robot + group * (self.summary.robots > 1)


def recording_section(found: Sequence[Found]) -> Section:
    runs = [_Run(each, summarise_recording(each.folder)) for each in found]
    groups = grouped(runs, lambda run: (run.found.role, run.robots))
    names = [
        group[0].found.name + f" and {len(group) - 1} more" * (len(group) > 1) for group in groups
    ]
    section = Section(f"Recording{'s' * (len(runs) > 1)}")
    seeds = [[recorded_figures(run.summary.totals) for run in group] for group in groups]
    add_seeds(section, _MEASURES, list(zip(names, seeds, strict=True)))
    note = (
        "A goal is unassisted if it was reached with no takeover, collision, recovery, emergency "
        "stop or mark of failure. Its 95% interval treats goals as independent. Collisions are "
        "those that the recording shows: the bumper, a mark, no clearance, or a stall. A "
        "geofence is no obstacle."
    )
    rows = [{"run": x.found.name, "robot": x.robots, **_cells(x.summary.totals)} for x in runs]
    section.blocks.append(Block("In all", note, rows))
    if max(run.summary.seconds for run in runs) >= 1.5 * _SHORTEST_WINDOW:  # Two points or more.
        section.blocks.append(_curves(groups, names))
    for index, run in enumerate(runs):
        suffix, summary = f": {run.found.name}" if runs[1:] else "", run.summary
        section.blocks.append(_time_by_driver(summary, f"Time by driver{suffix}", index > 0))
        if summary.tracks.sheets:
            title = f"Where it happened{suffix}"
            section.blocks.append(trails_block(title, summary.tracks, summary.view, index > 0))
        versions = Versions(run.found.folder)
        described = versions.describe() if versions.numbers() else []
        section.blocks += _versions(run, described, f"Policy versions{suffix}", index > 0)
        if said := versions.findings() + _accounts(described):
            title = f"What was found, and why versions were taken{suffix}"
            section.blocks.append(Block(title, is_folded=index > 0, paragraphs=said))
        if summary.marks:
            marks = [{"mark": text, "steps": f"{n:,}"} for text, n in summary.marks.most_common()]
            section.blocks.append(Block(f"Marks{suffix}", rows=marks, is_folded=True))
    return section


def recorded_figures(sums: Sums) -> dict[str, float]:
    """By the keys of `_MEASURES`; NaN where there was no goal, or no time."""
    seconds = sums["seconds"] or math.nan
    return {
        "unassisted": sums["unassisted"] / (sums["goals"] or math.nan),
        "takeovers_a_minute": 60 * sums["takeovers"] / seconds,
        "collisions_a_minute": 60 * sums["collisions"] / seconds,
        "operator_share": sums["operator"] / seconds,
    }


def _unassisted(sums: Sums) -> Estimate | None:
    reached, goals = sums["unassisted"], sums["goals"]
    return Estimate(reached / goals, *wilson_interval(reached, goals)) if goals else None


def _cells(sums: Sums) -> dict[str, Cell]:
    unassisted, operator = _MEASURES["unassisted"], _MEASURES["operator_share"]
    return {
        "minutes": f"{sums['seconds'] / 60:.1f}",
        "goals": f"{sums['goals']:,.0f}",
        unassisted.heading: unassisted.cell(_unassisted(sums)),
        **{kind: f"{sums[kind]:,.0f}" for kind in ("takeovers", "collisions", "recoveries")},
        "calls for help": f"{sums['calls']:,.0f}",
        operator.heading: operator.cell(recorded_figures(sums)["operator_share"]),
    }


def _time_by_driver(summary: RecordingSummary, title: str, is_folded: bool) -> Block:
    rows = [
        {"driver": each, "seconds": f"{seconds:,.1f}", "share": f"{seconds / summary.seconds:.1%}"}
        for each in get_args(ControlMode)
        if (seconds := summary.totals[each])
    ]
    return Block(title, rows=rows, is_folded=is_folded)


def _curves(groups: Sequence[Sequence[_Run]], names: Sequence[str]) -> Block:
    longest = max(run.summary.seconds for group in groups for run in group)
    window = _SHORTEST_WINDOW * max(math.ceil(longest / _WINDOWS / _SHORTEST_WINDOW), 1)

    def curve(summary: RecordingSummary, above: str, below: str, is_share: bool) -> Curve:
        # The last window takes what is left over, which alone would give a wild rate.
        count = max(round(summary.seconds / window), 1)
        edges: Array = np.append(window * np.arange(count), summary.seconds)
        amounts, whole = (summary.timeline.between(edges, name) for name in (above, below))
        ratios = amounts / np.where(whole > 0, whole, np.nan)
        return Curve((edges[:-1] + edges[1:]) / 120, ratios if is_share else 60 * ratios)

    plots = []
    for title, parts in _CURVES.items():
        curves = [[curve(run.summary, *parts) for run in group] for group in groups]
        plots.append(Plot(title, curves_plot(curves, "minutes", is_share=parts[2])))
    note = f"In windows of {counted(round(window / 60), 'minute')}."
    return Block("As time went on", note, keys=group_keys(names), plots=plots)


def _accounts(described: Sequence[dict[str, Any]]) -> list[str]:
    return [
        " ".join([f"Version {row['version']}: {row['verdict']}.", *account_of(row)])
        for row in described
        if row["reason"]
    ]


def _versions(
    run: _Run, described: Sequence[dict[str, Any]], title: str, is_folded: bool
) -> list[Block]:
    by_version = run.summary.by_version
    verdicts = {each["version"]: each["verdict"] for each in described}
    if len({*by_version, *verdicts}) < 2:
        return []
    rows: list[dict[str, Cell]] = [
        {
            "policy": f"version {number}",
            **({"verdict": verdicts[number]} if number in verdicts else {}),
            **_cells(by_version[number]),
        }
        for number in sorted(by_version)
    ]
    estimates = {n: each for n, sums in by_version.items() if (each := _unassisted(sums))}
    plots = [Plot("Goals reached unassisted", versions_plot(estimates))] if estimates else []
    note = "Each version met other goals, and few: to compare two well, use alight eval."
    if idle := len(verdicts.keys() - by_version.keys()):
        note += f" The learner also made {counted(idle, 'version')} that never drove."
    if len(rows) <= _MOST_OPEN_ROWS or is_folded:
        return [Block(title, note, rows, plots=plots, is_folded=is_folded)]
    return [Block(title, note, plots=plots), Block("Each version", rows=rows, is_folded=True)]
