"""The node with which `alight check` looks at a running robot's topics."""

import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from alight.core.checks import Finding
from alight.core.topics import Topic, TopicMap
from alight_ros import graph
from alight_ros.lookalikes import Naming, advice, namings
from alight_ros.topics import BEST_EFFORT, subscribe

DISCOVERY_SECONDS = 6.0
_COUNTING_SECONDS, _LEAST_SHARE_OF_RATE = 3.0, 0.75
_NOTHING = "start the robot's drivers; check ROS_DOMAIN_ID, and --discovery network"


class Probe:
    """`stopping` ends any wait."""

    def __init__(
        self, namespace: str, remappings: Mapping[str, str], stopping: threading.Event
    ) -> None:
        rules = [x for old, new in remappings.items() for x in ("-r", f"{old}:={new}")]
        self.node = Node("check", namespace=namespace, cli_args=["--ros-args", *rules])
        self._stopping = stopping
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
        yield from self.ends(readings, topics.commands)
        for topic in readings:
            rate, needed = counts[topic] / _COUNTING_SECONDS, topic is topics.readings[-1]
            finding = Finding(f"{topic.name} rate", f"{rate:.1f} Hz")
            if not rate or rate < _LEAST_SHARE_OF_RATE * control_rate * needed:
                cure = f"the pilot acts at {control_rate:g} Hz: publish it at least so often"
                finding = finding._replace(fault=f"too few {topic.name}", advice=cure * needed)
            yield finding

    def namings(self, readings: Sequence[Topic], commands: Sequence[Topic]) -> list[Naming]:
        """Under which the topics that are missing would be found."""
        offers = graph.offers(self.node, readings, commands)
        in_use = {usual: self.node.resolve_topic_name(usual) for usual in offers}
        return namings(offers, in_use, self.node.get_namespace())

    def ends(self, readings: Sequence[Topic], commands: Sequence[Topic]) -> Iterator[Finding]:
        """Each topic's types and qualities of service at the robot's end."""
        node, listeners_of = self.node, self.node.get_subscriptions_info_by_topic
        cure = advice(self.namings(readings, commands), node.get_namespace(), as_options=True)
        for topic in (*readings, *commands):
            ends_of = listeners_of if topic in commands else node.get_publishers_info_by_topic
            ends = [
                each for each in ends_of(topic.name) if graph.owner(each) != graph.identity(node)
            ]
            finding = Finding(topic.name, ", ".join(sorted(set(map(_described, ends)))) or "nobody")
            if not any(each.topic_type in graph.types_of(topic) for each in ends):
                kind = min(graph.types_of(topic)).rpartition("/")[2]
                finding = finding._replace(fault=f"no {kind}", advice=cure or _NOTHING)
            yield finding


def _described(end: Any) -> str:
    qos = end.qos_profile
    policies = (each.name.lower().replace("_", " ") for each in (qos.reliability, qos.durability))
    return f"{end.topic_type} ({', '.join(policies)})"
