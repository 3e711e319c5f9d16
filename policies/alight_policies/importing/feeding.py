"""Which of the observation's values go into which input of a model."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from alight.errors import AlightError, suggest
from alight.geometry import Array
from alight.tasks.task import Task, input_slices
from alight_policies.importing.network import Port, listed

_MOST_MATCHINGS, _MOST_INPUTS_TO_REORDER = 720, 8
_SAME_WORDS = {
    **dict.fromkeys(("scan", "lidar", "laser", "range", "rays", "nearness"), "ranges"),
    **dict.fromkeys(("vel", "twist", "speed", "speeds", "rate", "rates"), "velocity"),
    **dict.fromkeys(("prev", "previous", "sent"), "last"),
    **dict.fromkeys(("actions", "command", "cmd"), "action"),
    **{"target": "goal", "dist": "distance", "angle": "bearing", "heading": "bearing"},
}


class Term(NamedTuple):
    name: str
    columns: Array
    """(periods, values): where it lies in the observation, oldest first."""


def words_of(name: str) -> list[str]:
    """Without what exporters add, as in `serving_default_scan:0` and `h.1`."""
    bare = re.sub(r"^serving_default_|[:.]\d+$", "", name)
    return re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", bare).lower())


class Feeder:
    def __init__(self, task: Task, named: str) -> None:
        self._task, self._named = task, named
        self._stack = stack = getattr(task.settings, "frame_stack", 1)
        parts = [np.arange(x.start, x.stop) for x in input_slices(task.inputs).values()]
        count, entries = len(parts) // stack, getattr(task.settings, "observation", None) or ()
        histories = [each.history for each in entries] if len(entries) == count else [1] * count
        self.terms = [
            Term(each.name, np.reshape(parts[index::count], (stack * history, -1)))
            for index, (each, history) in enumerate(zip(task.inputs, histories, strict=False))
        ]
        self.size = sum(map(len, parts))

    def namesake(self, port: Port) -> Term | None:
        same = (x for x in self.terms if words_of(x.name) == words_of(port.name))
        return next((each for each in same if each.columns.size == port.size), None)

    def columns(self, ports: Sequence[Port], told: Mapping[str, Sequence[str]]) -> dict[str, Array]:
        """By input: as the settings have `told`, or else by name, or else by order and size."""
        fed = {x.name: self._told(x, told[x.name]) for x in ports if x.name in told}
        fed |= {x.name: [y] for x in ports if x.name not in fed and (y := self.namesake(x))}
        taken = {term.name for terms in fed.values() for term in terms}
        left = [each for each in ports if each.name not in fed]
        terms = [each for each in self.terms if each.name not in taken]
        if sum(each.size for each in left) != sum(each.columns.size for each in terms):
            raise self._misfit(ports)
        if len(terms) == 1 and len(left) > 1:  # A task that names no parts.
            ends = np.cumsum([each.size for each in left[:-1]])
            parts = np.split(terms[0].columns.reshape(1, -1), ends, axis=1)
            fed |= {x.name: [Term("", part)] for x, part in zip(left, parts, strict=True)}
        else:
            fed |= self._by_size(left, terms)
        return {each.name: self._arranged(each, fed[each.name]) for each in ports}

    def order(self, reverse: Sequence[str], shift: Mapping[str, int]) -> Array:
        order = np.arange(self.size)
        for _, columns in (self._term(name, "reverse") for name in reverse):
            order[columns] = columns[:, ::-1]
        for name, places in shift.items():
            columns = self._term(name, "shift").columns
            order[columns] = np.roll(order[columns], places, axis=1)
        return order

    def names_at(self, columns: Array) -> list[str]:
        owners = {x: each.name for each in self.terms for x in each.columns.ravel().tolist()}
        return list(dict.fromkeys(owners[each] for each in columns.tolist()))

    def _term(self, name: str, key: str) -> Term:
        known = {each.name.lower(): each for each in self.terms}
        if name not in known:
            raise AlightError(
                f"`model: {key}` names the term {name!r}, which the observation lacks: "
                f"{suggest(name, known)}"
            )
        return known[name]

    def _told(self, port: Port, names: Sequence[str]) -> list[Term]:
        terms = [self._term(name, "inputs") for name in names]
        if sum(each.columns.size for each in terms) != port.size:
            raise AlightError(
                f"`model: inputs` feeds {port} with {_sizes(terms)}. Give it {port.size} values"
            )
        return terms

    def _by_size(self, ports: list[Port], terms: list[Term]) -> dict[str, list[Term]]:
        """Gymnasium sorts a Dict's keys, so inputs often come in another order than the terms.
        Where sizes allow several orders, the names decide, and then the file's own order."""
        found = list(islice(_matchings(ports, terms), _MOST_MATCHINGS))
        likeness = [sum(_likeness(*pair) for pair in each.items()) for each in found]
        best = [x for x, y in zip(found, likeness, strict=True) if y == max(likeness)]
        if len(best) == 1 or (best and list(best[0]) == [each.name for each in ports]):
            return best[0]
        raise AlightError(
            f"cannot tell how {self._named}'s inputs {listed(ports)} share the terms "
            f"{_sizes(terms)}. Say so in the settings file, as in "
            f"`model: {{inputs: {{{ports[0].name}: [{terms[0].name}]}}}}`"
        )

    def _arranged(self, port: Port, terms: Sequence[Term]) -> Array:
        """An input with an axis for the periods gets a frame of all its terms for each."""
        periods, *others = {len(each.columns) for each in terms}
        has_axis = len(port.extents) == 2 and periods in port.extents
        if others or not (has_axis or self._stack > 1):
            return np.concatenate([each.columns for each in terms], axis=None)
        if not has_axis:
            return np.hstack([each.columns.reshape(self._stack, -1) for each in terms]).ravel()
        frames = np.hstack([each.columns for each in terms])
        return (frames if port.extents[0] == periods else frames.T).ravel()

    def _misfit(self, ports: Sequence[Port]) -> AlightError:
        taken, advice = sum(each.size for each in ports), ""
        if taken > self.size and taken % self.size == 0:
            advice = f". If it takes several periods, add `frame_stack: {taken // self.size}`"
        elif len(ports) > 1:
            advice = ", and say under `model:` what each other input is fed"
        return AlightError(
            f"{self._named} takes {taken} values, as {listed(ports)}, and task {self._task.name} "
            f"gives {self.size}: {_sizes(self.terms)}. List the terms that it was trained on under "
            f"`observation:` in a --config file{advice}"
        )


def _matchings(ports: Sequence[Port], terms: Sequence[Term]) -> Iterator[dict[str, list[Term]]]:
    """Each way to give every input a run of the terms, the inputs' own order first."""
    if not ports:
        yield {}
    ends = np.cumsum([each.columns.size for each in terms]).tolist()
    for port in ports if len(ports) <= _MOST_INPUTS_TO_REORDER else ports[:1]:
        if port.size in ends:
            count, others = ends.index(port.size) + 1, [x for x in ports if x is not port]
            for rest in _matchings(others, terms[count:]):
                yield {port.name: list(terms[:count]), **rest}


def _likeness(name: str, terms: Sequence[Term]) -> int:
    own, *theirs = (
        {_SAME_WORDS.get(x, x) for x in words_of(y)} for y in (name, *(z.name for z in terms))
    )
    return sum(len(own & each) for each in theirs)


def _sizes(terms: Sequence[Term]) -> str:
    return ", ".join(f"{each.name} {each.columns.size}" for each in terms)
