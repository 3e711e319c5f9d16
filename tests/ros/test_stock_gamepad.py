"""A robot's own teleop_twist_joy beside the pilot."""

import pytest
from rosbags.highlevel import AnyReader

from alight.core import messages
from alight.core.messages import JOY, TWIST
from alight.readings import STOP, Command
from support import ALIGHT

pytest.importorskip("rclpy")

from rclpy.node import Node
from test_external import Drivers

from alight_ros.topics import Publisher, subscribe

MARK, ENABLE, TURBO = 0, 4, 5
NORMAL, FAST = Command(0.2, 0.125), Command(0.5, 0.475)


class Gamepad:
    """A joy node at 20 Hz, and a teleop node with the TurtleBot 4's settings."""

    def __init__(self, probe, joy="joy", cmd_vel="cmd_vel", name="teleop_twist_joy_node"):
        self.button, self.push, self.is_connected, self._has_stopped = None, 0.0, True, False
        teleop = Node(name, namespace=probe.namespace, context=probe.context)
        probe.executor.add_node(teleop)
        self._joy, self._cmd_vel = (
            Publisher(probe.node, JOY, joy),
            Publisher(teleop, TWIST, cmd_vel),
        )
        subscribe(teleop, JOY, joy, self._answer)
        probe.node.create_timer(0.05, self._report)

    def hold(self, button, push=1.0):
        self.button, self.push = button, push

    def _report(self):
        buttons = [int(index == self.button) for index in range(13)]
        if self.is_connected:
            self._joy.publish({"axes": [self.push / 4, self.push] + [0.0] * 6, "buttons": buttons})

    def _answer(self, joy):
        scale = FAST if joy.buttons[TURBO] else NORMAL if joy.buttons[ENABLE] else STOP
        if scale != STOP or not self._has_stopped:
            command = Command(scale.forward * joy.axes[1], scale.turn * joy.axes[1])
            self._cmd_vel.publish(messages.twist_fields(command))
        self._has_stopped = scale == STOP


def start_driving(probe):
    probe.until_status(reason="waiting for start")
    probe.until(lambda: probe.call("start").success)
    probe.send_goal(2.0, 0.0, "odom")
    probe.until_status(driver="policy")


def assert_takes_over(probe, drivers, pad, button, push, wanted, at_the_base=None):
    """The base is sent nothing but the gamepad's commands, and then the policy's again."""
    pad.hold(button, push)
    probe.until_status(driver="operator", command=list(wanted[:2]), human=list(wanted[:2]))
    statuses = len(probe.heard["status"])
    probe.until(lambda: len(probe.heard["status"]) > statuses + 2)
    commands = len(drivers.commands)
    probe.until(lambda: len(probe.heard["status"]) > statuses + 7)
    assert set(drivers.commands[commands:]) == ({wanted} if at_the_base is None else at_the_base)
    assert drivers.commands[-1] in (wanted, STOP)  # A base with no timeout keeps the last one.
    pad.hold(None)
    probe.until_status(driver="policy")
    probe.until(drivers.is_driven)


@pytest.mark.thorough
def test_it_takes_over_and_hands_back_but_a_stranger_stops_the_pilot(up, probe, tmp_path):
    drivers, pad = Drivers(probe), Gamepad(probe)
    stranger = Publisher(probe.node, TWIST, "cmd_vel")  # Idle, as Nav2's are.
    system = up(plant="external", robot="turtlebot4", record=tmp_path / "run")
    start_driving(probe)
    assert_takes_over(probe, drivers, pad, ENABLE, 1.0, NORMAL)
    assert_takes_over(probe, drivers, pad, TURBO, 1.0, FAST)
    assert probe.status["counts"]["takeovers"] == 2

    probe.node.create_timer(0.1, lambda: stranger.publish(messages.twist_fields(Command(0.1))))
    probe.until(lambda: probe.status["reason"].startswith("probe also sent"))
    assert not probe.status["started"]
    system.interrupt()
    with AnyReader(sorted(x.parent for x in tmp_path.rglob("metadata.yaml"))) as reader:
        taught = {
            messages.command_of(reader.deserialize(data, connection.msgtype))
            for connection, _, data in reader.messages()
            if connection.topic == "/cmd_vel_teleop"
        }
    assert {NORMAL, FAST} <= taught


@pytest.mark.slow
def test_a_held_button_holds_the_robot_and_a_pad_that_drops_out_leaves_it_stopped(up, probe):
    drivers, pad = Drivers(probe), Gamepad(probe, name="teleop_node")
    up(plant="external", robot="turtlebot4")
    start_driving(probe)
    assert_takes_over(probe, drivers, pad, ENABLE, 0.0, STOP)
    pad.hold(ENABLE)
    probe.until_status(driver="operator", command=list(NORMAL[:2]))
    pad.is_connected = False
    probe.until(lambda: "the operator is silent" in probe.status["reason"])
    probe.until(lambda: not drivers.is_driven())
    pad.is_connected = True
    for button in (None, MARK, None):
        pad.hold(button)
        probe.spin(0.8)
    assert probe.status["driver"] == "stopped"


@pytest.mark.slow
def test_a_stranger_is_noticed_while_the_gamepad_drives(up, probe):
    _, pad, stranger = Drivers(probe), Gamepad(probe), Publisher(probe.node, TWIST, "cmd_vel")
    up(plant="external", robot="turtlebot4")
    start_driving(probe)
    pad.hold(ENABLE)
    probe.until_status(driver="operator")
    probe.node.create_timer(0.05, lambda: stranger.publish(messages.twist_fields(Command(0.1))))
    probe.until(lambda: probe.status["reason"].startswith("probe also sent"))


@pytest.mark.slow
def test_a_gamepad_before_a_twist_mux_takes_over_too(up, probe):
    drivers, pad = Drivers(probe), Gamepad(probe, "joy_teleop/joy", "joy_teleop/cmd_vel")
    probe.listen(TWIST, "joy_teleop/cmd_vel")
    up(plant="external", robot="jackal")
    start_driving(probe)
    probe.until(lambda: probe.node.count_subscribers(f"{probe.namespace}/joy_teleop/cmd_vel") == 2)
    assert_takes_over(probe, drivers, pad, ENABLE, 1.0, NORMAL, at_the_base=set())


@pytest.mark.slow
def test_a_guard_on_the_robot_passes_the_takeover_on(up, launch, probe):
    drivers, pad = Drivers(probe), Gamepad(probe)
    launch([*ALIGHT, "up", "guard", f"namespace:={probe.namespace}"])
    up(plant="external", guard="remote")
    start_driving(probe)
    probe.until(drivers.is_driven)
    assert_takes_over(probe, drivers, pad, TURBO, 1.0, FAST)
