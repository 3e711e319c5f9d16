"""Goals and routes, as they come from ROS: on topics, or by Nav2's actions."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from importlib.util import find_spec

import numpy as np
from rclpy.node import Node

from alight.core.messages import Message, stamp_of
from alight.errors import AlightError
from alight.geometry import Array
from alight_families.ground.nav2.action import Placer
from alight_families.ground.nav2.bridge import Bridge
from alight_families.ground.nav2.dispatcher import Dispatcher
from alight_families.ground.nav2.roles import is_for_nav2
from alight_families.ground.nav2.servers import Servers
from alight_families.ground.parameters import GroundPilotParameters
from alight_policies.runtime.nav.behaviour import NavBehaviour


class Goals:
    def __init__(
        self, node: Node, behaviour: NavBehaviour, settings: GroundPilotParameters, place: Placer
    ) -> None:
        self._node, self._behaviour, self._settings, self._place = node, behaviour, settings, place
        self._dispatcher = Dispatcher(behaviour)
        self._servers: Servers | None = None
        self._left_to_nav2: set[str] = set()

    def serve_actions(self, stack: ExitStack, name_of: Callable[[str], str]) -> None:
        """`name_of` gives what the robot calls map or odom."""
        choice = self._settings.actions
        if choice == "none":
            return
        if find_spec("nav2_msgs") is None:
            if choice == "auto":
                return
            raise AlightError(f"actions:={choice} needs the ROS package nav2_msgs. Install it")
        self._bridge = Bridge(self._node, self._behaviour, self._dispatcher, self._place, name_of)
        self._servers = Servers(self._node, stack, choice, self._bridge)

    def catch_up(self) -> None:
        """After each step, so that a long feedback message delays no command."""
        if self._servers is not None:
            self._bridge.tend()

    def take_pose(self, message: Message) -> None:
        if self._is_ours("goal_pose"):
            ((*point, yaw),), frame = self._placed([message.pose], message)
            heading = float(yaw) if self._settings.goal_heading else None
            go = partial(self._behaviour.go_to, np.array(point), frame, heading)
            self._dispatcher.give_way(go)

    def take_plan(self, message: Message) -> None:
        if self._is_ours("plan"):
            poses, frame = self._placed([each.pose for each in message.poses], message)
            self._dispatcher.give_way(partial(self._behaviour.follow, poses[:, :2], frame))

    def _placed(self, poses: Sequence[Message], message: Message) -> tuple[Array, str]:
        return self._place(poses, message.header.frame_id, stamp_of(message))

    def _is_ours(self, topic: str) -> bool:
        if self._servers is None or not is_for_nav2(self._node, topic, self._servers.held):
            return True
        if topic not in self._left_to_nav2:
            self._left_to_nav2.add(topic)
            self._node.get_logger().info(f"{topic} is left to Nav2, which calls follow_path")
        return False
