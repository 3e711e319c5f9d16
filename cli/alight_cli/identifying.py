"""What `alight identify` writes: the robot file and the plot."""

import io
import os
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from matplotlib.figure import Figure

from alight.robots.loading import robot_from
from alight.robots.model import RobotModel
from alight_cli.report.plots import BLUE, INK, ORANGE
from alight_sim.fitting import Identified, Trace

_MOST_PLOTTED = 200


def robot_file(found: Identified, robot: RobotModel, log: Path, out: Path) -> str:
    """It stands alone, so that it can be copied to the robot."""
    values = robot.model_dump(mode="json", exclude_defaults=True)
    values["name"] = out.stem[:100]
    for key, change in _rounded(found.changes).items():
        values[key] = values.get(key, {}) | change if isinstance(change, dict) else change
    robot_from(values, f"what was fitted to {log} is no sound robot, so check its units")
    if "asset" in values:
        values["asset"]["usd"] = os.path.relpath(values["asset"]["usd"], out.parent)
    notes = [f"Fitted by alight identify, from {robot.name!r} and the log {log.name!r}."]
    notes += [f"The log cannot tell {name}: {remedy}." for name, remedy in found.untold.items()]
    text = yaml.safe_dump(
        {"format": 1} | values, sort_keys=False, default_flow_style=None, allow_unicode=True
    )
    return "".join(f"# {note}\n" for note in notes) + text


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_rounded, value))
    return value if isinstance(value, bool) else float(f"{value:.4g}")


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
