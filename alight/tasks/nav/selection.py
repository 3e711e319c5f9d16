"""The terms that a nav task's settings list, and what they need of the robot."""

import math

import numpy as np

from alight.errors import AlightError
from alight.geometry import Array
from alight.ground.scan_arcs import FARTHEST_STAND_IN, Arcs
from alight.readings import BASE_FRAME
from alight.robots.ground import Lidar
from alight.tasks.nav.settings import NavSettings, NavTerm
from alight.tasks.nav.terms import REMEMBERED_COMMANDS, NavState, library
from alight.tasks.observation import Column, ObservationLayout
from alight.tasks.task import Input
from alight.tasks.terms import Term, own_term


class Selection:
    """Each of `terms` is computed once, however often `settings.observation` lists it."""

    def __init__(self, settings: NavSettings, lidar: Lidar) -> None:
        known, entries = library(settings), settings.observation
        names = list(dict.fromkeys(each.term for each in entries))
        own = [name for name in names if name not in known]
        for name in own:
            known[name] = _described(name, own_term(name, list(known), _example(settings)))
        self.terms = [known[name][0] for name in names]
        sizes = [each.size for each in self.terms]
        starts, columns = dict(zip(names, np.cumsum([0, *sizes]).tolist(), strict=False)), []
        for each in entries:
            raw = known[each.term][1]
            columns.append(
                Column(each, _arc_of(each, raw) if each.count else raw, starts[each.term])
            )
            starts[each.term] += each.count
        self.layout = ObservationLayout(columns, settings.frame_stack)
        self.reads_nearness = bool(own) or "nearness" in names
        self.is_of_scan = np.repeat(
            [x.settings.term in ("nearness", "ranges") for x in columns],
            [x.raw.size for x in columns],
        )
        """Of each element of a frame."""

        steps = [abs((x.last or 0) - (x.first or 0)) / x.count for x in entries if x.count > 1]
        self.finest = min([math.tau / (settings.sectors if self.reads_nearness else 1), *steps])
        """The least angle, in radians, between two values of a scan."""
        arcs = [_arcs_of(each, lidar) for each in entries if each.count]
        self.picked = sum(each.count for each in entries)
        """How many of `arcs` belong to `ranges` terms. The rest are for users' own terms."""
        if own:
            step = math.tau / settings.sectors
            arcs.append([(k * step, step / 2, settings.sight) for k in range(settings.sectors)])
        self.arcs = Arcs(*np.array([x for each in arcs for x in each]).reshape(-1, 3).T.copy())
        sights = [settings.sight] * self.reads_nearness + self.arcs.tops.tolist()
        self.reach = min(max(sights, default=settings.sight), max(lidar.range_max, settings.sight))
        """Metres from the lidar, beyond which no return changes the observation."""


def _arcs_of(term: NavTerm, lidar: Lidar) -> list[tuple[float, float, float]]:
    """The middle, half the width and the top of each."""
    assert term.first is not None and term.last is not None and term.clip, "they were completed"
    half = (term.last - term.first) / term.count / 2 if term.sectors else 0.0
    middles = np.linspace(term.first + half, term.last - half, term.count).tolist()
    seen = lidar.field_of_view / 2 + abs(half) + FARTHEST_STAND_IN
    for middle in middles:
        if abs(math.remainder(middle - lidar.yaw, math.tau)) > seen:
            raise AlightError(
                f"the term ranges looks towards {middle:.2f} rad, and the robot's lidar sees only "
                f"{lidar.field_of_view / 2:.2f} rad to either side of {lidar.yaw:.2f}. Narrow "
                "`from` and `to`, or choose another robot"
            )
    return [(middle, abs(half), term.clip[1]) for middle in middles]


def _arc_of(term: NavTerm, raw: Input) -> Input:
    kind = "in each sector" if term.sectors else "of each beam"
    meaning = f"{raw.meaning} {kind}, from {term.first:.4g} to {term.last:.4g} rad"
    span = ((term.last or 0.0) - (term.first or 0.0)) / math.tau
    changes = {"size": term.count, "meaning": meaning, "kind": "ranges", "span": span}
    return raw.model_copy(update=changes)


def _described(name: str, term: Term) -> tuple[Term, Input]:
    meaning = (term.function.__doc__ or "").strip().partition("\n")[0] or "a user's own"
    return term, Input(
        name=name, size=term.size, unit="1", frame=BASE_FRAME, meaning=meaning, is_own=True
    )


def _example(settings: NavSettings) -> NavState:
    lookaheads = np.array(settings.lookaheads)

    def some(count: int, value: float) -> Array:
        return np.full(count, value, np.float32)

    return NavState(
        nearness=some(settings.sectors, 0.1),
        ranges=some(settings.sectors, 1.0),
        route=np.outer(lookaheads, (0.8, 0.6)),
        lookaheads=lookaheads,
        goal_x=2.0,
        goal_y=1.0,
        speed=0.1,
        turn_rate=0.1,
        commands=np.full((REMEMBERED_COMMANDS, 2), 0.1),
        action=np.full(2, 0.1),
        picked=some(sum(each.count for each in settings.observation), 1.0),
    )
