"""Telling whether another node sends on a topic that this one sends on too."""

import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from alight.core.messages import STRING, Message
from alight.errors import AlightError
from alight.readings import STOP
from alight_ros import graph
from alight_ros.parameters import BACKSTOP, GUARD, OBJECTION, RELAY
from alight_ros.stock_gamepad import StockGamepad
from alight_ros.topics import BEST_EFFORT, CommandPublisher, every, subscribe

SETTLING_SECONDS = 3.0
"""So long a node that is still being discovered may be taken for another sender."""
_QUIET_SECONDS = 1.0
_LISTENING_SECONDS = 0.5


class PublisherConflictMonitor:
    """Nav2 keeps publishers that it does not use, so the graph alone cannot tell. While there are
    other publishers this listens, and counts what it did not send itself. It also passes on
    what else forbids driving: a simulator beside a real robot, a guard's objection, or
    `exposure`. The commands of a `gamepad` are no conflict."""

    def __init__(
        self,
        node: Node,
        publisher: CommandPublisher,
        patience: int = 1,
        gamepad: StockGamepad | None = None,
    ) -> None:
        self._node, self._publisher, self._gamepad, self._exposed = node, publisher, gamepad, ""
        self.exposure: Callable[[], str] = lambda: ""
        """Says so while a lost link would leave the robot driving."""
        self._subscription: Any = None
        self._own: deque[Any] = deque(maxlen=50)
        self._heard_until = 0.0
        self._moved_at = deque([-math.inf] * 2, 2)  # When others' last commands to move came.
        self._objections: Any = None
        self._objection, self._objected_at = "", -math.inf
        publisher.before_switch.append(self._stop_listening)
        every(node, 0.1 * patience, self._look)

    def note_sent(self, command: Any) -> None:
        if self._subscription is not None:
            self._own.append(self._publisher.fingerprint(command))

    def other_senders(self) -> list[str]:
        """The names of the nodes that send, or of which it cannot be told that they do not.
        Raises AlightError while something else forbids driving."""
        if self._publisher.gate is not None:
            self._publisher.gate.look()
        senders = self._senders()
        if reason := self.stop_reason():
            raise AlightError(reason)
        return senders

    def stop_reason(self) -> str:
        """What forbids driving, other than another sender. Empty if nothing does."""
        if (gate := self._publisher.gate) is not None and gate.conflict:
            return gate.conflict
        is_objected_to = time.monotonic() - self._objected_at < _LISTENING_SECONDS
        return self._objection if is_objected_to else self._exposed

    def _senders(self) -> list[str]:
        publishers = self._look()
        is_heard = time.monotonic() < self._heard_until
        senders = (each for each in publishers if is_heard or self._may_send_unheard(each))
        names = {each.node_name for each in senders}
        return sorted((self._gamepad and names - self._gamepad.names) or names)

    def _may_send_unheard(self, publisher: Any) -> bool:
        """One of another type cannot be listened to. But where nobody takes its type it moves
        nothing, as with what the graph may keep of a publisher that has changed its own."""
        if publisher.topic_type == self._publisher.type_name:
            return False
        listeners = self._node.get_subscriptions_info_by_topic(self._publisher.topic)
        return not listeners or any(each.topic_type == publisher.topic_type for each in listeners)

    def conflict(self) -> str:
        """Why a robot that is driven must stop. Empty if it need not."""
        return self.stop_reason() or self.interference()

    def interference(self) -> str:
        """Says so while another node keeps telling the robot to move; else it is empty."""
        if time.monotonic() - self._moved_at[0] > _QUIET_SECONDS:
            return ""
        who, topic = ", ".join(self._senders()) or "another node", self._publisher.resolved_topic
        return f"{who} also sent {topic}: stop it or remap it, then call start"

    def _look(self) -> Any:
        node, topic = self._node, self._publisher.topic
        self._exposed = self.exposure()
        if self._objections is None and graph.count_publishers(node, OBJECTION):
            self._objections = subscribe(node, STRING, OBJECTION, self._on_objection, BEST_EFFORT)
        allies = ((x, node.get_namespace()) for x in (node.get_name(), GUARD, RELAY, BACKSTOP))
        publishers = graph.without(graph.publishers_of(node, topic), allies)
        if self._gamepad is not None:
            self._gamepad.look_among(publishers)
            for command in self._gamepad.strays():
                self._note_stranger(command)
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
        command = self._publisher.fingerprint_of(message)
        if command in self._own:
            self._own.remove(command)
        elif self._gamepad is None or not self._gamepad.takes(command):
            self._note_stranger(command)

    def _note_stranger(self, command: Any) -> None:
        self._heard_until = time.monotonic() + _QUIET_SECONDS
        if command != STOP:
            self._moved_at.append(time.monotonic())
