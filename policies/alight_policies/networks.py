"""The torch building blocks that training and fine-tuning share."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from alight.tasks.task import Input


class Normaliser(nn.Module):
    """Fixed by the task, never learned: one that drifts would undo what a policy has learned."""

    offset: Tensor
    gain: Tensor

    def __init__(self, inputs: Sequence[Input]) -> None:
        super().__init__()
        elements = [each for each in inputs for _ in range(each.size)]
        self.register_buffer("offset", torch.tensor([each.offset for each in elements]))
        self.register_buffer("gain", torch.tensor([1 / each.scale for each in elements]))

    def forward(self, observations: Tensor) -> Tensor:
        return (observations - self.offset) * self.gain


def perceptron(sizes: Sequence[int], last_gain: float, layer_norm: bool = False) -> nn.Sequential:
    """Linear layers with ReLU between. A small `last_gain` makes the first outputs near zero."""
    layers: list[nn.Module] = []
    for number, (inputs, outputs) in enumerate(pairwise(sizes), start=2):
        linear, is_last = nn.Linear(inputs, outputs), number == len(sizes)
        nn.init.orthogonal_(linear.weight)
        linear.weight.data *= last_gain if is_last else 2**0.5
        nn.init.zeros_(linear.bias)
        layers.append(linear)
        if not is_last:
            layers += [nn.LayerNorm(outputs)] * layer_norm + [nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)
