"""`plant:=external`: the test plays a robot's own drivers."""

import signal
import time
from contextlib import closing

import numpy as np
import pytest

from alight.core import messages
from alight.core.messages import READING_TYPES, TWIST, TWIST_STAMPED
from alight.geometry import Pose
from alight.readings import STOP, Command, PoseFix
from alight_ros.conversion import message_class, to_message
from support import reading_fields, readings_at


class Drivers:
    """Best-effort sensors on a standing robot, whose clock is seconds off."""

    def __init__(self, probe, type_name=TWIST):
        from alight_ros.topics import BEST_EFFORT

        self.probe, self.silent = probe, set()
        probe.listen(type_name, "cmd_vel")
        self.publishers = {
            topic: probe.advertise(READING_TYPES[topic], topic, BEST_EFFORT)
            for topic in ("scan", "odom")
        }
        probe.node.create_timer(0.1, self.publish)

    def publish(self):
        for topic, fields in reading_fields(readings_at(time.time() - 5)).items():
            if topic not in self.silent:
                self.publishers[topic].publish(to_message(READING_TYPES[topic], fields))

    @property
    def commands(self):
        return [messages.command_of(each) for each in self.probe.heard["cmd_vel"]]

    def is_driven(self):
        return bool(self.commands) and self.commands[-1] != STOP


@pytest.mark.parametrize("type_name", [TWIST, TWIST_STAMPED])
def test_a_real_robot_waits_for_start_and_stops_without_its_lidar(up, probe, type_name):
    drivers, system = Drivers(probe, type_name), up(plant="external")
    probe.until_status(reason="waiting for start")
    probe.send_goal(2.0, 0.0, "odom")
    probe.spin(1.5)
    assert set(drivers.commands) <= {STOP}
    probe.until(lambda: probe.call("start").success)
    probe.until(drivers.is_driven)

    drivers.silent.add("scan")
    assert probe.until(lambda: not drivers.is_driven()) < 0.6
    drivers.silent.clear()
    probe.until(drivers.is_driven)
    system.process.terminate()
    probe.until(lambda: system.process.poll() is not None)
    probe.spin(0.3)
    assert drivers.commands[-1] == STOP


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
@pytest.mark.thorough
def test_the_guard_stops_a_robot_whose_pilot_is_gone(up, probe, fate):
    drivers, system = Drivers(probe), up(plant="external", autostart=True)
    probe.until_status(started=True)
    probe.send_goal(2.0, 0.0, "odom")
    probe.until(drivers.is_driven)
    system.kill("pilot", fate)
    assert probe.until(lambda: not drivers.is_driven()) < 0.6
    if fate == signal.SIGSTOP:
        system.kill("pilot")


def test_the_pilot_does_not_start_before_its_guard_has_answered(up, probe):
    Drivers(probe)
    system = up(plant="external", autostart=True)
    probe.until(lambda: any("nodes.guard\0" in line for line in system.members().values()))
    system.kill("guard", signal.SIGSTOP)
    probe.until_status(reason="waiting for start")
    probe.spin(2)
    assert not probe.status["started"]
    probe.until(lambda: "the guard has not found" in probe.call("start").message)
    probe.until(lambda: "the guard has not found" in probe.status["warning"])
    system.kill("guard", signal.SIGCONT)
    probe.until_status(started=True, warning="")


@pytest.mark.slow
def test_a_sender_with_the_pilots_own_name_is_a_rival_too(up, probe):
    from rclpy.node import Node

    Drivers(probe, TWIST_STAMPED)
    namesake = Node("pilot", namespace=probe.namespace, context=probe.context)
    rival = namesake.create_publisher(message_class(TWIST_STAMPED), "cmd_vel", 1)
    command = to_message(TWIST_STAMPED, messages.stamped_twist_fields(Command(0.1), 0))
    probe.node.create_timer(0.1, lambda: rival.publish(command))
    system = up(plant="external", autostart=True)
    probe.until(lambda: "autostart refused: pilot also sends cmd_vel" in system.log.read_text())
    assert not probe.status["started"]
    namesake.destroy_node()


def test_start_is_refused_only_while_another_node_sends_cmd_vel(up, probe):
    Drivers(probe)
    rival = probe.advertise(TWIST, "cmd_vel")
    command = to_message(TWIST, messages.twist_fields(Command(0.1)))
    timer = probe.node.create_timer(0.1, lambda: rival.publish(command))
    up(plant="external")
    probe.until_status(reason="waiting for start")
    probe.spin(1.5)
    answer = probe.call("start")
    assert not answer.success
    assert "probe also sends cmd_vel" in answer.message
    timer.cancel()
    probe.spin(1.5)
    assert "probe also sends" not in probe.call("start").message
    probe.until(lambda: probe.call("start").success)


@pytest.mark.thorough
def test_a_latched_map_and_pose_a_plan_and_an_unknown_frame(up, probe):
    from alight_ros.topics import LATCHED

    Drivers(probe)
    cells = np.zeros((100, 100), np.int8)
    cells[:, 70:] = 100  # Solid from x = 12 on, which the lidar does not see.
    info = {"resolution": 0.1, "width": 100, "height": 100, "origin": {"position": {"x": 5.0}}}
    grid = {"header": messages.header(0, "map"), "info": info, "data": cells.ravel()}
    fix = messages.fix_fields(PoseFix(0.0, Pose(10, 5, 0), 0.1, 0.1))
    for type_name, topic, fields in (
        ("nav_msgs/msg/OccupancyGrid", "map", grid),
        (READING_TYPES["pose"], "pose", fix),
    ):
        probe.advertise(type_name, topic, LATCHED).publish(to_message(type_name, fields))
    system = up(plant="external", autostart=True)
    probe.until_status(frame="map", reason="no goal")

    probe.send_goal(1.0, 1.0, "kitchen")
    probe.until(lambda: "unknown frame 'kitchen'" in system.log.read_text())
    probe.send_goal(14.0, 5.0)
    probe.until_status(reason="no route to the goal")
    poses = [{"pose": {"position": {"x": 10.0, "y": y}}} for y in (5.0, 7.0)]
    path = [to_message("geometry_msgs/msg/PoseStamped", each) for each in poses]
    probe.publish("nav_msgs/msg/Path", "plan", {"header": messages.header(0, "map"), "poses": path})
    probe.until_status(goal=[10, 7], driver="policy")
    assert probe.status["proposed"][1] > 0


@pytest.mark.thorough
def test_a_publisher_of_a_type_that_no_base_takes_does_not_forbid_start(up, probe):
    from harness import Probe

    Drivers(probe)
    with closing(Probe(probe.namespace)) as other:  # One participant cannot hold both types.
        other.advertise(TWIST_STAMPED, "cmd_vel")
        up(plant="external")
        probe.until_status(reason="waiting for start")
        probe.until(lambda: probe.call("start").success)
