"""What a ground robot adds to the pilot's node: TF, maps, its route, and the guard."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
from rclpy.node import Node

from alight.core import messages
from alight.core.messages import BOOL, Message
from alight.core.topics import ODOM, Topic
from alight.core.transforms import Transform
from alight.errors import AlightError
from alight.geometry import Array, Pose
from alight.ground.fix_source import FixSource
from alight.ground.frames import RobotFrames
from alight.ground.routes.field import planning_resolution
from alight.ground.routes.planner import warm_up
from alight.readings import PoseFix
from alight.robots.ground import Robot
from alight.util.paths import user_path
from alight.util.workers import LastingWorker
from alight.worlds.ros_map import read_map
from alight_families.ground.exposure import Exposure
from alight_families.ground.goals import Goals
from alight_families.ground.inbox import ScanInbox
from alight_families.ground.latched import Latched
from alight_families.ground.mount_check import MountCheck
from alight_families.ground.parameters import GroundPilotParameters, places_in
from alight_families.ground.placing import into_fixed, placed_map, placed_points, placed_poses
from alight_families.ground.shown import show_route_and_fence
from alight_families.ground.topics import IMU, POSE, SCAN, SUCCESS, THUMBNAIL
from alight_policies.runtime.nav.behaviour import NavBehaviour
from alight_policies.runtime.policy import Policy
from alight_ros import graph, topics
from alight_ros.parameters import GUARDED
from alight_ros.ports.inbox import Inbox
from alight_ros.ports.pilot import PilotPorts
from alight_ros.ports.robot_link import RobotLink
from alight_ros.tf_listener import TransformListener

_UNGUARDED = (
    "the guard has not found both the pilot and the base yet: check that the base takes cmd_vel"
)
_GUARD_IS_LATE_AFTER = 5.0  # Seconds, within which DDS has usually connected the three.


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
        self.config = settings.config
        self._stack, self._background = stack, stack.enter_context(ThreadPoolExecutor(1))
        self._mapping: Future[None] | None = None
        # SciPy's Dijkstra holds the interpreter's lock, so a thread would not spare control.
        planner = None if settings.pace == "lockstep" else stack.enter_context(LastingWorker())
        self._warming = None if planner is None else planner.submit(warm_up)
        stations = places_in(settings.stations)
        self.options = {"judge": settings.judge, "stations": stations, "planner": planner}
        self.may_start = self._is_guarded = not settings.needs_guard
        self._listener = listener = TransformListener(node)
        names = settings.map_frame, settings.odom_frame, settings.base_frame
        self.frames = RobotFrames(listener.tree, *names)
        self._mount = MountCheck(robot.lidar, self.frames, listener)

    def attach(self, behaviour: NavBehaviour, inbox: Inbox, links: Sequence[RobotLink]) -> None:
        node, robot, (link,) = self.node, behaviour.robot, links
        if self.settings.map:
            grid = read_map(user_path(self.settings.map), planning_resolution(robot.footprint))
            behaviour.navigator.use_map(grid)
        if self._warming is not None:
            self._warming.result()
        super().attach(behaviour, inbox, links)
        self._link, self._localiser = link, behaviour.sensors.localiser
        self._fixes = FixSource(self.frames, self._localiser)
        self._latched = Latched(self.frames, self._localiser)
        self._goals = Goals(node, behaviour, self.settings, self._placed)
        self._goals.serve_actions(self._stack, self.frames.name_of)
        link.conflicts.exposure = Exposure(node, link.commands, robot).stop_reason
        if not self._is_guarded:
            topics.subscribe(node, BOOL, GUARDED, self._on_guarded, topics.NEWEST_ONLY)
        self._guard_is_late_at = time.monotonic() + _GUARD_IS_LATE_AFTER
        show_route_and_fence(node, behaviour, self.frames)

    def readings(self) -> Sequence[Topic]:
        settings = self.settings
        is_used = {IMU: False, SUCCESS: settings.judge == "topic", THUMBNAIL: settings.record}
        readings = [topic for topic in super().readings() if is_used.get(topic, True)]
        # In real time a scan is answered at once, so all else must be in before it.
        return sorted(readings, key=lambda x: x is SCAN and settings.pace != "lockstep")

    def hear(self, now: float, topic: Topic, robot: int, message: Message) -> None:
        if topic is POSE:
            self._put_fix(now, lambda: self._fixes.from_pose(topic.decode(message)))
            return
        if topic is ODOM:
            self.frames.hear_odometry(message.header.frame_id, message.child_frame_id)
        if topic is not SCAN or self._mount.admits_scan(now, message.header.frame_id):
            self.inbox.put(now, topic, robot, topic.decode(message))

    def catch_up(self) -> None:
        super().catch_up()
        self._listener.catch_up(self.frames.odom)
        has_sender = graph.count_publishers(self.node, POSE.name) > 0
        self._put_fix(time.monotonic(), lambda: self._fixes.between_steps(has_sender))
        for topic, message in self._latched.take_placeable():
            self.hear_goal(topic, 0, message)
        self._mount.look()
        self.may_start = self._is_guarded and not self._mount.is_awaited
        if self._mount.fault and self._link.is_started:
            self.behaviour.stop(0, f"{self._mount.fault}, and launch the pilot again")
        self._goals.catch_up()

    def hear_goal(self, topic: Topic, robot: int, message: Message) -> None:
        frames, frame = self.frames, message.header.frame_id.lstrip("/")
        if topic.is_latched:
            self._latched.hear(topic, message)
        if topic.name != "map":
            super().hear_goal(topic, robot, message)
        elif (origin := frames.map_from(frame)) is not None:
            # A large one takes tenths of a second, and control must not wait.
            if self._mapping is not None:
                self._mapping.cancel()  # Only the newest is worth waiting for.
            self._mapping = self._background.submit(self._take_map, topic, message, origin)
        elif not frames.may_be_map(frame):
            way_out = f"use {frames.map}, or give map_frame"
            self.refuse(topic, robot, AlightError(f"its frame is '{frame}': {way_out}"))

    def take_goal(self, topic: Topic, robot: int, message: Message) -> None:
        if topic.name == "goal_pose":
            self._goals.take_pose(message)
        elif topic.name == "plan":
            self._goals.take_plan(message)
        elif corners := message.polygon.points:
            transform, fixed = self._into_fixed(message.header.frame_id, messages.stamp_of(message))
            self.behaviour.use_fence(placed_points(corners, transform), fixed)
        else:
            self.behaviour.use_fence(np.empty((0, 2)), self._localiser.frame)

    def check_start(self) -> None:
        self._mount.check_start()
        if not self._is_guarded:
            raise AlightError(f"{_UNGUARDED}, and call start again")
        self._latched.check_start()

    def warning(self) -> str:
        is_unguarded = not self._is_guarded and time.monotonic() >= self._guard_is_late_at
        return self._mount.fault or _UNGUARDED * is_unguarded

    def _on_guarded(self, message: Message) -> None:
        self._is_guarded |= message.data

    def _put_fix(self, now: float, find: Callable[[], PoseFix | None]) -> None:
        # Beside a simulator it may be that one's, and would be believed after that has gone.
        is_doubtful = (gate := self._link.commands.gate) is not None and gate.conflict
        try:
            if not is_doubtful and (fix := find()) is not None:
                self.inbox.put(now, POSE, 0, fix)
        except AlightError as error:
            self.refuse(POSE, 0, error)

    def _take_map(self, topic: Topic, message: Message, origin: Pose) -> None:
        try:
            self.behaviour.navigator.use_map(*placed_map(message, origin))
            self.refusal = ""
        except (AlightError, MemoryError) as error:
            self.refuse(topic, 0, AlightError(str(error)))

    def _into_fixed(self, frame: str, stamp: float) -> tuple[Transform, str]:
        self._listener.catch_up(self.frames.odom)
        return into_fixed(self.frames, self._localiser, frame, stamp)

    def _placed(
        self, poses: Sequence[Message], frame: str, stamp: float = 0.0
    ) -> tuple[Array, str]:
        """(n, 3) x, y and yaw in map or odom, and which of the two."""
        transform, fixed = self._into_fixed(frame, stamp)
        return placed_poses(poses, transform), fixed
