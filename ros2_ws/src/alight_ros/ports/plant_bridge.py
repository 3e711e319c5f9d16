"""The topics and services of any plant."""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from functools import partial
from typing import Any

from rclpy.node import Node

from alight.core import messages
from alight.core.messages import Message
from alight.core.topics import CMD_VEL, ODOM, Item, Topic, TopicMap
from alight.errors import AlightError
from alight.plant import COMMAND_TIMEOUT
from alight.readings import PoseFix
from alight_ros import topics
from alight_ros.interlock import announce_simulator
from alight_ros.parameters import DIVERTED, Stamped
from alight_ros.tf import TransformPublisher, renamed
from alight_ros.topics import BEST_EFFORT, CommandSubscription, Publisher

_MOST_REPORTS_AT_ONCE, _LONGEST_STEP, _REPEAT_SECONDS = 5, 0.2, 0.25


class PlantBridge:
    """After it is made, one of `poll`, `keep_up` and `lockstep` sets it going. `unused` are the
    topics that this plant lacks, and `frames` has new names for any of map, odom and base_link."""

    def __init__(
        self,
        node: Node,
        plant: Any,
        table: TopicMap,
        stamped: Stamped,
        unused: Set[Topic],
        is_simulated: bool,
        frames: Mapping[str, str] | None = None,
    ) -> None:
        self.before_readings: Callable[[], None] = lambda: None
        self.after_readings: Callable[[], None] = lambda: None
        self.send: Callable[[Any], None] = plant.send
        self._node, self._plant, self._table = node, plant, table
        self._commands: list[Item] = []
        self._answered: set[int] = set()
        self._answered_stamp = 0.0
        self._lockstep_period, self._stepped_at, self._commanded_at = 0.0, time.monotonic(), 0.0
        self._published_at: dict[tuple[Topic, int], float] = {}
        if is_simulated:
            announce_simulator(node, table.prefixes, table.readings[-1].name)
        self._clock = Publisher(node, "rosgraph_msgs/msg/Clock", "/clock") if is_simulated else None
        self._readings = self._publishers([x for x in table.readings if x not in unused])
        self._truths = self._publishers(table.truths if is_simulated else ())
        self._frames = frames or {}
        has_odometry = (ODOM, 0) in self._readings
        self._transforms = TransformPublisher(node, self._frames) if has_odometry else None
        for topic in (each for each in table.commands if each not in unused):
            for robot in table.robots_of(topic):
                self._listen(topic, robot, stamped)
        everyone = range(len(table.names))
        for service in table.services:
            for prefix, robots in (
                {"": everyone} | {table.prefixes[x]: [x] for x in everyone}
            ).items():
                topics.serve(node, prefix + service, partial(self._call, service, robots), "done")

    def poll(self, seconds: float) -> None:
        """For hardware, whose time passes by itself."""
        topics.every(self._node, seconds, partial(self._step, 0.0))

    def keep_up(self, seconds: float, tick: float, stop: Any = None) -> None:
        """Every so many `seconds`, it advances a simulator by whole ticks to the monotonic clock.
        It sends `stop`, if there is one, after a silence: the simulator's own watchdog counts
        simulated time, which may be slower."""

        def advance() -> None:
            now, since = time.monotonic(), self._stepped_at
            if stop is not None and now - self._commanded_at > COMMAND_TIMEOUT:
                self.send(stop)
            if ticks := round((now - since) / tick):
                self._step(min(ticks * tick, _MOST_REPORTS_AT_ONCE * seconds, _LONGEST_STEP))
                self._stepped_at = since + ticks * tick

        topics.every(self._node, seconds, advance)

    def lockstep(self, period: float) -> None:
        """It takes the next step when each robot has had a command in answer to the last."""

        def repeat() -> None:  # For a pilot that started late, or missed a message.
            if time.monotonic() - self._stepped_at > _REPEAT_SECONDS:
                self._publish()

        self._lockstep_period = period
        self._step(period)
        topics.every(self._node, _REPEAT_SECONDS, repeat)

    def _publishers(self, kinds: Iterable[Topic]) -> dict[tuple[Topic, int], Publisher]:
        return {
            (topic, robot): Publisher(self._node, topic.type, self._table.path(topic, robot))
            for topic in kinds
            for robot in self._table.robots_of(topic)
        }

    def _listen(self, topic: Topic, robot: int, stamped: Stamped) -> None:
        node, table, hear = self._node, self._table, partial(self._on_command, topic, robot)
        if topic is CMD_VEL:
            patience = topics.patience_for(len(table.names))
            CommandSubscription(node, table.path(topic, robot), stamped, hear, patience=patience)
        else:
            topics.subscribe(node, topic.type, table.path(topic, robot), hear, BEST_EFFORT)
        if self._clock is not None and topic is table.commands[0]:
            diverted = table.prefixes[robot] + DIVERTED + topic.name
            topics.subscribe(node, topic.type, diverted, hear, BEST_EFFORT)

    def _call(self, service: str, robots: Sequence[int]) -> None:
        refusals = []
        for robot in robots:
            try:
                getattr(self._plant, service)(robot)
            except AlightError as error:
                refusals.append(f"{self._table.names[robot]}: {error}")
        if refusals:
            raise AlightError("; ".join(refusals))

    def _on_command(self, topic: Topic, robot: int, message: Message) -> None:
        period = self._lockstep_period
        stamp = self._table.answered_stamp(message) if period else 0.0
        if 0 < stamp < self._answered_stamp + 1e-6:
            return  # The answer to an earlier step.
        try:
            self._commands.append(Item(topic, robot, topic.read(message)))
        except AlightError as error:
            self._node.get_logger().warning(
                f"{topic.name} refused: {error}", throttle_duration_sec=5
            )
            return
        self._commanded_at = time.monotonic()
        self._answered.add(robot)
        if self._table.is_lone:
            self._send_commands()
        if period and len(self._answered) == len(self._table.names):
            # Readings may be older than the plant's time, and a stamp may be of another clock.
            now = self._plant.time
            self._answered_stamp = stamp if abs(stamp - now) < period else now
            self._step(period)

    def _send_commands(self) -> None:
        self.send(self._table.join_commands(self._commands))
        self._commands.clear()

    def _step(self, seconds: float) -> None:
        if not self._table.is_lone:
            self._send_commands()
        self._answered.clear()
        self._items = list(self._table.split_readings(self._plant.advance(seconds)))
        self._stepped_at = time.monotonic()
        self.before_readings()
        self._publish()
        self.after_readings()

    def _fields(self, topic: Topic, value: Any, stamp: float) -> messages.Fields:
        return renamed(topic.fields(value, stamp), self._frames)

    def _publish(self) -> None:
        now, table = self._plant.time, self._table
        if self._clock is not None:
            self._clock.publish({"clock": messages.time_fields(now)})
        if heard := {key: each for key, each in self._truths.items() if each.is_heard}:
            for topic, robot, value in table.split_truth(self._plant.truth(), now):
                if (topic, robot) in heard:
                    heard[topic, robot].publish(self._fields(topic, value, now))
        if self._transforms is not None:
            poses = {table.prefixes[x.robot]: x.value for x in self._items if x.topic is ODOM}
            fixes = (x.value for x in self._items if isinstance(x.value, PoseFix))
            self._transforms.publish(poses, next(fixes, None))
        for topic, robot, value in self._items:
            key = topic, robot
            is_due = abs(now - self._published_at.get(key, -math.inf)) >= topic.period
            if is_due and key in self._readings:
                self._published_at[key] = now
                self._readings[key].publish(self._fields(topic, value, now))
