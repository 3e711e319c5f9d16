"""Two ways to train on from a policy file. Both begin by acting just as that policy does, and end
in a file with its inputs, outputs and state."""

from collections.abc import Mapping
from copy import copy
from typing import Protocol

import numpy as np

from alight.environment import BatchEnvironment, BatchStep
from alight.geometry import Array
from alight.tasks.learning import NetworkSettings
from alight.tasks.task import Input, Task
from alight_policies.graph import samples_of
from alight_policies.runtime.metadata import Metadata
from alight_policies.runtime.policy import Policy
from alight_policies.training.compiled import CompiledBackend, is_compiled
from alight_policies.training.layout import Networks
from alight_policies.training.weights import read_weights, with_weights
from alight_policies.training.worker import acting_in

_PROBES, _TOLERANCE = 64, 1e-3


class Continuation(Protocol):
    networks: Networks

    def wrap(self, environment: BatchEnvironment) -> BatchEnvironment:
        """The environment as the actor sees it. Its observations end with the task's."""

    def export(self, weights: Array, metadata: Metadata) -> Policy:
        """With those weights of the Networks, and samples of its own."""


def continuation(
    start: Policy, task: Task, settings: NetworkSettings, privileged: int, seed: int
) -> Continuation:
    """The policy's own weights if the kernels can train them, and otherwise a residual."""
    rng, outputs = np.random.default_rng([seed, 0, 2]), len(task.outputs)
    is_set, weights = [each.members > 1 for each in task.inputs], read_weights(start)
    if is_compiled(settings) and not start.metadata.state and is_set == sorted(is_set):
        networks = Networks(task.inputs, privileged, outputs, settings, rng)
        if len(weights) == networks.actor.last_weight:
            networks.weights[: len(weights)] = weights
            if _acts_like(networks, start, rng):
                return OwnWeights(start, networks)
    base = Input(name="base_action", size=outputs, unit="1", frame="", meaning="")
    inputs = [base, *(each.model_copy(update={"members": 1}) for each in task.inputs)]
    return Residual(start, Networks(inputs, privileged, outputs, NetworkSettings(), rng))


class OwnWeights:
    def __init__(self, start: Policy, networks: Networks) -> None:
        self._start, self.networks = start, networks

    def wrap(self, environment: BatchEnvironment) -> BatchEnvironment:
        return environment

    def export(self, weights: Array, metadata: Metadata) -> Policy:
        observations = _sampled(self._start)
        actions = _means(_holding(self.networks, weights), observations).clip(-1, 1)
        samples = {"samples": samples_of(observations, actions)}
        return with_weights(self._start, weights, metadata.model_copy(update=samples))


class Residual:
    """A perceptron that sees the frozen policy's action, and adds to it. It serves any graph."""

    def __init__(self, start: Policy, networks: Networks) -> None:
        self._start, self.networks = start, networks
        networks.weights[networks.actor.trunk[-1]["first_weight"] : networks.actor.last_weight] = 0

    def wrap(self, environment: BatchEnvironment) -> BatchEnvironment:
        return _BeneathResidual(environment, self._start)

    def export(self, weights: Array, metadata: Metadata) -> Policy:
        from alight_policies.export import Graph
        from alight_policies.networks import Normaliser
        from alight_policies.training.autograd import AutogradBackend

        start, networks = self._start, _holding(self.networks, weights)
        graph, observations = Graph(start), _sampled(start)
        seen = graph.normalised(Normaliser(networks.inputs[1:]))
        seen = graph.apply("Concat", graph.base_action, seen, axis=1)
        added = graph.through(AutogradBackend(networks).actor(), seen)
        base = start.act(observations, start.states_before(observations))
        actions = (base + _means(networks, np.hstack([base, observations]))).clip(-1, 1)
        metadata = metadata.model_copy(update={"samples": samples_of(observations, actions)})
        return graph.finish(graph.apply("Add", graph.base_action, added), metadata)


class _BeneathResidual:
    def __init__(self, inner: BatchEnvironment, base: Policy) -> None:
        self._inner, self._act = inner, acting_in(inner, base)
        self._observe()

    def step(self, actions: Array) -> BatchStep:
        self._inner.step(self._base + actions)
        self._observe()
        return self.current

    def statistics(self) -> Mapping[str, float]:
        return self._inner.statistics()

    def state(self) -> Mapping[str, Array]:
        return self._inner.state()

    def _observe(self) -> None:
        step, self._base = self._inner.current, self._act()
        self.current = step._replace(observation=np.hstack([self._base, step.observation]))


def _sampled(policy: Policy) -> Array:
    return np.array([each.observation for each in policy.metadata.samples], np.float32)


def _holding(networks: Networks, weights: Array) -> Networks:
    (other := copy(networks)).weights = weights
    return other


def _means(networks: Networks, observations: Array) -> Array:
    count = len(observations)
    step = BatchStep.zeros(count, networks.observed, networks.seen - networks.observed)
    step.observation[:] = observations
    samples = np.zeros((count, networks.columns), np.float32)
    return CompiledBackend(networks).act(step, samples)[:, :-1]


def _acts_like(networks: Networks, policy: Policy, rng: np.random.Generator) -> bool:
    """On more than its samples, whose actions may all lie at their limits."""
    probes = rng.choice(_sampled(policy), _PROBES)
    probes += rng.normal(0, 0.3, probes.shape) / networks.normalising[1]
    return np.allclose(_means(networks, probes).clip(-1, 1), policy.act(probes), 0, _TOLERANCE)
