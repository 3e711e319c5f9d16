"""The topics that tell a swarm's pilot where to go: goals, formations and the geofence."""

import json
import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from rclpy.node import Node

from alight import messages
from alight.errors import AlightError
from alight.frames import FrameTree
from alight.geometry import Array
from alight.messages import STRING, Message
from alight.readings import MAP_FRAME
from alight.settings import validate
from alight.tasks.swarm.formations import Formation
from alight_policies.runtime.swarm.pilot import SwarmPilot
from alight_ros.nodes.requests import Refusals
from alight_ros.topics import subscribe, subscribe_with_history

_FLOOR = 0.05  # RViz puts its goals and polygons on the floor: such a height means none.
_LOWEST_GOAL = 0.5


class SwarmRequests(Refusals):
    """`swarm` names all drones, in the order of goals; the pilot may fly only some."""

    def __init__(
        self, node: Node, pilot: SwarmPilot, swarm: Sequence[str], frames: FrameTree
    ) -> None:
        super().__init__(node)
        self.frame = MAP_FRAME
        """That of `swarm/states`, which every drone's odometry must share."""
        self._pilot, self._frames, self._count = pilot, frames, len(swarm)
        self._rows = [swarm.index(name) for name in pilot.names]
        for listen, type_name, topic, take in (
            (
                subscribe_with_history,
                "geometry_msgs/msg/PoseArray",
                "swarm/goals",
                self._take_goals,
            ),
            (subscribe_with_history, STRING, "swarm/formation", self._take_formation),
            (
                subscribe_with_history,
                "geometry_msgs/msg/PolygonStamped",
                "geofence",
                self._take_fence,
            ),
        ):
            listen(node, type_name, topic, self.guarded(topic, take))
        for drone, name in enumerate(pilot.names):
            topic, take_goal = f"{name}/goal_pose", partial(self._take_goal, drone)
            subscribe(node, "geometry_msgs/msg/PoseStamped", topic, self.guarded(topic, take_goal))

    def _placed(self, points: list[Message], message: Message) -> Array:
        """(n, 3) in the drones' frame."""
        placed = np.array([messages.xyz_of(point) for point in points]).reshape(-1, 3)
        transform = self._frames.lookup(self.frame, frame := message.header.frame_id)
        if transform is None:
            raise AlightError(f"frame '{frame}' is unknown: use {self.frame}")
        placed[:, :2] = transform.to_parent(placed[:, :2])
        placed[:, 2] += self._frames.height_of(frame, above=self.frame)
        return placed

    def _take_goal(self, drone: int, message: Message) -> None:
        goal = self._placed([message.pose.position], message)
        if abs(goal[0, 2]) <= _FLOOR:
            goal[0, 2] = max(self._pilot.senses.own.positions[drone, 2], _LOWEST_GOAL)
        self._pilot.go_to(goal, [drone])

    def _take_goals(self, message: Message) -> None:
        if len(message.poses) != self._count:
            raise AlightError(f"it has {len(message.poses)} poses for {self._count} drones")
        self._give(self._placed([pose.position for pose in message.poses], message))

    def _take_formation(self, message: Message) -> None:
        text = message.data.strip()
        try:
            values = json.loads(text) if text.startswith("{") else {"shape": text}
        except (ValueError, RecursionError) as error:
            raise AlightError("it is neither a shape's name nor JSON") from error
        self._give(
            validate(Formation, values, "the formation").places(self._count, self._pilot.middle)
        )

    def _give(self, goals: Array) -> None:
        self._pilot.check_goals(goals)  # All of them, so that one pilot per drone refuses alike.
        self._pilot.go_to(goals[self._rows])

    def _take_fence(self, message: Message) -> None:
        points = message.polygon.points
        corners = self._placed(points, message) if len(points) else np.zeros((0, 3))
        top = corners[:, 2].max(initial=0.0)
        self._pilot.use_fence(corners[:, :2], math.inf if top <= _FLOOR else top)
