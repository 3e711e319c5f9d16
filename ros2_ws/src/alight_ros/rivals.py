"""Telling whether another node sends on a topic that this one sends on too."""

import math
import time
from collections import deque
from typing import Any

from rclpy.node import Node

from alight import messages
from alight.messages import Message
from alight.readings import STOP, Command
from alight_ros.parameters import BACKSTOP, GUARD, RELAY
from alight_ros.topics import BEST_EFFORT, CommandPublisher, every, owner, subscribe

SETTLING_SECONDS = 3.0
"""So long a node that is still being discovered may be taken for a rival."""
_QUIET_SECONDS = 1.0
_LISTENING_SECONDS = 0.5


class RivalWatch:
    """Nav2 keeps publishers that it does not use, so the graph alone cannot tell. While there are
    other publishers this listens, and counts what it did not send itself."""

    def __init__(self, node: Node, publisher: CommandPublisher, patience: int = 1) -> None:
        self._node, self._publisher = node, publisher
        self._subscription: Any = None
        self._own: deque[Command] = deque(maxlen=50)
        self._heard_until = 0.0
        self._moved_at = deque([-math.inf] * 2, 2)  # When others' last commands to move came.
        publisher.before_switch = self._stop_listening
        every(node, 0.1 * patience, self._look)

    def note_sent(self, command: Command) -> None:
        if self._subscription is not None:
            self._own.append(command)

    def rivals(self) -> list[str]:
        """The names of the nodes that send, or of which it cannot be told that they do not."""
        publishers = self._look()
        is_heard = time.monotonic() < self._heard_until
        own_type = self._publisher.type_name
        return sorted(
            {each.node_name for each in publishers if is_heard or each.topic_type != own_type}
        )

    def intrusion(self) -> str:
        """Says so while another node keeps telling the robot to move; else it is empty."""
        if time.monotonic() - self._moved_at[0] > _QUIET_SECONDS:
            return ""
        who, topic = ", ".join(self.rivals()) or "another node", self._publisher.resolved_topic
        return f"{who} also sent {topic}: stop it or remap it, then call start"

    def _look(self) -> Any:
        topic = self._publisher.resolved_topic
        publishers = self._node.get_publishers_info_by_topic(topic)
        # One each: a second pilot or guard of the same name is a rival like any other.
        for name in (self._node.get_name(), GUARD, RELAY, BACKSTOP):
            owners = list(map(owner, publishers))
            if (ally := (name, self._node.get_namespace())) in owners:
                del publishers[owners.index(ally)]
        if not publishers:
            self._stop_listening()
        elif self._subscription is None and not self._publisher.is_switching:
            type_name = self._publisher.type_name
            self._subscription = subscribe(self._node, type_name, topic, self._hear, BEST_EFFORT)
            self._heard_until = time.monotonic() + _LISTENING_SECONDS
        return publishers

    def _stop_listening(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None
            self._own.clear()

    def _hear(self, message: Message) -> None:
        command = messages.command_of(message)
        if command in self._own:
            self._own.remove(command)
        else:
            self._heard_until = time.monotonic() + _QUIET_SECONDS
            if command != STOP:
                self._moved_at.append(time.monotonic())
