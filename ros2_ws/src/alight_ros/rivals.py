"""Telling whether another node sends on a topic that this one sends on too."""

import math
import time
from collections import deque
from typing import Any

from rclpy.node import Node

from alight import messages
from alight.errors import AlightError
from alight.messages import STRING, Message
from alight.readings import STOP, Command
from alight.robots import Robot
from alight_ros import graph
from alight_ros.exposure import Exposure
from alight_ros.parameters import BACKSTOP, GUARD, OBJECTION, RELAY
from alight_ros.topics import BEST_EFFORT, CommandPublisher, every, subscribe

SETTLING_SECONDS = 3.0
"""So long a node that is still being discovered may be taken for a rival."""
_QUIET_SECONDS = 1.0
_LISTENING_SECONDS = 0.5


class RivalWatch:
    """Nav2 keeps publishers that it does not use, so the graph alone cannot tell. While there are
    other publishers this listens, and counts what it did not send itself. It also passes on
    what else forbids driving: a simulator beside a real robot, a guard's objection, or the
    exposure of the ground `robot`."""

    def __init__(
        self, node: Node, publisher: CommandPublisher, patience: int = 1, robot: Robot | None = None
    ) -> None:
        self._node, self._publisher = node, publisher
        self._exposure, self._exposed = robot and Exposure(node, publisher, robot), ""
        self._subscription: Any = None
        self._own: deque[Command] = deque(maxlen=50)
        self._heard_until = 0.0
        self._moved_at = deque([-math.inf] * 2, 2)  # When others' last commands to move came.
        self._objections: Any = None
        self._objection, self._objected_at = "", -math.inf
        publisher.before_switch.append(self._stop_listening)
        every(node, 0.1 * patience, self._look)

    def note_sent(self, command: Command) -> None:
        if self._subscription is not None:
            self._own.append(command)

    def rivals(self) -> list[str]:
        """The names of the nodes that send, or of which it cannot be told that they do not.
        Raises AlightError while something else forbids driving."""
        if self._publisher.gate is not None:
            self._publisher.gate.look()
        senders = self._senders()
        if objection := self.objection():
            raise AlightError(objection)
        return senders

    def objection(self) -> str:
        """What forbids driving, other than a rival. Empty if nothing does."""
        if (gate := self._publisher.gate) is not None and gate.conflict:
            return gate.conflict
        is_objected_to = time.monotonic() - self._objected_at < _LISTENING_SECONDS
        return self._objection if is_objected_to else self._exposed

    def _senders(self) -> list[str]:
        publishers = self._look()
        is_heard = time.monotonic() < self._heard_until
        own_type = self._publisher.type_name
        return sorted(
            {each.node_name for each in publishers if is_heard or each.topic_type != own_type}
        )

    def intrusion(self) -> str:
        """Why a robot that is driven must stop. Empty if it need not."""
        return self.objection() or self.rivalry()

    def rivalry(self) -> str:
        """Says so while another node keeps telling the robot to move; else it is empty."""
        if time.monotonic() - self._moved_at[0] > _QUIET_SECONDS:
            return ""
        who, topic = ", ".join(self._senders()) or "another node", self._publisher.resolved_topic
        return f"{who} also sent {topic}: stop it or remap it, then call start"

    def _look(self) -> Any:
        node, topic = self._node, self._publisher.resolved_topic
        self._exposed = self._exposure.objection() if self._exposure else ""
        if self._objections is None and graph.count_publishers(node, OBJECTION):
            self._objections = subscribe(node, STRING, OBJECTION, self._on_objection, BEST_EFFORT)
        allies = ((x, node.get_namespace()) for x in (node.get_name(), GUARD, RELAY, BACKSTOP))
        publishers = graph.without(node.get_publishers_info_by_topic(topic), allies)
        if not publishers:
            self._stop_listening()
        elif self._subscription is None and not self._publisher.is_switching:
            type_name = self._publisher.type_name
            self._subscription = subscribe(node, type_name, topic, self._hear, BEST_EFFORT)
            self._heard_until = time.monotonic() + _LISTENING_SECONDS
        return publishers

    def _stop_listening(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None
            self._own.clear()

    def _on_objection(self, message: Message) -> None:
        self._objection, self._objected_at = message.data, time.monotonic()

    def _hear(self, message: Message) -> None:
        command = messages.command_of(message)
        if command in self._own:
            self._own.remove(command)
        else:
            self._heard_until = time.monotonic() + _QUIET_SECONDS
            if command != STOP:
                self._moved_at.append(time.monotonic())
