"""What a pilot's node tells of its steps: `status`, proposals, the log and diagnostics."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from rclpy.node import Node

from alight.core.messages import FLOATS, STRING
from alight.core.status import INCUMBENT
from alight.piloting import Step
from alight.recording.recorder import Recorder
from alight_policies.runtime.behaviour import Behaviour
from alight_ros.diagnostics import Health, publish_diagnostics
from alight_ros.ports.name_hints import NameHints
from alight_ros.ports.pilot import PilotPorts
from alight_ros.ports.robot_link import RobotLink
from alight_ros.topics import Publisher

_GROUP_STATUS_SECONDS = 0.1  # The status of many robots takes long to write.


class Reporter:
    def __init__(
        self,
        node: Node,
        behaviour: Behaviour,
        links: Sequence[RobotLink],
        ports: PilotPorts,
        recorder: Recorder | None,
        names: NameHints,
    ) -> None:
        self._node, self._behaviour, self._links, self._ports = node, behaviour, links, ports
        self._recorder, self._topics, self._names = recorder, behaviour.topics, names
        self._labels = [name and f"{name}: " for name in self._topics.names]
        self._status = self._observations = None
        if ports.speaks_for_all:
            self._status = Publisher(node, STRING, "status")
            self._observations = Publisher(node, FLOATS, "observation")
        self._interval = 0.0 if self._topics.is_lone else _GROUP_STATUS_SECONDS
        self._step: Step[Any] | None = None
        self._reported_at = -math.inf
        publish_diagnostics(node, self._diagnose)

    def report(self, now: float, stamp: float, step: Step[Any]) -> None:
        before, self._step, is_news = self._step, step, self._step is None
        for link, status in zip(self._links, step.statuses, strict=True):
            old = before and before.statuses[link.robot]
            urgent = link.conflicts.stop_reason() or self._names.hint or self._ports.warning()
            status.warning = urgent or status.warning
            is_news |= bool(status.event or not old or old.driver != status.driver)
            is_news |= bool(old and old.reason != status.reason)
            label, log = self._labels[link.robot], self._node.get_logger()
            if status.warning:
                log.warning(label + status.warning, throttle_duration_sec=30)
            if status.help and status.help != (old and old.help):
                log.error(f"help: {label}{status.help}")
        if is_news or (step.has_acted and now - self._reported_at >= self._interval):
            self._reported_at = now
            self._publish_status(step)
        if step.has_acted:  # After `status`, from which an agent learns the observation's goal.
            self._publish_proposals(step, stamp)

    def _publish_proposals(self, step: Step[Any], stamp: float) -> None:
        if step.proposed is not None and any(link.proposals.is_heard for link in self._links):
            for topic, robot, value in self._topics.split_commands(step.proposed):
                if topic is self._topics.commands[0]:
                    self._links[robot].proposals.publish(value, stamp)
        if step.observations is not None and self._observations and self._observations.is_heard:
            self._observations.publish({"data": np.ravel(step.observations)})

    def _publish_status(self, step: Step[Any]) -> None:
        if self._status is not None and self._status.is_heard:
            self._status.publish_json(step.status())
        for link, status in zip(self._links, step.statuses, strict=True):
            if link.status is not None and link.status.is_heard:
                link.status.publish_json(status.document() | {INCUMBENT: step.policy_status})

    def _diagnose(self) -> Health:
        if (step := self._step) is None:
            return False, "no readings yet", {}
        status, idle = step.status(), self._behaviour.idle_reasons
        unwell = ("stopped",) if self._topics.is_lone else ("stopped", "recovery")
        stands = (
            label + each.reason
            for label, each in zip(self._labels, step.statuses, strict=True)
            if each.driver in unwell and each.reason not in idle
        )
        problem = (self._recorder and self._recorder.problem) or self._ports.refusal
        problem = problem or status["help"] or status["warning"] or next(stands, "")
        if self._topics.is_lone:
            return not problem, problem or status["reason"] or f"{status['driver']} drives", status
        drivers = {name: each.driver for name, each in zip(step.names, step.statuses, strict=True)}
        moving = sum(driver != "stopped" for driver in drivers.values())
        return not problem, problem or f"{moving} of {len(drivers)} robots move", drivers
