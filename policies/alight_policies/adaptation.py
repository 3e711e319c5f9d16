"""Inferring a robot's dynamics from its recent history.

As in the Historical Information Bottleneck (He et al., 2023), an encoder squeezes the last
observations through a narrow, noisy channel, from which the privileged dynamics must be told. Here
it also says how sure it is, and the policy gets a running mean that is weighted by that: a delay
shows when the robot turns, and must be remembered while it drives straight on.
"""

import copy
import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from alight.tasks.task import Input
from alight_policies.networks import is_vector, perceptron
from alight_policies.runtime.metadata import State

_FRAMES, _HIDDEN, _CHANNEL = 12, 64, 8
_CHANNEL_COST, _MEMORY_SECONDS = 0.005, 4.0
LOG_PRECISIONS = -2.0, 3.0


class Estimator(nn.Module):
    """Its frames are the vector inputs, normalised, of every `stride`th of `rate` steps a second.
    A scan says little of dynamics, and would be most of the cost."""

    def __init__(
        self, inputs: Sequence[Input], names: Sequence[str], rate: float, stride: int
    ) -> None:
        super().__init__()
        self.columns: list[int] = is_vector(inputs).nonzero()[:, 0].tolist()
        self.names, self.rate, self.stride = tuple(names), rate, stride
        self.window_size = _FRAMES * len(self.columns)
        self.encoder = perceptron([self.window_size, _HIDDEN, _HIDDEN // 2, _CHANNEL], 1.0)
        self.decoder = perceptron([_CHANNEL, _HIDDEN // 2, 2 * len(names)], 0.01)

    def at_every_frame(self) -> "Estimator":
        """The same networks, for training, where one step is `stride` steps long."""
        twin = copy.copy(self)
        twin.rate, twin.stride = self.rate / self.stride, 1
        return twin

    @property
    def history_size(self) -> int:
        return ((_FRAMES - 1) * self.stride + 1) * len(self.columns)

    @property
    def window_columns(self) -> list[int]:
        """Of the history, which has its newest frame first."""
        width = len(self.columns)
        return [i for i in range(self.history_size) if i // width % self.stride == 0]

    @property
    def kept_share(self) -> float:
        return math.exp(-1 / (self.rate * _MEMORY_SECONDS))

    @property
    def state(self) -> tuple[State, ...]:
        count, names = len(self.names), ", ".join(self.names)
        return (
            State(name="history", size=self.history_size, meaning="narrow inputs, newest first"),
            State(name="evidence", size=count, meaning=f"weighted sums of guesses at {names}"),
            State(name="weights", size=count, meaning="sums of those weights"),
        )

    def first_state(self, robots: int) -> Tensor:
        return torch.zeros(robots, self.history_size + 2 * len(self.names))

    @torch.no_grad()
    def advance(self, seen: Tensor, state: Tensor) -> Tensor:
        """The estimates (n, names) after normalised observations. It moves `state` on in place."""
        width, count = len(self.columns), len(self.names)
        history, evidence, weights = state.split([self.history_size, count, count], dim=1)
        history.copy_(torch.cat([seen[:, self.columns], history[:, :-width]], dim=1))
        window = history if self.stride == 1 else history[:, self.window_columns]
        guesses, log_precisions = self.decoder(self.encoder(window)).chunk(2, dim=1)
        weight = log_precisions.clamp(*LOG_PRECISIONS).exp()
        evidence.mul_(self.kept_share).addcmul_(weight, guesses)
        weights.mul_(self.kept_share).add_(weight)
        return evidence / weights

    def loss(self, windows: Tensor, dynamics: Tensor, random: torch.Generator) -> Tensor:
        code = self.encoder(windows)
        noisy = code + torch.randn(code.shape, generator=random)
        guesses, log_precisions = self.decoder(noisy).chunk(2, dim=1)
        held = log_precisions.clamp(*LOG_PRECISIONS)
        neg_log_prob = held.exp() * (guesses - dynamics).square() - held
        overshoot = (log_precisions - held).square()  # The clamp alone would give no way back.
        loss: Tensor = (neg_log_prob + overshoot).mean() + _CHANNEL_COST * code.square().mean()
        return loss
