"""Another tool's bag: what it holds, and what a family makes of it."""

from collections.abc import Mapping

from alight.core.family import families
from alight.core.report_view import LoggedRun
from alight.logs.bags import Bag
from alight.logs.inspection import describe_bag
from alight_cli.report.maps import FREE, SOLID, START, Layer, keys_of, map_plot
from alight_cli.report.page import NO_FIGURE, Block, Key, Plot, Section, counted
from alight_cli.report.plots import ORANGE, curves_plot, group_keys
from alight_cli.report.seeds import Curve

_TRAIL = Key("trail", ORANGE)
_MOST_OPEN_ROWS = 15


def bag_section(name: str, bag: Bag, given: Mapping[str, str], robot: str | None) -> Section:
    runs = (each.report_view().logged_run(bag, given, robot) for each in families())
    run = next(filter(None, runs), None)
    return Section(f"Bag: {name}", [*(_run_blocks(name, run) if run else []), _topics(bag)])


def _run_blocks(name: str, run: LoggedRun) -> list[Block]:
    blocks = [Block("In all", rows=[{"bag": name, **run.figures}])]
    if len(run.trail):
        layers = [Layer(_TRAIL, run.trail), Layer(START, run.trail[:1])]
        plot = Plot("From above", map_plot(layers, is_wide=True, floor=run.floor))
        keys = keys_of(layers) + [SOLID, FREE] * bool(run.floor)
        blocks.append(Block("Where it drove", run.note, keys=keys, plots=[plot], is_wide=True))
    elif run.note:
        blocks.append(Block(note=run.note))
    plots, names = [], list[str]()
    for title, curves in run.curves.items():
        groups, names = [[Curve(*rows.T)] for rows in curves.values()], list(curves)
        plots.append(Plot(title, curves_plot(groups, "seconds")))
    return blocks + [Block("As time went on", keys=group_keys(names), plots=plots)] * bool(plots)


def _topics(bag: Bag) -> Block:
    figures = describe_bag(bag)
    rows = [
        {
            "topic": topic,
            "type": each["type"],
            "messages": f"{each['messages']:,}",
            "rate, Hz": NO_FIGURE if each["rate"] is None else f"{each['rate']:g}",
        }
        for topic, each in figures["topics"].items()
    ]
    note = f"{figures['seconds']:,.1f} seconds in {counted(figures['files'], 'file')}."
    if unfinished := figures["unfinished_files"]:
        note += f" Cut off or damaged, and read up to there: {', '.join(unfinished)}."
    return Block("Topics", note, rows, is_folded=len(rows) > _MOST_OPEN_ROWS)
