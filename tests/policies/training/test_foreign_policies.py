"""Networks that were trained elsewhere, and training on from a policy."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from alight.errors import AlightError
from alight.tasks.nav.task import NavTask
from alight_policies.finetuning.settings import Recipe
from alight_policies.finetuning.trainer import ResidualTrainer
from alight_policies.importing import ImportedModel
from alight_policies.runtime.policy import load_policy
from alight_sim.nav.environment import NavEnvironment
from support import alight, figures

WEIGHTS = np.random.default_rng(0).normal(0, 0.3, (84, 2))


def write_model(path, opset=17, kind=TensorProto.FLOAT, batch=1, weights=WEIGHTS, noisy=False):
    """Its names are those of a policy's own values, and its first output is no action."""
    weights = weights.astype(helper.tensor_dtype_to_np_dtype(kind))
    constants = {"constant0": weights, "constant1": weights[:, :1]}
    nodes = [
        helper.make_node("MatMul", ["action", "constant1"], ["value"]),
        helper.make_node("MatMul", ["action", "constant0"], ["Cast0"]),
        helper.make_node("RandomNormalLike" if noisy else "Identity", ["Cast0"], ["observation"]),
    ]
    sizes = {"action": len(weights), "value": 1, "observation": weights.shape[1]}
    source, *sinks = (helper.make_tensor_value_info(x, kind, [batch, n]) for x, n in sizes.items())
    constants = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    graph = helper.make_graph(nodes, "theirs", [source], sinks, constants)
    opsets = [helper.make_opsetid("", opset)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), path)
    return path


@pytest.fixture(scope="module")
def imported(jackal):
    task = NavTask(jackal)
    environment = NavEnvironment(task, jackal, 4, 0)
    return lambda path: ImportedModel(path, task).policy(jackal, environment, "")


@pytest.mark.parametrize(
    "options", [{}, {"opset": 9}, {"opset": 20, "batch": "n"}, {"kind": TensorProto.DOUBLE}]
)
def test_a_model_becomes_a_policy_that_can_be_fine_tuned(imported, tmp_path, options):
    policy = imported(write_model(tmp_path / "theirs.onnx", **options))
    seen = np.random.default_rng(1).normal(0, 0.3, (5, 84)).astype(np.float32)
    assert policy.act(seen) == pytest.approx(np.clip(seen @ WEIGHTS, -1, 1), abs=1e-5)
    tuned = ResidualTrainer(policy, Recipe(), 0).export(policy)
    assert tuned.act(seen) == pytest.approx(policy.act(seen), abs=0.05)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"weights": WEIGHTS[:80]}, r"\[1, 80\].*\[batch, 84\]"),
        ({"weights": np.ones((84, 3))}, r"no output of shape \[batch, 2\]"),
        ({"weights": WEIGHTS * np.nan}, "not finite"),
        ({"noisy": True}, "random actions"),
    ],
)
def test_a_model_that_does_not_fit_is_refused(imported, tmp_path, options, cause):
    with pytest.raises(AlightError, match=cause):
        imported(write_model(tmp_path / "theirs.onnx", **options))


@pytest.mark.thorough
def test_the_command_imports_once_and_says_what_is_missing(tmp_path):
    model, out = write_model(tmp_path / "theirs.onnx"), tmp_path / "ours.onnx"
    assert "needs --task and --robot" in alight("import", model, "--out", out).stderr
    figures("import", model, "--task", "nav", "--robot", "jackal", "--out", out)
    assert load_policy(out).metadata.lineage[0].method == "imported"
    with pytest.raises(AlightError, match="a policy already"):
        ImportedModel(out, load_policy(out).task_on(load_policy(out).metadata.robot))


@pytest.mark.slow
@pytest.mark.parametrize(("task", "name"), [("nav", "nav-jackal"), ("swarm", "swarm-velocity")])
def test_training_goes_on_from_a_policy(tmp_path, task, name):
    path = figures("train", task, "--from", name, "--steps", 200_000, "--out", tmp_path)["policy"]
    parent, lineage = load_policy(name), load_policy(path).metadata.lineage
    assert (lineage[:-1], lineage[-1].parent) == (parent.metadata.lineage, parent.digest)
    assert figures("eval", path, "--episodes", 30)["success"] > 0.75
    assert figures("train", task, "--resume", "--out", tmp_path)["policy"] == path
    assert load_policy(path).metadata.lineage == lineage


def test_a_policy_is_not_trained_on_for_a_robot_that_is_not_up_to_it(tmp_path):
    arguments = "--from", "nav-jackal", "--robot", "turtlebot3", "--out", tmp_path
    assert "its top speed is" in alight("train", "nav", *arguments).stderr
