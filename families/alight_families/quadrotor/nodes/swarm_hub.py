"""The node that gives a swarm with a pilot for each drone the `start`, `stop` and `status` of a
swarm with one. No drone needs it to fly, and `estop` does not pass through it."""

import json
import time
from contextlib import suppress
from functools import partial
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from std_srvs.srv import Trigger

from alight.core.messages import STRING, Message
from alight.core.status import INCUMBENT, Status, read_status, write_status
from alight.flight.plant import drone_names
from alight_families.quadrotor.parameters import SwarmHubParameters
from alight_ros import topics
from alight_ros.running import read_parameters, run_nodes

_STATUS_SECONDS, _SILENT_AFTER, _PATIENCE = 0.1, 2.0, 2.0
_SILENT = Status("stopped", "its pilot is silent", started=False)


class SwarmHub(Node):
    def __init__(self) -> None:
        super().__init__("hub")
        self._names = drone_names(read_parameters(self, SwarmHubParameters).drones)
        self._heard: dict[str, tuple[float, Status]] = {}
        self._policy: dict[str, Any] = {}
        self._awaited: list[tuple[float, list[Any], Any]] = []
        self._relays: dict[str, list[Any]] = {}
        self._status = topics.Publisher(self, STRING, "status")
        for name in self._names:
            topics.subscribe(self, STRING, f"{name}/status", partial(self._on_status, name))
        for service, done in (("start", "started"), ("stop", "landing")):
            self._relay(service, done)
        topics.every(self, _STATUS_SECONDS, self._on_timer)

    def _relay(self, service: str, done: str) -> None:
        clients = [self.create_client(Trigger, f"{name}/{service}") for name in self._names]
        self._relays[service] = clients

        async def answer(request: Any, response: Any) -> Any:
            flying = {name for name, (_, status) in self._heard.items() if status.started}
            calls, all_in = [client.call_async(request) for client in clients], Future()
            self._awaited.append((time.monotonic() + _PATIENCE, calls, all_in))
            await all_in
            refusals = [
                f"{name}: {call.result().message if call.done() else _SILENT.reason}"
                for name, call in zip(self._names, calls, strict=True)
                if not (call.done() and call.result().success)
            ]
            if refusals and service == "start":  # As with one pilot, all start or none does.
                for name, client in zip(self._names, self._relays["stop"], strict=True):
                    if name not in flying:
                        client.call_async(request)
            response.success, response.message = not refusals, "; ".join(refusals) or done
            return response

        # A `stop` must not wait for a `start` that is still being answered.
        self.create_service(Trigger, service, answer, callback_group=ReentrantCallbackGroup())

    def _on_status(self, name: str, message: Message) -> None:
        with suppress(ValueError, KeyError, TypeError, AttributeError):  # It is not a pilot's.
            document = json.loads(message.data)
            self._policy, status = dict(document.pop(INCUMBENT)), read_status(document)[""]
            self._heard[name] = time.monotonic(), status
            if status.event:  # The next status no longer tells of it.
                self._report()
                status.event = None

    def _on_timer(self) -> None:
        for deadline, calls, all_in in self._awaited:
            if time.monotonic() > deadline or all(call.done() for call in calls):
                all_in.set_result(None)
        self._awaited = [each for each in self._awaited if not each[2].done()]
        if self._heard:
            self._report()

    def _report(self) -> None:
        since = time.monotonic() - _SILENT_AFTER
        recent = {name: status for name, (at, status) in self._heard.items() if at > since}
        drones = {name: recent.get(name, _SILENT) for name in self._names}
        self._status.publish_json(write_status(drones, self._policy))


def main() -> None:
    run_nodes(lambda stack: [SwarmHub()])


if __name__ == "__main__":
    main()
