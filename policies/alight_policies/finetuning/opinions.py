"""Second opinions: what the base policy would do if its surroundings were not as they seem.

Minutes in one room cannot teach a network to read a scan, but the base can read one already. A
residual that leans towards an opinion keeps more room, or more on one side, in any room.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from alight.geometry import Array
from alight.tasks.task import Input, input_slices
from alight_policies.export import Graph, can_run_again
from alight_policies.finetuning.residual import is_wide
from alight_policies.runtime.metadata import OBSERVATION
from alight_policies.runtime.policy import Policy

_NEARER = 1.5
_TURN = 1 / 24  # Of a round.
_GAIN = 4.0  # Opinions differ little from the action, and are to count as much as other inputs.


class _Guise(NamedTuple):
    """Of an observation: `(gains * observation)[columns]`."""

    columns: list[int]
    gains: Array


def _guises(inputs: Sequence[Input]) -> Iterator[_Guise]:
    """Each wide input is made stronger, as if things were nearer. One that is no set, such as a
    scan, is also turned either way."""
    size, parts = sum(each.size for each in inputs), input_slices(inputs)
    for wide in filter(is_wide, inputs):
        turn, part = math.ceil(wide.size * _TURN), parts[wide.name]
        turns = [(turn, 1.0), (-turn, 1.0)] if wide.members == 1 else []
        for shift, gain in [(0, _NEARER), *turns]:
            columns, gains = np.arange(size), np.ones(size, np.float32)
            columns[part], gains[part] = np.roll(columns[part], shift), gain
            yield _Guise(columns.tolist(), gains)


class Opinions:
    def __init__(self, base: Policy) -> None:
        self._base = base
        self._guises = list(_guises(base.metadata.inputs)) if can_run_again(base) else []
        self.size = len(self._guises) * len(base.metadata.outputs)

    def with_action(self, observations: Array, state: Array) -> Array:
        """(n, size + outputs): how each opinion differs from the base's action, and that action."""
        action = self._base.act(observations, state.copy())
        others = (
            self._base.act((gains * observations)[:, columns], state.copy())
            for columns, gains in self._guises
        )
        return np.hstack([*(_GAIN * (each - action) for each in others), action])

    def in_graph(self, graph: Graph) -> list[str]:
        """The twin of `with_action`."""
        values = []
        for columns, gains in self._guises:
            seen = graph.apply("Mul", OBSERVATION, gains)
            if columns != sorted(columns):
                seen = graph.apply("Gather", seen, columns, axis=1)
            change = graph.apply("Sub", graph.base_action_for(seen), graph.base_action)
            values.append(graph.apply("Mul", change, _GAIN))
        return [*values, graph.base_action]
