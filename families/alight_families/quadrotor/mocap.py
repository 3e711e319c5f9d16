"""Emulated motion capture."""

from collections.abc import Sequence

from rclpy.node import Node

from alight.core import messages
from alight.flight.states import States
from alight.readings import MAP_FRAME
from alight_ros.topics import BEST_EFFORT, Publisher, stamp_now


class MotionCapture:
    def __init__(self, names: Sequence[str], namespace: str) -> None:
        self._node = node = Node("mocap", namespace=namespace)
        self._publishers = [
            Publisher(node, messages.POSE, f"{x}/mocap", BEST_EFFORT) for x in names
        ]

    def publish(self, truth: States) -> None:
        header = messages.header(stamp_now(self._node), MAP_FRAME)
        for publisher, at, turned in zip(self._publishers, *truth[:2], strict=True):
            position, orientation = messages.vector_fields(at), messages.vector_fields(turned)
            pose = {"position": position, "orientation": orientation}
            publisher.publish({"header": header, "pose": pose})
