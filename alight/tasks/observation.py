"""From the raw values of a task's terms to its observation: order, clip, scale and history."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alight.errors import AlightError
from alight.geometry import Array
from alight.tasks.task import Input
from alight.tasks.terms import TermSettings

MOST_INPUTS = 4096


class Column(NamedTuple):
    """An entry of `observation:`, what its raw values are, and the index of the first of them."""

    settings: TermSettings
    raw: Input
    start: int


class ObservationLayout:
    """Arrays have a row a robot. With a `frame_stack`, the whole vector is given for so many
    periods, oldest first."""

    def __init__(self, columns: Sequence[Column], frame_stack: int = 1) -> None:
        sizes = [each.raw.size for each in columns]
        self.size = frame_stack * sum(each.raw.size * each.settings.history for each in columns)
        if self.size > MOST_INPUTS:
            raise AlightError(
                f"the observation has {self.size} values, and the most is {MOST_INPUTS}. Take "
                "fewer terms, or less history"
            )
        self.inputs = _named([_described(each) for each in columns] * frame_stack)
        self._order = np.concatenate([x.start + np.arange(x.raw.size) for x in columns])
        self._is_in_order = np.array_equal(self._order, np.arange(sum(sizes)))
        ends = np.cumsum(sizes).tolist()
        places = [slice(end - size, end) for end, size in zip(ends, sizes, strict=True)]
        self._changes = [
            (place, x.clip, _factors(x.scale, 1.0), _factors(x.offset, 0.0))
            for place, (x, *_) in zip(places, columns, strict=True)
            if x.clip or x.scale != (1.0,) or x.offset != (0.0,)
        ]
        self._stretches = [
            (place, frame + age)
            for frame in reversed(range(frame_stack))
            for place, each in zip(places, columns, strict=True)
            for age in reversed(range(each.settings.history))
        ]
        self.has_history = len(self._stretches) > len(columns)
        self.is_raw = self._is_in_order and not self._changes and not self.has_history
        """Whether the observation is the first of the raw values, as they are."""
        self.sources = np.concatenate([np.arange(x.start, x.stop) for x, _ in self._stretches])
        """(size,): the element of a frame that each element of the observation comes from."""
        self._moves = self._plan_moves()

    def frame(self, raw: Array) -> Array:
        """One period's values, without history. It may overwrite `raw`."""
        frame = raw[..., : len(self._order)] if self._is_in_order else raw.take(self._order, -1)
        for place, clip, scale, offset in self._changes:
            values = frame[..., place]
            if clip:
                values.clip(*clip, out=values)
            if scale is not None:
                values *= scale
            if offset is not None:
                values += offset
        return frame

    def advance(self, observation: Array, frame: Array, is_first: Array) -> None:
        """Moves `observation` (n, size) on by a period, in place. Where `is_first` (n,), all of the
        history is this frame."""
        for target, source, is_new in self._moves:
            observation[:, target] = (frame if is_new else observation)[:, source]
        if self.has_history and is_first.any():
            observation[is_first] = frame[is_first][:, self.sources]

    def follows(self, earlier: Array, later: Array) -> bool:
        """Whether the history of one observation (size,) is that of the other, a period on."""
        kept = (each for each in self._moves if not each[2])
        return all(np.array_equal(later[target], earlier[source]) for target, source, _ in kept)

    def _plan_moves(self) -> list[tuple[slice, slice, bool]]:
        """The oldest come first, so that nothing is overwritten before it has been moved."""
        if not self.has_history:
            return [(slice(self.size), slice(self.size), True)]
        at, targets, found = 0, [], {}
        for place, age in self._stretches:
            found[place.start, age] = target = slice(at, at := at + place.stop - place.start)
            targets.append((age, target, place))
        return [
            (target, found[place.start, age - 1] if age else place, not age)
            for age, target, place in sorted(targets, key=lambda each: -each[0])
        ]


def _factors(given: tuple[float, ...], neutral: float) -> Array | None:
    return None if given == (neutral,) else np.array(given, np.float32)


def _described(column: Column) -> Input:
    """The network's own normalisation follows the file's, so that it still meets values of order
    one. Where each value has a factor of its own, the file is taken to have seen to that."""
    term, raw, _ = column
    for key, factors in (("scale", term.scale), ("offset", term.offset)):
        if len(factors) not in (1, raw.size):
            raise AlightError(
                f"term {term.term} has {raw.size} values, and its `{key}` {len(factors)}. Give one "
                "number, or one for each"
            )
    if raw.members > 1 and term.history > 1:
        raise AlightError(f"term {term.term} is a set, whose members change. Remove its `history`")
    (scale, *scales), (offset, *offsets) = term.scale, term.offset
    changes = {"size": raw.size * term.history, "meaning": raw.meaning}
    if term.history > 1:
        changes["meaning"] = f"{raw.meaning}; over {term.history} periods, oldest first"
    if term.scale != (1.0,) or term.offset != (0.0,):
        usual = raw.offset * scale + offset, raw.scale * abs(scale) or 1.0
        changes["offset"], changes["scale"] = (0.0, 1.0) if scales or offsets else usual
        changes["unit"] = f"{raw.unit}, scaled"
    if (term.history, term.scale, term.offset) != (1, (1.0,), (0.0,)):
        changes["term"] = term
    return raw.model_copy(update=changes)


def _named(inputs: Sequence[Input]) -> tuple[Input, ...]:
    """A term that comes again is numbered."""
    seen: Counter[str] = Counter()
    named = []
    for each in inputs:
        seen[each.name] += 1
        name = each.name if seen[each.name] == 1 else f"{each.name}_{seen[each.name]}"
        named.append(each.model_copy(update={"name": name}))
    return tuple(named)
