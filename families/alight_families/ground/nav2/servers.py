"""Nav2's servers, for as long as no other node has them."""

import threading
import time
from concurrent.futures import Future as Job
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.task import Future
from rclpy.type_support import check_for_type_support

from alight.core.messages import READING_TYPES, Message
from alight_families.ground.nav2.action import known_to
from alight_families.ground.nav2.actions import ACTIONS
from alight_families.ground.nav2.bridge import Bridge
from alight_families.ground.nav2.goal_server import GoalServer, interface_of
from alight_families.ground.nav2.roles import ANSWERS, CLEAR, LOCALISER, Role, vacant_roles
from alight_ros import topics
from alight_ros.conversion import fill, message_class
from alight_ros.gate import is_in_a_simulation
from alight_ros.side_node import side_node

_LOOK_SECONDS, _DISCOVERY_SECONDS, _WINDING_UP_SECONDS = 0.5, 0.9, 1.0


class Servers:
    """They have a node and a thread of their own, which sleeps while no client calls. On the
    pilot's executor, each of their entities would cost time before every scan."""

    def __init__(self, pilot: Node, stack: ExitStack, choice: str, bridge: Bridge) -> None:
        self.held: dict[Role, tuple[list[GoalServer], ExitStack]] = {}
        self._choice, self._bridge, self._log = choice, bridge, pilot.get_logger()
        for interface in (*map(interface_of, ACTIONS), *map(message_class, ANSWERS)):
            check_for_type_support(interface)  # Loading it later would hold up control.
        self._node = side_node(stack, f"{pilot.get_name()}_actions", pilot.get_namespace())
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self._node)
        self._vacant_since: dict[Role, float] = {}
        self._announced: list[str] | None = None
        self._stopping, self._thread = threading.Event(), stack.enter_context(ThreadPoolExecutor(1))
        self._job: Job[None] | None = None
        topics.every(self._node, _LOOK_SECONDS, self._look)
        topics.every(pilot, _LOOK_SECONDS, self._keep_running)
        stack.callback(self._close)

    def _keep_running(self) -> None:
        """Starts the thread once the pilot spins. It raises what has ended the thread, since a
        robot must not drive on while its goal cannot be cancelled."""
        if self._job is None:
            self._job = self._thread.submit(self._spin)
        elif self._job.done():
            self._job.result()

    def _spin(self) -> None:
        while not self._stopping.is_set():
            self._executor.spin_once(timeout_sec=_LOOK_SECONDS)
        deadline = time.monotonic() + _WINDING_UP_SECONDS
        while time.monotonic() < deadline and self.held:
            for role in list(self.held):
                self._leave(role)
            self._executor.spin_once(timeout_sec=0.02)

    def _close(self) -> None:
        self._bridge.close()
        self._stopping.set()
        self._executor.wake()

    def _vacant(self) -> set[Role]:
        return vacant_roles(self._node, self._choice, is_in_a_simulation(), self.held)

    def _look(self) -> None:
        if self._stopping.is_set():
            return
        now, vacant = time.monotonic(), self._vacant()
        self._vacant_since = {role: self._vacant_since.get(role, now) for role in vacant}
        for role in self.held.keys() - vacant:
            self._leave(role)
        for role in vacant - self.held.keys():
            if now - self._vacant_since[role] >= _DISCOVERY_SECONDS:
                self._stand_in(role)
        if self.held.keys() == vacant:
            self._announce()

    def _announce(self) -> None:
        names = sorted(action.name for role in self.held for action in role.actions)
        if names != self._announced:
            self._announced = names
            self._log.info(f"serving {', '.join(names) or 'no action, since other nodes do'}")

    def _stand_in(self, role: Role) -> None:
        node, entities = self._node, ExitStack()
        servers = [GoalServer(node, action, self._bridge) for action in role.actions]
        for server in servers:
            entities.callback(server.destroy)
        if role.service is not None:
            name, type_name = role.service
            answer, group = partial(self._answer, role, type_name), ReentrantCallbackGroup()
            service = node.create_service(
                message_class(type_name), name, answer, callback_group=group
            )
            entities.callback(node.destroy_service, service)
        if role == LOCALISER:
            self._echo_initial_poses(entities)
        self.held[role] = servers, entities

    def _leave(self, role: Role) -> None:
        """Call it until the role is no longer held: its clients must get their results first."""
        servers, entities = self.held[role]
        may_go = [server.wind_up(f"another {role.node} has come") for server in servers]
        if all(may_go):
            entities.close()
            del self.held[role]

    async def _answer(self, role: Role, type_name: str, _: Message, response: Message) -> Message:
        if role not in self._vacant():
            await Future()  # Nav2's bringup would fail on an answer that is not its own node's.
        if type_name == CLEAR:
            self._bridge.clear_costmap()
        return fill(response, known_to(response, ANSWERS[type_name]))

    def _echo_initial_poses(self, entities: ExitStack) -> None:
        """A simulator knows where its robot is. Programs wait for AMCL to say so."""
        node, type_name = self._node, READING_TYPES["pose"]
        publisher = topics.Publisher(node, type_name, "amcl_pose", topics.LATCHED)

        def answer(_: Message) -> None:
            if self._bridge.is_localised:
                pose = self._bridge.pose()
                publisher.publish(pose | {"pose": {"pose": pose["pose"]}})

        subscription = topics.subscribe(node, type_name, "initialpose", answer)
        entities.callback(node.destroy_publisher, publisher.handle)
        entities.callback(node.destroy_subscription, subscription)
