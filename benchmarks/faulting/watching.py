"""The benchmark's own node: it listens, and it stands in the way of a system's topics."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from std_srvs.srv import Trigger

from alight.core.messages import Message
from alight_ros import topics
from alight_ros.running import events_executor
from alight_ros.topics import BEST_EFFORT, Publisher

Spoiler = Callable[[Message], Message | None]
"""Changes a message on its way, or loses it."""


def tapped(topic: str) -> str:
    """What one end of a topic is remapped to, so that the messages pass through the watcher."""
    return f"tapped/{topic.lstrip('/')}"


class Watcher(Node):
    def __init__(self, namespace: str) -> None:
        super().__init__("watcher", namespace=namespace)
        self.spoilers: dict[str, Spoiler] = {}
        """By topic."""
        self.last: dict[str, Message] = {}
        """What each tapped topic brought last."""
        self.chores: list[Callable[[], object]] = []
        """They are done between any two messages."""
        self._spinner, self._callers = events_executor(), dict[str, Any]()
        self._spinner.add_node(self)

    def hear(self, type_name: str, topic: str, callback: topics.Callback) -> None:
        topics.subscribe(self, type_name, topic, callback, BEST_EFFORT)

    def tap(self, type_name: str, topic: str, is_inward: bool = False) -> None:
        """Its publisher is remapped; or, if it `is_inward`, its subscriber."""
        source, sink = (topic, tapped(topic)) if is_inward else (tapped(topic), topic)
        self.hear(
            type_name, source, partial(self._pass_on, topic, Publisher(self, type_name, sink))
        )

    def call(self, service: str) -> None:
        """Without waiting for its answer."""
        if service not in self._callers:
            self._callers[service] = self.create_client(Trigger, service)
        if self._callers[service].service_is_ready():
            self._callers[service].call_async(Trigger.Request())

    def spin(self, seconds: float, until: Callable[[], object] = bool) -> bool:
        """Returns whether the condition came true in that time."""
        deadline = time.monotonic() + seconds
        while not until():
            if time.monotonic() > deadline:
                return False
            self._spinner.spin_once(timeout_sec=0.005)
            for chore in list(self.chores):
                chore()
        return True

    def close(self) -> None:
        self._spinner.shutdown()
        self.destroy_node()

    def _pass_on(self, topic: str, onward: Publisher, message: Message) -> None:
        self.last[topic] = message
        if (passed := self.spoilers.get(topic, lambda same: same)(message)) is not None:
            onward.handle.publish(passed)


def paced(seconds: float, act: Callable[[], object]) -> Callable[[], None]:
    """A chore that acts so often by the clock, and makes up for a short delay."""
    due = time.monotonic()

    def chore() -> None:
        nonlocal due
        if (now := time.monotonic()) >= due:
            due = max(due + seconds, now - 0.2)
            act()

    return chore
