"""What the base policy would do if its surroundings were not as they seem.

Minutes in one room cannot teach a network to read a scan, but the base can read one already. A
residual that leans towards such an action keeps more room, or more on one side, in any room.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from alight.geometry import Array
from alight.tasks.task import Input, input_slices
from alight.util.files import MEBIBYTE
from alight_policies.export import Graph
from alight_policies.graph import can_run_again
from alight_policies.runtime.policy import OBSERVATION, Policy

_NEARER = {"ring": 1.5, "set": 1.5, "ranges": 1 / 1.5}  # What raw values are multiplied by.
_TURN, _ALL_ROUND = 1 / 24, 0.95  # Of a round.
_GAIN = 4.0  # They differ little from the action, and are to count as much as other inputs.
_LARGEST_BASE = 8 * MEBIBYTE  # A small computer could not run a larger one four times a period.


class InputPerturbation(NamedTuple):
    """Of an observation: `observation[columns] * gains + shifts`."""

    columns: list[int]
    gains: Array
    shifts: Array


def _perturbations(inputs: Sequence[Input]) -> Iterator[InputPerturbation]:
    """Things are made nearer, in each set and in the scan. The scan is also turned each way. All
    inputs that show the same things, such as the frames of a stack, change together."""
    groups = defaultdict[str | None, list[Input]](list)
    for each in (x for x in inputs if x.kind in _NEARER):
        groups[each.meaning if each.kind == "set" else None].append(each)
    for key, group in groups.items():
        for side in (0, 1, -1) if key is None else (0,):
            yield _perturbation(inputs, group, side)


def _perturbation(inputs: Sequence[Input], changed: list[Input], side: int) -> InputPerturbation:
    """Turned counter-clockwise for a `side` of 1, or nearer for 0. It is the raw values that
    change, so the scale and offset of a settings file are undone first, and then done again."""
    size, parts = sum(each.size for each in inputs), input_slices(inputs)
    columns, gains, shifts = np.arange(size), np.ones(size, np.float32), np.zeros(size, np.float32)
    for each in changed:
        part, sources = parts[each.name], _turned(each, side)
        term = (each.term.scale, each.term.offset) if each.term else (1.0, 0.0)
        scales, offsets = (np.resize(factors, each.size) for factors in term)
        ratios = np.divide(scales, scales[sources], np.zeros(each.size), where=scales[sources] != 0)
        columns[part] = part.start + sources
        gains[part] = ratios * (1.0 if side else _NEARER[each.kind])
        shifts[part] = offsets - gains[part] * offsets[sources]
    return InputPerturbation(columns.tolist(), gains, shifts)


def _turned(scan: Input, side: int) -> Array:
    """(size,): where each element comes from. Beyond its ends, an arc is taken to go on alike."""
    periods, span = scan.term.history if scan.term else 1, max(abs(scan.span), _TURN)
    count = scan.size // periods
    shift = side * int(np.sign(scan.span)) * max(round(count * _TURN / span), 1)
    sources = np.arange(count) - shift
    sources = sources % count if span > _ALL_ROUND else sources.clip(0, count - 1)
    return np.add.outer(count * np.arange(periods), sources).ravel()


class PerturbedBaseActions:
    def __init__(self, base: Policy) -> None:
        self._base, inputs = base, base.task_on(base.metadata.robot).inputs
        is_light = len(base.content) <= _LARGEST_BASE and can_run_again(base)
        self._perturbations = list(_perturbations(inputs)) if is_light else []
        self.size = len(self._perturbations) * len(base.metadata.outputs)

    def with_action(self, observations: Array, state: Array) -> Array:
        """(n, size + outputs): how each perturbation changes the base's action, and that action."""
        action = self._base.act(observations, state.copy())
        others = (
            self._base.act(observations[:, columns] * gains + shifts, state.copy())
            for columns, gains, shifts in self._perturbations
        )
        return np.hstack([*(_GAIN * (each - action) for each in others), action])

    def in_graph(self, graph: Graph) -> list[str]:
        """The twin of `with_action`."""
        values = []
        for columns, gains, shifts in self._perturbations:
            seen = OBSERVATION
            if columns != list(range(len(columns))):
                seen = graph.apply("Gather", seen, columns, axis=1)
            if (gains != 1).any():
                seen = graph.apply("Mul", seen, gains)
            if shifts.any():
                seen = graph.apply("Add", seen, shifts)
            change = graph.apply("Sub", graph.base_action_for(seen), graph.base_action)
            values.append(graph.apply("Mul", change, _GAIN))
        return [*values, graph.base_action]
