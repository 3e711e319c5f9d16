"""Pages' orders, as the topics and services that any operator would use."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from rclpy.node import Node
from std_srvs.srv import Trigger

from alight import messages
from alight.errors import AlightError
from alight.flight.messages import POSE
from alight.messages import BOOL, POLYGON, STRING, TWIST
from alight.readings import Command
from alight_cli.console import orders
from alight_cli.console.progress import Progress
from alight_cli.console.seat import Seat
from alight_cli.console.server import Viewer
from alight_ros import topics
from alight_ros.parameters import CONSOLE_ESTOP, CONSOLE_TELEOP
from alight_ros.topics import Publisher

_OLDEST_ORDER = 0.5  # Seconds since the frame that the page last had.
_NEVER_TOO_LATE = ("stop", "estop", "leave", "pick")


class Desk:
    """`names` are the drones', or one empty name for a ground robot. All of its publishers are
    made at once, since a new one loses its first messages."""

    def __init__(
        self, node: Node, names: Sequence[str], fastest: Command, progress: Progress
    ) -> None:
        self.seat = Seat(fastest, self._send, progress.has_operator)
        self.holds_estop: bool | None = None
        """None if only an earlier console may have pressed it."""
        self._node, self._progress = node, progress
        prefixes = {name: name and f"{name}/" for name in names}
        self._teleops = {
            name: Publisher(node, TWIST, x + CONSOLE_TELEOP) for name, x in prefixes.items()
        }
        self._marks = {name: Publisher(node, STRING, f"{x}mark") for name, x in prefixes.items()}
        self._goals = {name: Publisher(node, POSE, f"{x}goal_pose") for name, x in prefixes.items()}
        self._clients = {
            (name, service): node.create_client(Trigger, x + service)
            for name, x in (prefixes | {"": ""}).items()
            for service in ("start", "stop", "release")
        }
        # Latched, for a pilot that comes or restarts later.
        self._estop = Publisher(node, BOOL, CONSOLE_ESTOP, topics.LATCHED)
        self._fence = Publisher(node, POLYGON, "geofence", topics.LATCHED)
        self._formation = Publisher(node, STRING, "swarm/formation") if names[0] else None

    def obey(self, viewer: Viewer, order: orders.Order) -> None:
        now = time.monotonic()
        try:
            if not 0 <= now - order.seen < _OLDEST_ORDER and order.do not in _NEVER_TOO_LATE:
                if order.do == "release":
                    self.seat.leave(viewer)
                raise AlightError("that came too late, and was not obeyed")
            self._obey(now, viewer, order)
        except AlightError as error:
            if order.do != "drive" or now - float(viewer.own.get("unseated", 0)) > _OLDEST_ORDER:
                viewer.tell(str(error))
            if order.do == "drive":
                self.seat.unseat(viewer)
                viewer.own["unseated"] = str(now)

    def _obey(self, now: float, viewer: Viewer, order: orders.Order) -> None:
        is_for_one = isinstance(order, orders.Drive | orders.Mark | orders.Goal)
        if (robot := getattr(order, "robot", "")) not in self._teleops and (robot or is_for_one):
            raise AlightError("pick a drone first")
        match order:
            case orders.Drive():
                self.seat.drive(now, viewer, order)
            case orders.Leave():
                if self.seat.leave(viewer) and order.do == "release":
                    self._call(viewer, self.seat.robot, "release")
            case orders.Call(do="estop" | "lift"):
                self.holds_estop = order.do == "estop"
                self._estop.publish({"data": self.holds_estop})
            case orders.Call():
                if order.do == "start":
                    self.seat.check_free(now, viewer, robot)
                self._call(viewer, robot, order.do)
            case orders.Pick():
                viewer.picked = robot
            case orders.Mark():
                if order.mark == "repositioning" and not self._progress.of(robot).get("started"):
                    raise AlightError("a stopped robot cannot be driven: start it first")
                self._marks[robot].publish({"data": order.mark})
                viewer.tell(f"marked: {order.mark}")
            case orders.Goal():
                pose = {"position": messages.vector_fields(order.point), "orientation": {"w": 1.0}}
                header = messages.header(self._stamp, order.frame)
                self._goals[robot].publish({"header": header, "pose": pose})
            case orders.Fence():
                corners = np.array(order.corners)
                self._fence.publish(messages.polygon_fields(corners, order.frame, self._stamp))
            case orders.Form() if self._formation is not None:
                self._formation.publish({"data": order.shape})
            case orders.Use():
                self._progress.use(order.version, viewer.tell)

    @property
    def _stamp(self) -> float:
        return float(self._node.get_clock().now().nanoseconds / 1e9)

    def _send(self, robot: str, command: Command) -> None:
        self._teleops[robot].publish(messages.twist_fields(command))

    def _call(self, viewer: Viewer, robot: str, service: str) -> None:
        # A request that waited for its pilot would move the robot when nobody expects it.
        if not (client := self._clients[robot, service]).service_is_ready():
            raise AlightError(f"no pilot answers to {service}")
        client.call_async(Trigger.Request()).add_done_callback(partial(_report, viewer, service))


def _report(viewer: Viewer, service: str, call: Any) -> None:
    if (answer := call.result()) is not None and not answer.success:
        viewer.tell(f"{service} refused: {answer.message}")
