"""What fine-tuning adds to a policy, and how it sees the observation.

Minutes of experience come from one room, and a network that is free to use every lidar sector
learns that room. Most gaps are mended by something simple, such as turning less sharply. So the
simple corrections are made the easy ones to learn.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from alight.tasks.task import Input
from alight_policies.networks import Normaliser, is_vector, perceptron

_ATTENUATION = 0.2


def attenuated_normaliser(inputs: Sequence[Input]) -> Normaliser:
    """Rings, sets and images come out weaker, or they would drown the vectors."""
    normaliser = Normaliser(inputs)
    normaliser.gain[~is_vector(inputs)] *= _ATTENUATION
    return normaliser


class Residual(nn.Module):
    """From a state: the sum of a linear map of its vectors and the base's actions, and a perceptron
    on everything. Both begin at zero."""

    def __init__(
        self, inputs: Sequence[Input], perturbed: int, outputs: int, hidden: Sequence[int]
    ) -> None:
        super().__init__()
        self.linear_mask = torch.cat([is_vector(inputs), torch.ones(perturbed + outputs)])
        self.linear = perceptron([len(self.linear_mask), outputs], last_gain=0.0)
        self.deep = perceptron([len(self.linear_mask), *hidden, outputs], last_gain=0.0)

    def forward(self, states: Tensor) -> Tensor:
        residuals: Tensor = self.linear(states * self.linear_mask) + self.deep(states)
        return residuals
