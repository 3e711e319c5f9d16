"""What PPO needs of whatever runs its networks."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from alight.environment import BatchStep
from alight.geometry import Array


class Tuning(NamedTuple):
    """Of one update. See PpoSettings."""

    rate: float
    noise: float
    clip: float
    overshoot_cost: float
    longest_gradient: float = 1.0
    """Of each network."""


class Learner(Protocol):
    """Between calls, the weights and moments are those in its Networks, which others may change."""

    def act(self, step: BatchStep, samples: Array) -> Array:
        """(robots, outputs + 1): mean actions, and values. It fills in what `samples` have seen."""

    def learn(self, samples: Array, minibatches: Sequence[Array], tuning: Tuning) -> Array:
        """A step on each array of indices. Returns the mean value loss and divergence."""
