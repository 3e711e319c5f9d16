"""TD3 for a residual on top of a frozen policy."""

import copy

import torch
from torch import Tensor, nn

from alight_policies.finetuning.replay import Batch
from alight_policies.finetuning.settings import Recipe
from alight_policies.networks import perceptron


class ResidualTd3:
    def __init__(self, observed: int, outputs: int, recipe: Recipe, seed: int) -> None:
        self.updates = 0
        self._recipe, self._outputs = recipe, outputs
        state = observed + outputs
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.residual = perceptron([state, *recipe.hidden, outputs], last_gain=0.0)
            self._critics = nn.ModuleList(
                perceptron([state + outputs, *recipe.hidden, 1], 0.1, layer_norm=True)
                for _ in range(2)
            )
        self._targets = copy.deepcopy(self._critics).requires_grad_(False)
        self._actor_optimiser = torch.optim.Adam(
            self.residual.parameters(), recipe.actor_rate, fused=True
        )
        self._critic_optimiser = torch.optim.Adam(
            self._critics.parameters(), recipe.critic_rate, fused=True
        )
        self._random = torch.Generator().manual_seed(seed)

    def parts(self) -> dict[str, nn.Module | torch.optim.Optimizer]:
        return {
            "residual": self.residual,
            "critics": self._critics,
            "targets": self._targets,
            "actor_optimiser": self._actor_optimiser,
            "critic_optimiser": self._critic_optimiser,
        }

    def act(self, states: Tensor) -> Tensor:
        return self._unclipped(states).clamp(-1, 1)

    def update(self, batch: Batch) -> None:
        self._update_critics(batch)
        self.updates += 1
        is_due = self.updates % self._recipe.updates_per_actor_update == 0
        if is_due and self.updates > self._recipe.critic_only_updates:
            self._update_actor(batch)

    def _unclipped(self, states: Tensor) -> Tensor:
        correction: Tensor = self._recipe.residual_scale * self.residual(states).tanh()
        return states[:, -self._outputs :] + correction

    def _update_critics(self, batch: Batch) -> None:
        with torch.no_grad():
            noise = torch.randn(batch.actions.shape, generator=self._random).clamp(-2, 2)
            actions = (self.act(batch.following) + self._recipe.target_noise * noise).clamp(-1, 1)
            pairs = torch.cat([batch.following, actions], 1)
            values = torch.minimum(*(target(pairs)[:, 0] for target in self._targets))
            wanted = batch.rewards + batch.discounts * values
        pairs = torch.cat([batch.states, batch.actions], 1)
        errors = torch.stack([critic(pairs)[:, 0] - wanted for critic in self._critics])
        self._critic_optimiser.zero_grad()
        errors.square().mean().backward()
        self._critic_optimiser.step()
        with torch.no_grad():
            for slow, fast in zip(
                self._targets.parameters(), self._critics.parameters(), strict=True
            ):
                slow.lerp_(fast, self._recipe.target_rate)

    def _update_actor(self, batch: Batch) -> None:
        recipe, unclipped = self._recipe, self._unclipped(batch.states)
        # Gradients pass the clip: a base policy at full speed could otherwise never be slowed
        # again once the residual had pushed it further.
        actions = unclipped + (unclipped.clamp(-1, 1) - unclipped).detach()
        value = self._critics[0](torch.cat([batch.states, actions], 1))[:, 0]
        from_human = (actions - batch.actions).square().sum(1)
        from_base = (unclipped - batch.states[:, -self._outputs :]).square().sum(1)
        distance = torch.where(
            batch.is_human > 0, recipe.cloning_weight * from_human, recipe.anchor_weight * from_base
        )
        self._actor_optimiser.zero_grad()
        (distance - value).mean().backward(inputs=list(self.residual.parameters()))
        self._actor_optimiser.step()
