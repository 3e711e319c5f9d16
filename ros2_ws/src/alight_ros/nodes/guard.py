"""Stops a robot whose pilot has died. Many bases drive on with their last command for ever."""

import json
import math
import time
from contextlib import ExitStack

from rclpy.node import Node

from alight.core.messages import BOOL, STRING, Message
from alight.plant import COMMAND_TIMEOUT
from alight.readings import STOP
from alight_ros.graph import guard_cure, is_relayed
from alight_ros.parameters import GUARD, GUARDED, GuardParameters
from alight_ros.running import read_parameters, run_nodes
from alight_ros.topics import UNSTAMPED, CommandPublisher, Publisher, every, subscribe

_SECONDS_OF_ZEROS = 1.0
_LIMITS = (
    "guard:=local stops the robot if the pilot dies or hangs. It cannot stop it if the network "
    "(Wi-Fi) drops, if this computer fails, or if the robot's own driver dies: a base with no "
    "timeout then drives on. Unless the base is on this computer"
)


class GuardNode(Node):
    """Listens to the pilot's `status`, and sends no command unless a started pilot falls silent.
    DDS may connect a new pilot to the base seconds before it does to this node, so the pilot waits
    for its answer. Its zeros have no stamp, and so depend on no clock."""

    def __init__(self, stack: ExitStack) -> None:
        super().__init__(GUARD)
        parameters = read_parameters(self, GuardParameters)
        self._cmd_vel = CommandPublisher(self, "cmd_vel", parameters.stamped)
        self._driven_at, self._answer = -math.inf, Publisher(self, BOOL, GUARDED)
        if not is_relayed(self):
            cure = guard_cure(self, self._cmd_vel.resolved_topic)
            self.get_logger().warning(f"{_LIMITS}, {cure}")
        subscribe(self, STRING, "status", self._on_status)
        every(self, 0.05, self._watch)
        stack.callback(self._leave_stopped)

    def _on_status(self, message: Message) -> None:
        try:
            self._driven_at = time.monotonic() if json.loads(message.data)["started"] else -math.inf
        except (ValueError, KeyError, TypeError):
            return  # Another node's topic of that name.
        self._answer.publish({"data": self._cmd_vel.is_heard})

    def _watch(self) -> None:
        if 0 < time.monotonic() - self._driven_at - COMMAND_TIMEOUT < _SECONDS_OF_ZEROS:
            self._cmd_vel.publish(STOP, UNSTAMPED)

    def _leave_stopped(self) -> None:
        if math.isfinite(self._driven_at):
            self._cmd_vel.send_last_stop()


def main() -> None:
    run_nodes(lambda stack: [GuardNode(stack)])


if __name__ == "__main__":
    main()
