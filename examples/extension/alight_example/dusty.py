"""A plant: the fast simulator, with specks of dust before its lidar. `--plant dusty`."""

from collections.abc import Sequence

import numpy as np

from alight.geometry import Pose
from alight.plant import PlantSetup, make_simulator
from alight.readings import Readings


class Dusty:
    def __init__(self, setup: PlantSetup) -> None:
        self._clear, self._random = make_simulator("fast", setup), np.random.default_rng(0)
        self.send, self.truth, self.close = self._clear.send, self._clear.truth, self._clear.close

    @property
    def time(self) -> float:
        return self._clear.time

    def reset(self, starts: Sequence[Pose], seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._clear.reset(starts, seed)

    def advance(self, seconds: float) -> Sequence[Readings]:
        (readings,) = self._clear.advance(seconds)
        if readings.scan is not None:
            ranges = readings.scan.ranges
            ranges[self._random.random(len(ranges)) < 0.001] *= 0.8
        return [readings]
