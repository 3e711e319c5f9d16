"""The guard on a robot's own computer: it stops the robot when the link to it is lost."""

import json
import math
import time
from contextlib import ExitStack
from typing import Any

from rclpy.node import Node

from alight.core import messages
from alight.core.messages import STRING, Message
from alight.core.topics import CMD_VEL
from alight.plant import COMMAND_TIMEOUT
from alight.readings import STOP, Command
from alight_ros import graph, topics
from alight_ros.base_clock import BaseClock
from alight_ros.conflicts import SETTLING_SECONDS, PublisherConflictMonitor
from alight_ros.lookalikes import advice, namings
from alight_ros.parameters import GAMEPAD_NEWS, OBJECTION, RELAY, RELAYED, RelayParameters
from alight_ros.running import read_parameters, run_nodes
from alight_ros.stock_gamepad import StockGamepad
from alight_ros.topics import BEST_EFFORT

_SECONDS_OF_ZEROS = 1.0


class RelayNode(Node):
    """It also watches commands that others send to `cmd_vel` directly. Relayed ones are safer: they
    are heard best-effort, so that a link which returns brings no backlog. A second one that
    only watches stands behind the first."""

    def __init__(self, stack: ExitStack) -> None:
        super().__init__(RELAY)
        parameters = read_parameters(self, RelayParameters)
        self._cmd_vel = topics.CommandPublisher(self, "cmd_vel", parameters.stamped)
        self._driven_at = -math.inf
        # Until the backstop has discovered this node, nothing would stop what it sets going.
        self._relays_from = time.monotonic() + SETTLING_SECONDS
        self._direct: Any = None
        self._news = topics.Publisher(self, STRING, GAMEPAD_NEWS) if parameters.relays else None
        self._gamepad = StockGamepad(self, self._cmd_vel.resolved_topic, self._tell_of_gamepad)
        self._conflicts = PublisherConflictMonitor(self, self._cmd_vel, gamepad=self._gamepad)
        self._cmd_vel.before_switch.append(self._stop_listening)
        self._base_clock = BaseClock.of_odometry(self) if parameters.relays else BaseClock()
        self._hint, self._has_base = "", False
        if parameters.relays:
            topics.every(self, 1.0, self._look_for_base)
            topics.CommandSubscription(self, RELAYED, "auto", self._relay)
            self._objection = topics.Publisher(self, STRING, OBJECTION)
            topics.every(self, 0.05, self._object)
        topics.every(self, 0.02, self._watch)
        stack.callback(self._leave_stopped)

    def _relay(self, message: Message) -> None:
        if time.monotonic() < self._relays_from or self._gamepad.is_driving:
            return
        command = messages.command_of(message)
        self._notice(message)
        sent = command if command.is_finite else STOP
        self._cmd_vel.publish(sent, self._base_clock.now())
        self._conflicts.note_sent(sent)

    def _object(self) -> None:
        """A pilot that sends through this node cannot see the base, or who else sends to it."""
        objection = self._conflicts.interference() or self._hint
        if objection and graph.count_publishers(self, RELAYED):
            self._objection.publish({"data": objection})

    def _tell_of_gamepad(self, command: Command | None) -> None:
        if self._news is not None:
            self._news.publish({"data": json.dumps(command)})

    def _look_for_base(self) -> None:
        if self._has_base or time.monotonic() < self._relays_from:
            return
        topic, namespace = self._cmd_vel.resolved_topic, self.get_namespace()
        offers = graph.offers(self, (), [CMD_VEL])
        self._has_base = topic in offers[CMD_VEL.name]
        cure = advice(namings(offers, {CMD_VEL.name: topic}, namespace), namespace)
        self._hint = cure and f"no base takes {topic}: {cure} to `alight up guard`"
        if self._hint:
            self.get_logger().warning(self._hint, throttle_duration_sec=30)

    def _notice(self, message: Message) -> None:
        """Its own zeros come back too, so a zero says nothing of the sender."""
        if messages.command_of(message) != STOP:
            self._driven_at = time.monotonic()

    def _stop_listening(self) -> None:
        if self._direct is not None:
            self.destroy_subscription(self._direct)
            self._direct = None

    def _watch(self) -> None:
        if self._direct is None:
            type_name = self._cmd_vel.type_name
            self._direct = topics.subscribe(self, type_name, "cmd_vel", self._notice, BEST_EFFORT)
        if 0 < time.monotonic() - self._driven_at - COMMAND_TIMEOUT < _SECONDS_OF_ZEROS:
            self._cmd_vel.publish(STOP, self._base_clock.now())

    def _leave_stopped(self) -> None:
        if time.monotonic() - self._driven_at < COMMAND_TIMEOUT + _SECONDS_OF_ZEROS:
            self._cmd_vel.send_last_stop(self._base_clock.now())


def main() -> None:
    run_nodes(lambda stack: [RelayNode(stack)])


if __name__ == "__main__":
    main()
