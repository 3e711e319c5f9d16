"""What fine-tuning adds to a policy, and how it sees the observation.

Minutes of experience come from one room, and a network that is free to use every lidar sector
learns that room. Most gaps are mended by something simple, such as turning less sharply. So the
simple corrections are made the easy ones to learn.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from alight.tasks.task import Input
from alight_policies.networks import Normaliser, perceptron

_WIDE, _WIDE_GAIN = 8, 0.2


def is_wide(described: Input) -> bool:
    return described.size > _WIDE


def _is_narrow(inputs: Sequence[Input]) -> Tensor:
    return torch.tensor([not is_wide(each) for each in inputs for _ in range(each.size)])


def subdued_normaliser(inputs: Sequence[Input]) -> Normaliser:
    """Wide inputs, such as a scan, come out weaker, or they would drown the others."""
    normaliser = Normaliser(inputs)
    normaliser.gain[~_is_narrow(inputs)] *= _WIDE_GAIN
    return normaliser


class Residual(nn.Module):
    """From a state: the sum of a linear map of all but the wide inputs, and a perceptron on
    everything. Both begin at zero."""

    def __init__(
        self, inputs: Sequence[Input], opinions: int, outputs: int, hidden: Sequence[int]
    ) -> None:
        super().__init__()
        self.narrow = torch.cat([_is_narrow(inputs), torch.ones(opinions + outputs)])
        self.linear = perceptron([len(self.narrow), outputs], last_gain=0.0)
        self.deep = perceptron([len(self.narrow), *hidden, outputs], last_gain=0.0)

    def forward(self, states: Tensor) -> Tensor:
        residuals: Tensor = self.linear(states * self.narrow) + self.deep(states)
        return residuals
