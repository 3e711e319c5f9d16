"""Goals from topics, and a pilot that serves no actions. None of this needs DDS."""

from contextlib import ExitStack

import numpy as np
import pytest

pytest.importorskip("rclpy")

from alight.core import messages
from alight.errors import AlightError
from alight.robots.loading import load_robot
from alight_families.ground import goals
from alight_families.ground.parameters import GroundPilotParameters
from alight_policies.runtime.pilot import NavPilot
from alight_ros.conversion import to_message


def goals_of(behaviour=None, **parameters):
    """It has no node, so it would fail if it made any server."""
    settings = GroundPilotParameters(policy="none", **parameters)
    return goals.Goals(None, behaviour, settings, lambda *_: (np.array([[2.0, 0.0, 1.0]]), "odom"))


@pytest.mark.parametrize("goal_heading", [False, True])
def test_goal_pose_has_a_heading_only_when_asked(goal_heading):
    behaviour = NavPilot(None, load_robot("turtlebot3")).behaviour
    goals_of(behaviour, goal_heading=goal_heading).take_pose(to_message(messages.POSE, {}))
    assert behaviour.navigator.goal == pytest.approx([2, 0])
    assert behaviour.navigator.goal_pose == (pytest.approx((2, 0, 1)) if goal_heading else None)


def test_nav2_msgs_is_needed_only_for_an_action_that_is_asked_for(monkeypatch):
    goals_of(actions="none").serve_actions(ExitStack(), str)
    monkeypatch.setattr(goals, "find_spec", lambda name: None)
    goals_of().serve_actions(ExitStack(), str)
    with pytest.raises(AlightError, match="needs the ROS package nav2_msgs"):
        goals_of(actions="follow_path").serve_actions(ExitStack(), str)
