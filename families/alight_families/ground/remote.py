"""A running ground robot, as a plant at the far end of its topics."""

import time
from collections.abc import Sequence
from functools import partial

from alight.core.messages import Message
from alight.core.topics import ODOM, Topic
from alight.errors import AlightError
from alight.readings import Command, Readings
from alight.robots.ground import Robot
from alight_families.ground.exposure import Exposure
from alight_families.ground.topics import SCAN
from alight_ros.base_clock import BaseClock
from alight_ros.conflicts import PublisherConflictMonitor
from alight_ros.probe import Probe
from alight_ros.topics import BEST_EFFORT, CommandPublisher, subscribe


class RemotePlant:
    """Its time is this host's, whatever the robot stamps with."""

    def __init__(self, probe: Probe) -> None:
        self._probe, self._readings, self._has_driven = probe, Readings(), False
        self._base_clock = BaseClock()
        self._cmd_vel = CommandPublisher(probe.node, "cmd_vel", "auto")
        self._conflicts = PublisherConflictMonitor(probe.node, self._cmd_vel)
        self.newest: dict[Topic, Message] = {}
        for topic in (SCAN, ODOM):
            subscribe(probe.node, topic.type, topic.name, partial(self._hear, topic), BEST_EFFORT)

    @property
    def time(self) -> float:
        return time.time()

    def send(self, command: Command) -> None:
        self._has_driven = True
        self._cmd_vel.publish(command, self._base_clock.now())
        self._conflicts.note_sent(command)

    def advance(self, seconds: float) -> Sequence[Readings]:
        self._probe.spin(seconds)
        readings, self._readings = self._readings, Readings()
        return [readings]

    def close(self) -> None:
        if self._has_driven:
            self._cmd_vel.send_last_stop(self._base_clock.now())

    def exposure(self, robot: Robot) -> str:
        """Says so if a lost link would leave that robot driving."""
        return Exposure(self._probe.node, self._cmd_vel, robot).stop_reason()

    def check_is_free(self, robot: Robot) -> None:
        self._conflicts.exposure = partial(self.exposure, robot)
        if senders := self._conflicts.other_senders():
            raise AlightError(f"{', '.join(senders)} also sends cmd_vel: stop it before the check")

    def _hear(self, topic: Topic, message: Message) -> None:
        self.newest[topic] = message
        if topic is ODOM:
            self._base_clock.hear(message)
        setattr(self._readings, topic.name, topic.decode(message))
