"""One off-policy actor and its critics, for a residual on top of a frozen policy."""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Adam

from alight.tasks.task import Task
from alight_policies.finetuning.networks import Critics, Residual
from alight_policies.finetuning.replay import Batch
from alight_policies.finetuning.settings import Recipe

_FIRST_LOG_NOISE, _UNTRIED_ACTIONS, _UNTRIED_NOISE = -1.5, 4, 0.3


class Agent:
    def __init__(self, task: Task, perturbed: int, recipe: Recipe, seed: int) -> None:
        """`perturbed` is the number of values that perturbed base actions add to a state."""
        self.updates, outputs = 0, len(task.outputs)
        self._recipe, self._outputs = recipe, outputs
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self._residual = Residual(task.inputs, perturbed, outputs, recipe.hidden)
            state = len(self._residual.linear_mask)
            self._critics = Critics(recipe.critics, state + outputs, recipe.hidden)
        self._log_noise = nn.ParameterList([torch.full((outputs,), _FIRST_LOG_NOISE)])
        self._targets = copy.deepcopy(self._critics).requires_grad_(False)
        self.averaged = copy.deepcopy(self._residual).requires_grad_(False)
        """What a version holds."""
        self._actor = [*self._residual.parameters(), *self._log_noise]
        groups: list[dict[str, Any]] = [
            {"params": self._residual.linear.parameters(), "lr": recipe.linear_rate},
            {"params": [*self._residual.deep.parameters(), *self._log_noise]},
        ]
        self._optimisers = {"actor": Adam(groups, recipe.actor_rate, fused=True)}
        self._fast: list[Tensor] = list(self._critics.parameters())
        self._slow: list[Tensor] = list(self._targets.parameters())
        if recipe.critics:
            self._optimisers["critic"] = Adam(self._fast, recipe.critic_rate, fused=True)
        self._random = torch.Generator().manual_seed(seed)

    def parts(self) -> dict[str, nn.Module | torch.optim.Optimizer]:
        return {
            "residual": self._residual,
            "averaged": self.averaged,
            "log_noise": self._log_noise,
            "critics": self._critics,
            "targets": self._targets,
            **{f"{name}_optimiser": each for name, each in self._optimisers.items()},
        }

    def act(self, states: Tensor) -> Tensor:
        return self._on_base(states, self.averaged(states)).clamp(-1, 1)

    def values(self, states: Tensor, actions: Tensor) -> Tensor:
        """(critics, batch)."""
        values: Tensor = self._critics(self._pairs(states, actions))
        return values

    def update(self, batch: Batch) -> None:
        if self._recipe.critics:
            self._update_critics(batch)
        self.updates += 1
        is_due = self.updates % self._recipe.updates_per_actor_update == 0
        if is_due and self.updates > self._recipe.critic_only_updates:
            self._update_actor(batch)

    def _pairs(self, states: Tensor, actions: Tensor) -> Tensor:
        if gain := self._recipe.departure_gain:
            actions = gain * (actions - states[:, -self._outputs :])
        return torch.cat([states, actions], 1)

    def _on_base(self, states: Tensor, residuals: Tensor) -> Tensor:
        return states[:, -self._outputs :] + self._recipe.residual_scale * residuals.tanh()

    def _noise(self, *shape: int) -> Tensor:
        return torch.randn(*shape, self._outputs, generator=self._random).clamp(-2, 2)

    def _draw(self, states: Tensor) -> tuple[Tensor, Tensor | float]:
        """Unclipped actions as the actor is trained to give them, and their entropy."""
        if not self._recipe.temperature:
            return self._on_base(states, self._residual(states)), 0.0
        log_noise = self._log_noise[0].clamp(max=0)
        residuals = self._residual(states) + log_noise.exp() * self._noise(len(states))
        entropy = (log_noise + (1.001 - residuals.tanh().square()).log()).sum(1)
        return self._on_base(states, residuals), entropy

    def _update_critics(self, batch: Batch) -> None:
        recipe = self._recipe
        with torch.no_grad():
            actions = self._draw(batch.next_states)[0].clamp(-1, 1)
            actions = (actions + recipe.target_noise * self._noise(len(actions))).clamp(-1, 1)
            pairs = self._pairs(batch.next_states, actions)
            two = torch.randperm(recipe.critics, generator=self._random)[:2]
            least = self._targets(pairs, two if recipe.critics > 2 else None).amin(0)
            wanted = torch.addcmul(batch.rewards, batch.discounts, least)
        values = self.values(batch.states, batch.actions)
        loss = nn.functional.mse_loss(values, wanted.expand_as(values))
        if recipe.conservatism:
            loss = loss + recipe.conservatism * (self._untried_values(batch) - values).mean()
        self._optimisers["critic"].zero_grad()
        loss.backward()
        self._optimisers["critic"].step()
        with torch.no_grad():
            torch._foreach_lerp_(self._slow, self._fast, recipe.target_rate)

    def _untried_values(self, batch: Batch) -> Tensor:
        """(critics, batch): of actions around the actor's. Below the return that the recording
        really had, a value is not pressed down any further: that calibrates the critic."""
        with torch.no_grad():
            noise = _UNTRIED_NOISE * self._noise(_UNTRIED_ACTIONS, len(batch.states))
            actions = (self._draw(batch.states)[0].clamp(-1, 1) + noise).clamp(-1, 1)
        values = self.values(batch.states.repeat(_UNTRIED_ACTIONS, 1), actions.flatten(0, 1))
        return torch.maximum(values.unflatten(1, (_UNTRIED_ACTIONS, -1)), batch.returns).mean(1)

    def _update_actor(self, batch: Batch) -> None:
        recipe, (unclipped, entropy) = self._recipe, self._draw(batch.states)
        # Gradients pass the clip: a base policy at full speed could otherwise never be slowed
        # again once the residual had pushed it further.
        actions = unclipped + (unclipped.clamp(-1, 1) - unclipped).detach()
        from_human = (actions - batch.actions).square().sum(1)
        from_base = (unclipped - batch.states[:, -self._outputs :]).square().sum(1)
        losses = torch.where(
            batch.is_human > 0, recipe.cloning_weight * from_human, recipe.anchor_weight * from_base
        )
        losses = losses + recipe.deep_weight * self._residual.deep(batch.states).square().sum(1)
        if recipe.critics:
            losses = losses - self.values(batch.states, actions).mean(0)
        self._optimisers["actor"].zero_grad()
        (losses - recipe.temperature * entropy).mean().backward(inputs=self._actor)
        self._optimisers["actor"].step()
        # At first the mean is of the last quarter of the updates, so that it does not lag.
        done = (self.updates - recipe.critic_only_updates) / recipe.updates_per_actor_update
        rate = min(max(recipe.averaging_rate, 4 / (done + 3)), 1.0)
        with torch.no_grad():
            means: list[Tensor] = list(self.averaged.parameters())
            torch._foreach_lerp_(means, list(self._residual.parameters()), rate)
