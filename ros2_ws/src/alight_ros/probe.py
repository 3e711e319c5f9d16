"""The node with which `alight check` looks at a running robot's topics."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from alight.core.checks import Finding
from alight.core.messages import TWIST, TWIST_STAMPED
from alight.core.topics import Topic, TopicMap
from alight_ros.graph import identity, owner
from alight_ros.topics import BEST_EFFORT, subscribe

DISCOVERY_SECONDS = 6.0
_COUNTING_SECONDS, _LEAST_SHARE_OF_RATE = 3.0, 0.75
_NOTHING = "start the robot's drivers; check ROS_DOMAIN_ID, and --discovery network"


class Probe:
    """`stopping` ends any wait."""

    def __init__(self, namespace: str, stopping: threading.Event) -> None:
        self.node, self._stopping = Node("check", namespace=namespace), stopping
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)

    def spin(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left)
        if self._stopping.is_set():
            raise KeyboardInterrupt

    def close(self) -> None:
        self.node.destroy_node()

    def findings(self, topics: TopicMap, control_rate: float) -> Iterator[Finding]:
        """The last of the readings sets off the pilot's step, so it must keep the control rate.
        Those that come only now and then are left out."""
        readings = [each for each in topics.readings if not (each.is_event or each.is_latched)]
        counts: Counter[Topic] = Counter()
        for topic in readings:
            count = partial(lambda heard, _: counts.update([heard]), topic)
            subscribe(self.node, topic.type, topic.name, count, BEST_EFFORT)
        deadline = time.monotonic() + DISCOVERY_SECONDS
        while len(counts) < len(readings) and time.monotonic() < deadline:
            self.spin(0.1)
        counts.clear()
        self.spin(_COUNTING_SECONDS)
        yield from (self.ends(each, is_command=False) for each in readings)
        yield from (self.ends(each, is_command=True) for each in topics.commands)
        for topic in readings:
            rate, needed = counts[topic] / _COUNTING_SECONDS, topic is topics.readings[-1]
            finding = Finding(f"{topic.name} rate", f"{rate:.1f} Hz")
            if not rate or rate < _LEAST_SHARE_OF_RATE * control_rate * needed:
                advice = f"the pilot acts at {control_rate:g} Hz: publish it at least so often"
                finding = finding._replace(fault=f"too few {topic.name}", advice=advice * needed)
            yield finding

    def ends(self, topic: Topic, is_command: bool) -> Finding:
        """The topic's types and qualities of service at the robot's end."""
        node, name = self.node, self.node.resolve_topic_name(topic.name)
        wanted = [TWIST, TWIST_STAMPED] if topic.type == TWIST_STAMPED else [topic.type]
        subscriptions_of = node.get_subscriptions_info_by_topic
        ends_of = subscriptions_of if is_command else node.get_publishers_info_by_topic
        ends = [each for each in ends_of(name) if owner(each) != identity(node)]
        described = ", ".join(sorted(set(map(_described, ends)))) or "nobody"
        if any(each.topic_type in wanted for each in ends):
            return Finding(topic.name, described)
        known = node.get_topic_names_and_types()
        others = [other for other, types in known if set(types) & set(wanted) and other != name]
        cure = f"remap {' or '.join(others)} to it, or give --namespace" if others else _NOTHING
        return Finding(topic.name, described, f"no {wanted[0].split('/')[-1]}", cure)


def _described(end: Any) -> str:
    qos = end.qos_profile
    policies = (each.name.lower().replace("_", " ") for each in (qos.reliability, qos.durability))
    return f"{end.topic_type} ({', '.join(policies)})"
