"""An ensemble of critics, which runs as one network."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

_LAST_GAIN = 0.1


class Critics(nn.Module):
    """Perceptrons with LayerNorm, their weights stacked: networks this small cost more for each
    operation than for its arithmetic."""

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
