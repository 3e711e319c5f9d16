"""Curves, as SVG to put inline. Titles and legends are the page's, so that users' names wrap
like any text, and never meet matplotlib's fonts or its mathtext."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from alight_cli.report.page import Key
from alight_cli.report.seeds import Curve, Estimate, band_over_seeds

INK, GREY, SEEN, LIGHT = "#1d2733", "#5a6675", "#a3adba", "#c3cad3"
# Okabe and Ito's, which the colour-blind can tell apart.
BLUE, ORANGE, GREEN, PURPLE, RED = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00"
_COLOURS = BLUE, ORANGE, GREEN, PURPLE, "#56b4e9", RED, INK, "#8c6d31"
_STYLE: Any = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": LIGHT,
    "axes.labelcolor": GREY,
    "axes.axisbelow": True,
    "grid.color": "#edf0f4",
    **{f"{axis}tick.color": LIGHT for axis in "xy"},
    **{f"{axis}tick.labelcolor": GREY for axis in "xy"},
}
_CURVE_INCHES = 3.7, 2.3
_FEW_POINTS = 25
_plot_numbers = count()


def colour_of(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


@contextmanager
def canvas(width: float, height: float) -> Iterator[Axes]:
    """In inches, and whatever the user's matplotlibrc says. Call `svg_of` before leaving."""
    # The SVGs of a page share one space of ids.
    salt: Any = {"svg.hashsalt": str(next(_plot_numbers))}
    with matplotlib.style.context(["default", _STYLE, salt]):
        yield Figure((width, height), layout="constrained").subplots()


def svg_of(axes: Axes) -> str:
    text, figure = io.StringIO(), axes.figure
    assert isinstance(figure, Figure)
    unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    figure.savefig(text, format="svg", dpi=200, metadata=unsigned)
    svg = text.getvalue()
    svg = re.sub(r'<g id="\w+_\d+"', "<g", svg[svg.index("<svg") :])
    return re.sub(r"\s*\n\s*", " ", svg)


def curves_plot(
    groups: Sequence[Sequence[Curve]], x_label: str, is_share: bool = False, are_steps: bool = False
) -> str:
    """A colour a group. Its seeds are faint, behind their interquartile mean and its interval."""
    with canvas(*_CURVE_INCHES) as axes:
        for index, group in enumerate(groups):
            seeds = [curve for curve in group if len(curve.x)]
            style: dict[str, Any] = {"color": (colour := colour_of(index)), "linewidth": 1.6}
            style["drawstyle"] = "steps-post" if are_steps else "default"
            for curve in seeds:
                faint: Any = {"alpha": 0.35, "linewidth": 0.7} if seeds[1:] else {}
                dots = "." if len(curve.x) < _FEW_POINTS and not (are_steps or faint) else ""
                axes.plot(*curve, marker=dots, **style | faint)
            if seeds[1:]:
                x, value, low, high = band_over_seeds(seeds)
                step: Any = "post" if are_steps else None
                axes.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0, step=step)
                axes.plot(x, value, marker="." * (len(x) == 1), **style)
        axes.set_xlim(left=0)
        if not any((curve.y < 0).any() for group in groups for curve in group):
            top = 1.1 * max(np.nan_to_num(y).max(initial=0) for x in groups for _, y in x) or 1.0
            axes.set_ylim(-0.03 * top, top)
        return _finished(axes, x_label, is_share)


def group_keys(names: Sequence[str]) -> list[Key]:
    """The legend of `curves_plot`."""
    return [Key(name, colour_of(index)) for index, name in enumerate(names)] if names[1:] else []


def versions_plot(estimates: Mapping[int, Estimate]) -> str:
    """A share and its interval for each version."""
    value, low, high = np.array(list(estimates.values())).T
    with canvas(*_CURVE_INCHES) as axes:
        axes.vlines(list(estimates), low, high, color=BLUE, alpha=0.35, linewidth=3)
        axes.plot(list(estimates), value, "o", color=BLUE, markersize=4)
        axes.set_xlim(min(estimates) - 0.6, max(estimates) + 0.6)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        return _finished(axes, "version", is_share=True)


def _finished(axes: Axes, x_label: str, is_share: bool) -> str:
    if is_share:
        axes.set_ylim(-0.03, 1.03)
        axes.yaxis.set_major_formatter(PercentFormatter(1.0, 0))
    axes.set_xlabel(x_label)
    axes.grid(axis="y")
    return svg_of(axes)
