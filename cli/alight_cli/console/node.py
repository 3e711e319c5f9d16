"""The console's node. Only its thread touches ROS; the server's hands it the pages' requests."""

import json
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from rclpy.node import Node

from alight.core.family import family_of
from alight_cli.console.access import Access, listen
from alight_cli.console.bridge import CommandBridge
from alight_cli.console.monitor import StatusMonitor
from alight_cli.console.requests import ClientRequest
from alight_cli.console.server import Client, Server
from alight_cli.console.telemetry import Telemetry
from alight_ros.parameters import ConsoleParameters, robot_named
from alight_ros.running import read_parameters, run_nodes
from alight_ros.systems.arguments import arguments_of
from alight_ros.topics import every

_FRAME_SECONDS = 1 / 15
_REQUEST_SECONDS = 0.01  # The executor for many topics cannot be woken by another thread.
_FOR_THE_PAGE = ("scene", "names", "columns", "noun", "stop_label", "cut_labels")


class ConsoleNode(Node):
    has_many_topics = True

    def __init__(self, stack: ExitStack) -> None:
        super().__init__("console")
        family = family_of(robot := robot_named(read_parameters(self, ConsoleParameters).robot))
        settings = read_parameters(self, arguments_of(family).console_parameters)
        access = Access(listener := listen(settings.host, settings.port), settings.host)
        view, teleop = family.console_view(), family.teleop(robot)
        view.prepare(settings, robot)
        background, table = stack.enter_context(ThreadPoolExecutor(1)), family.topics(view.names)
        self._telemetry = Telemetry(self, view.topics, background)
        self._monitor = StatusMonitor(self, settings.versions, background)
        self._bridge = bridge = CommandBridge(self, view, table, teleop.fastest, self._monitor)
        self._config = json.dumps(
            {key: getattr(view, key) for key in _FOR_THE_PAGE}
            | {"robot": robot.name, "namespace": self.get_namespace(), "run": bridge.stops.run}
            | {"axes": [axis._asdict() for axis in teleop.axes], "tools": list(bridge.topics)}
            | {"menus": {label: choices for label, (_, choices) in view.menus.items()}}
        )
        self._requests: deque[tuple[Client | None, ClientRequest]] = deque()
        self._server = Server(listener, access, lambda *x: self._requests.append(x), view.script)
        every(self, _REQUEST_SECONDS, self._obey)
        every(self, _FRAME_SECONDS, self._show)
        stack.callback(lambda: bridge.lock.leave(bridge.lock.driver))
        # Not to the log, which is also a topic and a file: the address may hold the token.
        print(f"The console is at {access.url}", flush=True)

    def _obey(self) -> None:
        while self._requests:
            self._bridge.obey(*self._requests.popleft())
        self._bridge.watch()

    def _show(self) -> None:
        clients = self._server.clients
        parts = self._telemetry.parts({each.picked for each in clients})
        if not clients:
            return
        parts |= self._monitor.parts() | self._bridge.stops.parts()
        for client in clients:
            client.own["is_driving"] = json.dumps(self._bridge.lock.driver is client)
        texts = {name: json.dumps(part) for name, part in parts.items()}
        self._server.show(texts | {"config": self._config})


def main() -> None:
    run_nodes(lambda stack: [ConsoleNode(stack)])


if __name__ == "__main__":
    main()
