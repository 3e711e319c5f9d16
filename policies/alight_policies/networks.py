"""The torch building blocks that training and fine-tuning share."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn

from alight.tasks.learning import Activation
from alight.tasks.normalising import normalised, normalising
from alight.tasks.task import Input

_ACTIVATIONS: dict[Activation, Callable[[], nn.Module]] = {
    "relu": partial(nn.ReLU, inplace=True),
    "tanh": nn.Tanh,
    "elu": nn.ELU,
    "selu": nn.SELU,
    "leaky_relu": nn.LeakyReLU,
    "silu": nn.SiLU,
    "gelu": nn.GELU,
}


def is_vector(inputs: Sequence[Input]) -> Tensor:
    """(observed,) bool: which elements are of no ring, set or image."""
    return torch.tensor([each.kind == "vector" for each in inputs for _ in range(each.size)])


class Normaliser:
    def __init__(self, inputs: Sequence[Input]) -> None:
        self.offset, self.gain, self.origin, self.bend = torch.from_numpy(normalising(inputs))

    def __call__(self, observations: Tensor) -> Tensor:
        seen: Tensor = normalised(observations, self.offset, self.gain, self.origin, self.bend)
        return seen


def perceptron(
    sizes: Sequence[int], last_gain: float, activation: Activation = "relu"
) -> nn.Sequential:
    """A small `last_gain` makes the first outputs near zero."""
    layers: list[nn.Module] = []
    for number, (inputs, outputs) in enumerate(pairwise(sizes), start=2):
        linear, is_last = nn.Linear(inputs, outputs), number == len(sizes)
        nn.init.orthogonal_(linear.weight)
        linear.weight.data *= last_gain if is_last else 2**0.5
        nn.init.zeros_(linear.bias)
        layers.append(linear)
        if not is_last:
            layers.append(_ACTIVATIONS[activation]())
    return nn.Sequential(*layers)


class SetEncoder(nn.Module):
    """Pools the embeddings of a set's members, so that their order and number do not matter: by
    their mean (deep sets), or weighted by how well each answers a query (attention)."""

    def __init__(self, member_size: int, context: int, width: int, attends: bool) -> None:
        super().__init__()
        self.embed = nn.Linear(member_size, width)
        self.query = nn.Linear(context, width) if attends else None
        nn.init.orthogonal_(self.embed.weight, 2**0.5)
        nn.init.zeros_(self.embed.bias)
        if self.query is not None:
            self.query.weight.data *= 0.1
            nn.init.constant_(self.query.bias, 0.2)  # At first, to what is nearest.

    def forward(self, members: Tensor, context: Tensor) -> Tensor:
        """From (members, batch, member_size) and (batch, context) to (batch, width). Members come
        first because torch reduces over the outermost axis several times faster."""
        embedded = self.embed(members).relu_()
        if self.query is None:
            return embedded.mean(0)
        weights = (embedded * self.query(context)).sum(2, keepdim=True).softmax(0)
        return (embedded * weights).sum(0)


class SetActor(nn.Module):
    """A perceptron on the plain inputs, and on one encoding of each set. Sets come last."""

    def __init__(
        self,
        inputs: Sequence[Input],
        sizes: Sequence[int],
        width: int,
        attends: bool,
        activation: Activation,
    ) -> None:
        super().__init__()
        self.sets = [each for each in inputs if each.members > 1]
        self.plain = sum(each.size for each in inputs[: -len(self.sets)])
        self.encoders = nn.ModuleList(
            SetEncoder(each.size // each.members, self.plain, width, attends) for each in self.sets
        )
        self.trunk = perceptron([self.plain + width * len(self.sets), *sizes], 0.01, activation)

    def forward(self, seen: Tensor) -> Tensor:
        plain, *sets = seen.split([self.plain, *(each.size for each in self.sets)], dim=1)
        encoded = (
            encoder(values.unflatten(1, (each.members, -1)).transpose(0, 1).contiguous(), plain)
            for encoder, each, values in zip(self.encoders, self.sets, sets, strict=True)
        )
        return self.trunk(torch.cat([plain, *encoded], dim=1))


class OwnActor(nn.Module):
    """A user's module. It never trains otherwise than it runs: PPO compares the actions of one
    network at two times, which dropout or a batch's statistics would spoil."""

    def __init__(self, module: nn.Module, name: str, observed: int) -> None:
        super().__init__()
        self.module, self.name, self.observed = module, name, observed
        self.eval()

    def forward(self, seen: Tensor) -> Tensor:
        means: Tensor = self.module(seen.clone())  # It may work in place.
        return means


Actor = nn.Sequential | SetActor | OwnActor


def make_actor(
    inputs: Sequence[Input],
    sizes: Sequence[int],
    width: int,
    attends: bool,
    activation: Activation = "relu",
) -> nn.Sequential | SetActor:
    """`sizes` are of the hidden layers and the output. `width` and `attends` are for sets."""
    if any(each.members > 1 for each in inputs):
        return SetActor(inputs, sizes, width, attends, activation)
    return perceptron([sum(each.size for each in inputs), *sizes], 0.01, activation)
