"""What a page is made of. All but a plot's SVG is plain text, which the template escapes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import NamedTuple

import jinja2

from alight_cli.report.seeds import Estimate, over_seeds

NO_FIGURE = "\N{EN DASH}"


class Key(NamedTuple):
    """An entry of a legend."""

    text: str
    colour: str
    sign: str = ""
    """A character; empty for a line."""


class Plot(NamedTuple):
    title: str
    svg: str
    caption: Sequence[str] = ()
    """Its lines."""


class Share(NamedTuple):
    """A table's cell that also draws its interval, on a scale from 0 to 1."""

    text: str
    estimate: Estimate


Cell = str | Share


@dataclass(frozen=True)
class Block:
    """A heading, and any of a note, a table and plots below it."""

    title: str = ""
    note: str = ""
    rows: Sequence[Mapping[str, Cell]] = ()
    """Each by its columns' headings. The first column names the row."""
    keys: Sequence[Key] = ()
    plots: Sequence[Plot] = ()
    is_wide: bool = False
    """For maps."""
    is_folded: bool = False
    paragraphs: Sequence[str] = ()
    """Below the note."""

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows for column in row))


@dataclass
class Section:
    title: str
    blocks: list[Block] = field(default_factory=list)
    aggregates: list[dict[str, object]] = field(default_factory=list)
    """The figures over seeds, for --json."""


class Measure(NamedTuple):
    """How a figure is written."""

    heading: str
    pattern: str = "{:.2f}"

    def cell(self, value: float | Estimate | None) -> Cell:
        if not isinstance(value, Estimate):
            is_known = value is not None and math.isfinite(value)
            return self.pattern.format(value) if is_known else NO_FIGURE
        text = "{} ({} to {})".format(*map(self.pattern.format, value))
        return Share(text, value) if self.pattern == PERCENT else text


PERCENT = "{:.1%}"


def add_seeds(
    section: Section,
    measures: Mapping[str, Measure],
    groups: Sequence[tuple[str, Sequence[Mapping[str, float]]]],
) -> None:
    """A table with a row for each named group that has several seeds' figures."""
    rows: list[dict[str, Cell]] = []
    for name, seeds in groups:
        if len(seeds) < 2:
            continue
        figures = {key: [each.get(key, math.nan) for each in seeds] for key in measures}
        estimates = {key: each for key in measures if (each := over_seeds(figures[key]))}
        cells = {measures[key].heading: measures[key].cell(each) for key, each in estimates.items()}
        rows.append({"runs": name, "seeds": str(len(seeds)), **cells})
        aggregate: dict[str, object] = {"runs": name, "seeds": len(seeds)}
        for key, each in estimates.items():
            value, *interval = (round(number, 4) for number in each)
            aggregate |= {key: value, f"{key}_interval": interval}
        section.aggregates.append(aggregate)
    if rows:
        note = "Interquartile means, with 95% bootstrap intervals over the seeds."
        if any(1 < len(seeds) < 5 for _, seeds in groups):
            note += " With fewer than five seeds, such an interval is too narrow."
        section.blocks.append(Block("Over seeds", note, rows))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def render(title: str, sections: Sequence[Section]) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["text"] = _printable
    source = files("alight_cli.report").joinpath("template/page.html").read_text("utf-8")
    return environment.from_string(source).render(title=title, sections=sections, blank=NO_FIGURE)


def _printable(text: str) -> str:
    """A file's name may hold control characters, or bytes that are no UTF-8."""
    return "".join(each if each.isprintable() else "\N{REPLACEMENT CHARACTER}" for each in text)
