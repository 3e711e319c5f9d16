"""TF, wherever tf2_msgs is installed; elsewhere these do nothing."""

import math
import time
from collections.abc import Mapping, Sequence
from importlib.util import find_spec

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from alight.core import messages
from alight.core.frames import FrameTree
from alight.core.messages import Message
from alight.export.parts import Part
from alight.readings import BASE_FRAME, Odometry
from alight_ros.topics import BEST_EFFORT, Publisher, subscribe

HAS_TF = find_spec("tf2_msgs") is not None
_TF = "tf2_msgs/msg/TFMessage"
_STATIC = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class TransformPublisher:
    """The topics are relative, as in Nav2, so that each namespace has a tree of its own."""

    def __init__(self, node: Node) -> None:
        self._moving = Publisher(node, _TF, "tf") if HAS_TF else None

    def publish(self, odometries: Mapping[str, Odometry]) -> None:
        """By the prefix of each robot's frames. A group shares a map, and so a tree."""
        if self._moving is not None and odometries:
            transforms = [
                messages.transform_fields(
                    x.stamp, x.frame, prefix + BASE_FRAME, x.position, x.orientation
                )
                for prefix, x in odometries.items()
            ]
            self._moving.publish({"transforms": transforms})


def publish_mounts(node: Node, parts: Sequence[Part]) -> None:
    """Where each lies in base_link. Wheels are shown at rest."""
    if HAS_TF and parts:
        from scipy.spatial.transform import Rotation  # A pilot does without SciPy.

        turns = Rotation.from_euler("xyz", [part.rpy for part in parts]).as_quat().tolist()
        transforms = [
            messages.transform_fields(0, BASE_FRAME, part.name, part.at, tuple(turn))
            for part, turn in zip(parts, turns, strict=True)
        ]
        Publisher(node, _TF, "tf_static", _STATIC).publish({"transforms": transforms})


def listen(node: Node) -> FrameTree:
    """A tree that keeps up with TF."""
    tree = FrameTree()

    def hear(message: Message, heard_at: float) -> None:
        for each in message.transforms:
            pose = messages.pose_of(each.transform.translation, each.transform.rotation)
            height = each.transform.translation.z
            tree.set(each.header.frame_id, each.child_frame_id, pose, height, heard_at)

    if HAS_TF:
        subscribe(node, _TF, "tf", lambda message: hear(message, time.monotonic()), BEST_EFFORT)
        subscribe(node, _TF, "tf_static", lambda message: hear(message, math.inf), _STATIC)
    return tree
