"""The guard on a robot's own computer: it stops the robot when the link to it is lost."""

import math
import time
from contextlib import ExitStack
from typing import Any

from rclpy.node import Node

from alight.core import messages
from alight.core.messages import STRING, Message
from alight.plant import COMMAND_TIMEOUT
from alight.readings import STOP
from alight_ros import topics
from alight_ros.conflicts import SETTLING_SECONDS, PublisherConflictMonitor
from alight_ros.parameters import OBJECTION, RELAY, RELAYED, RelayParameters
from alight_ros.running import read_parameters, run_nodes
from alight_ros.topics import BEST_EFFORT, stamp_now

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
        self._conflicts = PublisherConflictMonitor(self, self._cmd_vel)
        self._cmd_vel.before_switch.append(self._stop_listening)
        if parameters.relays:
            topics.CommandSubscription(self, RELAYED, "auto", self._relay)
            self._objection = topics.Publisher(self, STRING, OBJECTION)
            topics.every(self, 0.05, self._object)
        topics.every(self, 0.02, self._watch)
        stack.callback(self._leave_stopped)

    def _relay(self, message: Message) -> None:
        if time.monotonic() < self._relays_from:
            return
        command = messages.command_of(message)
        self._notice(message)
        # Stamped by the robot's clock: a base may drop commands whose stamps look old.
        self._cmd_vel.publish(sent := command if command.is_finite else STOP, stamp_now(self))
        self._conflicts.note_sent(sent)

    def _object(self) -> None:
        """A pilot that sends through this node cannot see who else sends to the base."""
        if (interference := self._conflicts.interference()) and self.count_publishers(RELAYED):
            self._objection.publish({"data": interference})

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
            self._cmd_vel.publish(STOP, stamp_now(self))

    def _leave_stopped(self) -> None:
        if time.monotonic() - self._driven_at < COMMAND_TIMEOUT + _SECONDS_OF_ZEROS:
            self._cmd_vel.send_last_stop()


def main() -> None:
    run_nodes(lambda stack: [RelayNode(stack)])


if __name__ == "__main__":
    main()
