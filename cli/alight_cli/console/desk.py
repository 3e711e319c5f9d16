"""Pages' orders, as the topics and services that any operator would use."""

import time
from collections.abc import Sequence
from functools import partial

import numpy as np
from rclpy.node import Node

from alight.core import messages
from alight.core.messages import POLYGON, STRING, TWIST
from alight.core.outcomes import robots_of
from alight.errors import AlightError
from alight.piloting import FAILURE_MARK
from alight.quadrotor.messages import POSE
from alight.readings import Command
from alight_cli.console import orders
from alight_cli.console.progress import Progress
from alight_cli.console.seat import Seat
from alight_cli.console.server import Viewer
from alight_cli.console.starts import Starts
from alight_cli.console.stops import Stops
from alight_cli.console.wires import RosWires
from alight_ros import topics
from alight_ros.parameters import CONSOLE_TELEOP
from alight_ros.topics import Publisher

_OLDEST_ORDER = 0.5  # Seconds since the frame that the page last had.
_NEVER_TOO_LATE = ("leave", "pick")


class Desk:
    """`names` are the drones', or one empty name for a ground robot. All of its publishers are
    made at once, since a new one loses its first messages."""

    def __init__(
        self, node: Node, names: Sequence[str], fastest: Command, progress: Progress, run: str
    ) -> None:
        self.seat = Seat(fastest, self._send, progress.has_operator)
        self._wires = RosWires(node, names)
        self.stops = Stops(names, run, self._wires)
        self._starts = Starts(self.stops, self._wires, lambda: progress.status is not None)
        self._node, self._progress = node, progress
        prefixes = {name: name and f"{name}/" for name in names}
        self._teleops = {
            name: Publisher(node, TWIST, x + CONSOLE_TELEOP) for name, x in prefixes.items()
        }
        self._marks = {name: Publisher(node, STRING, f"{x}mark") for name, x in prefixes.items()}
        self._goals = {name: Publisher(node, POSE, f"{x}goal_pose") for name, x in prefixes.items()}
        # Latched, for a pilot that comes or restarts later.
        self._fence = Publisher(node, POLYGON, "geofence", topics.LATCHED)
        self._formation = Publisher(node, STRING, "swarm/formation") if names[0] else None

    def watch(self) -> None:
        """Call it often."""
        now, status = time.monotonic(), self._progress.status
        self.seat.watch(now)
        self.stops.watch(now, robots_of(status) if status else {})
        for viewer, order in self._starts.take_waiting():
            self.obey(viewer, order)

    def obey(self, viewer: Viewer | None, order: orders.Order) -> None:
        """Only an order to stop comes from no viewer."""
        now = time.monotonic()
        if isinstance(order, orders.Halt):
            self._halt(now, viewer, order)
        elif viewer is not None:
            self._obey_if_fresh(now, viewer, order)

    def _halt(self, now: float, viewer: Viewer | None, order: orders.Halt) -> None:
        if tasks := self.stops.take(now, order):
            self._starts.note_stop(viewer, order)
        for kind, name in tasks:
            if kind == "cut":  # It goes to the plant, and the pilot would see an ordinary stop.
                self._marks[name].publish({"data": FAILURE_MARK})

    def _obey_if_fresh(self, now: float, viewer: Viewer, order: orders.Order) -> None:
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
                    self._release(viewer)
            case orders.Call():
                if order.do == "start":
                    self.seat.check_free(now, viewer, robot)
                self._starts.obey(viewer, order)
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

    def _release(self, viewer: Viewer) -> None:
        if not self._wires.call(self.seat.robot, "release", partial(_report_release, viewer)):
            raise AlightError("no pilot answers to release")


def _report_release(viewer: Viewer, success: bool, message: str) -> None:
    if not success:
        viewer.tell(f"release refused: {message}")
