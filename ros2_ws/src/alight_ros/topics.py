"""Publishers and subscriptions that fit themselves to the other end.

ROS 2 connects two ends only if their types and qualities of service agree, and says nothing
when they do not: the robot just stands.
"""

import json
import math
import posixpath
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from rclpy.clock import Clock, ClockType
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_srvs.srv import Trigger

from alight.core import messages
from alight.core.messages import TWIST, TWIST_STAMPED, Fields, Message
from alight.core.topics import CMD_VEL, Topic, TopicMap
from alight.errors import AlightError
from alight.readings import STOP, Command
from alight_ros.conversion import fill, message_class, to_message
from alight_ros.gate import Gate
from alight_ros.graph import identity, owner, publishers_of
from alight_ros.parameters import DIVERTED, Stamped

RELIABLE = QoSProfile(depth=10)
BEST_EFFORT = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
"""A subscription with it hears both kinds of publisher."""
NEWEST_ONLY = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
UNSTAMPED = 0.0
"""ros2_control and Nav2 take a command with this stamp for one of the moment that it arrives."""

_GRAPH_POLL_SECONDS = 0.1
_MOVING = "cmd_vel", "cmd_vel_teleop"
Callback = Callable[[Message], object]
End = TypeVar("End")


def every(node: Node, seconds: float, callback: Callable[[], None]) -> None:
    """By the monotonic clock, which runs even when simulated time does not."""
    node.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def stamp_now(node: Node) -> float:
    """In seconds by the node's clock, which may be a simulator's."""
    return float(node.get_clock().now().nanoseconds / 1e9)


def patience_for(robots: int) -> int:
    """How many times less often to look at the graph, in a node with the topics of many robots."""
    return math.ceil(robots / 2)


def serve(node: Node, service: str, act: Callable[[], None], done: str) -> None:
    """A Trigger service, whose answer is `done` or the AlightError that `act` raises."""

    def answer(_: Any, response: Any) -> Any:
        try:
            act()
            response.success, response.message = True, done
        except AlightError as error:
            response.success, response.message = False, str(error)
        return response

    node.create_service(Trigger, service, answer)


def subscribe(
    node: Node, type_name: str, topic: str, callback: Callback, qos: Any = RELIABLE
) -> Any:
    return node.create_subscription(message_class(type_name), topic, callback, qos)


class Publisher:
    def __init__(self, node: Node, type_name: str, topic: str, qos: Any = RELIABLE) -> None:
        self.type_name = type_name
        self.handle = node.create_publisher(message_class(type_name), topic, qos)
        self._last = message_class(type_name)()

    @property
    def is_heard(self) -> bool:
        return bool(self.handle.get_subscription_count())

    def publish(self, fields: Fields) -> None:
        self.handle.publish(to_message(self.type_name, fields))

    def publish_again(self, fields: Fields) -> None:
        """Sooner, for fields that are the same ones each time: it fills in the last message."""
        self.handle.publish(fill(self._last, fields))

    def publish_json(self, document: dict[str, Any]) -> None:
        self.publish({"data": json.dumps(document)})


def subscribe_with_history(
    node: Node, type_name: str, topic: str, callback: Callback, qos: Any = RELIABLE
) -> None:
    """Also gets what a latching publisher, such as a map server, sent before this node began."""
    subscribe(node, type_name, topic, callback, qos)
    latched: list[Any] = []

    def look() -> None:
        senders = [] if latched else publishers_of(node, topic)
        if any(each.qos_profile.durability == LATCHED.durability for each in senders):
            latched.append(subscribe(node, type_name, topic, callback, LATCHED))

    every(node, 5 * _GRAPH_POLL_SECONDS, look)


def listen(node: Node, topic: Topic, name: str, callback: Callback, qos: Any = RELIABLE) -> None:
    """To one of a family's topics, under that name."""
    subscribe_to = subscribe_with_history if topic.is_latched else subscribe
    subscribe_to(node, topic.type, name, callback, qos)


def _type_for(stamped: Stamped) -> str:
    return TWIST if stamped is False else TWIST_STAMPED


def _type_to_switch_to(current: str, endpoints: list[Any]) -> str | None:
    wanted = {each.topic_type for each in endpoints} & {TWIST, TWIST_STAMPED}
    return wanted.pop() if wanted and current not in wanted else None


def _remade(make: Callable[[], End]) -> End | None:
    """A topic's end under a new type. None while the old one lingers: the executor for many topics
    lets go of it only after the callback that destroyed it."""
    try:
        return make()
    except rclpy_implementation.RCLError:
        return None


