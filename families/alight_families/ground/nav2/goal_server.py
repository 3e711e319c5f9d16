"""The server of one action. It only passes goals to the pilot's thread, and results back."""

import math
import time
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.node import Node
from rclpy.task import Future

from alight.core.messages import Fields, Message
from alight_families.ground.nav2.action import Action, Outcome
from alight_families.ground.nav2.bridge import Bridge
from alight_families.ground.nav2.dispatcher import Client
from alight_ros.conversion import fill, message_class

_DELIVERY_SECONDS = 0.1
_RESULTS_KEPT = {"follow_path": 10}
"""Seconds, where not Nav2's 900. A goal is kept as long, and a long path comes each second."""


def interface_of(kind: type[Action]) -> Any:
    return message_class(f"nav2_msgs/action/{kind.__name__}")


class GoalServer:
    def __init__(self, node: Node, kind: type[Action], bridge: Bridge) -> None:
        self._kind, self._interface = kind, interface_of(kind)
        self._executor, self._bridge = node.executor, bridge
        self._open: dict[bytes, tuple[Action, Future]] = {}
        self._ended_at = -math.inf
        self._server = ActionServer(
            node,
            self._interface,
            kind.name,
            self._await_result,
            handle_accepted_callback=self._on_goal,
            cancel_callback=self._on_cancel,
            result_timeout=_RESULTS_KEPT.get(kind.name, 900),
        )

    def wind_up(self, reason: str) -> bool:
        """Ends its goals. Returns whether their clients have been told, so that it may go."""
        for action, _ in self._open.values():
            self._bridge.cancel(action, reason)
        return not self._open and time.monotonic() - self._ended_at > _DELIVERY_SECONDS

    def destroy(self) -> None:
        self._server.destroy()

    def _on_goal(self, handle: Any) -> None:
        action = self._bridge.action_for(self._kind, self._interface, handle.request)
        ended = Future(executor=self._executor)
        self._open[bytes(handle.goal_id.uuid)] = action, ended

        def send_feedback(fields: Fields) -> None:
            handle.publish_feedback(fill(self._interface.Feedback(), fields))

        def send_result(outcome: Outcome, fields: Fields) -> None:
            ended.set_result((outcome, fields))
            self._executor.wake()

        handle.execute()
        self._bridge.take(action, Client(send_feedback, send_result))

    def _on_cancel(self, handle: Any) -> Any:
        if (goal := self._open.get(bytes(handle.goal_id.uuid))) is None:
            return CancelResponse.REJECT
        self._bridge.cancel(goal[0], "goal cancelled")
        return CancelResponse.ACCEPT

    async def _await_result(self, handle: Any) -> Message:
        key = bytes(handle.goal_id.uuid)
        outcome, fields = await self._open[key][1]
        del self._open[key]
        self._ended_at = time.monotonic()
        if outcome.is_success:
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        return fill(self._interface.Result(), fields)
