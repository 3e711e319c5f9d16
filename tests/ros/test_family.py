"""examples/reacher, installed as a package of its own, through all that a family gets."""

import subprocess

import numpy as np
import pytest

from alight.core import messages
from alight.core.messages import POINT, TWIST
from alight.core.topics import Topic, TopicMap
from alight.readings import Command
from support import ALIGHT, ROOT, figures

pytestmark = pytest.mark.thorough
JOINT_STATE = "sensor_msgs/msg/JointState"


@pytest.fixture
def reach(launch, probe, reach_policy):
    def start(**arguments):
        given = {"policy": reach_policy, "namespace": probe.namespace, "console": False} | arguments
        probe.listen(JOINT_STATE, "joint_states")
        return launch([*ALIGHT, "up", "reach", *(f"{key}:={given[key]}" for key in given)])

    return start


def angles(probe):
    return np.array(probe.last("joint_states").position)


def jog(probe, seconds, **axes):
    for _ in range(round(seconds / 0.05)):
        probe.publish(TWIST, "cmd_vel_teleop", messages.twist_fields(Command(**axes)))
        probe.spin(0.05)


def test_it_is_small():
    files = [
        x for x in (ROOT / "examples/reacher").rglob("*") if x.suffix in (".py", ".yaml", ".toml")
    ]
    assert 0 < sum(len(each.read_text().splitlines()) for each in files) <= 400


def test_it_is_checked_trained_and_scored(reach_policy):
    assert figures("check", "--robot", "reacher", "--plant", "fast")["passed"]
    assert figures("eval", reach_policy, "--episodes", 40)["success"] >= 0.8


def test_it_is_taken_over_recorded_fine_tuned_and_reported(reach, probe, tmp_path):
    folder, page = tmp_path / "practice", tmp_path / "report.html"
    system = reach(record=folder, finetune=True)
    probe.until(lambda: probe.status["counts"] and probe.status["counts"]["unassisted"] >= 2)
    jog(probe, 0.3, turn=0.5)
    probe.until_status(driver="operator", human=[0.0, 0.5])
    before = angles(probe)
    jog(probe, 0.6, turn=0.5)
    assert angles(probe)[0] > before[0] + 0.05

    probe.until_status(driver="stopped")  # The operator has fallen silent.
    probe.spin(0.5)
    before = angles(probe)
    probe.spin(0.5)
    assert angles(probe) == pytest.approx(before, abs=0.01)
    assert probe.call("start").success
    probe.until_status(driver="policy")
    assert system.interrupt() == 0
    system = reach(record=folder, finetune=True, pace="lockstep")  # Learning needs minutes of it.
    probe.until(lambda: probe.status["policy_version"] > 0, 200)
    assert system.interrupt() == 0

    recorded = figures("inspect", folder)
    assert recorded["takeovers"] == 1
    assert recorded["messages"].keys() >= {"/joint_states", "/joint_targets", "/action"}
    subprocess.run([*ALIGHT, "report", folder, "--out", page], check=True)
    assert "reacher" in page.read_text()


def test_it_takes_a_goal_and_refuses_one_out_of_reach(reach, probe):
    system = reach(goals="given", pace="lockstep")
    probe.until_status(reason="no goal")
    probe.publish(POINT, "goal_point", {"point": {"x": 2.0}})
    probe.until(lambda: "goal_point refused: it is out of reach" in system.log.read_text())
    probe.publish(POINT, "goal_point", {"point": {"x": 0.4, "y": 0.1}})
    probe.until(lambda: probe.status["counts"]["unassisted"] == 1)

    def tip():
        headings = np.cumsum(angles(probe))
        return np.cos(headings) @ (0.3, 0.25), np.sin(headings) @ (0.3, 0.25)

    probe.until(lambda: tip() == pytest.approx((0.4, 0.1), abs=0.05))


def test_its_simulation_does_not_drive_what_may_be_a_real_arm(reach, probe):
    import rclpy

    from alight_ros.conversion import message_class

    arm, heard = rclpy.create_node("arm", namespace=probe.namespace, context=probe.context), []
    arm.create_subscription(message_class(JOINT_STATE), "joint_targets", heard.append, 10)
    probe.executor.add_node(arm)
    reach()
    probe.until(lambda: probe.status["counts"] and probe.status["counts"]["unassisted"] >= 1)
    assert heard == []


def test_it_does_not_start_while_another_node_sends_its_commands(reach, probe):
    reach(plant="external")
    probe.until_status(reason="waiting for start")
    probe.node.create_timer(0.05, lambda: publisher.publish(publisher.msg_type()))
    publisher = probe.advertise(JOINT_STATE, "joint_targets")
    probe.spin(1.5)
    assert "probe also sends joint_targets" in probe.call("start").message


def test_a_real_arms_joints_are_read_by_name_and_a_short_message_is_dropped(reach, probe):
    probe.listen(JOINT_STATE, "joint_targets")
    system, state = reach(plant="external"), {"name": ["elbow"], "position": [1.5]}
    probe.advertise(JOINT_STATE, "joint_states")
    probe.node.create_timer(0.02, lambda: probe.publish(JOINT_STATE, "joint_states", state))
    probe.until(lambda: "joint_states refused" in system.log.read_text())
    state |= {"name": ["elbow", "shoulder"], "position": [1.5, 0.2], "velocity": [0.0, 0.0]}
    probe.spin(0.5)
    assert probe.call("start").success
    assert list(probe.last("joint_targets").position) == [0.2, 1.5]


def test_its_simulation_ends_beside_a_real_arms_readings(reach, probe):
    probe.advertise(JOINT_STATE, "joint_states")
    system = reach()
    assert system.process.wait(60) == 2
    assert "a simulation and a real robot share" in system.log.read_text()


def test_a_topic_of_commands_with_a_slash_passes_the_gate_too(probe):
    from alight_ros.topics import command_publisher

    table = TopicMap()
    table.readings = table.commands = [Topic("arm/commands", JOINT_STATE, lambda *_: {})]
    assert command_publisher(probe.node, table, "arm/commands", "auto", 1).gate is not None
