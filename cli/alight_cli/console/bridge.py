"""Pages' requests, as the topics and services that any operator would use."""

import time

import numpy as np
from rclpy.node import Node

from alight.core.console_view import ConsoleView
from alight.core.messages import STRING, TWIST, twist_fields
from alight.core.topics import LONE, Topic, TopicMap
from alight.errors import AlightError
from alight.piloting import FAILURE_MARK
from alight.readings import Command
from alight_cli.console.control_lock import ControlLock
from alight_cli.console.monitor import StatusMonitor
from alight_cli.console.requests import Call, Choose, Click, ClientRequest, Drive, Mark, Stop, Use
from alight_cli.console.server import Client
from alight_cli.console.services import RosServices
from alight_cli.console.starts import Starts
from alight_cli.console.stops import Stops
from alight_ros.parameters import CONSOLE_TELEOP
from alight_ros.topics import LATCHED, RELIABLE, Publisher, stamp_now

_OLDEST_REQUEST = 0.5  # Seconds since the frame that the page last had.
_NEVER_TOO_LATE = ("leave", "pick")


class CommandBridge:
    """All of its publishers are made at once, since a new one loses its first messages."""

    def __init__(
        self, node: Node, view: ConsoleView, table: TopicMap, top: Command, monitor: StatusMonitor
    ) -> None:
        """`top` is what sticks at their limits ask for."""
        self._node, self._view, self._monitor = node, view, monitor
        self.lock = ControlLock(top, self._drive, monitor.has_operator)
        self._services = RosServices(node, table.names, can_cut := bool(view.cut_labels))
        self.stops = Stops(table.names, self._services, can_cut)
        self._starts = Starts(self.stops, self._services, lambda: bool(monitor.statuses))
        self.topics = {"drive": Topic(CONSOLE_TELEOP, TWIST), "mark": Topic("mark", STRING)}
        self.topics |= view.click_topics(table.goals) | {k: x[0] for k, x in view.menus.items()}
        self._publishers: dict[tuple[str, str], Publisher] = {}
        for key, topic in self.topics.items():
            qos = LATCHED if topic.is_latched else RELIABLE
            for robot, name in enumerate(table.names if topic.per_robot else LONE):
                path = table.path(topic, robot)
                self._publishers[key, name] = Publisher(node, topic.type, path, qos)

    def watch(self) -> None:
        """Call it often."""
        self.lock.watch(now := time.monotonic())
        self.stops.watch(now, self._monitor.statuses)
        for client, request in self._starts.take_waiting():
            self.obey(client, request)

    def obey(self, client: Client | None, request: ClientRequest) -> None:
        """Only a request to stop comes from no client."""
        now = time.monotonic()
        if isinstance(request, Stop):
            if tasks := self.stops.take(now, request):
                self._starts.note_stop(client, request)
            for kind, name in tasks:
                if kind == "cut":  # It goes to the plant, and the pilot would see an ordinary stop.
                    self._publisher("mark", name).publish({"data": FAILURE_MARK})
        elif client is not None:
            self._obey_if_fresh(now, client, request)

    def _obey_if_fresh(self, now: float, client: Client, request: ClientRequest) -> None:
        try:
            if not 0 <= now - request.seen < _OLDEST_REQUEST and request.do not in _NEVER_TOO_LATE:
                if request.do == "release":
                    self.lock.leave(client)
                raise AlightError("that came too late, and was not obeyed")
            self._obey(now, client, request)
        except AlightError as error:
            if request.do != "drive" or now - float(client.own.get("revoked", 0)) > _OLDEST_REQUEST:
                client.tell(str(error))
            if request.do == "drive":
                self.lock.revoke(client)
                client.own["revoked"] = str(now)

    def _obey(self, now: float, client: Client, request: ClientRequest) -> None:
        if (robot := request.robot) not in self._view.names and (robot or request.do == "drive"):
            raise AlightError(f"pick a {self._view.noun} first")
        match request:
            case Drive():
                self.lock.drive(now, client, request)
            case Call(do="leave" | "release"):
                if self.lock.leave(client) and request.do == "release":
                    self._release(client)
            case Call(do="pick"):
                client.picked = robot
            case Call():
                if request.do == "start":
                    self.lock.check_free(now, client, robot)
                self._starts.obey(client, request)
            case Mark():
                marks, status = self._publisher("mark", robot), self._monitor.statuses.get(robot)
                if request.mark == "repositioning" and not (status and status.started):
                    raise AlightError("a stopped robot cannot be driven: start it first")
                marks.publish({"data": request.mark})
                client.tell(f"marked: {request.mark}")
            case Click(do=tool) if tool in self.topics and (request.points or tool == "fence"):
                points, stamp = np.array(request.points), stamp_now(self._node)
                click = self.topics[tool], points, request.frame, stamp
                self._publisher(tool, robot).publish(self._view.click_fields(*click))
            case Choose() if request.menu in self._view.menus:
                self._publisher(request.menu, robot).publish({"data": request.choice})
            case Use():
                self._monitor.use(request.version, client.tell)

    def _publisher(self, key: str, robot: str) -> Publisher:
        if publisher := self._publishers.get((key, robot if self.topics[key].per_robot else "")):
            return publisher
        raise AlightError(f"pick a {self._view.noun} first")

    def _drive(self, robot: str, command: Command) -> None:
        self._publisher("drive", robot).publish(twist_fields(command))

    def _release(self, client: Client) -> None:
        def hear(success: bool, message: str) -> None:
            if not success:
                client.tell(f"release refused: {message}")

        if not self._services.call(self.lock.robot, "release", hear):
            raise AlightError("no pilot answers to release")
