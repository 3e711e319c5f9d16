"""The topics that tell a pilot where to go: goals, plans, maps and the geofence."""

from collections.abc import Callable
from concurrent.futures import Executor

from rclpy.node import Node

from alight import messages
from alight.errors import AlightError
from alight.frames import FrameTree
from alight.geometry import Array
from alight.messages import Message
from alight.readings import MAP_FRAME, ODOM_FRAME
from alight_policies.runtime.pilot import NavPilot
from alight_ros.topics import subscribe, subscribe_with_history


class Refusals:
    def __init__(self, node: Node) -> None:
        self.refusal = ""
        """Why the last request was refused; empty if it was not."""
        self._node = node

    def guarded(self, topic: str, take: Callable[[Message], None]) -> Callable[[Message], None]:
        def hear(message: Message) -> None:
            try:
                take(message)
                self.refusal = ""
            except AlightError as error:
                self.refusal = f"{topic} refused: {error}"
                self._node.get_logger().warning(self.refusal)

        return hear


class Requests(Refusals):
    def __init__(
        self, node: Node, pilot: NavPilot, frames: FrameTree, background: Executor
    ) -> None:
        super().__init__(node)
        self._pilot, self._frames = pilot, frames
        for listen, type_name, topic, take in (
            (subscribe, "geometry_msgs/msg/PoseStamped", "goal_pose", self._take_goal),
            (subscribe, "nav_msgs/msg/Path", "plan", self._take_plan),
            (
                subscribe_with_history,
                "geometry_msgs/msg/PolygonStamped",
                "geofence",
                self._take_fence,
            ),
        ):
            listen(node, type_name, topic, self.guarded(topic, take))
        # Preparing a large map takes tenths of a second, for which control must not wait.
        take_map = self.guarded("map", self._take_map)
        subscribe_with_history(
            node,
            "nav_msgs/msg/OccupancyGrid",
            "map",
            lambda grid: background.submit(take_map, grid),
        )

    def _placed(self, points: list[Message], message: Message) -> tuple[Array, str]:
        """Points in a frame that the pilot knows, if TF leads to one."""
        array, frame = messages.points_of(points), message.header.frame_id
        if frame.lstrip("/") not in (MAP_FRAME, ODOM_FRAME):
            for fixed in (ODOM_FRAME, MAP_FRAME):
                if (transform := self._frames.lookup(fixed, frame)) is not None:
                    return transform.to_parent(array), fixed
        return array, frame

    def _take_goal(self, message: Message) -> None:
        points, frame = self._placed([message.pose.position], message)
        self._pilot.go_to(points[0], frame)

    def _take_plan(self, message: Message) -> None:
        self._pilot.follow(*self._placed([each.pose.position for each in message.poses], message))

    def _take_fence(self, message: Message) -> None:
        self._pilot.use_fence(*self._placed(message.polygon.points, message))

    def _take_map(self, message: Message) -> None:
        if (frame := message.header.frame_id).lstrip("/") != MAP_FRAME:
            raise AlightError(f"its frame is '{frame}': use map")
        self._pilot.use_map(messages.grid_of(message))
