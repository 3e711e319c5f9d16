"""What there is to draw, from the robot's own topics."""

import math
import posixpath
import time
from collections.abc import Sequence, Set
from concurrent.futures import Executor
from functools import partial
from typing import Any

from rclpy.node import Node

from alight.core.console_view import json_numbers, picture_url
from alight.core.images import IMAGE, IMAGE_TOPIC, pixels_of
from alight.core.messages import POLYGON, Message, points_of
from alight.core.topics import Topic
from alight_ros.topics import NEWEST_ONLY, listen, subscribe

_STALE_SECONDS, _WIDEST_FRAME = 1.5, 480
_FENCE = Topic(
    "geofence_in_use", POLYGON, decode=lambda x: json_numbers(points_of(x.polygon.points))
)


class Telemetry:
    """It listens only while somebody looks, and decodes only the newest message, but each of a
    topic that `is_event`. One that `is_latched` is always heard, and is decoded on `background`:
    a map may be large."""

    def __init__(self, node: Node, topics: Sequence[Topic], background: Executor) -> None:
        self._node, self._topics = node, [x for x in (*topics, _FENCE) if not x.is_latched]
        self._subscriptions: dict[str, Any] = {}
        self._new: dict[Topic, Message] = {}
        self._parts: dict[str, tuple[Any, float]] = {}
        """Each with the time until which it holds: what no longer comes must not look alive."""
        submit: Any = background.submit
        for topic in (each for each in topics if each.is_latched):
            listen(node, topic, topic.name, partial(submit, self._decode, topic))

    def parts(self, picked: Set[str]) -> dict[str, Any]:
        """By topic. `picked` has the robot of each open page."""
        cameras = [Topic(posixpath.join(x, IMAGE_TOPIC), IMAGE, decode=_picture) for x in picked]
        wanted = {topic.name: topic for topic in self._topics + cameras if picked}
        for name in self._subscriptions.keys() - wanted.keys():
            self._node.destroy_subscription(self._subscriptions.pop(name))
        for name in wanted.keys() - self._subscriptions.keys():
            topic = wanted[name]
            hear = partial(self._decode if topic.is_event else self._new.__setitem__, topic)
            self._subscriptions[name] = subscribe(self._node, topic.type, name, hear, NEWEST_ONLY)
        while self._new:
            self._decode(*self._new.popitem())
        now, parts = time.monotonic(), self._parts.copy()
        return {name: part if now < until else None for name, (part, until) in parts.items()}

    def _decode(self, topic: Topic, message: Message) -> None:
        until = math.inf if topic.is_latched else time.monotonic() + _STALE_SECONDS
        self._parts[topic.name] = topic.decode(message), until


def _picture(image: Message) -> str | None:
    pixels, stride = pixels_of(image), -(-image.width // _WIDEST_FRAME)
    return None if pixels is None else picture_url(pixels[::stride, ::stride, ::-1], "jpeg")
