"""The pilot's node, for every family.

A reading goes from `_on_reading` into the Inbox, and from there into Pilot.step, which hands its
command to `_send`. For a ground robot, alight_families/ground has the rest: topics.py decodes the
scan, and inbox.py calls for a step on it.
"""

import math
import os
import time
from contextlib import ExitStack
from functools import partial
from typing import Any

from rclpy.node import Node

from alight.core.family import Family, family_of
from alight.core.messages import Message, stamp_of
from alight.core.topics import Topic
from alight.errors import AlightError
from alight.piloting import OperatorInput, Step
from alight.recording.steps import step_messages
from alight.robots.differences import overruled
from alight_policies.runtime.behaviour import PilotSetup, task_for
from alight_policies.runtime.control import Pilot
from alight_policies.runtime.lesson_store import lessons_beside
from alight_ros import topics
from alight_ros.base_clock import BaseClock
from alight_ros.parameters import PilotParameters, policy_and_robot, robot_named
from alight_ros.ports.autostart import Autostart
from alight_ros.ports.name_hints import NameHints
from alight_ros.ports.operator_inputs import listen_for_estops
from alight_ros.ports.pilot import PilotPorts
from alight_ros.ports.recording import begin_recording
from alight_ros.ports.reporting import Reporter
from alight_ros.ports.robot_link import RobotLink
from alight_ros.running import read_parameters, run_nodes

_STOPS_AFTER_STOP = 1.0  # Seconds. Then a lone robot's pilot falls silent, and leaves it to others.
_NOTHING = OperatorInput()


