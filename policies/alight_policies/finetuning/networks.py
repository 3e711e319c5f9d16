"""The networks of fine-tuning: the residual that it adds to a policy, and that residual's critics.

Minutes of experience come from one room, and a network that is free to use every lidar sector
learns that room. Most gaps are mended by something simple, such as turning less sharply. So the
simple corrections are made the easy ones to learn.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from alight.tasks.task import Input
from alight_policies.networks import Normaliser, is_vector, perceptron

_ATTENUATION, _LAST_GAIN = 0.2, 0.1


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


class Critics(nn.Module):
    """An ensemble of perceptrons with LayerNorm, which runs as one network: ones this small cost
    more for each operation than for its arithmetic."""

    def __init__(self, count: int, inputs: int, hidden: Sequence[int]) -> None:
        super().__init__()
        shapes = list(pairwise([inputs, *hidden, 1]))
        weights = [torch.empty(count, *shape) for shape in shapes]
        for layer in weights:
            for member in layer:
                nn.init.orthogonal_(member, _LAST_GAIN if layer is weights[-1] else 2**0.5)
        self.weights = nn.ParameterList(weights)
        self.biases = nn.ParameterList(torch.zeros(count, 1, size) for _, size in shapes)
        self._layers = list(zip(self.weights, self.biases, strict=True))

    def forward(self, pairs: Tensor, members: Tensor | None = None) -> Tensor:
        """Values (critics, batch) of states and actions (batch, inputs), by all or by `members`."""
        layers = self._layers
        if members is not None:
            layers = [(weight[members], bias[members]) for weight, bias in layers]
        values = pairs.expand(len(layers[0][0]), -1, -1)
        for weight, bias in layers[:-1]:
            values = torch.layer_norm(torch.baddbmm(bias, values, weight), bias.shape[2:]).relu()
        weight, bias = layers[-1]
        return torch.baddbmm(bias, values, weight)[..., 0]
