"""Where the actor's and the critic's weights lie in one flat vector, and their units in a tile.

A tile holds a few samples side by side, one row a unit, so that all work on it runs along rows. Its
first rows are the normalised observation and the privileged state.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np
from numpy.random import Generator

from alight.environment import BatchStep
from alight.geometry import Array
from alight.tasks.learning import NetworkSettings
from alight.tasks.normalising import normalising
from alight.tasks.task import Input
from alight_policies.training.limits import check_weights


def _table(fields: str) -> np.dtype[np.void]:
    return np.dtype([(name, np.int64) for name in fields.split()])


LAYER = _table("source inputs target outputs first_weight is_rectified passes_back")
"""`source` and `target` are first rows. Its (outputs, inputs) weights precede its biases."""
POOL = _table("source members width query shares target")
"""Weights the members' embeddings by `shares`: equal ones if `query` is negative."""
_NO_LAYERS, _NO_POOLS = np.zeros(0, LAYER), np.zeros(0, POOL)
_RECTIFIED_GAIN = 2**0.5


class Plan(NamedTuple):
    """A perceptron or a SetActor of alight_policies.networks, with its weights in their order."""

    encoders: Array
    pools: Array
    plain: int
    """So many inputs are copied to where the trunk begins, in front of the pools' targets."""
    trunk: Array
    first_weight: int
    last_weight: int


class Networks:
    """The actor and the critic, and Adam's moments for them.

    A sample is a row of `columns` numbers: the `seen` ones, the action, its negative
    log-probability (up to a constant), its advantage, and the return.
    """

    def __init__(
        self,
        inputs: Sequence[Input],
        privileged: int,
        outputs: int,
        settings: NetworkSettings,
        rng: Generator,
        own_actor: Array | None = None,
    ) -> None:
        """`own_actor` are the first weights of a user's module, of which there is no plan."""
        self.inputs, self.outputs, self.settings = inputs, outputs, settings
        self.normalising = normalising(inputs)
        self.observed = self.normalising.shape[1]
        self.seen = self.observed + privileged
        self.columns = self.seen + outputs + 3
        self._rng, self._parts = rng, list[Array]()
        self._next_row = self.rows = self.columns
        self.actor = self._plan_actor() if own_actor is None else self._adopt(own_actor)
        self._next_row, first = self.columns, self._next_weight  # The two never run at once.
        trunk = self._trunk(0, [self.seen, *settings.critic_hidden, 1], 1.0)
        self.critic = Plan(_NO_LAYERS, _NO_POOLS, 0, trunk, first, self._next_weight)
        self.weights = np.concatenate(self._parts, dtype=np.float32)
        self.moments = np.zeros((2, len(self.weights)), np.float32)
        self.steps = np.zeros(1, np.int64)
        """That Adam has taken."""

    @property
    def _next_weight(self) -> int:
        return sum(map(len, self._parts))

    def _take_rows(self, count: int) -> int:
        self._next_row += count
        self.rows = max(self.rows, self._next_row)
        return self._next_row - count

    def _draw(self, inputs: int, outputs: int, gain: float, bias: float = 0.0) -> int:
        """Appends an orthogonal matrix and biases, and returns where they begin."""
        check_weights(self._next_weight + inputs * outputs)
        basis, signs = np.linalg.qr(self._rng.normal(size=sorted((inputs, outputs), reverse=True)))
        basis, first = basis * np.sign(np.diag(signs)), self._next_weight
        self._parts += [gain * (basis.T if outputs < inputs else basis).ravel()]
        self._parts += [np.full(outputs, bias)]
        return first

    def _trunk(self, source: int, sizes: Sequence[int], last_gain: float) -> Array:
        layers = np.zeros(len(sizes) - 1, LAYER)
        for number, (inputs, outputs) in enumerate(pairwise(sizes)):
            target, is_hidden = self._take_rows(outputs), number < len(layers) - 1
            first = self._draw(inputs, outputs, _RECTIFIED_GAIN if is_hidden else last_gain)
            layers[number] = source, inputs, target, outputs, first, is_hidden, source > 0
            source = target
        return layers

    def _adopt(self, weights: Array) -> Plan:
        self._parts.append(weights)
        return Plan(_NO_LAYERS, _NO_POOLS, 0, _NO_LAYERS, 0, len(weights))

    def _plan_actor(self) -> Plan:
        sets, width = (
            [each for each in self.inputs if each.members > 1],
            self.settings.encoder_width,
        )
        plain = source = self.observed - sum(each.size for each in sets)
        joined = self._take_rows(plain + width * len(sets)) if sets else 0
        encoders, pools = [], []
        for number, each in enumerate(sets):
            size, embedded = each.size // each.members, self._take_rows(each.members * width)
            first, query = self._draw(size, width, _RECTIFIED_GAIN), -1
            for target in range(embedded, embedded + each.members * width, width):
                encoders.append((source, size, target, width, first, True, False))
                source += size
            if self.settings.encoder == "attention":  # At first, to what is nearest.
                query, first = self._take_rows(width), self._draw(plain, width, 0.06, bias=0.2)
                encoders.append((0, plain, query, width, first, False, False))
            shares, target = self._take_rows(each.members), joined + plain + number * width
            pools.append((embedded, each.members, width, query, shares, target))
        sizes = [plain + width * len(sets), *self.settings.hidden, self.outputs]
        trunk, copied = self._trunk(joined, sizes, 0.01), plain if sets else 0
        return Plan(
            np.array(encoders, LAYER), np.array(pools, POOL), copied, trunk, 0, self._next_weight
        )


class UpdateParams(NamedTuple):
    """Of one update. See PpoSettings."""

    rate: float
    noise: float
    clip: float
    overshoot_cost: float
    max_grad_norm: float = 1.0
    """Of each network."""


class PpoBackend(Protocol):
    """Runs the Networks. Between calls, others may change their weights and moments."""

    def act(self, step: BatchStep, samples: Array) -> Array:
        """(robots, outputs + 1): mean actions, and values. It fills in what `samples` have seen."""

    def learn(self, samples: Array, minibatches: Sequence[Array], params: UpdateParams) -> Array:
        """A step on each array of indices. Returns the mean value loss and approximate KL."""
