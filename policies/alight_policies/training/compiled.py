"""PPO's backend for the CPU. `python -m` on this module fills the kernels' cache."""

from collections.abc import Sequence

import numba
import numpy as np
import scipy.linalg  # noqa: F401 (it loads the BLAS that kernels call, for the controller to find)
from threadpoolctl import ThreadpoolController

from alight.environment import BatchStep
from alight.errors import AlightError
from alight.geometry import Array
from alight.tasks.learning import NetworkSettings
from alight.tasks.task import Input
from alight.util.memory import aligned_zeros
from alight_policies.training import kernels
from alight_policies.training.kernels import SHARES, TILE
from alight_policies.training.layout import Networks, UpdateParams


def is_compiled(settings: NetworkSettings) -> bool:
    """Whether the kernels can train such networks."""
    return settings.activation == "relu" and settings.module is None


class CompiledBackend:
    def __init__(self, networks: Networks) -> None:
        self._networks, threads = networks, min(numba.get_num_threads(), SHARES)
        self._plans = networks.actor, networks.critic, networks.weights
        tile = networks.rows, TILE
        shapes = tile, tile, (TILE, networks.columns), (2 * len(networks.weights),)
        self._spaces = [aligned_zeros(threads, *shape) for shape in shapes]
        self._gradients = aligned_zeros(SHARES + 1, len(networks.weights))
        self._blas = ThreadpoolController().select(user_api="blas")

    def act(self, step: BatchStep, samples: Array) -> Array:
        networks, shapes = self._networks, (np.shape(step.observation), np.shape(step.privileged))
        widths = networks.observed, networks.seen - networks.observed
        if shapes != (needed := tuple((len(samples), width) for width in widths)):
            raise AlightError(  # The kernel checks no bounds.
                f"the environment gave an observation and a privileged state of the shapes "
                f"{shapes}, after {needed} at first. Keep them the same in every step"
            )
        out = np.empty((len(samples), networks.outputs + 1), np.float32)
        normalising = networks.normalising
        given = (np.ascontiguousarray(x, np.float32) for x in (step.observation, step.privileged))
        with self._blas.limit(limits=1):  # Each thread multiplies its own tile.
            kernels.act(*self._plans, normalising, *given, samples, out, self._spaces[0])
        return out

    def learn(self, samples: Array, minibatches: Sequence[Array], params: UpdateParams) -> Array:
        networks, losses = self._networks, np.zeros((SHARES, 2))
        spaces = self._gradients, losses, *self._spaces
        with self._blas.limit(limits=1):
            for chosen in minibatches:
                networks.steps += 1
                adam = networks.moments, int(networks.steps[0]), params
                kernels.learn(*self._plans, *adam, samples, chosen, *spaces)
        return np.asarray(losses.sum(axis=0) / sum(map(len, minibatches)))


def main() -> None:
    inputs = [Input(name="any", size=1, unit="1", frame="", meaning="")]
    networks = Networks(inputs, 1, 1, NetworkSettings(), np.random.default_rng(0))
    backend, samples = CompiledBackend(networks), np.zeros((1, networks.columns), np.float32)
    backend.act(BatchStep.zeros(1, 1, 1), samples)
    backend.learn(samples, [np.arange(1)], UpdateParams(0.0, 1.0, 0.0, 0.0))


if __name__ == "__main__":
    main()
