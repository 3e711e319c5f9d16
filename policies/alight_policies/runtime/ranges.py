"""Noticing that an input has left the range that the policy was trained on."""

import numpy as np

from alight.geometry import Array
from alight.tasks.task import input_slices
from alight_policies.runtime.metadata import Metadata

_MARGIN = 0.1  # Of a range, which was only sampled.
_MARGIN_IF_IMPORTED = 0.5  # Its training is unknown, and a few episodes stand in for it.
_SECONDS = 1.0


class RangeWatch:
    """A value counts once it has been outside for most of the last second or so."""

    def __init__(self, metadata: Metadata, robots: int = 1) -> None:
        self._elements = [(each, index) for each in metadata.inputs for index in range(each.size)]
        self._low, self._high = np.outer([-np.inf, np.inf], np.ones(len(self._elements)))
        for name, part in input_slices(metadata.inputs).items():
            trained = metadata.training_ranges.get(name)
            if trained and len(trained.low) == len(trained.high) == part.stop - part.start:
                self._low[part], self._high[part] = trained.low, trained.high
        methods = {each.method for each in metadata.lineage}
        is_guess = "imported" in methods and "ppo" not in methods
        self._when = "when the policy was imported" if is_guess else "in training"
        margins = (_MARGIN_IF_IMPORTED if is_guess else _MARGIN) * (self._high - self._low) + 1e-3
        self._least, self._most = self._low - margins, self._high + margins
        self._blend = 1 / (_SECONDS * metadata.control_rate)
        self._shares = np.zeros((robots, len(self._elements)))

    def warnings(self, observations: Array, is_watched: Array | bool = True) -> dict[int, str]:
        """By robot, for observations (robots, inputs). Call it once a control period."""
        is_outside = ((observations < self._least) | (observations > self._most)).T & is_watched
        self._shares += self._blend * (is_outside.T - self._shares)
        robots = np.flatnonzero(self._shares.max(axis=1) > 0.5).tolist()
        return {robot: self._describe(robot, observations[robot]) for robot in robots}

    def _describe(self, robot: int, observation: Array) -> str:
        worst = int(self._shares[robot].argmax())
        described, index = self._elements[worst]
        name = described.name if described.size == 1 else f"{described.name}[{index}]"
        return (
            f"input {name} is {observation[worst]:.2f}, and was {self._low[worst]:.2f} to "
            f"{self._high[worst]:.2f} {self._when}"
        )
