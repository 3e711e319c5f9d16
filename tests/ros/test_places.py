"""The lessons of a place, over ROS 2."""

import math

import pytest

from alight.core.messages import READING_TYPES, odometry_of
from alight_policies.runtime.policy import load_policy


@pytest.mark.slow
def test_a_deployed_policy_goes_round_what_its_folder_tells_of(up, probe, tmp_path):
    (policy := tmp_path / "policy.onnx").write_bytes(load_policy("nav-turtlebot3").content)
    (tmp_path / "places.yaml").write_text("obstacles: [{centre: [0.9, 0], radius: 0.2}]")
    probe.listen(READING_TYPES["odom"], "ground_truth")
    up(policy=policy, pace="lockstep", goals="given")
    probe.until_status(lessons="1 spot to keep away from")
    probe.send_goal(1.8, 0.0)
    probe.until_status(reason="goal reached")
    places = [odometry_of(each).pose[:2] for each in probe.heard["ground_truth"]]
    assert min(math.dist(each, (0.9, 0)) for each in places) > 0.3
