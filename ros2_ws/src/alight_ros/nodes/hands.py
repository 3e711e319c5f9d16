"""What an operator's hands send to one robot's pilot: teleop, marks, `joy` and `release`."""

import time
from collections.abc import Callable, Mapping

from rclpy.node import Node

from alight import messages
from alight.errors import AlightError
from alight.messages import JOY, STRING, TWIST, Message
from alight.piloting import OperatorInput
from alight.readings import Command
from alight_policies.runtime.gamepad import Gamepad
from alight_ros import topics
from alight_ros.parameters import FROM_CONSOLE


class Hands:
    """`prefix` is that of the robot's topics, and `requests` has what `start` and `stop` do."""

    def __init__(
        self,
        node: Node,
        prefix: str,
        gamepad: Gamepad | None,
        requests: Mapping[str, Callable[[], None]],
        patience: int = 1,
    ) -> None:
        self.said = OperatorInput()
        self.on_news: Callable[[], None] = lambda: None
        self._node, self._requests = node, {**requests, "release": self._release}
        teleop = f"{prefix}cmd_vel_teleop"
        topics.CommandSubscription(node, teleop, "auto", self._on_teleop, TWIST, patience)
        topics.subscribe(node, TWIST, prefix + FROM_CONSOLE, self._on_teleop, topics.BEST_EFFORT)
        topics.subscribe(node, STRING, f"{prefix}mark", lambda mark: self._hear(mark=mark.data))
        topics.serve(node, f"{prefix}release", self._release, "released")
        if gamepad is not None:
            topics.subscribe(
                node, JOY, f"{prefix}joy", lambda x: self._on_joy(gamepad, x), topics.BEST_EFFORT
            )

    def take(self) -> OperatorInput:
        said, self.said = self.said, OperatorInput()
        return said

    def _hear(self, teleop: Command | None = None, mark: str | None = None) -> None:
        if teleop is not None:
            self.said.teleop = teleop
        if mark is not None:
            self.said.mark = mark
        self.on_news()

    def _release(self) -> None:
        self.said.teleop, self.said.release = None, True
        self.on_news()

    def _on_teleop(self, message: Message) -> None:
        self._hear(messages.command_of(message))

    def _on_joy(self, gamepad: Gamepad, message: Message) -> None:
        try:
            teleop, request, mark = gamepad.hear(time.monotonic(), message.axes, message.buttons)
            self._hear(teleop, mark)
            if request is not None:
                self._requests[request]()
        except AlightError as error:
            self._node.get_logger().warning(f"joy refused: {error}", throttle_duration_sec=5)
