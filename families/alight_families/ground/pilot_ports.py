"""What a ground robot adds to the pilot's node: TF, maps, its route, and the guard."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
from rclpy.node import Node

from alight.core import messages
from alight.core.messages import BOOL, PATH, POLYGON, Message
from alight.core.topics import ODOM, Topic
from alight.errors import AlightError
from alight.geometry import Array
from alight.ground.routes.field import planning_resolution
from alight.ground.routes.planner import warm_up
from alight.readings import MAP_FRAME, ODOM_FRAME, PoseFix
from alight.robots.ground import Robot
from alight.util.paths import user_path
from alight.util.workers import LastingWorker
from alight.worlds.ros_map import read_map
from alight_families.ground.exposure import Exposure
from alight_families.ground.goals import Goals
from alight_families.ground.inbox import ScanInbox
from alight_families.ground.parameters import GroundPilotParameters, places_in
from alight_families.ground.topics import IMU, POSE, SCAN, SUCCESS, THUMBNAIL
from alight_policies.runtime.nav.behaviour import NavBehaviour
from alight_policies.runtime.policy import Policy
from alight_ros import tf, topics
from alight_ros.parameters import GUARDED
from alight_ros.ports.inbox import Inbox
from alight_ros.ports.pilot import PilotPorts
from alight_ros.ports.robot_link import RobotLink
from alight_ros.ports.showing import show

_TF_LIFETIME = 1.5  # Seconds. A localiser that lives sends its transform with every scan.
_UNGUARDED = (
    "the guard has not found both the pilot and the base yet: check that the base takes cmd_vel"
)
_GUARD_IS_LATE_AFTER = 5.0  # Seconds, within which DDS has usually connected the three.
_SHOWN_POINTS, _NO_POINTS = 32, np.empty((0, 2))


class GroundPilotPorts(PilotPorts):
    parameters, inbox_type = GroundPilotParameters, ScanInbox
    behaviour: NavBehaviour

    def __init__(
        self,
        node: Node,
        stack: ExitStack,
        settings: GroundPilotParameters,
        policy: Policy | None,
        robot: Robot,
    ) -> None:
        super().__init__(node, stack, settings, policy, robot)
        self._background = stack.enter_context(ThreadPoolExecutor(1))
        # SciPy's Dijkstra holds the interpreter's lock, so a thread would not spare control.
        planner = None if settings.pace == "lockstep" else stack.enter_context(LastingWorker())
        self._warming = None if planner is None else planner.submit(warm_up)
        stations = places_in(settings.stations)
        self.options = {"judge": settings.judge, "stations": stations, "planner": planner}
        self.may_start, self._has_pose_topic = not settings.needs_guard, False

    def attach(self, behaviour: NavBehaviour, inbox: Inbox, links: Sequence[RobotLink]) -> None:
        node, robot, (link,) = self.node, behaviour.robot, links
        if self.settings.map:
            grid = read_map(user_path(self.settings.map), planning_resolution(robot.footprint))
            behaviour.navigator.use_map(grid)
        if self._warming is not None:
            self._warming.result()
        super().attach(behaviour, inbox, links)
        self._frames, self._gate = tf.listen(node), link.commands.gate
        self._goals = Goals(node, behaviour, self.settings, self._placed)
        link.conflicts.exposure = Exposure(node, link.commands, robot).stop_reason
        if not self.may_start:
            topics.subscribe(node, BOOL, GUARDED, self._on_guarded, topics.NEWEST_ONLY)
        self._guard_is_late_at = time.monotonic() + _GUARD_IS_LATE_AFTER
        show(node, PATH, "route", self._route_ahead)
        show(node, POLYGON, "geofence_in_use", self._fence_in_use)

    def readings(self) -> Sequence[Topic]:
        settings = self.settings
        is_used = {IMU: False, SUCCESS: settings.judge == "topic", THUMBNAIL: settings.record}
        readings = [topic for topic in super().readings() if is_used.get(topic, True)]
        # In real time a scan is answered at once, so all else must be in before it.
        return sorted(readings, key=lambda x: x is SCAN and settings.pace != "lockstep")

    def hear(self, now: float, topic: Topic, robot: int, message: Message) -> None:
        if topic is POSE and self._gate is not None and self._gate.conflict:
            return  # It may be the simulator's, and would be believed after that has gone.
        self.inbox.put(now, topic, robot, value := topic.decode(message))
        if topic is POSE:
            self._has_pose_topic |= value.frame == MAP_FRAME
        elif topic is ODOM and not self._has_pose_topic:
            map_from_odom = self._frames.lookup(MAP_FRAME, value.frame, now - _TF_LIFETIME)
            if map_from_odom is not None:
                fix = PoseFix(value.stamp, map_from_odom.compose(value.pose), 0.0, 0.0)
                self.inbox.put(now, POSE, robot, fix)

    def hear_goal(self, topic: Topic, robot: int, message: Message) -> None:
        if topic.name == "map":  # A large one takes tenths of a second, and control must not wait.
            self._background.submit(super().hear_goal, topic, robot, message)
        else:
            super().hear_goal(topic, robot, message)

    def take_goal(self, topic: Topic, robot: int, message: Message) -> None:
        behaviour, frame = self.behaviour, message.header.frame_id
        if topic.name == "goal_pose":
            self._goals.take_pose(message)
        elif topic.name == "plan":
            self._goals.take_plan(message)
        elif topic.name == "geofence":
            behaviour.use_fence(*self._placed_points(message.polygon.points, frame))
        elif frame.lstrip("/") == MAP_FRAME:
            behaviour.navigator.use_map(messages.grid_of(message))
        else:
            raise AlightError(f"its frame is '{frame}': use map")

    def check_start(self) -> None:
        if not self.may_start:
            raise AlightError(f"{_UNGUARDED}, and call start again")

    def warning(self) -> str:
        return "" if self.may_start or time.monotonic() < self._guard_is_late_at else _UNGUARDED

    def _on_guarded(self, message: Message) -> None:
        self.may_start |= message.data

    def _placed(self, poses: Sequence[Message], frame: str) -> tuple[Array, str]:
        planar = np.reshape([messages.pose_of(x.position, x.orientation) for x in poses], (-1, 3))
        points, frame = self._placed_points([x.position for x in poses], frame)
        return np.column_stack([points, planar[:, 2]]), frame

    def _placed_points(self, points: list[Message], frame: str) -> tuple[Array, str]:
        """Points in a frame that the pilot knows, if TF leads to one."""
        array = messages.points_of(points)
        if frame.lstrip("/") not in (MAP_FRAME, ODOM_FRAME):
            for fixed in (ODOM_FRAME, MAP_FRAME):
                if (transform := self._frames.lookup(fixed, frame)) is not None:
                    return transform.to_parent(array), fixed
        return array, frame

    def _route_ahead(self) -> tuple[Array, str]:
        navigator, localiser = self.behaviour.navigator, self.behaviour.sensors.localiser
        if navigator.route is None or localiser.odometry is None:
            return _NO_POINTS, localiser.frame
        ahead = navigator.ahead(np.linspace(0, navigator.route.remaining, _SHOWN_POINTS))
        return _NO_POINTS if ahead is None else localiser.pose.to_parent(ahead), localiser.frame

    def _fence_in_use(self) -> tuple[Array, str]:
        corners = self.behaviour.navigator.costmap.fence()
        return _NO_POINTS if corners is None else corners, self.behaviour.sensors.localiser.frame
