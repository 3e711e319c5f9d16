"""The swarm's networks, and their training."""

import math

import numpy as np
import onnx
import pytest

from alight.tasks.swarm.scenarios import plan_flight
from alight.tasks.task import input_slices
from alight_policies.runtime.policy import load_policy
from alight_policies.training.planning import plan_run
from alight_policies.training.run import train
from alight_policies.training.run_folder import interrupted_run
from alight_sim.swarm.environment import SwarmEnvironment
from flying import hall
from support import Interrupting


def multiply_adds(policy):
    """Of one step of one drone, counted in the graph: products of matrices and of elements."""
    model = onnx.load_from_string(policy.content)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
    graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    shapes = {each.name: list(each.dims) for each in graph.initializer} | {
        each.name: [dim.dim_value or 1 for dim in each.type.tensor_type.shape.dim]
        for each in (*graph.value_info, *graph.input, *graph.output)
    }
    sizes = (
        math.prod(shapes[node.output[0]])
        * (shapes[node.input[0]][-1] if node.op_type != "Mul" else 1)
        for node in graph.node
        if node.op_type in ("Gemm", "MatMul", "Mul")
    )
    return sum(sizes)


def test_the_rotor_policy_fits_the_microcontroller():
    policy = load_policy("swarm-rotor")
    weights = onnx.load_from_string(policy.content).graph.initializer
    in_matrices = sum(math.prod(each.dims) for each in weights if len(each.dims) == 2)
    assert in_matrices < multiply_adds(policy) <= 15_000
    assert policy.metadata.control_rate == 100


@pytest.mark.parametrize("name", ["swarm-rotor", "swarm-velocity"])
@pytest.mark.parametrize("members", ["neighbours", "obstacles"])
def test_the_members_of_a_set_matter_and_their_order_does_not(name, members):
    policy = load_policy(name)
    part = input_slices(policy.metadata.inputs)[members]
    size = sum(each.size for each in policy.metadata.inputs)
    seen = np.random.default_rng(0).normal(0, 0.1, (20, size)).astype(np.float32)
    shuffled, blind = seen.copy(), seen.copy()
    shuffled[:, part] = seen[:, part].reshape(20, 4, -1)[:, [2, 0, 3, 1]].reshape(20, -1)
    blind[:, part] = 0
    assert policy.act(shuffled) == pytest.approx(policy.act(seen), abs=1e-5)
    assert np.abs(policy.act(blind) - policy.act(seen)).max() > 0.02


def small_run(robot, action, steps, encoder="attention"):
    options = {"action": action, "encoder": encoder}
    run = plan_run("swarm", robot, options, None, steps=steps, checkpoint_seconds=0)
    return run.model_copy(update={"ppo": run.ppo.model_copy(update={"n_envs": 128})})


class Hall(SwarmEnvironment):
    def __init__(self, *arguments):
        rng = np.random.default_rng(0)
        super().__init__(
            *arguments, flights=[plan_flight("own", hall(), 2, rng) for _ in range(20)]
        )


class Interrupted(Interrupting, Hall):
    pass


@pytest.mark.parametrize(("action", "encoder"), [("rotor", "attention"), ("velocity", "deep_sets")])
@pytest.mark.slow
def test_a_resumed_run_ends_in_the_very_same_file(tmp_path, crazyflie, action, encoder):
    run = small_run(crazyflie, action, 8 * 4096, encoder)
    train(run, Hall, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        train(run, Interrupted, tmp_path / "parts")
    train(interrupted_run(tmp_path / "parts"), Hall, tmp_path / "parts", resume=True)
    whole, parts = (load_policy(tmp_path / name / "policy.onnx") for name in ("whole", "parts"))
    assert whole.content == parts.content
