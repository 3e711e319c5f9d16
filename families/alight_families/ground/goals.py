"""Goals and routes, as they come from ROS."""

from collections.abc import Callable, Sequence

import numpy as np
from rclpy.node import Node

from alight.core.messages import Message
from alight.geometry import Array
from alight_families.ground.parameters import GroundPilotParameters
from alight_policies.runtime.nav.behaviour import NavBehaviour

Placer = Callable[[Sequence[Message], str], tuple[Array, str]]
"""From Pose messages and their frame to (n, 3) x, y and yaw, in a frame that the pilot knows."""


class Goals:
    def __init__(
        self, node: Node, behaviour: NavBehaviour, settings: GroundPilotParameters, place: Placer
    ) -> None:
        self._behaviour, self._place, self._heeds_heading = behaviour, place, settings.goal_heading

    def take_pose(self, message: Message) -> None:
        ((*point, yaw),), frame = self._place([message.pose], message.header.frame_id)
        self._behaviour.go_to(np.array(point), frame, yaw if self._heeds_heading else None)

    def take_plan(self, message: Message) -> None:
        poses, frame = self._place([x.pose for x in message.poses], message.header.frame_id)
        self._behaviour.follow(poses[:, :2], frame)
