"""The replay buffer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from alight_policies.finetuning.experience import Transition
from alight_policies.networks import Normaliser
from alight_policies.runtime.policy import Policy


class Batch(NamedTuple):
    """A state is the normalised observation, and then the base policy's action for it."""

    states: Tensor
    actions: Tensor
    rewards: Tensor
    following: Tensor
    discounts: Tensor
    is_human: Tensor


class Replay:
    def __init__(self, base: Policy, capacity: int, seed: int) -> None:
        self.added = 0
        self.normaliser = Normaliser(base.metadata.inputs)
        self._base, self._capacity = base, capacity
        outputs = len(base.metadata.outputs)
        state = len(self.normaliser.gain) + outputs
        shapes = ((state,), (outputs,), (), (state,), (), ())
        self._rows = Batch(*(torch.empty(capacity, *shape) for shape in shapes))
        self._human_rows = np.empty(0, np.int64)
        self._random = np.random.default_rng(seed)

    @property
    def human_steps(self) -> int:
        return len(self._human_rows)

    def states_of(self, observations: np.ndarray) -> Tensor:
        base_actions = torch.from_numpy(self._base.act(observations))
        return torch.cat([self.normaliser(torch.from_numpy(observations)), base_actions], 1)

    def add(self, transitions: Sequence[Transition]) -> None:
        columns = [np.array(column, np.float32) for column in zip(*transitions, strict=True)]
        rows = torch.arange(self.added, self.added + len(transitions)) % self._capacity
        for name, stored, column in zip(Batch._fields, self._rows, columns, strict=True):
            is_observation = name in ("states", "following")
            stored[rows] = self.states_of(column) if is_observation else torch.from_numpy(column)
        self.added += len(transitions)
        self._human_rows = np.flatnonzero(self._rows.is_human[: self.added].numpy())

    def sample(self, size: int, human_share: float) -> Batch:
        rows = self._random.integers(min(self.added, self._capacity), size=size)
        if self.human_steps:
            human = round(size * human_share)
            rows[:human] = self._random.choice(self._human_rows, human)
        return Batch(*(part.index_select(0, torch.from_numpy(rows)) for part in self._rows))