class CommandPublisher:
    """Twist or TwistStamped; with "auto", the type that the subscribers have. What would move a
    robot passes a gate, so that a real one never gets what is meant for a simulator."""

    def __init__(self, node: Node, topic: str, stamped: Stamped, patience: int = 1) -> None:
        self._node, self.topic = node, topic
        self.type_name = _type_for(stamped)
        self._publisher: Publisher | None = Publisher(node, self.type_name, topic)
        self.resolved_topic: str = self._publisher.handle.topic_name
        self.before_switch: list[Callable[[], None]] = []
        """A node cannot hold one topic under two types, so its other ends must go first."""
        name = posixpath.basename(topic)
        self._prefix, self._adapts = topic.removesuffix(name), stamped == "auto"
        self.gate = Gate(node, self._prefix, topic) if name in _MOVING else None
        self._can_divert, self._has_set_moving = name == "cmd_vel", False
        self._diversion: Publisher | None = None
        self._tend_gate()
        if self._adapts or self.gate:
            every(node, patience * _GRAPH_POLL_SECONDS, self._look)

    @property
    def is_switching(self) -> bool:
        return self._publisher is None

    @property
    def is_heard(self) -> bool:
        return self._publisher is not None and self._publisher.is_heard

    def publish(self, command: Command, stamp: float) -> None:
        if self._publisher is None:
            return
        gate = self.gate
        if gate is not None and gate.is_in_force and not gate.is_open(self._publisher.handle):
            command = STOP if gate.conflict else command
            if self._has_set_moving:  # A base may have had that command before it showed itself.
                command = STOP
            elif gate.belongs_to_simulation or command != STOP:
                if self._diversion is not None:
                    self._diversion.publish_again(messages.stamped_twist_fields(command, stamp))
                return
        if self.type_name == TWIST:
            self._publisher.publish_again(messages.twist_fields(command))
        else:
            self._publisher.publish_again(messages.stamped_twist_fields(command, stamp))
        self._has_set_moving = command != STOP

    def fingerprint(self, command: Command) -> Any:
        """What `fingerprint_of` gives for the message of that command."""
        return command

    def fingerprint_of(self, message: Message) -> Any:
        return messages.command_of(message)

    def send_last_stop(self, stamp: float = UNSTAMPED) -> None:
        self.publish(STOP, stamp)
        time.sleep(0.05)  # For DDS to deliver it before the process ends.

    def _look(self) -> None:
        self._tend_gate()
        if self._adapts:
            self._adapt()

    def _tend_gate(self) -> None:
        if self.gate is not None:
            self.gate.look()
            if self.gate.is_in_force and self._can_divert and self._diversion is None:
                diverted = f"{self._prefix}{DIVERTED}cmd_vel"
                self._diversion = Publisher(self._node, TWIST_STAMPED, diverted)

    def _adapt(self) -> None:
        node = self._node
        listeners = node.get_subscriptions_info_by_topic(self.topic)
        listeners = [each for each in listeners if owner(each) != identity(node)]
        if len({each.topic_type for each in listeners}) > 1:
            # The base counts, and it is the node with the odometry. Failing that: echo and bag
            # tools take the type that they find, which at first is TwistStamped.
            bases = set(map(owner, publishers_of(node, f"{self._prefix}odom")))
            of_bases = [each for each in listeners if owner(each) in bases]
            listeners = of_bases or [each for each in listeners if each.topic_type == TWIST]
        if self._publisher and (type_name := _type_to_switch_to(self.type_name, listeners)):
            for let_go in self.before_switch:
                let_go()
            node.destroy_publisher(self._publisher.handle)
            self._publisher, self.type_name = None, type_name
        if self._publisher is None:
            self._publisher = _remade(lambda: Publisher(node, self.type_name, self.topic))


class _OtherCommandPublisher(CommandPublisher):
    """For commands of a family's own type, of which none is known to be harmless."""

    def __init__(self, node: Node, table: TopicMap, topic: str, patience: int) -> None:
        self._kind = kind = table.commands[0]
        self.topic, self.type_name, self.before_switch = topic, kind.type, []
        self._publisher = self._own = Publisher(node, kind.type, topic)
        self.resolved_topic, self.gate = self._own.handle.topic_name, None
        if topic.endswith(kind.name):
            prefix = topic.removesuffix(kind.name)
            self.gate = Gate(node, prefix, topic, table.readings[-1].name)
            self._diverted = Publisher(node, kind.type, prefix + DIVERTED + kind.name)
            self.gate.look()
            every(node, patience * _GRAPH_POLL_SECONDS, self.gate.look)

    def publish(self, command: Any, stamp: float) -> None:
        gate, fields = self.gate, self._kind.fields(command, stamp)
        if gate is None or not gate.is_in_force or gate.is_open(self._own.handle):
            self._own.publish(fields)
        elif not gate.conflict:
            self._diverted.publish(fields)

    def fingerprint(self, command: Any) -> Any:
        return self.fingerprint_of(to_message(self.type_name, self._kind.fields(command, 0.0)))

    def fingerprint_of(self, message: Message) -> Any:
        with suppress(AlightError):
            return repr(self._kind.read(message))


def command_publisher(
    node: Node, table: TopicMap, topic: str, stamped: Stamped, patience: int
) -> CommandPublisher:
    """For the first of the topics `commands`, under that name."""
    if table.commands[0] is CMD_VEL:
        return CommandPublisher(node, topic, stamped, patience)
    return _OtherCommandPublisher(node, table, topic, patience)


class CommandSubscription:
    """Twist or TwistStamped; with "auto", the type that the publishers have."""

    def __init__(
        self,
        node: Node,
        topic: str,
        stamped: Stamped,
        callback: Callback,
        first_type: str = "",
        patience: int = 1,
    ) -> None:
        self._node, self._topic, self._callback = node, topic, callback
        self._type_name = first_type or _type_for(stamped)
        self._handle = subscribe(node, self._type_name, topic, callback, BEST_EFFORT)
        self._has_warned = False
        if stamped == "auto":
            every(node, patience * _GRAPH_POLL_SECONDS, self._adapt)

    def _adapt(self) -> None:
        node = self._node
        senders = publishers_of(node, self._topic)
        if self._handle and (type_name := _type_to_switch_to(self._type_name, senders)):
            node.destroy_subscription(self._handle)
            self._handle, self._type_name = None, type_name
        if self._handle is None:
            self._handle = _remade(
                lambda: subscribe(node, self._type_name, self._topic, self._callback, BEST_EFFORT)
            )
        is_mixed = len({each.topic_type for each in senders}) > 1
        if is_mixed and not self._has_warned:
            node.get_logger().warning(
                f"{self._topic} has publishers of two types, and only {self._type_name} is heard"
            )
        self._has_warned = is_mixed
