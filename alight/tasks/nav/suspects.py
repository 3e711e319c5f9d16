"""The mistakes that are often made in describing a nav policy that was trained elsewhere."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from alight.core.training import TURNED_SCANS, Suspect
from alight.tasks.nav.task import NavTask

Entry = dict[str, Any]
"""An item of `observation:` or `action:`, as a settings file has it."""
_SIDEWAYS = {"goal_bearing": (-1,), "goal_sin": (-1,), "goal_y": (-1,)}
_OF_THE_ROUTE = ("route", "route_points")
_OFTEN_SWAPPED = ({"goal_distance", "goal_bearing"}, {"goal_cos", "goal_sin"}, {"goal_x", "goal_y"})


def nav_suspects(task: NavTask) -> Iterator[Suspect]:
    yield from _of_the_action(task)
    if type(task).observe is not NavTask.observe:  # Then the terms are not what it observes.
        return
    terms = task.settings.model_dump(mode="json")["observation"]
    changes = (*_of_the_scan(terms), *_of_the_goal(terms, len(task.lookaheads)))
    for cause, changed in changes:
        if changed != terms:
            yield Suspect(cause, {"observation": changed})
    periods, *others = {each.get("history", 1) for each in terms}
    if (stack := task.settings.frame_stack) != periods and not others and 1 in (stack, periods):
        changed = [
            _without(each, "history") | ({"history": stack} if stack > 1 else {}) for each in terms
        ]
        cause = f"the model takes its history {'term by term' if stack > 1 else 'frame by frame'}"
        yield Suspect(cause, {"observation": changed, "frame_stack": periods})


def _of_the_action(task: NavTask) -> Iterator[Suspect]:
    actions = task.settings.spelt_out()["action"]
    yield Suspect("the actions are swapped", {"action": actions[::-1]})
    for axis in ("turn", "forward"):
        changed = [
            x | {"low": x["high"], "high": x["low"]} if x["term"] == axis else x for x in actions
        ]
        yield Suspect(f"the sign of the action {axis} is reversed", {"action": changed})


def _of_the_scan(terms: list[Entry]) -> Iterator[tuple[str, list[Entry]]]:
    def with_ranges(change: Callable[[Entry], Entry]) -> list[Entry]:
        return [change(each) if each["term"] == "ranges" else each for each in terms]

    def scaled(scale: float, offset: float) -> list[Entry]:
        more = {"offset": offset} if offset else {}
        return with_ranges(lambda x: _raw(x) | {"scale": scale / x["clip"][1]} | more)

    yield "the scan is mirrored", with_ranges(lambda x: x | {"from": x["to"], "to": x["from"]})
    for cause, share in TURNED_SCANS:
        yield cause, with_ranges(partial(_turned, angle=share * math.tau))
    yield "the model takes ranges in metres", with_ranges(_raw)
    yield "the ranges should be scaled, to run from 0 to 1", scaled(1.0, 0.0)
    yield "the ranges should be scaled, to run from 1 for near to 0 for far", scaled(-1.0, 1.0)
    yield "the ranges should be scaled, to run from -1 to 1", scaled(2.0, -1.0)


def _of_the_goal(terms: list[Entry], points: int) -> Iterator[tuple[str, list[Entry]]]:
    signs = _SIDEWAYS | dict.fromkeys(_OF_THE_ROUTE, (1, -1) * points)
    flipped = [_times(x, signs[x["term"]]) if x["term"] in signs else x for x in terms]
    yield "the sign of the goal's bearing is reversed", flipped
    names = [each["term"] for each in terms]
    for first, second in (sorted(map(names.index, x)) for x in _OFTEN_SWAPPED if x <= {*names}):
        swapped = list(terms)
        swapped[first], swapped[second] = terms[second], terms[first]
        yield f"the terms {names[first]} and {names[second]} are swapped", swapped


def _turned(term: Entry, angle: float) -> Entry:
    middle = (term["from"] + term["to"]) / 2
    angle = math.remainder(middle + angle, math.tau) - middle
    return term | {"from": term["from"] + angle, "to": term["to"] + angle}


def _times(term: Entry, signs: tuple[int, ...]) -> Entry:
    scale = np.multiply(term.get("scale", 1.0), signs).tolist()
    return term | {"scale": scale if scale[1:] else scale[0]}


def _raw(term: Entry) -> Entry:
    return _without(term, "scale", "offset")


def _without(term: Entry, *keys: str) -> Entry:
    return {key: value for key, value in term.items() if key not in keys}
