"""What `alight identify` writes: the robot file and the plot."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from alight.errors import AlightError
from alight.robots.loading import changed
from alight.robots.model import RobotModel
from alight.robots.writing import robot_text
from alight_cli.report.plots import BLUE, INK, ORANGE
from alight_sim.fitting import Identified, Trace

_MOST_PLOTTED = 200


def robot_file(found: Identified, robot: RobotModel, log: Path, out: Path) -> str:
    try:
        fitted = changed(robot, _rounded(found.changes), {"name": out.stem[:100]})
    except AlightError as error:
        raise AlightError(f"{log} gives no sound robot, so check its units: {error}") from error
    notes = [f"Fitted by alight identify, from {robot.name!r} and the log {log.name!r}."]
    notes += [f"The log cannot tell {name}: {remedy}." for name, remedy in found.untold.items()]
    notes += [f"Warning: {each}." for each in found.warnings]
    return robot_text(fitted, notes, out.parent)


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_rounded, value))
    return float(f"{value:.4g}") if isinstance(value, float) else value


def plot(found: Identified) -> bytes:
    """A PNG of the held-out stretches, one after the other."""
    figure = Figure((10, 7), layout="constrained")
    rows = figure.subplots(len(found.traces), sharex=True)
    for axes, trace in zip(rows, found.traces, strict=True):
        times, measured, before, after = _joined(trace)
        axes.plot(times, before, color=ORANGE, label=f"before: {found.error_before:.3g}")
        axes.plot(times, after, color=BLUE, label=f"after: {found.error_after:.3g}")
        axes.plot(times, measured, ".", color=INK, markersize=3, label="measured")
        axes.set_ylabel(trace.label)
    axes.set_xlabel("seconds of held-out stretches")
    figure.axes[0].legend(loc="upper right", ncols=3)
    figure.suptitle(found.error_meaning, fontsize=10)
    figure.savefig(content := io.BytesIO(), format="png", dpi=110)
    return content.getvalue()


def _joined(trace: Trace) -> Any:
    """(4, n): times and the three series, with NaN between two stretches."""
    table = np.array(trace[1:])[:, :_MOST_PLOTTED]
    steps = np.diff(table[0], prepend=table[0, 0])
    usual = np.median(steps)
    table[0] = np.cumsum(np.minimum(steps, 4 * usual))
    return np.insert(table, np.flatnonzero(steps > 4 * usual), np.nan, axis=1)
