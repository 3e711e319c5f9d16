"""Training on from a policy."""

import pytest

from alight.robots.loading import changed
from alight_policies.runtime.policy import load_policy
from lineage import refitted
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


@pytest.mark.slow
def test_what_practice_found_of_the_robot_outlasts_training_and_resuming(tmp_path):
    base, parent = load_policy("nav-jackal"), tmp_path / "repaired.onnx"
    true = changed(stated := base.metadata.robot, {"limits": {"acceleration": 0.6}})
    parent.write_bytes(refitted(base, true, findings=("it brakes weakly",)).content)
    for arguments in ("--from", parent, "--steps", 20_000), ("--resume",):
        trained = load_policy(
            figures("train", "nav", *arguments, "--out", tmp_path / "a")["policy"]
        )
        assert (trained.model_of(stated), trained.metadata.findings) == (
            true,
            ("it brakes weakly",),
        )
