"""What a pilot steers by, published for the console and RViz while either listens."""

from collections.abc import Callable

from rclpy.node import Node

from alight.core import messages
from alight.core.messages import PATH, POLYGON
from alight.geometry import Array
from alight_ros.topics import Publisher, every, stamp_now

_SECONDS = 0.3
_FIELDS_OF = {PATH: messages.path_fields, POLYGON: messages.polygon_fields}


def show(node: Node, type_name: str, topic: str, look: Callable[[], tuple[Array, str]]) -> None:
    """`look` gives points (n, 2) and their frame."""
    publisher = Publisher(node, type_name, topic)

    def publish() -> None:
        if publisher.is_heard:
            publisher.publish(_FIELDS_OF[type_name](*look(), stamp_now(node)))

    every(node, _SECONDS, publish)
