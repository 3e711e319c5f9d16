"""The replay buffer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from alight_policies.finetuning.experience import Transition
from alight_policies.finetuning.networks import attenuated_normaliser
from alight_policies.finetuning.perturbations import PerturbedBaseActions
from alight_policies.runtime.policy import Policy

_MOST_VALUES = 1 << 28  # A gibibyte. With raw beams and their history, a step has thousands.


class Batch(NamedTuple):
    """A state is the normalised observation, then what PerturbedBaseActions.with_action gives."""

    states: Tensor
    actions: Tensor
    rewards: Tensor
    next_states: Tensor
    discounts: Tensor
    is_human: Tensor
    returns: Tensor


class ReplayBuffer:
    def __init__(self, base: Policy, capacity: int, seed: int) -> None:
        self.added = self.human_steps = 0
        self.normaliser = attenuated_normaliser(base.metadata.inputs)
        self.perturbed, outputs = PerturbedBaseActions(base), len(base.metadata.outputs)
        self.extremes: tuple[Tensor, Tensor] | None = None
        """The least and the greatest of each normalised input so far."""
        state = len(self.normaliser.gain) + self.perturbed.size + outputs
        self._capacity = capacity = min(capacity, _MOST_VALUES // (2 * state))
        shapes = ((state,), (outputs,), (), (state,), (), (), ())
        self._rows = Batch(*(torch.empty(capacity, *shape) for shape in shapes))
        self._is_prior, self._prior_rows = np.zeros(capacity, bool), np.empty(0, np.int64)
        self._random = np.random.default_rng(seed)

    def states_of(self, observations: np.ndarray) -> Tensor:
        """`observations` end in the base's own state, if it has one."""
        observations, recurrent = np.hsplit(observations, [len(self.normaliser.gain)])
        of_base = torch.from_numpy(self.perturbed.with_action(observations, recurrent))
        return torch.cat([self.normaliser(torch.from_numpy(observations)), of_base], 1)

    def add(self, transitions: Sequence[Transition], is_prior: bool = False) -> None:
        """The operator's steps always count as prior data."""
        if not transitions:
            return
        columns = [np.array(column, np.float32) for column in zip(*transitions, strict=True)]
        rows = torch.arange(self.added, self.added + len(transitions)) % self._capacity
        for name, stored, column in zip(Batch._fields, self._rows, columns, strict=True):
            is_observation = name in ("states", "next_states")
            stored[rows] = self.states_of(column) if is_observation else torch.from_numpy(column)
        seen = self._rows.states[rows, : len(self.normaliser.gain)]
        seen = torch.vstack([seen, *(self.extremes or ())])
        self.extremes = seen.amin(0), seen.amax(0)
        is_human = self._rows.is_human[rows].numpy() > 0
        self.added += len(rows)
        self.human_steps += int(is_human.sum())
        self._is_prior[rows.numpy()] = is_human | is_prior
        self._prior_rows = np.flatnonzero(self._is_prior)

    def sample(self, size: int, prior_share: float) -> Batch:
        rows = self._random.integers(min(self.added, self._capacity), size=size)
        if len(self._prior_rows):
            prior = round(size * prior_share)
            rows[:prior] = self._random.choice(self._prior_rows, prior)
        return Batch(*(part.index_select(0, torch.from_numpy(rows)) for part in self._rows))