class PilotNode(Node):
    """In real time it steps when its Inbox says so. In lockstep it steps when a step's readings
    are complete, and answers them with exactly one command for each robot."""

    def __init__(self, stack: ExitStack, family: Family | None) -> None:
        super().__init__("pilot")
        self._assemble(stack, family or self._family_of_its_robot())
        behaviour, settings = self._pilot.behaviour, self._ports.settings
        self._topics, self._is_lockstep = behaviour.topics, settings.pace == "lockstep"
        self._inbox = self._ports.inbox_type(behaviour, self._is_lockstep)
        self._last: Step[Any] | None = None
        self._driven_at, self._lockstep_time = -math.inf, 0.0
        is_at_once = self._is_lockstep and not self._topics.services
        self._autostart = Autostart(settings.autostart, is_at_once)
        self._base_clocks = [BaseClock() for _ in self._topics.names]
        self._listen()
        self._names = names = NameHints(self, self._topics)
        self._reporter = Reporter(self, behaviour, self._links, self._ports, self._recorder, names)
        self.has_many_topics = not (self._topics.is_lone and self._is_lockstep)
        stack.callback(self._leave_stopped)
        self.get_logger().info(f"running policy {settings.policy}")

    def _family_of_its_robot(self) -> Family:
        named = read_parameters(self, PilotParameters)
        if named.robot:  # Then the policy need not be loaded for this.
            return family_of(robot_named(named.robot))
        return family_of(policy_and_robot(named.policy, "")[1])

    def _assemble(self, stack: ExitStack, family: Family) -> None:
        kind = family.pilot_ports() or PilotPorts
        settings = read_parameters(self, kind.parameters)
        policy, robot = policy_and_robot(settings.policy, settings.robot, family)
        if policy is None and not settings.robot:
            raise AlightError("without a policy, the pilot does not know its robot. Set robot")
        known = policy.metadata.differences if policy else {}
        for key, (found, given) in overruled(robot, known).items():
            found = round(found, 3) if isinstance(found, float) else found
            self.get_logger().warning(
                f"{key} is {given}, as the robot file says, although practice found {found}"
            )
        self._ports = ports = kind(self, stack, settings, policy, robot)
        task = task_for(policy, robot, ports.config)
        self._recorder, practice = begin_recording(
            self, stack, settings, robot, task, policy, len(ports.names)
        )
        aims = settings.picks_goals, settings.seed
        setup = PilotSetup(policy, robot, ports.names, *aims, practice, bool(self._recorder))
        if practice is None:
            setup = setup._replace(lessons=lessons_beside(policy))
        self._pilot = Pilot(setup._replace(task=task if ports.config else None), **ports.options)

    def _listen(self) -> None:
        ports, behaviour, prefixes = self._ports, self._pilot.behaviour, self._topics.prefixes
        if not self._topics.is_lone:
            listen_for_estops(self, "", self._on_estop_of_all)
        self._links: list[RobotLink] = []
        for robot in range(len(prefixes)):
            acts = {"start": partial(self._start, robot), "stop": partial(self._stop, robot)}
            self._links.append(RobotLink(self, behaviour, robot, ports.settings, acts))
            self._links[-1].inputs.on_news = self._on_operator
        ports.attach(behaviour, self._inbox, self._links)
        for topic in ports.readings():
            for robot in self._topics.robots_of(topic):
                hear = partial(self._on_reading, topic, robot)
                qos = topics.BEST_EFFORT if topic.is_event else topics.NEWEST_ONLY
                topics.listen(self, topic, self._topics.path(topic, robot), hear, qos)
        served: dict[str, int | None] = {"": None} if ports.speaks_for_all else {}
        for prefix, whom in (served | {x: i for i, x in enumerate(prefixes)}).items():
            topics.serve(self, f"{prefix}start", partial(self._start, whom), "started")
            topics.serve(self, f"{prefix}stop", partial(self._stop, whom), ports.stopped)
        if not self._is_lockstep:
            topics.every(self, self._inbox.poll_seconds, self._on_timer)

    def _on_estop_of_all(self, topic: str, message: Message) -> None:
        for link in self._links:
            link.inputs.hear_estop(topic, message)

    def _on_reading(self, topic: Topic, robot: int, message: Message) -> None:
        now = time.monotonic()
        try:
            self._ports.hear(now, topic, robot, message)
        except AlightError as error:  # Without sound readings, the robot soon stands.
            self._ports.refuse(topic, robot, error)
            return
        if not self._is_lockstep:
            if topic is self._topics.readings[-1]:
                self._base_clocks[robot].hear(message)
            if self._inbox.calls_for_step(now, topic):
                self._step_in_real_time()
        elif self._inbox.completes_step(topic, robot, message):
            self._answer(stamp_of(message))

    def _answer(self, stamp: float) -> None:
        if self._inbox.drop_if_repeated(stamp) and self._last is not None:
            self._send(self._last.commands, stamp)  # The plant missed the answer.
        else:
            self._lockstep_time += self._pilot.period
            self._step(self._lockstep_time, stamp)

    def _on_operator(self, is_idle: bool) -> None:
        is_driving = self._last and any(x.driver == "operator" for x in self._last.statuses)
        if self._pilot.behaviour.is_reactive and (is_driving or not is_idle):
            self._step_in_real_time()

    def _on_timer(self) -> None:
        if self._inbox.is_overdue(time.monotonic(), self._last) or self._has_conflict():
            self._step_in_real_time()

    def _has_conflict(self) -> bool:
        is_reactive = self._pilot.behaviour.is_reactive
        return is_reactive and any(x.is_started and x.conflicts.conflict() for x in self._links)

    def _start(self, robot: int | None) -> None:
        if self._names.hint and not self._ports.may_start:
            raise AlightError(self._names.hint)
        for link in (links := self._links if robot is None else [self._links[robot]]):
            link.check_start(self._inbox.is_heard(link.robot, time.monotonic()))
        self._ports.check_start()
        self._pilot.start(robot)
        self._autostart.cancel()
        for link in links:
            link.inputs.forget_teleop()

    def _stop(self, robot: int | None) -> None:
        self._autostart.cancel()
        self._pilot.stop(robot)
        self._on_operator(is_idle=False)

    def _start_by_itself(self) -> None:
        now = time.monotonic()
        is_ready = all(self._inbox.is_heard(x.robot, now) and x.has_services for x in self._links)
        if refusal := self._autostart.attempt(now, is_ready, partial(self._start, None)):
            self.get_logger().warning(f"autostart refused: {refusal}, then call start")

    def _step_in_real_time(self) -> None:
        if not self._is_lockstep:
            self._step(time.monotonic(), topics.stamp_now(self))

    def _step(self, now: float, stamp: float) -> None:
        said = {x.robot: each for x in self._links if (each := x.inputs.take()) != _NOTHING}
        if is_estopped := any(each.estop for each in said.values()):
            self._autostart.cancel()
        if self._autostart.is_pending and self._ports.may_start:
            self._start_by_itself()
        for link in self._links:
            if link.is_started and (conflict := link.conflicts.conflict()):
                self._pilot.stop(link.robot, conflict)

        def send(commands: Any) -> None:
            # The commands of a group say for themselves which robots are sent nothing.
            if is_estopped or not self._topics.is_lone or self._links[0].is_started:
                self._driven_at = now
            if self._is_lockstep or now - self._driven_at < _STOPS_AFTER_STOP:
                self._send(commands, stamp)

        readings = self._inbox.take(now, stamp)
        step: Step[Any] = self._pilot.step(now, readings, said, send)
        for robot, service in step.requests.items():
            self._links[robot].call(service)
        self._reporter.report(now, stamp, step)
        self._last = step
        self._ports.catch_up()
        if self._recorder is not None:
            self._recorder.record(stamp, step_messages(stamp, readings, said, step))

    def _send(self, commands: Any, stamp: float) -> None:
        """In lockstep, the stamp tells the plant which step is answered."""
        for topic, robot, value in self._topics.split_commands(commands, self._is_lockstep):
            sent_at = stamp if self._is_lockstep else self._base_clocks[robot].now()
            self._links[robot].send(topic, value, sent_at)
        os.sched_yield()  # A receiver that is woken on this core must not wait for the checks.

    def _leave_stopped(self) -> None:
        if self._last is None or not any(each.started for each in self._last.statuses):
            return
        now = self._lockstep_time if self._is_lockstep else time.monotonic()
        self._send(self._pilot.safety.stop(now), topics.stamp_now(self))
        for link in self._links if self._topics.stop_service else ():
            link.call(self._topics.stop_service)
        time.sleep(0.1)  # For DDS to deliver them before the process ends.


def main(family: Family | None = None) -> None:
    """Without a `family`, it takes that of its robot."""
    run_nodes(lambda stack: [PilotNode(stack, family)])


if __name__ == "__main__":
    main()
