"""Keeping the commands that are meant for a simulator from whatever may be a real base."""

import os
from typing import Any

from rclpy.node import Node

from alight_ros import graph
from alight_ros.parameters import BACKSTOP, CONSOLE_TELEOP, PLANT_KIND, RELAY, SIMULATED

_SENSED = "odom", "scan"
_WATCHED = "status", "ground_truth", *_SENSED, "cmd_vel_policy", "observation", CONSOLE_TELEOP
"""What a simulated robot senses or decides, or only a pilot hears. A base has no use for that."""
_WAY_OUT = "give the simulation a namespace, such as namespace:=sim, or another ROS_DOMAIN_ID"


def is_in_a_simulation() -> bool:
    """Whether this process belongs to a system whose plant is a simulator."""
    return os.environ.get(PLANT_KIND) == SIMULATED


def conflict_over(name: str) -> str:
    return f"a simulation and a real robot share {name}: end one of them, or {_WAY_OUT}"


class Gate:
    """Of one topic of commands. DDS delivers to every subscriber or to none, and a base need show
    nothing but its subscription. So beside a simulator, the topic is open only while each
    subscriber is known to be no base."""

    def __init__(self, node: Node, prefix: str, topic: str, reading: str = "odom") -> None:
        self.belongs_to_simulation = self.is_in_force = is_in_a_simulation()
        self.conflict = ""
        """Says so while a real robot has the simulator's topics."""
        self._node, self._prefix, self._topic = node, prefix, topic
        self._reading = reading
        self._marker = node.resolve_topic_name(prefix + graph.SIMULATOR)
        names = {"status", *(prefix + each for each in _WATCHED)}
        self._watched = set(map(node.resolve_topic_name, names))
        # If the simulator's readings are remapped, those of the plain names are a real robot's.
        plain = names - {prefix + each for each in _SENSED}
        self._watched |= {node.resolve_topic_name(name, only_expand=True) for name in plain}
        self._suspects: list[str] = []
        self._said: list[str] = []
        self._vetted: int | None = None

    def is_open(self, publisher: Any) -> bool:
        """Ask before each command: a subscriber hears from the moment that it is matched."""
        matched = publisher.get_subscription_count()
        if matched != self._vetted:
            # The graph may not yet list one that is matched.
            self._vetted = matched if self._vet() >= matched else None
        return self._vetted is not None and not self._suspects and not self.conflict

    def look(self) -> None:
        has_simulator = self._node.count_publishers(self._marker) > 0
        self.is_in_force = self.belongs_to_simulation or has_simulator
        if not self.is_in_force:
            self.conflict, self._vetted = "", None
            return
        before = self._suspects
        self._vet()
        if self._suspects == before != self._said and not self.conflict:  # It is no passing state.
            self._said = self._suspects
            if self._suspects:
                topic = self._node.resolve_topic_name(self._topic)
                self._node.get_logger().warning(
                    f"{', '.join(self._suspects)} listens to {topic} and may be a real base, "
                    f"so the simulation's commands are kept off that topic. If it is one, "
                    f"{_WAY_OUT}. If not, let it subscribe to status too"
                )

    def _vet(self) -> int:
        """Returns how many subscribers there are."""
        node = self._node
        sign = graph.sign_of_real_robot(node, self._prefix, self._reading)
        self.conflict = sign and conflict_over(sign)
        listeners = node.get_subscriptions_info_by_topic(self._topic)
        allies = [*map(graph.owner, node.get_publishers_info_by_topic(self._marker))]
        if not self.belongs_to_simulation:  # The simulator stands in for a robot with a guard.
            allies += [(name, node.get_namespace()) for name in (RELAY, BACKSTOP)]
        self._suspects = sorted(
            each.node_name
            for each in graph.without(listeners, [graph.identity(node), *allies])
            if not graph.is_tool(each) and not graph.listens_to(node, each, self._watched)
        )
        return len(listeners)
