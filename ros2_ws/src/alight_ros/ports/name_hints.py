"""Telling which argument a pilot lacks, when its robot has the topics under other names."""

import time
from collections.abc import Sequence

from rclpy.node import Node

from alight.core.messages import JOY
from alight.core.topics import Topic, TopicMap
from alight_ros import graph
from alight_ros.gate import is_in_a_simulation
from alight_ros.lookalikes import advice, namings
from alight_ros.names import ARGUMENTS, arguments_for
from alight_ros.topics import every

_DISCOVERY_SECONDS = 4.0


class NameHints:
    """It looks at the graph only until the robot has been found, so never while that drives."""

    def __init__(self, node: Node, table: TopicMap) -> None:
        self.hint = ""
        """Empty unless a topic that the pilot needs is missing, and another could be it."""
        self._node, self._looks_from = node, time.monotonic() + _DISCOVERY_SECONDS
        self._readings = [x for x in table.readings if x is table.readings[-1] or x.name == "scan"]
        # A guard on the robot looks for the base by itself.
        self._commands = [] if graph.is_relayed(node) else table.commands[:1]
        optional = (*table.readings, *table.goals, Topic("joy", JOY))
        self._optional = [x for x in optional if x.name in ARGUMENTS and x not in self._readings]
        self._is_found = is_in_a_simulation() or not table.is_lone
        if not self._is_found:
            every(node, 1.0, self._look)

    def _look(self) -> None:
        node = self._node
        if self._is_found or time.monotonic() < self._looks_from:
            return
        offers = graph.offers(node, self._readings, self._commands)
        in_use = {usual: node.resolve_topic_name(usual) for usual in offers}
        missing = [name for usual, name in in_use.items() if name not in offers[usual]]
        cure = advice(namings(offers, in_use, node.get_namespace()), node.get_namespace())
        self.hint = cure and f"the robot has no {' and no '.join(missing)}: {cure}"
        if not missing:
            self._is_found = True
            self._mention(self._optional)

    def _mention(self, topics: Sequence[Topic]) -> None:
        """Costmaps and RViz's first guess have the types of these too, so the name must fit."""
        node = self._node
        for usual, names in graph.offers(node, topics).items():
            alike = [name for name in names if name.endswith(f"/{usual}")]
            if alike and (name := node.resolve_topic_name(usual)) not in names:
                words = (arguments_for({usual: each})[0] for each in alike[:5])
                node.get_logger().warning(f"nobody publishes {name}: add {', or '.join(words)}")
