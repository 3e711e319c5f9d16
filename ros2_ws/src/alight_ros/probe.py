"""The node with which `alight check` looks at a running robot's topics."""

import posixpath
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from functools import partial
from pathlib import PurePosixPath
from typing import Any, TypeVar

from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python

from alight.core.checks import Finding
from alight.core.messages import Message
from alight.core.topics import Topic, TopicMap
from alight_ros import graph
from alight_ros.lookalikes import Naming, advice, namings
from alight_ros.topics import BEST_EFFORT, subscribe, subscribe_with_history

DISCOVERY_SECONDS = 6.0
_COUNTING_SECONDS, _LEAST_SHARE_OF_RATE = 3.0, 0.75
_NOTHING = "start the robot's drivers; check ROS_DOMAIN_ID, and --discovery network"
_ATTEMPTS = 3
Answer = TypeVar("Answer")


class Probe:
    """`stopping` ends any wait."""

    def __init__(self, naming: Naming, stopping: threading.Event) -> None:
        self._stopping, self._executor = stopping, SingleThreadedExecutor()
        self._open(naming)

    def _open(self, naming: Naming) -> None:
        rules = [x for old, new in naming.remappings.items() for x in ("-r", f"{old}:={new}")]
        self.node = Node("check", namespace=naming.namespace, cli_args=["--ros-args", *rules])
        self.naming = naming
        self._executor.add_node(self.node)

    def find(self, readings: Sequence[Topic], commands: Sequence[Topic]) -> None:
        """Takes a new node with the names under which the robot has those topics, if only one robot
        can be meant. It keeps the names that were given, and stays within its namespace."""

        def has_all() -> bool:
            offers = graph.offers(self.node, readings, commands)
            return all(self.node.resolve_topic_name(x) in names for x, names in offers.items())

        if self.wait_for(has_all, DISCOVERY_SECONDS):
            return
        given, found = self.naming, self.namings(readings, commands)
        if len(found) == 1 and PurePosixPath(found[0].namespace).is_relative_to(given.namespace):
            self._executor.remove_node(self.node)
            self.close()
            self._open(found[0]._replace(remappings=found[0].remappings | given.remappings))

    def wait_for(self, answer: Callable[[], Answer], seconds: float) -> Answer:
        """Until it is true, or so long has passed."""
        deadline = time.monotonic() + seconds
        while not (found := answer()) and time.monotonic() < deadline:
            self.spin(0.1)
        return found

    def latched(self, type_name: str, topic: str) -> Message | None:
        heard: list[Message] = []
        if graph.count_publishers(self.node, topic):
            subscribe_with_history(self.node, type_name, topic, heard.append)
            self.wait_for(lambda: heard, DISCOVERY_SECONDS)
        return heard[-1] if heard else None

    def numbers_of(self, owner: graph.Owner, names: Set[str]) -> dict[str, float]:
        """Those of another node's parameters that it has, and that are numbers or switches."""
        path = posixpath.join(*reversed(owner))
        listed = self._ask(ListParameters, f"{path}/list_parameters")
        # Asked for one that it lacks, a node gives none.
        asked = [name for name in listed.result.names if name in names] if listed else []
        answer = asked and self._ask(GetParameters, f"{path}/get_parameters", names=asked)
        values = zip(
            asked, map(parameter_value_to_python, answer.values if answer else ()), strict=False
        )
        return {name: value for name, value in values if isinstance(value, int | float)}

    def _ask(self, kind: Any, service: str, **fields: Any) -> Any:
        """None if there is no answer. A new client's first request may be lost."""
        if service not in dict(self.node.get_service_names_and_types()):
            return None
        client = self.node.create_client(kind, service)
        for _ in range(_ATTEMPTS if self.wait_for(client.service_is_ready, _ATTEMPTS) else 0):
            if self.wait_for((future := client.call_async(kind.Request(**fields))).done, 1.0):
                return future.result()
        return None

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
        self.wait_for(lambda: len(counts) == len(readings), DISCOVERY_SECONDS)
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
