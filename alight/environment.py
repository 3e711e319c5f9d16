"""Batch environments: many robots stepped at once, for training."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from alight.geometry import Array


class BatchStep(NamedTuple):
    """One row a robot. The arrays are reused: copy what must outlive the next step."""

    observation: Array
    """(n, inputs) float32. After an episode's end, already the next episode's first."""
    privileged: Array
    """(n, any) float32, of order one: what only the critic may see."""
    reward: Array
    """(n,) float32."""
    terminated: Array
    """(n,) bool: the episode ended in success or failure."""
    truncated: Array
    """(n,) bool: the episode was cut short, and its future still has value."""

    @classmethod
    def zeros(cls, size: int, inputs: int, privileged: int) -> "BatchStep":
        numbers = (
            np.zeros(shape, np.float32) for shape in ((size, inputs), (size, privileged), size)
        )
        return cls._make([*numbers, np.zeros(size, bool), np.zeros(size, bool)])


class BatchEnvironment(Protocol):
    """Built as `Environment(task, robot, size, seed, **options)`. It resets episodes and runs its
    own curriculum."""

    @property
    def current(self) -> BatchStep:
        """The result of the last step, or the start."""

    def step(self, actions: Array) -> BatchStep:
        """`actions` (n, outputs) float32; values beyond [-1, 1] are clipped."""

    def statistics(self) -> Mapping[str, float]:
        """Figures of recent episodes; `success` is one of them."""

    def state(self) -> Mapping[str, Array]:
        """Everything that changes, as live arrays: writing to them restores the environment."""


@runtime_checkable
class Revealing(Protocol):
    """What an environment adds, so that a policy can learn to adapt."""

    @property
    def hold(self) -> int:
        """Control periods in a step."""

    def dynamics(self) -> Mapping[str, Array]:
        """By name, each robot's (n,) value of what randomisation drew, scaled to order one."""
