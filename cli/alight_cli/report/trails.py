"""A recording's maps: who drove where, and where it went wrong."""

from collections import defaultdict
from itertools import pairwise

import numpy as np

from alight.core.report_view import ReportView
from alight.geometry import Vector3
from alight.readings import MAP_FRAME
from alight_cli.report.maps import COLLISION, TAKEOVER, Layer, joined, keys_of, map_plot
from alight_cli.report.page import Block, Key, Plot
from alight_cli.report.plots import BLUE, GREY, INK, ORANGE, PURPLE, SEEN
from alight_cli.report.tracks import MOST_SHEETS, Sheet, Tracks

_DRIVERS = {
    "stopped": Key("stopped", GREY),
    "policy": Key("policy", BLUE),
    "recovery": Key("recovery", PURPLE),
    "operator": Key("operator", ORANGE),
}
_INCIDENTS = {
    "recoveries": Key("recovery begins", PURPLE, "●"),
    "calls": Key("call for help", INK, "◆"),
    "takeovers": TAKEOVER,
    "collisions": COLLISION,
}
_LEAST_EXTENT = 0.1


def trails_block(title: str, tracks: Tracks, view: ReportView, is_folded: bool) -> Block:
    drawable = [(x, layers) for x in tracks.sheets.values() if keys_of(layers := _layers(x))]
    # A localised robot stands in odom's frame until its first fix, which needs no map of its own.
    telling = [each for each in drawable if each[0].places or _has_moved(each[1])] or drawable[:1]
    longest = sorted(telling, key=lambda each: -each[0].steps)[:MOST_SHEETS]
    if not longest:
        return Block(title, "The recording holds too little odometry to draw.", is_folded=is_folded)
    plots = []
    for sheet, layers in sorted(longest, key=lambda each: each[0].began):
        plots += _plots(sheet, layers, view)
    keys = keys_of([layer for _, layers in longest for layer in layers])
    keys += [Key(view.obstacles_legend, SEEN, "■")] if view.obstacles_legend else []
    note = f"Positions are the pilot's own estimate. {view.map_note}".rstrip()
    if left_out := tracks.dropped_sheets + len(telling) - len(longest):
        note += (
            f" Odometry began anew so often that the {left_out} shortest stretches are left out."
        )
    if any(each.stride > 1 for sheet, _ in longest for each in sheet.places.values()):
        note += " There are so many incidents that only an even sample of them is drawn."
    return Block(title, note, keys=keys, plots=plots, is_wide=True, is_folded=is_folded)


def _plots(sheet: Sheet, layers: list[Layer], view: ReportView) -> list[Plot]:
    if view.has_height:
        return [
            Plot("From above", map_plot(layers, is_wide=True)),
            Plot("From the side", map_plot(layers, is_wide=True, from_the_side=True)),
        ]
    title = "In the map frame"
    if sheet.frame != MAP_FRAME:
        title = f"By odometry, which drifts, from minute {sheet.began / 60:.1f}"
    returns = sheet.returns.points()
    plots = [Plot(title, map_plot(layers, returns=returns, is_wide=True))]
    if incidents := [layer for layer in layers if layer.key.sign and len(layer.points)]:
        # Unseen, the trail still sets the view, so that the two maps are alike.
        trail = [Layer(Key("", "none"), layer.points) for layer in layers if not layer.key.sign]
        svg = map_plot(trail + incidents, returns=returns, is_wide=True)
        plots.append(Plot("The incidents alone", svg))
    return plots


def _layers(sheet: Sheet) -> list[Layer]:
    lines: dict[str, list[list[Vector3]]] = defaultdict(list)
    open_lines: dict[str, tuple[str, list[Vector3]]] = {}
    for before, after in pairwise(sheet.samples.items):
        continued = {}
        for name, (position, driver) in before.robots.items():
            if before.stretch == after.stretch and name in after.robots:
                drove, line = open_lines.get(name, ("", []))
                if drove != driver:
                    lines[driver].append(line := [position])
                line.append(after.robots[name][0])
                continued[name] = driver, line
        open_lines = continued
    trails = [Layer(key, joined(lines[driver])) for driver, key in _DRIVERS.items()]
    return trails + [
        Layer(key, np.array(sheet.places[kind].items))
        for kind, key in _INCIDENTS.items()
        if kind in sheet.places
    ]


def _has_moved(layers: list[Layer]) -> bool:
    points = np.vstack([layer.points for layer in layers])
    return bool((np.nanmax(points, axis=0) - np.nanmin(points, axis=0)).max() > _LEAST_EXTENT)
