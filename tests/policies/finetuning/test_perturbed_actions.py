"""The base policy's second opinions."""

import numpy as np
import onnx
import pytest
import torch
from onnx import helper

from alight_policies.finetuning.perturbations import PerturbedBaseActions
from alight_policies.finetuning.settings import recipe_for
from alight_policies.finetuning.trainer import ResidualTrainer
from alight_policies.runtime.policy import Policy, load_policy
from lineage import child_of

JACKAL = load_policy("nav-jackal")


def observations_for(policy):
    size = sum(each.size for each in policy.metadata.inputs)
    return np.random.default_rng(0).uniform(0, 0.4, (20, size)).astype(np.float32)


def tuned_at_random(base):
    trainer = ResidualTrainer(base, recipe_for("residual", base.training), 0)
    generator = torch.Generator().manual_seed(0)
    for weights in trainer.agent.averaged.parameters():
        weights.normal_(0, 0.05, generator=generator)
    return trainer, trainer.export(base)


def test_they_are_of_a_scan_that_is_nearer_and_one_turned_by_15_degrees_either_way():
    seen = observations_for(JACKAL)
    scan, rest = seen[:, :72], seen[:, 72:]
    told = PerturbedBaseActions(JACKAL).with_action(seen, JACKAL.first_state(len(seen)))
    *changes, action = np.hsplit(told, 4)
    assert (action == JACKAL.act(seen)).all()
    scans = 1.5 * scan, np.roll(scan, 3, axis=1), np.roll(scan, -3, axis=1)
    for change, other in zip(changes, scans, strict=True):
        assert change.any()
        assert action + change / 4 == pytest.approx(JACKAL.act(np.hstack([other, rest])), abs=1e-6)


@pytest.mark.parametrize("name", ["nav-jackal", "swarm-velocity"])
def test_the_file_acts_as_the_learner_does(name):
    base = load_policy(name)
    (trainer, policy), seen = tuned_at_random(base), observations_for(base)
    assert trainer.replay.perturbed.size == 6
    wanted = trainer.agent.act(trainer.replay.states_of(seen)).numpy()
    assert np.abs(wanted - base.act(seen)).mean() > 0.01
    assert policy.act(seen) == pytest.approx(wanted, abs=1e-4)
    assert len(policy.content) < len(base.content) + 80_000  # The base's weights are shared.


def test_fine_tuning_again_and_again_does_not_go_on_multiplying_the_work():
    policy, sizes = JACKAL, []
    for _ in range(6):
        policy = tuned_at_random(policy)[1]
        sizes.append(len(onnx.load_from_string(policy.content).graph.node))
    assert sizes[1] > 3 * sizes[0]
    assert sizes[-1] < 1500


def test_a_base_with_a_branch_gives_them_too():
    model = onnx.load_from_string(child_of(JACKAL).content)
    model.graph.node[-1].output[0] = "unbranched"
    result = helper.make_tensor_value_info("passed", onnx.TensorProto.FLOAT, None)
    branch = helper.make_graph(
        [helper.make_node("Identity", ["unbranched"], ["passed"])], "branch", [], [result]
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.array(True), "always"))
    model.graph.node.append(
        helper.make_node("If", ["always"], ["action"], then_branch=branch, else_branch=branch)
    )
    trainer, policy = tuned_at_random(Policy(model.SerializeToString(), "branching"))
    assert (trainer.replay.perturbed.size, policy.version) == (6, 2)
    seen = observations_for(JACKAL)
    wanted = trainer.agent.act(trainer.replay.states_of(seen)).numpy()
    assert policy.act(seen) == pytest.approx(wanted, abs=1e-4)
