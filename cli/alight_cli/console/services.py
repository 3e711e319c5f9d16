"""The services that the console calls, and its emergency stop."""

import posixpath
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from typing import Any

from rclpy.node import Node
from std_srvs.srv import Trigger

from alight.core.messages import BOOL
from alight_ros import topics
from alight_ros.parameters import CONSOLE_ESTOP

_MOST_UNANSWERED = 40


class RosServices:
    def __init__(self, node: Node, names: Sequence[str], can_cut: bool) -> None:
        services = ("start", "stop", "release", *["emergency"] * can_cut)
        wanted = {("", "start"), *((name, each) for name in names for each in services)}
        self._clients = {key: node.create_client(Trigger, posixpath.join(*key)) for key in wanted}
        self._calls: dict[tuple[str, str], deque[Any]] = defaultdict(deque)
        # Latched, for a pilot that comes or restarts later.
        self._estop = topics.Publisher(node, BOOL, CONSOLE_ESTOP, topics.LATCHED)

    def call(self, robot: str, service: str, on_answer: Callable[[bool, str], None]) -> bool:
        def hear(call: Any) -> None:
            if (answer := call.result()) is not None:
                on_answer(answer.success, answer.message)

        # A request that waited for its pilot would be obeyed when nobody expects it.
        client, calls = self._clients.get((robot, service)), self._calls[robot, service]
        if client is None or not client.service_is_ready():
            return False
        calls.append(client.call_async(Trigger.Request()))
        calls[-1].add_done_callback(hear)
        if len(calls) > _MOST_UNANSWERED and not (oldest := calls.popleft()).done():
            client.remove_pending_request(oldest)
        return True

    def set_estop(self, is_held: bool) -> None:
        self._estop.publish({"data": is_held})
