"""Training runs: the curves of their TensorBoard logs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alight.errors import AlightError
from alight.evaluation.results import without_seed
from alight_cli.report.finding import TRAINING_LOGS, Found, grouped
from alight_cli.report.page import PERCENT, Block, Cell, Measure, Plot, Section, add_seeds
from alight_cli.report.plots import curves_plot, group_keys
from alight_cli.report.seeds import Curve
from alight_policies.runtime.policy import load_policy
from alight_policies.runtime.versions import POLICY_FILE

_MOST_POINTS = 1000
_MEASURES = {key: Measure(key, PERCENT) for key in ("success", "collision", "timeout")} | {
    "reward": Measure("reward", "{:.3f}"),
    "steps": Measure("steps", "{:,.0f}"),
}
_OUTCOME_TITLES = {
    "success": "Success",
    "collision": "Collisions",
    "timeout": "Timeouts",
    "reward": "Reward a step",
    "level": "Level of the curriculum",
}
_TRAINER_TITLES = {
    "value_loss": "The critic's loss",
    "divergence": "Divergence of an update",
    "noise": "Exploration noise",
}


class _Run(NamedTuple):
    found: Found
    command: str
    """Empty until the run has written its first policy."""
    curves: dict[str, Curve]
    """Against millions of steps."""

    @property
    def figures(self) -> dict[str, float]:
        steps = max(curve.x[-1] for curve in self.curves.values()) * 1e6
        return {tag: float(curve.y[-1]) for tag, curve in self.curves.items()} | {"steps": steps}


def training_section(found: Sequence[Found]) -> Section:
    runs = [_read(each) for each in found]
    groups = grouped(runs, lambda run: (run.found.role, without_seed(run.command) or run.found))
    names = [
        without_seed(group[0].command) if group[1:] else group[0].found.name for group in groups
    ]
    section = Section("Training")
    seeds = [[run.figures for run in group] for group in groups]
    add_seeds(section, _MEASURES, list(zip(names, seeds, strict=True)))
    note = (
        "Shares are of the last training episodes, with exploration noise, at the curriculum's "
        "level. Score a policy with alight eval."
    )
    section.blocks.append(Block("Last figures", note, [_row(run) for run in runs]))
    note = "A level that rises brings harder episodes, so success need not rise with it."
    tags = dict.fromkeys(tag for run in runs for tag in run.curves)
    others = {tag: _TRAINER_TITLES.get(tag, tag) for tag in tags if tag not in _OUTCOME_TITLES}
    outcomes = {tag: title for tag, title in _OUTCOME_TITLES.items() if tag in tags}
    keys = group_keys(names)
    commands = [{"run": run.found.name, "command": run.command or "unknown"} for run in runs]
    section.blocks += [
        Block("Curves", note, keys=keys, plots=_plots(groups, outcomes)),
        Block("The trainer's own curves", keys=keys, plots=_plots(groups, others), is_folded=True),
        Block("Commands", rows=commands, is_folded=True),
    ]
    return section


def _read(found: Found) -> _Run:
    # Imported here, since it takes half a second, and no other section needs it.
    from tensorboard.backend.event_processing.event_accumulator import SCALARS, EventAccumulator

    # It drops the steps that a resumed run took again, and stops where a log was cut off.
    logs = found.folder / TRAINING_LOGS
    try:
        events = EventAccumulator(str(logs), {SCALARS: _MOST_POINTS}).Reload()
    except OSError as error:
        raise AlightError(f"cannot read {logs}: {error.strerror}. Check the path") from error
    curves = {}
    for tag in events.Tags()[SCALARS]:
        points = sorted({each.step: each.value for each in events.Scalars(tag)}.items())
        if points:
            steps, values = np.array(points).T
            curves[tag] = Curve(steps / 1e6, np.where(np.isfinite(values), values, np.nan))
    if not curves:
        raise AlightError(
            f"{logs} holds no figures: the run has only begun, or its log is damaged. Wait, or "
            "leave that folder out"
        )
    policy = found.folder / POLICY_FILE
    command = load_policy(policy).metadata.lineage[0].command if policy.exists() else ""
    return _Run(found, command, curves)


def _row(run: _Run) -> dict[str, Cell]:
    figures = run.figures
    cells = {each.heading: each.cell(figures.get(key)) for key, each in _MEASURES.items()}
    return {"run": run.found.name, **cells}


def _plots(groups: Sequence[Sequence[_Run]], titles: dict[str, str]) -> list[Plot]:
    plots = []
    for tag, title in titles.items():
        curves = [[run.curves[tag] for run in group if tag in run.curves] for group in groups]
        is_share = tag in _MEASURES and _MEASURES[tag].pattern == PERCENT
        plots.append(Plot(title, curves_plot(curves, "million steps", is_share)))
    return plots
