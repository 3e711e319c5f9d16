"""One robot's commands, services and operator, at its pilot's end."""

import json
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from rclpy.node import Node
from std_srvs.srv import Trigger

from alight.core.messages import STRING, Message
from alight.core.topics import CMD_VEL, Topic
from alight.errors import AlightError
from alight.readings import STOP, Command
from alight.recording.steps import PROPOSED
from alight_policies.runtime.behaviour import Behaviour
from alight_policies.runtime.gamepad import Gamepad
from alight_ros import graph
from alight_ros.conflicts import PublisherConflictMonitor
from alight_ros.parameters import GAMEPAD_NEWS, PilotParameters
from alight_ros.ports.operator_inputs import OperatorInputs
from alight_ros.stock_gamepad import StockGamepad
from alight_ros.topics import BEST_EFFORT, Publisher, command_publisher, patience_for, subscribe


class RobotLink:
    """The first of the topics `commands` is the one that moves a real robot. It is kept from one
    while a simulator runs, and watched for other senders. `acts` has `start` and `stop`."""

    def __init__(
        self,
        node: Node,
        behaviour: Behaviour,
        robot: int,
        settings: PilotParameters,
        acts: Mapping[str, Callable[[], None]],
    ) -> None:
        self.robot, self._node, self._arbiter = robot, node, behaviour.arbiters[robot]
        self._topics = table = behaviour.topics
        prefix, patience = table.prefixes[robot], patience_for(len(table.names))
        gamepad = (
            None if settings.gamepad == "none" else Gamepad(settings.gamepad, behaviour.teleop)
        )
        self.inputs = OperatorInputs(node, prefix, gamepad, acts, patience)
        self._main, *others = table.commands
        self._name = name = table.path(self._main, robot)
        self.commands = command_publisher(node, table, name, settings.stamped, patience)
        self.proposals = command_publisher(
            node,
            table,
            name + PROPOSED,
            settings.stamped,
            patience * (1 if table.is_lone else 4),
        )
        self._others = {x: Publisher(node, x.type, table.path(x, robot)) for x in others}
        self._is_bypassed = False
        may_yield = table.is_lone and self._main is CMD_VEL and settings.pace != "lockstep"
        stock = self._find_stock_gamepad() if may_yield else None
        self.conflicts = PublisherConflictMonitor(node, self.commands, patience, stock)
        self.status = None if table.is_lone else Publisher(node, STRING, f"{prefix}status")
        self._clients = {x: node.create_client(Trigger, prefix + x) for x in table.pilots_services}

    @property
    def is_started(self) -> bool:
        return self._arbiter.is_started

    @property
    def has_services(self) -> bool:
        return all(client.service_is_ready() for client in self._clients.values())

    def check_start(self, is_heard: bool) -> None:
        """A call of a service would be lost, where a command is merely repeated."""
        if self._clients and not (is_heard and self.has_services):
            raise AlightError(
                f"{self._topics.names[self.robot] or 'it'} has no {self._topics.readings[-1].name} "
                f"or no {next(iter(self._clients))} service: start its plant"
            )
        if senders := self.conflicts.other_senders():
            raise AlightError(f"{', '.join(senders)} also sends {self._name}: stop it or remap it")

    def send(self, topic: Topic, value: Any, stamp: float) -> None:
        """Nothing while the robot's own gamepad drives the base, since the two would fight, but
        for one zero: a multiplexer may shut the gamepad out, and the base keep its last command."""
        if topic is not self._main:
            self._others[topic].publish(topic.fields(value, stamp))
            return
        was_bypassed = self._is_bypassed
        self._is_bypassed = self._arbiter.is_bypassed(time.monotonic())
        if not (was_bypassed and self._is_bypassed):
            value = STOP if self._is_bypassed else value
            self.commands.publish(value, stamp)
            self.conflicts.note_sent(value)

    def call(self, service: str) -> None:
        self._clients[service].call_async(Trigger.Request()).add_done_callback(self._hear_answer)

    def _find_stock_gamepad(self) -> StockGamepad:
        if graph.is_relayed(self._node):
            subscribe(self._node, STRING, GAMEPAD_NEWS, self._on_gamepad_news, BEST_EFFORT)
        return StockGamepad(
            self._node, self.commands.resolved_topic, self.inputs.hear_stock_gamepad
        )

    def _on_gamepad_news(self, message: Message) -> None:
        with suppress(ValueError, TypeError):  # Another node's topic of that name.
            values = json.loads(message.data)
            self.inputs.hear_stock_gamepad(None if values is None else Command(*map(float, values)))

    def _hear_answer(self, future: Any) -> None:
        if (answer := future.result()) is not None and not answer.success:
            self._node.get_logger().warning(f"the plant refused: {answer.message}")
