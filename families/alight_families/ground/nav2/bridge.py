"""Between the servers' thread and the pilot's, which alone may change what the pilot does."""

import math
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node

from alight.core import messages
from alight.core.messages import Fields, Message
from alight.geometry import quaternion_of
from alight_families.ground.nav2.action import Action, Outcome, Placer
from alight_families.ground.nav2.dispatcher import Client, Dispatcher
from alight_policies.runtime.nav.behaviour import NavBehaviour
from alight_ros.gate import is_in_a_simulation
from alight_ros.topics import stamp_now

_LEAST_BETWEEN_FEEDBACK = 0.05  # Seconds. In lockstep, steps come much faster.
_ENDED = Outcome("other", "the pilot has ended")


class Bridge:
    """`name_of` gives what the robot calls map or odom. `tend` and `close` are for the pilot's
    thread, and the rest for either."""

    def __init__(
        self,
        node: Node,
        behaviour: NavBehaviour,
        dispatcher: Dispatcher,
        place: Placer,
        name_of: Callable[[str], str],
    ) -> None:
        self._dispatcher = dispatcher
        self._node, self._behaviour, self._place, self._name_of = node, behaviour, place, name_of
        self._localiser, self._log = behaviour.sensors.localiser, node.get_logger()
        self._chores: deque[Callable[[], None]] = deque()
        self._reported_at = -math.inf

    @property
    def is_localised(self) -> bool:
        return self._localiser.is_localised

    def pose(self) -> Fields:
        """The robot's, as a PoseStamped."""
        (x, y, yaw), frame = self._localiser.pose, self._name_of(self._localiser.frame)
        position, orientation = map(messages.vector_fields, [(x, y, 0.0), quaternion_of(yaw)])
        header = messages.header(stamp_now(self._node), frame)
        return {"header": header, "pose": {"position": position, "orientation": orientation}}

    def action_for(self, kind: type[Action], interface: Any, request: Message) -> Action:
        return kind(interface, request, self._behaviour, self._place)

    def take(self, action: Action, client: Client) -> None:
        self._hand_over(partial(self._take, action, client))

    def cancel(self, action: Action, reason: str) -> None:
        self._hand_over(partial(self._dispatcher.cancel, action, Outcome("cancelled", reason)))

    def clear_costmap(self) -> None:
        self._hand_over(lambda: self._behaviour.navigator.costmap.sensed.clear())

    def tend(self) -> None:
        """Sends the result or the feedback that is due."""
        self._dispatcher.advance()
        if self._dispatcher.action is None or self._localiser.odometry is None:
            return
        if (now := time.monotonic()) - self._reported_at > _LEAST_BETWEEN_FEEDBACK:
            self._reported_at = now
            self._dispatcher.report(self.pose(), stamp_now(self._node))

    def close(self) -> None:
        self._do_chores()
        if self._dispatcher.action is not None:
            self._dispatcher.cancel(self._dispatcher.action, _ENDED)

    def _hand_over(self, chore: Callable[[], None]) -> None:
        self._chores.append(chore)  # Humble's executor would run the newest task first.
        self._node.executor.create_task(self._do_chores)

    def _do_chores(self) -> None:
        while self._chores:
            self._chores.popleft()()

    def _take(self, action: Action, client: Client) -> None:
        def send_result(outcome: Outcome, fields: Fields) -> None:
            if not outcome.is_success and outcome.cause != "cancelled":  # Humble's has no reason.
                self._log.warning(f"{action.name} aborted: {outcome.reason}")
            client.send_result(outcome, fields)

        self._remark_on(action)
        self._dispatcher.take(
            action, Client(client.send_feedback, send_result), stamp_now(self._node)
        )

    def _remark_on(self, action: Action) -> None:
        if is_in_a_simulation():  # It cannot see a robot on another host, and a client may.
            self._log.warning(
                f"a simulated robot takes this goal of {action.name}. If it is meant for a real "
                "one, end the simulation or give it a namespace",
                throttle_duration_sec=60,
            )
        if not self._behaviour.arbiters[0].is_started:
            self._log.warning(f"{action.name} waits for start", throttle_duration_sec=10)
        if action.behavior_tree:
            self._log.warning(f"{action.name} ignores its behavior_tree", once=True)
