"""One drone's topics and services, at its pilot's end."""

import math
import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from std_srvs.srv import Trigger

from alight import messages
from alight.errors import AlightError
from alight.flight import messages as flight
from alight.flight.piloting import Request
from alight.flight.states import GOAL, ROTORS
from alight.geometry import Array
from alight.messages import FLOATS, READING_TYPES, STRING, Message
from alight.readings import Odometry
from alight_ros import topics
from alight_ros.nodes.hands import Hands
from alight_ros.parameters import Stamped
from alight_ros.rivals import RivalWatch
from alight_ros.topics import NEWEST_ONLY, CommandPublisher, Publisher

_SILENT_AFTER = 1.0


class DroneLink:
    def __init__(
        self,
        node: Node,
        name: str,
        stamped: Stamped,
        patience: int,
        on_odom: Callable[[], None],
        hands: Hands,
    ) -> None:
        self.odom: Odometry | None = None
        """None once it has been taken."""
        self.odom_at, self.charge = -math.inf, math.nan
        self.status = Publisher(node, STRING, f"{name}/status")
        self._node, self._name, self._on_odom = node, name, on_odom
        self.hands = hands
        self._cmd_vel = CommandPublisher(node, f"{name}/cmd_vel", stamped, patience)
        self._proposals = CommandPublisher(node, f"{name}/cmd_vel_policy", stamped, 4 * patience)
        self._rotors = Publisher(node, FLOATS, f"{name}/cmd_rotors")
        self._goals: Publisher | None = None
        self.rivals = RivalWatch(node, self._cmd_vel, patience)
        self._services = {
            request: node.create_client(Trigger, f"{name}/{request}")
            for request in ("takeoff", "land")
        }
        topics.subscribe(
            node, messages.BATTERY, f"{name}/battery_state", self._hear_battery, NEWEST_ONLY
        )
        topics.subscribe(node, READING_TYPES["odom"], f"{name}/odom", self._hear_odom, NEWEST_ONLY)

    @property
    def is_connected(self) -> bool:
        is_heard = time.monotonic() - self.odom_at < _SILENT_AFTER
        return is_heard and bool(self._services["takeoff"].service_is_ready())

    def check_start(self) -> None:
        if not self.is_connected:
            raise AlightError(f"{self._name} has no odom or no takeoff service: start its plant")
        if rivals := self.rivals.rivals():
            raise AlightError(
                f"{', '.join(rivals)} also sends {self._name}/cmd_vel: stop it or remap it"
            )

    def advertise_goals(self) -> None:
        self._goals = Publisher(self._node, flight.POINT, f"{self._name}/cmd_goal")

    def send(self, kind: int, values: Array, stamp: float) -> None:
        if kind == ROTORS:
            self._rotors.publish(flight.rotor_fields(values, stamp))
        elif kind == GOAL and self._goals is not None:
            self._goals.publish(flight.goal_fields(values, stamp))
        else:
            self._cmd_vel.publish(command := flight.command_from(values), stamp)
            self.rivals.note_sent(command)

    def propose(self, values: Array, stamp: float) -> None:
        if self._proposals.is_heard:
            self._proposals.publish(flight.command_from(values), stamp)

    def ask(self, request: Request) -> None:
        self._services[request].call_async(Trigger.Request()).add_done_callback(self._hear_answer)

    def _hear_answer(self, future: Any) -> None:
        if (answer := future.result()) is not None and not answer.success:
            self._node.get_logger().warning(f"the plant refused: {answer.message}")

    def _hear_battery(self, message: Message) -> None:
        self.charge = message.percentage

    def _hear_odom(self, message: Message) -> None:
        self.odom, self.odom_at = messages.odometry_of(message), time.monotonic()
        self._on_odom()
