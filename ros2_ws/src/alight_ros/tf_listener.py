"""Reading TF, wherever tf2_msgs is installed; elsewhere the tree stays empty."""

import math
import os
import time
from typing import Any

from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy

from alight.core.frames import FrameTree, History
from alight.core.topics import ODOM
from alight.core.transforms import TF_MESSAGE, transforms_in
from alight_ros import graph
from alight_ros.gate import is_in_a_simulation
from alight_ros.tf import HAS_TF, STATIC
from alight_ros.topics import subscribe

_MOVING = QoSProfile(depth=500, reliability=ReliabilityPolicy.BEST_EFFORT)
_LOOK_SECONDS = 0.5
_CONTESTED = (
    "/tf is ignored, since {} also sends on it, and may use this robot's frame names: give the "
    "frames a prefix or each robot its own tf, or add remap:=tf:=/tf,tf_static:=/tf_static"
)


def _history() -> History:
    try:
        from alight_ros.tf_buffer import BufferHistory
    except ImportError:
        return History()
    return BufferHistory()


class TransformListener:
    """It reads the namespace's `tf`, and `/tf` as well if that is where this robot's frames are.
    Messages wait in DDS until `catch_up`: their subscriptions belong to a hidden node that nothing
    spins, so however many come, none wakes the node that listens."""

    def __init__(self, node: Node) -> None:
        self.tree, self._node = FrameTree(_history() if HAS_TF else None), node
        self._own: list[Any] = []
        self._shared: list[Any] = []
        self._looked_at, self._seemed_shared, self._has_own_tree = -math.inf, False, False
        usual = node.resolve_topic_name("tf", only_expand=True)
        self._may_share = HAS_TF and node.resolve_topic_name("tf") == usual != "/tf"
        if HAS_TF:
            self._hidden = Node(
                f"_tf_listener_{os.getpid()}",
                context=node.context,
                namespace=node.get_namespace(),
                use_global_arguments=False,
                enable_rosout=False,
                start_parameter_services=False,
                parameter_overrides=[Parameter("use_sim_time", value=False)],
            )
            self._own = self._subscribe(*map(node.resolve_topic_name, ("tf", "tf_static")))

    @property
    def has_senders(self) -> bool:
        """Whether transforms are to be expected, even if none has come yet."""
        names = (each.topic_name for each in self._own)
        return self._seemed_shared or any(self._hidden.count_publishers(name) for name in names)

    def catch_up(self, fixed_frame: str) -> None:
        """Takes what has come. `fixed_frame` is that of the robot's odometry, or empty as yet."""
        self.tree.now = now = time.monotonic()
        self._has_own_tree |= self._take(self._own, fixed_frame)
        self._take(self._shared, fixed_frame)
        if self._may_share and fixed_frame and now - self._looked_at > _LOOK_SECONDS:
            # Twice in a row, since DDS discovers a node's topics one by one.
            seemed, self._seemed_shared = self._seemed_shared, self._is_on_shared(fixed_frame)
            self._looked_at = now
            if seemed and self._seemed_shared:
                self._shared = self._shared or self._subscribe("/tf", "/tf_static")
            while self._shared and not self._seemed_shared:
                self._hidden.destroy_subscription(self._shared.pop())

    def _subscribe(self, moving: str, static: str) -> list[Any]:
        ends = (moving, _MOVING), (static, STATIC)
        return [subscribe(self._hidden, TF_MESSAGE, x, lambda _: None, qos) for x, qos in ends]

    def _take(self, subscriptions: list[Any], frame: str) -> bool:
        """Returns whether that frame was in any of the transforms."""
        has_frame = False
        for subscription, is_static in zip(subscriptions, (False, True), strict=False):
            for _ in range(_MOVING.depth):
                if not (taken := subscription.handle.take_message(subscription.msg_type, True)):
                    break
                for parent, child, stamp, transform in transforms_in(taken[0]):
                    self.tree.set(parent, child, stamp, transform, is_static)
                    has_frame |= bool(frame) and frame in (parent, child)
        return has_frame

    def _is_on_shared(self, frame: str) -> bool:
        """For a robot in a namespace. A transform does not say who sent it, so frames without a
        prefix count as this robot's only if its own nodes send on /tf, and no other base does."""
        node, namespace = self._node, self._node.get_namespace().rstrip("/") + "/"
        is_simulated = is_in_a_simulation() or graph.count_publishers(node, graph.SIMULATOR)
        if (
            self._has_own_tree
            or is_simulated
            or not (senders := self._senders("/tf", "/tf_static"))
        ):
            return False
        if "/" in frame or frame.startswith(f"{namespace.split('/')[-2]}_"):
            return True
        bases = self._senders(node.resolve_topic_name(ODOM.name))
        own = {x for x in senders if x in bases or f"{x[1]}/".startswith(namespace)}
        if not own or bases & self._senders(self._own[0].topic_name):
            return False
        odometries = (x for x, types in node.get_topic_names_and_types() if ODOM.type in types)
        if others := (senders - own) & self._senders(*odometries):
            names = ", ".join(sorted(f"{space.rstrip('/')}/{name}" for name, space in others))
            node.get_logger().warning(_CONTESTED.format(names), throttle_duration_sec=60)
        return not others

    def _senders(self, *topics: str) -> set[graph.Owner]:
        ends_of = self._hidden.get_publishers_info_by_topic  # That node remaps no name.
        return {graph.owner(x) for name in topics for x in ends_of(name)}
