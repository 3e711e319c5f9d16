"""What operators send to one robot's pilot: teleop, `joy`, marks, `release` and emergency stops."""

import math
import time
from collections import deque
from collections.abc import Callable, Mapping
from functools import partial

from rclpy.node import Node

from alight.core import messages
from alight.core.messages import BOOL, JOY, STRING, TWIST, Message
from alight.errors import AlightError
from alight.piloting import OperatorInput
from alight.readings import STOP, Command
from alight_policies.runtime.gamepad import Gamepad
from alight_policies.runtime.takeover import OPERATOR_TIMEOUT
from alight_ros import topics
from alight_ros.parameters import CONSOLE_ESTOP, CONSOLE_TELEOP

_TELEOP, _JOY, _STOCK = "cmd_vel_teleop", "joy", "the robot's own gamepad"


def listen_for_estops(node: Node, prefix: str, hear: Callable[[str, Message], None]) -> None:
    """`hear` also gets the topic. Call this early: of the messages that wait, the executor takes
    first those subscribed to first."""
    topic = f"{prefix}estop"
    topics.subscribe(node, BOOL, topic, partial(hear, topic), topics.BEST_EFFORT)
    topics.subscribe_with_history(node, BOOL, topic, partial(hear, topic))
    if not prefix:
        topics.subscribe(node, BOOL, CONSOLE_ESTOP, partial(hear, CONSOLE_ESTOP), topics.LATCHED)


class OperatorInputs:
    """Of teleop, the console and the gamepad, the one that drives is heard until it lets go.
    `prefix` is that of the robot's topics, and `requests` has what `start` and `stop` do."""

    def __init__(
        self,
        node: Node,
        prefix: str,
        gamepad: Gamepad | None,
        requests: Mapping[str, Callable[[], None]],
        patience: int = 1,
    ) -> None:
        self.on_news: Callable[[bool], None] = lambda is_idle: None
        """It is told whether the news is only a command to stand."""
        self._node, self._requests, self._said = node, requests, OperatorInput()
        self._driver, self._driven_at = _TELEOP, -math.inf
        self._estops: deque[bool] = deque()
        self._held: dict[str, bool] = {}
        listen_for_estops(node, prefix, self.hear_estop)
        on_teleop, on_console = (partial(self._on_twist, x) for x in (_TELEOP, CONSOLE_TELEOP))
        topics.CommandSubscription(node, prefix + _TELEOP, "auto", on_teleop, TWIST, patience)
        topics.subscribe(node, TWIST, prefix + CONSOLE_TELEOP, on_console, topics.BEST_EFFORT)
        topics.subscribe(node, STRING, f"{prefix}mark", lambda mark: self._mark(mark.data))
        topics.serve(node, f"{prefix}release", partial(self._release, CONSOLE_TELEOP), "released")
        if gamepad is not None:
            on_joy = partial(self._on_joy, gamepad)
            self._joy = topics.subscribe(node, JOY, prefix + _JOY, on_joy, topics.BEST_EFFORT)

    def take(self) -> OperatorInput:
        """What has come since the last time. Changes of the emergency stop come one by one."""
        said, self._said = self._said, OperatorInput()
        said.estop = self._estops.popleft() if self._estops else None
        return said

    def forget_teleop(self) -> None:
        self._said.teleop = None

    def hear_estop(self, topic: str, message: Message) -> None:
        """Each topic's must be let go."""
        self._held[topic] = message.data
        is_held = any(self._held.values())
        if not self._estops or self._estops[-1] != is_held:
            self._estops.append(is_held)
        self.on_news(False)

    def hear_stock_gamepad(self, command: Command | None) -> None:
        """A command that the base has had already, so it comes before any other operator's. None
        is a release."""
        if command is None and self._driver != _STOCK:
            return
        self._driver, self._driven_at = _STOCK, -math.inf if command is None else time.monotonic()
        said = self._said
        said.teleop, said.release, said.is_direct = command, command is None, True
        self.on_news(False)

    def _is_anothers(self, source: str) -> bool:
        return source != self._driver and time.monotonic() - self._driven_at < OPERATOR_TIMEOUT

    def _drive(self, source: str, command: Command) -> None:
        if self._is_anothers(source) or (command == STOP and source != self._driver):
            return
        # Only a teleop node sends zeros with nobody's hand on it.
        if command != STOP or source != _TELEOP:
            self._driver, self._driven_at = source, time.monotonic()
        self._said.teleop, self._said.is_direct = command, False
        self.on_news(command == STOP)

    def _mark(self, mark: str) -> None:
        self._said.mark = mark
        self.on_news(False)

    def _release(self, source: str) -> None:
        if self._is_anothers(source):
            raise AlightError(f"somebody is driving on {self._driver}")
        self._said.teleop, self._said.release, self._said.is_direct = None, True, False
        self.on_news(False)

    def _on_twist(self, source: str, message: Message) -> None:
        self._drive(source, messages.command_of(message))

    def _on_joy(self, gamepad: Gamepad, message: Message) -> None:
        try:
            teleop, request, mark = gamepad.hear(time.monotonic(), message.axes, message.buttons)
            if teleop is not None:
                self._drive(_JOY, teleop)
            if mark is not None:
                self._mark(mark)
            if request == "stop" or (request == "start" and not self._is_anothers(_JOY)):
                self._requests[request]()
            elif request == "release" and self._driver == _JOY:
                # An idle pad would speak for one that has dropped out.
                if self._node.count_publishers(self._joy.topic_name) > 1:
                    raise AlightError("it has several publishers, so hand back by start")
                self._release(_JOY)
        except AlightError as error:
            self._node.get_logger().warning(f"joy refused: {error}", throttle_duration_sec=5)
