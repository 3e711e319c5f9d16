"""What a swarm adds to the pilot's node: its room and frame, goals, formations and the geofence."""

import json
import math
from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np
from rclpy.node import Node

from alight.core import messages
from alight.core.messages import POLYGON, Message
from alight.core.topics import ODOM, Topic
from alight.errors import AlightError
from alight.flight.plant import drone_names
from alight.geometry import Array
from alight.readings import MAP_FRAME
from alight.robots.quadrotor import Quadrotor
from alight.tasks.swarm.formations import Formation
from alight.util.settings import validate
from alight_families.quadrotor.parameters import SwarmPilotParameters
from alight_families.quadrotor.topics import STATES
from alight_policies.runtime.behaviour import task_for
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.swarm.behaviour import SwarmBehaviour
from alight_ros.ports.inbox import Inbox
from alight_ros.ports.pilot import PilotPorts
from alight_ros.ports.robot_link import RobotLink
from alight_ros.ports.showing import show
from alight_ros.tf_listener import TransformListener

_FLOOR = 0.05  # RViz puts its goals and polygons on the floor: such a height means none.
_LOWEST_GOAL = 0.5


class QuadrotorPilotPorts(PilotPorts):
    parameters, stopped = SwarmPilotParameters, "landing"
    behaviour: SwarmBehaviour

    def __init__(
        self,
        node: Node,
        stack: ExitStack,
        settings: SwarmPilotParameters,
        policy: Policy | None,
        robot: Quadrotor,
    ) -> None:
        super().__init__(node, stack, settings, policy, robot)
        swarm, self._room = drone_names(settings.drones), settings.room()
        if settings.drone and settings.drone not in swarm:
            raise AlightError(f"drone '{settings.drone}' is none of cf0 to {swarm[-1]}")
        sends_thrusts = task_for(policy, robot).is_rotor and not settings.on_board
        if sends_thrusts and settings.pace != "lockstep":
            raise AlightError(f"policy {settings.policy} gives thrusts, so it needs pace lockstep")
        self.names = (settings.drone,) if settings.drone else swarm
        self.speaks_for_all, self._rows = not settings.drone, [*map(swarm.index, self.names)]
        self.options = {"room": self._room, "is_on_board": settings.on_board}
        self._frame = MAP_FRAME
        """That of `swarm/states`, which every drone's odometry must share."""

    def attach(self, behaviour: SwarmBehaviour, inbox: Inbox, links: Sequence[RobotLink]) -> None:
        super().attach(behaviour, inbox, links)
        self._listener = TransformListener(self.node)
        if self._rows[0] == 0:
            show(self.node, POLYGON, "geofence_in_use", self._fence_in_use)

    def hear(self, now: float, topic: Topic, robot: int, message: Message) -> None:
        frame, value = message.header.frame_id.lstrip("/"), topic.decode(message)
        if topic is STATES:
            self._frame = frame or MAP_FRAME
        elif topic is ODOM and frame not in ("", self._frame):
            problem = f"odom is ignored: its frame is '{frame}', and not {self._frame}"
            self.refusal, value = f"{self.names[robot]}/{problem}", None
        self.inbox.put(now, topic, robot, value)

    def catch_up(self) -> None:
        super().catch_up()
        self._listener.catch_up(self._frame)

    def take_goal(self, topic: Topic, robot: int, message: Message) -> None:
        behaviour = self.behaviour
        if topic.name == "goal_pose":
            goal = self._placed([message.pose.position], message)
            if abs(goal[0, 2]) <= _FLOOR:
                goal[0, 2] = max(behaviour.sensors.own.positions[robot, 2], _LOWEST_GOAL)
            behaviour.go_to(goal, [robot])
        elif topic.name == "geofence":
            points = message.polygon.points
            corners = self._placed(points, message) if len(points) else np.zeros((0, 3))
            top = corners[:, 2].max(initial=0.0)
            behaviour.use_fence(corners[:, :2], math.inf if top <= _FLOOR else top)
        else:
            goals_of = self._goals if topic.name == "swarm/goals" else self._formation
            # All are checked, so that each pilot refuses alike.
            behaviour.goals.check(goals := goals_of(message), behaviour.airspace)
            behaviour.go_to(goals[self._rows])

    def _placed(self, points: list[Message], message: Message) -> Array:
        """(n, 3) in the drones' frame."""
        placed = np.array([messages.xyz_of(point) for point in points]).reshape(-1, 3)
        self._listener.catch_up(self._frame)
        frame, stamp = message.header.frame_id, messages.stamp_of(message)
        transform = self._listener.tree.lookup(self._frame, frame.lstrip("/"), stamp)
        if transform is None:
            raise AlightError(f"frame '{frame}' is unknown: use {self._frame}")
        return transform.to_parent(placed)

    def _goals(self, message: Message) -> Array:
        if len(message.poses) != (count := self.settings.drones):
            raise AlightError(f"it has {len(message.poses)} poses for {count} drones")
        return self._placed([pose.position for pose in message.poses], message)

    def _formation(self, message: Message) -> Array:
        text = message.data.strip()
        try:
            values = json.loads(text) if text.startswith("{") else {"shape": text}
        except (ValueError, RecursionError) as error:
            raise AlightError("it is neither a shape's name nor JSON") from error
        left, near, right, far = self._room.bounds
        middle = (left + right) / 2, (near + far) / 2, min(self._room.height / 2, 1.5)
        return validate(Formation, values, "the formation").places(self.settings.drones, middle)

    def _fence_in_use(self) -> tuple[Array, str]:
        fence = self.behaviour.airspace.fence
        return np.empty((0, 2)) if fence is None else fence, self._frame
