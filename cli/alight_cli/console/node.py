"""The console's node. Only its thread touches ROS; the server's hands it the pages' orders."""

import json
import secrets
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

from rclpy.node import Node

from alight.flight.plant import drone_names
from alight.robots import Robot
from alight.worlds.room import load_room
from alight_cli.console.access import Access, listen
from alight_cli.console.desk import Desk
from alight_cli.console.orders import Order
from alight_cli.console.progress import Progress
from alight_cli.console.server import Server, Viewer
from alight_cli.console.sights import GroundSights, Sights, SwarmSights
from alight_policies.runtime.gamepad import fastest_by_hand
from alight_ros.parameters import ConsoleParameters, robot_named
from alight_ros.running import read_parameters, run_nodes
from alight_ros.topics import every

_FRAME_SECONDS = 1 / 15
_ORDER_SECONDS = 0.01  # The executor for many topics cannot be woken by another thread.


class ConsoleNode(Node):
    def __init__(self, stack: ExitStack) -> None:
        super().__init__("console")
        settings = read_parameters(self, ConsoleParameters)
        listener = listen(settings.host, settings.port)
        access, robot = Access.to(listener, settings.host), robot_named(settings.robot)
        background, fastest = stack.enter_context(ThreadPoolExecutor(1)), fastest_by_hand(robot)
        names: tuple[str, ...] = ("",)
        if isinstance(robot, Robot):
            self._sights: Sights = GroundSights(self, robot, settings.map, background)
        else:
            room = load_room(settings.world, settings.share_of_pillars, settings.seed)
            self._sights, names = SwarmSights(self, room), drone_names(settings.drones)
        known = {"robot": robot.name, "namespace": self.get_namespace(), "fastest": fastest}
        run = secrets.token_hex(8)
        self._scene = json.dumps(self._sights.scene | known | {"names": names, "run": run})
        self._progress = Progress(self, settings.versions, background)
        self._desk = Desk(self, names, fastest, self._progress, run)
        self._orders: deque[tuple[Viewer | None, Order]] = deque()
        self._server = Server(listener, access, lambda *order: self._orders.append(order))
        every(self, _ORDER_SECONDS, self._obey)
        every(self, _FRAME_SECONDS, self._show)
        stack.callback(lambda: self._desk.seat.leave(self._desk.seat.driver))
        # Not to the log, which is also a topic and a file: the address may hold the token.
        print(f"The console is at {access.url}", flush=True)

    def _obey(self) -> None:
        while self._orders:
            self._desk.obey(*self._orders.popleft())
        self._desk.watch()

    def _show(self) -> None:
        viewers, seat = self._server.viewers, self._desk.seat
        parts: dict[str, Any] = self._sights.look({each.picked for each in viewers})
        if not viewers:
            return
        parts |= self._progress.parts() | self._desk.stops.parts()
        for viewer in viewers:
            viewer.own["seated"] = json.dumps(seat.driver is viewer)
        texts = {name: json.dumps(part) for name, part in parts.items()}
        self._server.show(texts | {"scene": self._scene})


def main() -> None:
    run_nodes(lambda stack: [ConsoleNode(stack)])
