"""The scripted operator, on the topics that a person would use."""

import json
import math
from typing import Any

from rclpy.node import Node
from std_srvs.srv import Trigger

from alight.messages import STRING, Message
from alight.plant import PlantSetup, Simulator
from alight_ros.topics import CommandPublisher, Publisher, subscribe
from alight_sim.scripted_operator import ScriptedOperator

_PERIOD = 0.1


class OperatorNode(Node):
    """It lives in the plant's process and speaks just before each step's readings go out, so that
    it keeps up at any pace."""

    def __init__(self, namespace: str, simulator: Simulator, setup: PlantSetup) -> None:
        super().__init__("scripted_operator", namespace=namespace, use_global_arguments=False)
        self._simulator, self._operator = simulator, ScriptedOperator(setup.world, setup.robot)
        self._status: dict[str, Any] | None = None
        self._reacted_at = -math.inf
        self._teleop = CommandPublisher(self, "cmd_vel_teleop", stamped=False)
        self._mark = Publisher(self, STRING, "mark")
        self._start = self.create_client(Trigger, "start")
        subscribe(self, STRING, "status", self._on_status)

    def react(self) -> None:
        now = self._simulator.time
        if self._status is None or now - self._reacted_at < _PERIOD - 1e-6:
            return
        self._reacted_at = now
        said = self._operator.react(self._simulator.truth()[0], self._status)
        if said.teleop is not None:
            self._teleop.publish(said.teleop, now)
        if said.mark is not None:
            self._mark.publish({"data": said.mark})
        if said.release and self._start.service_is_ready():
            self._start.call_async(Trigger.Request())

    def _on_status(self, message: Message) -> None:
        self._status = json.loads(message.data)
