"""Proximal policy optimisation with a critic that sees privileged state."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from alight.environment import BatchEnvironment
from alight.errors import AlightError
from alight.geometry import Array
from alight.tasks.learning import PpoSettings
from alight_policies.training.layout import Networks, PpoBackend, UpdateParams

if TYPE_CHECKING:
    from alight_policies.training.autograd import AutogradBackend

_IMITATION_RATE, _IMITATION_EPOCHS, _IMITATION_BATCH = 4e-3, 2, 512
_MOST_NOISE, _MOST_CHANGE_OF_LOG_NOISE = 2.0, 0.05


class Ppo:
    def __init__(
        self,
        environment: BatchEnvironment,
        networks: Networks,
        backend: PpoBackend,
        settings: PpoSettings,
        seed: int,
    ) -> None:
        self._environment, self._networks, self._backend = environment, networks, backend
        self._settings, self._seed = settings, seed
        shape = self._settings.n_steps, len(environment.current.observation), networks.columns
        self._rollout = np.zeros(shape, np.float32)
        self._samples = self._rollout.reshape(-1, networks.columns)
        self.observed_range = np.outer([math.inf, -math.inf], np.ones(networks.observed))
        """(2, inputs): the least and greatest observation at the end of any rollout."""
        self.log_noise = np.log([settings.init_noise_std])
        """Of exploration, where `ent_coef` has it learned."""

    @property
    def steps_per_update(self) -> int:
        return len(self._samples)

    def update(self, progress: float) -> dict[str, float]:
        """Collects one rollout and learns from it; `progress` runs from 0 to 1 over the run."""
        settings, rng = self._settings, self._generator()
        noise = self._noise(progress)
        rate = settings.learning_rate * (1 - progress if settings.schedule == "linear" else 1)
        reward = self._collect(noise, rng)
        minibatches = self._shuffled(settings.n_epochs, settings.num_mini_batches, rng)
        costs = settings.clip_range, settings.bounds_loss_coef, settings.max_grad_norm
        params = UpdateParams(rate, noise, *costs)
        value_loss, approx_kl = self._backend.learn(self._samples, minibatches, params).tolist()
        _finite(self._networks.weights)
        if settings.ent_coef is not None:
            self._learn_noise(settings.ent_coef, rate, len(minibatches))
        return {"reward": reward, "value_loss": value_loss, "divergence": approx_kl, "noise": noise}

    def imitate(
        self, teacher: Callable[[], Array], student: "AutogradBackend", progress: float
    ) -> None:
        """One rollout in which a teacher acts, the actor learns its actions, and the critic their
        returns. The teacher may be any ONNX graph, so its weights cannot simply be copied."""
        rng, targets = self._generator(), []

        def act() -> Array:
            targets.append(teacher())
            return targets[-1]

        self._collect(self._settings.init_noise_std, rng, act)
        parts = math.ceil(len(self._samples) / _IMITATION_BATCH)
        params = UpdateParams(_IMITATION_RATE * (1 - progress), 0.0, 0.0, 0.0, math.inf)
        minibatches = self._shuffled(_IMITATION_EPOCHS, parts, rng)
        student.imitate(self._samples, np.concatenate(targets), minibatches, params)

    def state(self) -> dict[str, Array]:
        """Live arrays, without the environment's."""
        networks = self._networks
        learned = {} if self._settings.ent_coef is None else {"log_noise": self.log_noise}
        return learned | {
            "weights": networks.weights,
            "moments": networks.moments,
            "adam_steps": networks.steps,
            "observed_range": self.observed_range,
        }

    def _noise(self, progress: float) -> float:
        first, last = self._settings.init_noise_std, self._settings.final_noise_std
        if self._settings.ent_coef is None:
            return float(first * (last / first) ** progress)
        return math.exp(self.log_noise[0])

    def _learn_noise(self, ent_coef: float, rate: float, descents: int) -> None:
        """The backends take the noise as given. So it moves once an update, about as far as Adam
        would take it in so many descents: by their mean slope, over its root mean square."""
        neg_log_prob, advantage = self._samples[:, -3:-1].T.astype(float)
        outputs, batch = self._networks.outputs, len(advantage) / self._settings.num_mini_batches
        slopes = advantage * (2 * neg_log_prob - outputs) + ent_coef * outputs
        size = math.sqrt(slopes.mean() ** 2 + slopes.var() / batch) + 1e-8
        most = _MOST_CHANGE_OF_LOG_NOISE
        self.log_noise += np.clip(descents * rate * slopes.mean() / size, -most, most)
        floor = math.log(self._settings.final_noise_std)
        self.log_noise.clip(floor, math.log(_MOST_NOISE), out=self.log_noise)

    def _generator(self) -> Generator:
        """One for each update, so that a checkpoint need not hold its state."""
        return np.random.default_rng([self._seed, int(self._networks.steps[0]), 1])

    def _shuffled(self, epochs: int, parts: int, rng: Generator) -> list[Array]:
        orders = (rng.permutation(len(self._samples)) for _ in range(epochs))
        return [part for order in orders for part in np.array_split(order, parts) if len(part)]

    def _collect(
        self, noise: float, rng: Generator, teacher: Callable[[], Array] | None = None
    ) -> float:
        """Fills the rollout, and returns the mean reward of a step."""
        environment, rollout, horizon = self._environment, self._rollout, len(self._rollout)
        draws = rng.standard_normal((*rollout.shape[:2], self._networks.outputs), np.float32)
        actions, step = noise * draws, environment.current
        outcomes = np.zeros((3, *rollout.shape[:2]), np.float32)
        values = np.zeros((horizon + 1, rollout.shape[1]), np.float32)
        for t in range(horizon):
            outputs = _finite(self._backend.act(step, rollout[t]))
            actions[t] += outputs[:, :-1] if teacher is None else teacher()
            values[t], step = outputs[:, -1], environment.step(actions[t])
            outcomes[:, t] = step.reward, step.terminated, step.truncated
        values[-1] = self._backend.act(step, np.empty_like(rollout[0]))[:, -1]
        low, high = self.observed_range
        np.minimum(low, step.observation.min(axis=0), out=low)
        np.maximum(high, step.observation.max(axis=0), out=high)

        rewards, terminated, truncated = outcomes
        estimates = advantages(rewards, values, terminated, truncated, self._settings)
        neg_log_prob = np.einsum("...i,...i", draws, draws) / 2
        standardised = (estimates - estimates.mean()) / (estimates.std() + 1e-8)
        last_columns = actions, neg_log_prob, standardised, estimates + values[:-1]
        rollout[..., self._networks.seen :] = np.dstack(last_columns)
        return float(rewards.mean())


def _finite(values: Array) -> Array:
    """Neither a simulator nor a checkpoint may get anything else."""
    if not np.isfinite(values).all():
        raise AlightError(
            "training has diverged: the networks' numbers are no longer finite. Lower "
            "`learning_rate`, or check the rewards, and any term or module of your own"
        )
    return values


def advantages(
    rewards: Array, values: Array, terminated: Array, truncated: Array, settings: PpoSettings
) -> Array:
    """Generalised advantage estimates (horizon, robots), from values (horizon + 1, robots)."""
    going = (1 - terminated) * (1 - truncated)
    # The state after a truncation is gone, so the one before it stands in.
    next_values = going * values[1:] + truncated * values[:-1]
    estimates: Array = rewards + settings.gamma * next_values - values[:-1]
    for t in reversed(range(len(rewards) - 1)):
        estimates[t] += settings.gamma * settings.gae_lambda * going[t] * estimates[t + 1]
    return estimates
