"""Training on from a policy."""

import pytest

from alight_policies.runtime.policy import load_policy
from support import alight, figures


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
