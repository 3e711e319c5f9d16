"""The scripted operator, on the topics that a person would use."""

import json
import math
from collections.abc import Sequence
from typing import Any

from rclpy.node import Node
from std_srvs.srv import Trigger

from alight.core.messages import STRING, Message
from alight.loop import Reaction
from alight_ros.topics import CommandPublisher, Publisher, subscribe

_PERIOD = 0.1


class OperatorNode(Node):
    """It lives in the plant's process and speaks just before each step's readings go out, so that
    it keeps up at any pace. `prefixes` are those of the robots' topics."""

    def __init__(self, namespace: str, prefixes: Sequence[str], react: Reaction) -> None:
        super().__init__("scripted_operator", namespace=namespace, use_global_arguments=False)
        self._react, self._reacted_at = react, -math.inf
        self._status: dict[str, Any] | None = None
        self._teleops = [CommandPublisher(self, f"{x}cmd_vel_teleop", False) for x in prefixes]
        self._marks = [Publisher(self, STRING, f"{x}mark") for x in prefixes]
        self._starts = [self.create_client(Trigger, f"{x}start") for x in prefixes]
        subscribe(self, STRING, "status", self._on_status)

    def react(self, simulator: Any) -> None:
        now = simulator.time
        if self._status is None or now - self._reacted_at < _PERIOD - 1e-6:
            return
        self._reacted_at = now
        for robot, said in self._react(now, simulator.truth(), self._status).items():
            if said.teleop is not None:
                self._teleops[robot].publish(said.teleop, now)
            if said.mark is not None:
                self._marks[robot].publish({"data": said.mark})
            if said.release and self._starts[robot].service_is_ready():
                self._starts[robot].call_async(Trigger.Request())

    def _on_status(self, message: Message) -> None:
        self._status = json.loads(message.data)
