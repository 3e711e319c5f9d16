"""A robot's own gamepad, whose teleop node sends to the base past the pilot."""

import math
import posixpath
import re
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from rclpy.node import Node

from alight.core.messages import JOY, TWIST, TWIST_STAMPED, Message, command_of
from alight.readings import STOP, Command
from alight_policies.runtime.takeover import OPERATOR_TIMEOUT
from alight_ros import graph
from alight_ros.parameters import BACKSTOP, RELAY
from alight_ros.topics import BEST_EFFORT, every, subscribe

_RELEASE_SECONDS = 0.6  # A twist_mux shuts the pilot out for 0.5 s after the gamepad's command.
_APART = 0.25  # Seconds between a `joy` message and the command that it causes, in either order.
_COMMANDS_PER_JOY, _MOST_DUE = 1.3, 10.0  # Some `joy` messages are lost, and some come in bursts.
_SURVEY_SECONDS = 1.0
_NAMED = re.compile(r"(^|[_/])joy(stick)?($|[_/])")
_TWISTS = {TWIST, TWIST_STAMPED}
_HEARD_BY_ALL = {"/clock", "/parameter_events"}


class StockGamepad:
    """teleop_twist_joy answers each `joy` message with a command while its enable or turbo button
    is held, and with one zero when that is let go. A message does not name its sender, so on a
    topic with other publishers too, only so many commands are the gamepad's as `joy` explains.

    `topic` is the base's, resolved. A gamepad that a twist_mux puts before it is found too.
    `tell` gets each of its commands, and None when it hands back.
    """

    def __init__(self, node: Node, topic: str, tell: Callable[[Command | None], None]) -> None:
        self._node, self._topic, self._tell = node, topic, tell
        self._subscribed: set[str] = set()
        self.names: set[str] = set()
        """Of its nodes that publish on the base's topic."""
        self._publishers: list[graph.Owner] = []
        self._is_alone = self._is_held = self._may_hand_back = False
        self._unexplained: deque[tuple[float, Command]] = deque()
        self._due, self._held_at, self._joy_at = 0.0, -math.inf, -math.inf
        self._command: Command | None = None
        """Its last, until it has handed back or dropped out."""
        self._commanded_at = -math.inf
        every(node, _SURVEY_SECONDS, self._survey)

    @property
    def is_driving(self) -> bool:
        return time.monotonic() - self._commanded_at < OPERATOR_TIMEOUT

    def look_among(self, publishers: Sequence[Any]) -> None:
        """The other publishers on the base's topic."""
        if (owners := list(map(graph.owner, publishers))) != self._publishers:
            found = [each.node_name for each in publishers if self._follow_joy(each, self._topic)]
            self._publishers, self.names = owners, set(found)
            self._is_alone = len(found) == len(publishers) > 0

    def takes(self, command: Command) -> bool:
        """Of one that another node sent to the base. `strays` gives it back if it was a stranger's
        after all. Zeros with no hand on the gamepad are, since they would fight the pilot."""
        if self.names:
            self._hear(command, is_surely_its=self._is_alone)
        return bool(self.names)

    def strays(self) -> Iterator[Command]:
        while self._unexplained and time.monotonic() - self._unexplained[0][0] > _APART:
            yield self._unexplained.popleft()[1]

    def _hear(self, command: Command, is_surely_its: bool) -> None:
        if is_surely_its and (command != STOP or self.is_driving):
            self._drive(command)
        else:
            self._unexplained.append((time.monotonic(), command))
            self._explain()

    def _explain(self) -> None:
        while self._unexplained and self._due >= 1 and time.monotonic() - self._held_at < _APART:
            self._due -= 1
            self._drive(self._unexplained.popleft()[1])

    def _drive(self, command: Command) -> None:
        self._command, self._commanded_at = command, time.monotonic()
        self._tell(command)

    def _on_joy(self, topic: str, message: Message) -> None:
        """Linux reports all buttons of a pad that drops out as let go. So letting go hands back
        only if messages keep coming, and not those of an idle second pad."""
        now, was_held = time.monotonic(), self._is_held
        if now - self._joy_at > OPERATOR_TIMEOUT:
            was_held, self._may_hand_back, self._command = False, False, None
        self._joy_at, self._is_held = now, any(message.buttons)
        if self._is_held or was_held:
            left = self._due if now - self._held_at < _APART else 0.0
            self._due, self._held_at = min(left + _COMMANDS_PER_JOY, _MOST_DUE), now
            self._may_hand_back = True
            self._explain()
        elif self._command == STOP and self._may_hand_back and self._is_only_pad_on(topic):
            self._command = STOP if now - self._commanded_at < _RELEASE_SECONDS else None
            self._tell(self._command)

    def _is_only_pad_on(self, topic: str) -> bool:
        return graph.count_publishers(self._node, topic) == 1

    def _follow_joy(self, publisher: Any, topic: str) -> bool:
        """Whether that publisher on `topic` is a gamepad's, by a name or because it hears nothing
        but Joy. If so, its `joy` is heard from now on."""
        heard = graph.heard_by(self._node, publisher)
        joys = {name for name, types in heard.items() if JOY in types}
        is_named = _NAMED.search(publisher.node_name) or (
            topic != self._topic and _NAMED.search(topic)
        )
        if not is_named and (not joys or heard.keys() - joys - _HEARD_BY_ALL):
            return False
        for joy in joys or [posixpath.join(posixpath.dirname(topic), "joy")]:
            self._subscribe(JOY, joy, partial(self._on_joy, joy))
        return True

    def _survey(self) -> None:
        self._publishers = []  # DDS may tell of a node's subscriptions after its publishers.
        for topic in self._mux_inputs():
            for each in graph.publishers_of(self._node, topic):
                if each.topic_type in _TWISTS and self._follow_joy(each, topic):
                    self._subscribe(each.topic_type, topic, self._on_mux_input)

    def _on_mux_input(self, message: Message) -> None:
        self._hear(command_of(message), is_surely_its=True)

    def _mux_inputs(self) -> list[str]:
        """The other commands that the far end of the base's topic takes, and this node does not."""
        node = self._node
        known = {self._topic, *(each.topic_name for each in node.subscriptions)}
        return [
            topic
            for each in graph.ends_at(node, self._topic, are_listeners=True)
            if each.node_name not in (node.get_name(), RELAY, BACKSTOP) and not graph.is_tool(each)
            for topic, types in graph.heard_by(node, each).items()
            if _TWISTS & {*types} and node.resolve_topic_name(topic) not in known
        ]

    def _subscribe(self, type_name: str, topic: str, hear: Callable[[Message], None]) -> None:
        if topic not in self._subscribed:
            self._subscribed.add(topic)
            subscribe(self._node, type_name, topic, hear, BEST_EFFORT)
