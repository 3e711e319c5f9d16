"""A policy from elsewhere, through the commands and over ROS 2."""

import json
import signal

import pytest

from alight.core import messages
from alight_policies.runtime.versions import Versions
from steering import write_model
from support import figures


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
def test_it_is_imported_taken_over_and_fine_tuned(up, probe, tmp_path):
    (model, settings), policy = write_model(tmp_path, is_recurrent=True), tmp_path / "policy.onnx"
    where = "--robot", "turtlebot3", "--world", "empty", "--episodes", 3
    assert figures("import", model, "--config", settings, "--out", policy, *where)["success"] == 1

    probe.listen(messages.STRING, "learner_status")
    versions, learned = Versions(tmp_path / "practice"), probe.heard["learner_status"]
    practice = {"finetune": True, "operator": "scripted", "record": versions.recording}
    practice |= {"recipe": "residual"}  # The robot is sound, so there is nothing to repair.
    system = up(policy=policy, plant="pybullet", world="clutter", pace="lockstep", **practice)
    probe.until(lambda: probe.status["counts"] and probe.status["counts"]["unassisted"], 300)
    probe.until(lambda: probe.status["driver"] == "operator", 300)
    probe.listen(messages.READING_TYPES["odom"], "odom")
    probe.until(lambda: probe.last_odometry().stamp > 180, 300)
    system.kill("plant", signal.SIGSTOP)  # On a busy machine, lockstep leaves the learner no time.
    probe.until(versions.path(1).exists, 300)
    system.kill("plant", signal.SIGCONT)
    probe.until(lambda: probe.status["policy_version"], 300)
    system.close()
    assert json.loads(learned[-1].data)["human_steps"] > 0
    first = versions.load_tuned(1, base := versions.load(0))
    assert [each.method for each in first.metadata.lineage] == ["imported", "residual"]
    assert first.metadata.state == base.metadata.state != ()
    assert figures("eval", versions.path(1), *where)["success"] == 1
