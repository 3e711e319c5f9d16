"""The compiled backend against torch's autograd."""

import numba
import numpy as np
import pytest
import torch

from alight.environment import BatchStep
from alight.robots import load_robot
from alight.tasks.learning import NetworkSettings
from alight.tasks.task import make_task
from alight_policies.training.autograd import AutogradBackend
from alight_policies.training.compiled import CompiledBackend
from alight_policies.training.layout import Networks, UpdateParams

SHAPES = [
    ("nav", "jackal", NetworkSettings()),
    ("nav", "jackal", NetworkSettings(hidden=(7,), critic_hidden=(5, 9, 3))),
    ("swarm", "crazyflie", NetworkSettings(hidden=(80, 64))),
    ("swarm", "crazyflie", NetworkSettings(encoder="deep_sets", encoder_width=10)),
]
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]
PRIVILEGED, NOISE = 3, 0.4


def lesson(make_backend, task, robot, settings, count):
    """Networks whose actions overshoot, and samples of which many are clipped, on either side."""
    task, rng = make_task(task, load_robot(robot)), np.random.default_rng(0)
    networks = Networks(task.inputs, PRIVILEGED, len(task.outputs), settings, rng)
    networks.weights += rng.normal(0, 0.08, networks.weights.shape)
    step = BatchStep.zeros(count, networks.observed, PRIVILEGED)
    offset, gain = networks.normalising[:2]
    step.observation[:] = rng.normal(offset, 1 / gain, step.observation.shape)
    step.privileged[:] = rng.normal(size=step.privileged.shape)
    samples = rng.normal(size=(count, networks.columns)).astype(np.float32)
    backend = make_backend(networks)
    told, draws = backend.act(step, samples), samples[:, networks.seen : -3]
    samples[:, -3] = np.square(draws).sum(axis=1) / 2 + rng.normal(0, 0.3, count)
    draws[:] = told[:, :-1] + NOISE * draws
    return networks, backend, samples, told


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("count", [5, 1300])
@pytest.mark.parametrize("shape", SHAPES)
def test_both_act_and_learn_alike(shape, count, device):
    results = []
    for make in (CompiledBackend, lambda networks: AutogradBackend(networks, device)):
        networks, backend, samples, told = lesson(make, *shape, count)
        before, order = networks.weights.copy(), np.random.default_rng(1).permutation(count)
        backend.learn(samples, [order], UpdateParams(0.0, NOISE, 0.2, 0.5, 1e6))
        gradient = 10 * networks.moments[0]
        losses = backend.learn(
            samples, [order[:-2], order[2:]], UpdateParams(1e-3, NOISE, 0.2, 0.5)
        )
        results.append((told, samples, gradient, losses, networks.weights - before))
    *compiled, moved = results[0]
    for own, expected in zip(compiled, results[1], strict=False):
        np.testing.assert_allclose(own, expected, rtol=2e-3, atol=2e-5 * np.abs(expected).max())
    assert np.median(np.abs(moved)) > 1e-4
    assert np.quantile(np.abs(moved - results[1][-1]), 0.995) < 1e-5


@pytest.mark.skipif(numba.get_num_threads() < 2, reason="there is one core")
def test_the_number_of_threads_changes_no_bit():
    results, usual = [], numba.get_num_threads()
    for threads in (1, usual):
        numba.set_num_threads(threads)
        networks, backend, samples, _ = lesson(CompiledBackend, *SHAPES[2], 3000)
        backend.learn(samples, [np.arange(3000)] * 2, UpdateParams(1e-3, NOISE, 0.2, 0.01))
        results.append(networks.weights.tobytes())
    assert results[0] == results[1]
