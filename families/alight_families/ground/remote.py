"""A running ground robot, as a plant at the far end of its topics."""

import threading
import time
from collections.abc import Sequence
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from alight.core import messages
from alight.core.messages import READING_TYPES, TWIST, TWIST_STAMPED, Message
from alight.errors import AlightError
from alight.readings import Command, Readings
from alight.robots import Robot
from alight_families.ground.exposure import Exposure
from alight_hardware.ground.bringup.findings import Finding
from alight_ros.conflicts import PublisherConflictMonitor
from alight_ros.graph import identity, owner
from alight_ros.topics import BEST_EFFORT, CommandPublisher, subscribe

_WANTED = {
    "scan": [READING_TYPES["scan"]],
    "odom": [READING_TYPES["odom"]],
    "cmd_vel": [TWIST, TWIST_STAMPED],
}


class RemotePlant:
    """Its time is this host's, whatever the robot stamps with. `stopping` ends any wait."""

    namespaces = ("",)

    def __init__(self, robot: Robot, namespace: str, stopping: threading.Event) -> None:
        self._node, self._stopping = Node("check", namespace=namespace), stopping
        self._executor, self._readings = SingleThreadedExecutor(), Readings()
        self._executor.add_node(self._node)
        self._cmd_vel = CommandPublisher(self._node, "cmd_vel", "auto")
        self._conflicts, self._has_driven = (
            PublisherConflictMonitor(self._node, self._cmd_vel),
            False,
        )
        self._conflicts.exposure = Exposure(self._node, self._cmd_vel, robot).stop_reason
        for topic, callback in ("scan", self._on_scan), ("odom", self._on_odom):
            subscribe(self._node, READING_TYPES[topic], topic, callback, BEST_EFFORT)

    @property
    def time(self) -> float:
        return time.time()

    def send(self, command: Command, robot: int = 0) -> None:
        self._has_driven = True
        self._cmd_vel.publish(command, self.time)
        self._conflicts.note_sent(command)

    def advance(self, seconds: float) -> Sequence[Readings]:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left)
        if self._stopping.is_set():
            raise KeyboardInterrupt
        readings, self._readings = self._readings, Readings()
        return [readings]

    def close(self) -> None:
        if self._has_driven:
            self._cmd_vel.send_last_stop()
        self._node.destroy_node()

    def topics(self) -> list[Finding]:
        """Of each one's type and quality of service at the robot's end."""
        findings = []
        for topic, wanted in _WANTED.items():
            ends = self._ends_of(topic)
            described = ", ".join(sorted(set(map(_described, ends)))) or "nobody"
            if any(each.topic_type in wanted for each in ends):
                findings.append(Finding(topic, described))
                continue
            others = [
                name
                for name, types in self._node.get_topic_names_and_types()
                if set(types) & set(wanted)
            ]
            others = [name for name in others if name != self._node.resolve_topic_name(topic)]
            cure = f"remap {' or '.join(others)} to it, or give --namespace" if others else _NOTHING
            findings.append(Finding(topic, described, f"no {wanted[0].split('/')[-1]}", cure))
        return findings

    def check_is_free(self) -> None:
        if senders := self._conflicts.other_senders():
            raise AlightError(f"{', '.join(senders)} also sends cmd_vel: stop it before the check")

    def _ends_of(self, topic: str) -> list[Any]:
        node, name = self._node, self._node.resolve_topic_name(topic)
        is_input = topic == "cmd_vel"
        ends = (
            node.get_subscriptions_info_by_topic if is_input else node.get_publishers_info_by_topic
        )
        return [x for x in ends(name) if owner(x) != identity(node)]

    def _on_scan(self, message: Message) -> None:
        self._readings.scan = messages.scan_of(message)

    def _on_odom(self, message: Message) -> None:
        self._readings.odom = messages.odometry_of(message)


_NOTHING = "start the robot's drivers; check ROS_DOMAIN_ID, and --discovery network"


def _described(end: Any) -> str:
    qos = end.qos_profile
    policies = (each.name.lower().replace("_", " ") for each in (qos.reliability, qos.durability))
    return f"{end.topic_type} ({', '.join(policies)})"
