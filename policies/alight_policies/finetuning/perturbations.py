"""What the base policy would do if its surroundings were not as they seem.

Minutes in one room cannot teach a network to read a scan, but the base can read one already. A
residual that leans towards such an action keeps more room, or more on one side, in any room.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from alight.geometry import Array
from alight.tasks.task import Input, input_slices
from alight_policies.export import Graph
from alight_policies.graph import can_run_again
from alight_policies.runtime.policy import OBSERVATION, Policy

_NEARER = 1.5
_TURN = 1 / 24  # Of a round.
_GAIN = 4.0  # They differ little from the action, and are to count as much as other inputs.


class InputPerturbation(NamedTuple):
    """Of an observation: `(gains * observation)[columns]`."""

    columns: list[int]
    gains: Array


def _perturbations(inputs: Sequence[Input]) -> Iterator[InputPerturbation]:
    """Each ring and set is scaled up, as if things were nearer. A ring is also turned each way."""
    size, parts = sum(each.size for each in inputs), input_slices(inputs)
    for each in (x for x in inputs if x.kind in ("ring", "set")):
        turn, part = math.ceil(each.size * _TURN), parts[each.name]
        turns = [(turn, 1.0), (-turn, 1.0)] if each.kind == "ring" else []
        for shift, gain in [(0, _NEARER), *turns]:
            columns, gains = np.arange(size), np.ones(size, np.float32)
            columns[part], gains[part] = np.roll(columns[part], shift), gain
            yield InputPerturbation(columns.tolist(), gains)


class PerturbedBaseActions:
    def __init__(self, base: Policy) -> None:
        self._base, inputs = base, base.metadata.inputs
        self._perturbations = list(_perturbations(inputs)) if can_run_again(base) else []
        self.size = len(self._perturbations) * len(base.metadata.outputs)

    def with_action(self, observations: Array, state: Array) -> Array:
        """(n, size + outputs): how each perturbation changes the base's action, and that action."""
        action = self._base.act(observations, state.copy())
        others = (
            self._base.act((gains * observations)[:, columns], state.copy())
            for columns, gains in self._perturbations
        )
        return np.hstack([*(_GAIN * (each - action) for each in others), action])

    def in_graph(self, graph: Graph) -> list[str]:
        """The twin of `with_action`."""
        values = []
        for columns, gains in self._perturbations:
            seen = graph.apply("Mul", OBSERVATION, gains)
            if columns != sorted(columns):
                seen = graph.apply("Gather", seen, columns, axis=1)
            change = graph.apply("Sub", graph.base_action_for(seen), graph.base_action)
            values.append(graph.apply("Mul", change, _GAIN))
        return [*values, graph.base_action]
