"""Telling whether a lost link would leave a base driving, with nothing beside it to stop it."""

import os

from rclpy.node import Node

from alight.core.topics import CMD_VEL
from alight.robots.ground import Robot
from alight_hardware.fitting import stops_on_silence
from alight_ros import graph
from alight_ros.discovery import CHOSEN
from alight_ros.parameters import BACKSTOP, RELAY
from alight_ros.topics import CommandPublisher

_STOP_ON_SILENCE = {RELAY, BACKSTOP, "plant"}
_DRIVE_ON = {"turtlebot3_node"}
"""Nodes that take `cmd_vel`, by what they do when it falls silent."""
_EXPOSED = (
    "the base has no timeout and seems to be on another computer, so it would drive on if the "
    "network dropped: {}. If it is on this computer, set discovery to localhost"
)


class Exposure:
    """Of the base that `publisher` commands, be it through a guard."""

    def __init__(self, node: Node, publisher: CommandPublisher, robot: Robot) -> None:
        self._node, self._publisher = node, publisher
        self._times_out = os.environ.get(CHOSEN) == "localhost" or stops_on_silence(robot)
        self._is_relayed = graph.is_relayed(node)

    def stop_reason(self) -> str:
        """Empty unless the base is exposed."""
        gate = self._publisher.gate
        is_simulated = gate is not None and gate.is_in_force
        topics = [] if self._times_out or is_simulated else self._base_topics()
        cures = (graph.guard_cure(self._node, x) for x in topics if self._is_exposed(x))
        return next(map(_EXPOSED.format, cures), "")

    def _is_exposed(self, topic: str) -> bool:
        node, own = self._node, graph.identity(self._node)
        listeners = graph.without(graph.ends_at(node, topic, are_listeners=True), [own])
        if self._times_out is None and not any(x.node_name in _DRIVE_ON for x in listeners):
            return False
        guarded = {graph.host_of(x) for x in listeners if x.node_name in _STOP_ON_SILENCE}
        if self._is_relayed and not guarded:  # Then nothing reaches the base.
            return False
        senders = graph.publishers_of(node, "cmd_vel")
        if not (here := {graph.host_of(x) for x in senders if graph.owner(x) == own}):
            return False  # The publisher is changing its type, and sends nothing meanwhile.
        hosts = {graph.host_of(each) for each in listeners if not graph.is_tool(each)}
        # Of listeners on several hosts, the base is the one beside the odometry.
        robots = hosts & set(map(graph.host_of, graph.publishers_of(node, "odom")))
        return bool((robots or hosts) - guarded - (here - {None}))

    def _base_topics(self) -> list[str]:
        """A relay shows which topic it sends to, since it listens there too."""
        node, topic = self._node, self._publisher.resolved_topic
        if not self._is_relayed:
            return [topic]
        relays = [x for x in graph.ends_at(node, topic, are_listeners=True) if x.node_name == RELAY]
        heard = {name: x for each in relays for name, x in graph.heard_by(node, each).items()}
        return [x for x in heard if x != topic and graph.types_of(CMD_VEL) & set(heard[x])]
