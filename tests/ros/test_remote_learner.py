"""The learner in another network namespace, with no folder in common, over a link that fails."""

import time

import pytest

from alight.robots import load_robot
from alight_policies.runtime.model_store import Fits
from alight_policies.runtime.versions import Versions
from support import ALIGHT, ROOT, figures


def sizes(folder):
    paths = [*folder.glob("part_*.mcap"), *folder.glob("policies/v*.onnx")]
    return {path.name: path.stat().st_size for path in paths}


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_gap_is_repaired_although_the_link_is_cut_and_both_sides_restart(
    other_host, launch, up, probe, tmp_path
):
    robot, replica, gap = (
        tmp_path / "robot",
        tmp_path / "replica",
        ROOT / "benchmarks/gaps/late.yaml",
    )
    learner_command = [*other_host.prefix, *ALIGHT, "up", "learner", f"record:={replica}"]
    learner_command += [f"namespace:={probe.namespace}", "discovery:=network"]
    arguments = {"plant": "pybullet", "robot": "jackal", "world": "clutter", "pace": "lockstep"}
    arguments |= {"simulated_robot": gap, "operator": "scripted", "discovery": "network"}
    arguments |= {"finetune": True, "learner": "remote", "record": robot}
    learner, system = launch(learner_command), up(**arguments)
    probe.until(lambda: probe.status["policy_version"], 300)

    other_host.cut()
    probe.spin(1)
    before, goal_number, cut_at = sizes(replica), probe.status["goal_number"], time.monotonic()
    probe.until(lambda: probe.status["goal_number"] > goal_number + 5)
    system.kill("pilot")
    system.close()
    system = up(**arguments)
    probe.spin(cut_at + 60 - time.monotonic())
    assert sizes(replica)["part_0.mcap"] == before["part_0.mcap"] < sizes(robot)["part_0.mcap"]
    other_host.mend()

    probe.until(lambda: "part_1.mcap" in sizes(replica), 120)
    learner.kill("learner")
    learner.close()
    launch(learner_command)
    newest, fit = Versions(replica).numbers()[-1], Fits(replica).numbers()[-1]
    probe.until(lambda: Fits(robot).numbers()[-1] > fit, 400)
    probe.until(lambda: Versions(robot).read_state().incumbent, 400)
    assert load_robot(robot / "robot.yaml").dynamics.delay == pytest.approx(0.3, abs=0.06)
    assert probe.call("stop").success
    system.kill("plant")
    probe.until(lambda: sizes(replica)["part_1.mcap"] == sizes(robot)["part_1.mcap"], 120)
    system.close()
    for path in (robot / "part_0.mcap", Versions(robot).path(newest)):
        assert (replica / path.relative_to(robot)).read_bytes() == path.read_bytes()

    scoring = "--simulated-robot", gap, "--plant", "pybullet", "--world", "clutter", "--seed", 1000
    result = figures("eval", robot / "policy.onnx", *scoring, "--episodes", 50)
    print(result, figures("inspect", robot))
    assert result["success"] >= 0.8
