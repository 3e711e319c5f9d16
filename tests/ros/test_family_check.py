"""`alight check` on the running graph of a family that has no checks of its own."""

import json

import pytest

from alight.core.messages import STRING
from support import ALIGHT, alight

JOINT_STATE = "sensor_msgs/msg/JointState"


pytestmark = [pytest.mark.thorough, pytest.mark.usefixtures("with_reacher")]


def test_a_running_robot_passes_and_has_no_description(launch, probe):
    probe.listen(JOINT_STATE, "joint_states")
    launch(
        [*ALIGHT, "up", "reach", "policy:=none", "console:=false", f"namespace:={probe.namespace}"]
    )
    probe.until(lambda: probe.heard["joint_states"])
    result = alight("check", "--robot", "reacher", "--namespace", probe.namespace, "--json")
    assert result.returncode == 0, result.stdout + result.stderr
    names = [each["name"] for each in json.loads(result.stdout)["findings"]]
    assert names == ["joint_states", "joint_targets", "joint_states rate"]
    assert not probe.node.count_publishers(f"{probe.namespace}/robot_description")


def test_slow_readings_and_a_wrong_type_are_named_and_nothing_is_sent(launch, probe):
    probe.listen(STRING, "joint_targets")
    check = launch([*ALIGHT, "check", "--robot", "reacher", "--namespace", probe.namespace])
    for _ in range(200):
        probe.publish(JOINT_STATE, "joint_states", {"position": [0.0, 1.0]})
        assert not probe.node.count_publishers(f"{probe.namespace}/joint_targets")
        probe.spin(0.3)
        if "joint_states rate" in (said := check.log.read_text()):
            break
    verdicts = [line.split()[:2] for line in said.splitlines() if line.startswith(("ok", "FAULT"))]
    assert verdicts == [
        ["ok", "joint_states"],
        ["FAULT", "joint_targets"],
        ["FAULT", "joint_states"],
    ]
    assert "the pilot acts at 10 Hz" in said
