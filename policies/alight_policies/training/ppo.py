"""Proximal policy optimisation with a critic that sees privileged state."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from alight.environment import BatchEnvironment
from alight.geometry import Array
from alight.tasks.task import Input
from alight_policies.checkpoint import restore_torch_state, torch_state
from alight_policies.networks import Normaliser, SetActor, perceptron
from alight_policies.training.settings import PpoSettings

_IMITATION_RATE, _IMITATION_EPOCHS, _IMITATION_BATCH = 4e-3, 2, 512


class Rollout(NamedTuple):
    """(horizon, robots, ...) tensors."""

    seen: Tensor
    """The normalised observation, and then the privileged state."""
    actions: Tensor
    surprises: Tensor
    """Minus the log-probability of the action, up to a constant."""
    advantages: Tensor
    returns: Tensor


class Ppo:
    def __init__(
        self,
        environment: BatchEnvironment,
        inputs: Sequence[Input],
        outputs: int,
        settings: PpoSettings,
        seed: int,
        device: torch.device,
    ) -> None:
        self._environment, self._settings, self._device = environment, settings, device
        robots, self._observed = environment.current.observation.shape
        seen = self._observed + environment.current.privileged.shape[1]
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.actor = _actor(inputs, outputs, settings).to(device)
            self._critic = perceptron([seen, *settings.critic_hidden, 1], 1.0).to(device)
        self._normaliser = Normaliser(inputs).to(device)
        self._optimiser = torch.optim.Adam(
            [*self.actor.parameters(), *self._critic.parameters()], fused=True
        )
        self._random = torch.Generator().manual_seed(seed)
        shapes = ((seen,), (outputs,), (), (), ())
        self._rollout = Rollout(
            *(torch.zeros(settings.horizon, robots, *shape, device=device) for shape in shapes)
        )
        self.observed_range = np.outer([math.inf, -math.inf], np.ones(self._observed))
        """(2, inputs): the least and greatest observation at the end of any rollout."""

    @property
    def steps_per_update(self) -> int:
        return self._rollout.returns.numel()

    def update(self, progress: float) -> dict[str, float]:
        """Collects one rollout and learns from it; `progress` runs from 0 to 1 over the run."""
        settings = self._settings
        noise = settings.first_noise * (settings.last_noise / settings.first_noise) ** progress
        self._optimiser.param_groups[0]["lr"] = settings.learning_rate * (1 - progress)
        reward = self._collect(noise, self.actor)
        flat = Rollout(*(part.flatten(0, 1) for part in self._rollout))
        flat.advantages.sub_(flat.advantages.mean()).div_(flat.advantages.std() + 1e-8)
        losses = []
        for _ in range(settings.epochs):
            order = torch.randperm(self.steps_per_update, generator=self._random).to(self._device)
            for rows in order.chunk(settings.minibatches):
                batch = Rollout(*(part.index_select(0, rows) for part in flat))
                losses.append(self._learn(batch, noise))
        value_loss, divergence = torch.stack(losses).mean(0).tolist()
        return {
            "reward": reward,
            "value_loss": value_loss,
            "divergence": divergence,
            "noise": noise,
        }

    def imitate(self, teach: Callable[[], Array], progress: float) -> None:
        """One rollout in which a teacher acts, the actor learns its actions, and the critic their
        returns. The teacher may be any ONNX graph, so its weights cannot simply be copied."""
        settings, taught = self._settings, []

        def act(_: Tensor) -> Tensor:
            taught.append(torch.from_numpy(teach()))
            return taught[-1].to(self._device)

        self._collect(settings.first_noise, act)
        seen, returns = self._rollout.seen.flatten(0, 1), self._rollout.returns.flatten()
        wanted = torch.cat(taught).to(self._device)
        self._optimiser.param_groups[0]["lr"] = _IMITATION_RATE * (1 - progress)
        for _ in range(_IMITATION_EPOCHS):
            order = torch.randperm(len(seen), generator=self._random).to(self._device)
            for rows in order.split(_IMITATION_BATCH):
                means, target = self.actor(seen[rows, : self._observed]), wanted[rows]
                # Where the teacher's action was clipped, any mean beyond the limit is right.
                errors = torch.where(target.abs() < 1, means - target, (1 - means * target).relu())
                value_loss = nn.functional.mse_loss(self._critic(seen[rows])[:, 0], returns[rows])
                self._optimiser.zero_grad()
                (errors.square().mean() + value_loss).backward()
                self._optimiser.step()

    def _see(self) -> Tensor:
        step = self._environment.current
        observation = self._normaliser(torch.from_numpy(step.observation).to(self._device))
        return torch.cat([observation, torch.from_numpy(step.privileged).to(self._device)], 1)

    @torch.no_grad()
    def _collect(self, noise: float, act: Callable[[Tensor], Tensor]) -> float:
        """Fills the rollout, and returns the mean reward of a step."""
        rollout, settings = self._rollout, self._settings
        draws = torch.randn(rollout.actions.shape, generator=self._random).to(self._device)
        rollout.surprises.copy_(draws.square().sum(2) / 2)
        outcomes = np.zeros((3, *rollout.returns.shape), np.float32)
        values = torch.zeros(settings.horizon + 1, rollout.returns.shape[1], device=self._device)
        for t in range(settings.horizon):
            rollout.seen[t] = seen = self._see()
            rollout.actions[t] = act(seen[:, : self._observed]) + noise * draws[t]
            values[t] = self._critic(seen)[:, 0]
            step = self._environment.step(rollout.actions[t].cpu().numpy())
            outcomes[:, t] = step.reward, step.terminated, step.truncated
        values[-1] = self._critic(self._see())[:, 0]
        low, high = self.observed_range
        np.minimum(low, step.observation.min(axis=0), out=low)
        np.maximum(high, step.observation.max(axis=0), out=high)

        rewards, terminated, truncated = torch.from_numpy(outcomes).to(self._device)
        rollout.advantages.copy_(advantages(rewards, values, terminated, truncated, settings))
        rollout.returns.copy_(rollout.advantages + values[:-1])
        return float(rewards.mean())

    def _learn(self, batch: Rollout, noise: float) -> Tensor:
        """One gradient step. Returns the value loss and the divergence from the old policy."""
        settings = self._settings
        means = self.actor(batch.seen[:, : self._observed])
        log_ratio = batch.surprises - (batch.actions - means).square().sum(1) / (2 * noise**2)
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
        gain = torch.minimum(ratio * batch.advantages, clipped * batch.advantages).mean()
        overshoot = (means.abs() - 1).relu().square().mean()
        value_loss = nn.functional.mse_loss(self._critic(batch.seen)[:, 0], batch.returns)
        self._optimiser.zero_grad()
        (value_loss + settings.overshoot_cost * overshoot - gain).backward()
        for network in (self.actor, self._critic):
            nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        self._optimiser.step()
        return torch.stack([value_loss, (ratio - 1 - log_ratio).mean()]).detach()

    def _parts(self) -> dict[str, nn.Module | torch.optim.Optimizer]:
        return {"actor": self.actor, "critic": self._critic, "optimiser": self._optimiser}

    def _live_arrays(self) -> dict[str, Array]:
        state = {f"environment/{key}": value for key, value in self._environment.state().items()}
        return state | {"observed_range": self.observed_range}

    def state(self) -> dict[str, Array]:
        random = self._random.get_state().numpy()
        return torch_state(self._parts()) | self._live_arrays() | {"random": random}

    def restore(self, arrays: Mapping[str, Array]) -> None:
        restore_torch_state(self._parts(), arrays)
        self._random.set_state(torch.from_numpy(arrays["random"]))
        for key, live in self._live_arrays().items():
            live[...] = arrays[key]


def _actor(
    inputs: Sequence[Input], outputs: int, settings: PpoSettings
) -> nn.Sequential | SetActor:
    sizes = [*settings.hidden, outputs]
    if any(each.members > 1 for each in inputs):
        return SetActor(inputs, sizes, settings.encoding, settings.encoder == "attention")
    return perceptron([sum(each.size for each in inputs), *sizes], 0.01)


def advantages(
    rewards: Tensor, values: Tensor, terminated: Tensor, truncated: Tensor, settings: PpoSettings
) -> Tensor:
    """Generalised advantage estimates (horizon, robots), from values (horizon + 1, robots)."""
    going = (1 - terminated) * (1 - truncated)
    # The state after a truncation is gone, so the one before it stands in.
    following = going * values[1:] + truncated * values[:-1]
    estimates = rewards + settings.discount * following - values[:-1]
    for t in reversed(range(len(rewards) - 1)):
        estimates[t] += settings.discount * settings.trace_decay * going[t] * estimates[t + 1]
    return estimates
