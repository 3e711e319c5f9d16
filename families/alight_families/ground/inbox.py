"""When a ground robot's pilot steps in real time."""

import math
from typing import Any

from alight.core.topics import ODOM, Topic
from alight.piloting import Step
from alight.readings import STOP, Readings
from alight_families.ground.topics import SCAN
from alight_policies.runtime.nav.behaviour import NavBehaviour
from alight_ros.ports.inbox import Inbox


class ScanInbox(Inbox):
    """On each scan, and by the timer where the lidar is slower than the policy."""

    behaviour: NavBehaviour

    def __init__(self, behaviour: NavBehaviour, is_lockstep: bool) -> None:
        super().__init__(behaviour, is_lockstep)
        self.poll_seconds = behaviour.period / 8
        self._scanned_at, self._scan_interval = -math.inf, math.inf

    def put(self, now: float, topic: Topic, robot: int, value: Any) -> None:
        super().put(now, topic, robot, value)
        if topic is SCAN:
            self._scan_interval, self._scanned_at = now - self._scanned_at, now
        elif topic is ODOM and not self.is_lockstep and self._scan_is_near(now):
            # Taken ahead of the step, so that the scan is answered sooner.
            self.behaviour.sense(now, Readings(value))
            self.behaviour.catch_up()

    def calls_for_step(self, now: float, topic: Topic) -> bool:
        return topic is SCAN

    def is_overdue(self, now: float, last: Step[Any] | None) -> bool:
        behaviour = self.behaviour
        if now - behaviour.acted_at >= behaviour.period and not self._scan_is_near(now):
            return True
        return last is not None and last.commands != STOP and behaviour.has_stale_readings(now)

    def _scan_is_near(self, now: float) -> bool:
        return abs(self._scanned_at + self._scan_interval - now) < self.behaviour.period / 4
