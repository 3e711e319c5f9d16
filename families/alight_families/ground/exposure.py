"""Telling whether a lost link would leave a base driving, with nothing beside it to stop it."""

import os
from typing import Any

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
        self._exposed = _EXPOSED.format(graph.guard_cure(node))

    def stop_reason(self) -> str:
        """Empty unless the base is exposed."""
        gate = self._publisher.gate
        is_simulated = gate is not None and gate.is_in_force
        return "" if self._times_out or is_simulated or not self._is_exposed() else self._exposed

    def _is_exposed(self) -> bool:
        node, own = self._node, graph.identity(self._node)
        listeners = graph.without(self._listeners(), [own])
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

    def _listeners(self) -> Any:
        """Of the base's own topic. A relay shows which that is, since it listens there too."""
        node, topic = self._node, self._publisher.resolved_topic
        listeners = graph.ends_at(node, topic, are_listeners=True)
        if not self._is_relayed:
            return listeners
        relays = [each for each in listeners if each.node_name == RELAY]
        heard = {name: x for each in relays for name, x in graph.heard_by(node, each).items()}
        bases = [x for x in heard if x != topic and graph.types_of(CMD_VEL) & set(heard[x])]
        return [each for name in bases for each in graph.ends_at(node, name, are_listeners=True)]
