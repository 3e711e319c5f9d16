"""The pilot of every family: readings -> observation -> policy -> takeover -> safety -> command."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from alight.core.family import family_of
from alight.core.outcomes import Referee, Signs
from alight.core.status import Status
from alight.geometry import Array
from alight.piloting import Decision, OperatorInput, Step
from alight.readings import STOP
from alight_policies.runtime.actor import Actor
from alight_policies.runtime.behaviour import Behaviour, Control, PilotSetup
from alight_policies.runtime.practice import PRACTICE, Practice
from alight_policies.runtime.ranges import RangeWatch
from alight_policies.runtime.takeover import BYPASSED

_NOT_FINITE = "the policy's action is not finite"
_NOTHING_SAID, _NO_SIGNS = OperatorInput(), Signs()


class Pilot:
    """It has no clock and does no I/O, so it runs alike in process and in a ROS 2 node.

    `options` go to the family's behaviour. A refused request raises AlightError and changes
    nothing. A `robot` is an index into the setup's `names`, and None means all of them.
    """

    group_step: type[Step[Any]] = Step

    def __init__(self, setup: PilotSetup, **options: Any) -> None:
        family, count = family_of(setup.robot), len(setup.names)
        if (policy := setup.policy) is not None:
            setup = setup._replace(robot=policy.as_stated(setup.robot))
        self.behaviour: Behaviour = family.behaviour(setup, **options)
        self.safety = family.safety(self.behaviour)
        self.task, self.period = self.behaviour.task, self.behaviour.period
        self.names: Sequence[str] = tuple(setup.names)
        self.actor = Actor(setup.policy, setup.practice, count, self.behaviour.random)
        self._practice, self._referees = setup.practice, [Referee() for _ in range(count)]
        self._ranges = RangeWatch(setup.policy.metadata, count) if setup.policy else None
        self._out_of_range: dict[int, str] = {}
        self._proposed: Any = None
        self._modelled: tuple[Any, Any] | None = None
        # A repaired policy gets its model as it did in practice, so that it drives as it was tried.
        if policy and not setup.practice and (model := policy.model_of(setup.robot)) != setup.robot:
            self.behaviour.use_model(model)

    def start(self, robot: int | None = None) -> None:
        """Also ends a takeover."""
        for each in self._chosen(robot):
            self.behaviour.arbiters[each].check_start()
        for each in self._chosen(robot):
            self.behaviour.start(each)

    def stop(self, robot: int | None = None, reason: str = "") -> None:
        """With a `reason`, it calls for help."""
        for each in self._chosen(robot):
            self.behaviour.stop(each, reason)

    def step(
        self,
        now: float,
        readings: Any,
        operator: OperatorInput | Mapping[int, OperatorInput],
        send: Callable[[Any], None] | None = None,
    ) -> Any:
        """Returns a Step, which for a lone robot is a Decision. Call it at least once a period.

        `now` is in seconds on any clock that never runs backwards. A group's `operator` is by
        robot. `send` is given the commands as soon as they are known.
        """
        behaviour = self.behaviour
        said = {0: operator} if isinstance(operator, OperatorInput) else operator
        if self._practice is not None:
            self._take_up_model(self._practice)
        behaviour.sense(now, readings)
        controls = self._arbitrate(now, said)
        observations = actions = None
        if is_due := behaviour.is_due(now):
            observations = behaviour.observe(now, controls)
            actions = self._act(observations)
        for robot in self.actor.unsound:
            if controls[robot].mode == "policy":
                controls[robot].mode, controls[robot].reason = "stopped", _NOT_FINITE
        wanted = behaviour.select(now, controls, self._proposed)
        commands = (
            self.safety.stop(now) if wanted is None else self.safety.filter(now, wanted, controls)
        )
        if send is not None:
            send(commands)

        behaviour.note_sent(now, commands)
        if is_due:
            self._after_acting(observations, controls)
        statuses = self._statuses(controls, commands)
        self._judge(now, statuses, said)
        is_lone = behaviour.topics.is_lone
        return (Decision if is_lone else self.group_step)(
            behaviour.topics,
            commands,
            self._proposed,
            behaviour.requests,
            statuses,
            *self.actor.identity(is_lone),
            is_due,
            observations,
            None if observations is None else self._chosen_actions(actions, controls),
        )

    def _chosen(self, robot: int | None) -> Sequence[int]:
        return range(len(self.names)) if robot is None else [robot]

    def _take_up_model(self, practice: Practice) -> None:
        if (known := (practice.fit, practice.learned)) != self._modelled:
            stated = self.behaviour.setup.robot
            if (model := practice.model_of(stated)) != stated or self._modelled is not None:
                self.behaviour.use_model(model)
            self._modelled = known

    def _arbitrate(self, now: float, said: Mapping[int, OperatorInput]) -> list[Control]:
        """A stop comes before the operator, and the operator before the policy."""
        arbiters, controls = self.behaviour.arbiters, []
        for robot, each in said.items():
            arbiters[robot].hear(now, each)
        for arbiter, fault in zip(arbiters, self.behaviour.stop_reasons(now, said), strict=True):
            teleop = arbiter.operator_command(now)
            if arbiter.is_bypassed(now):
                controls.append(Control("operator", BYPASSED, teleop, is_direct=True))
            elif reason := arbiter.stop_reason(now) or fault:
                controls.append(Control("stopped", reason))
            else:
                controls.append(Control("policy" if teleop is None else "operator", "", teleop))
        return controls

    def _act(self, observations: Array | None) -> Array | None:
        behaviour, actor = self.behaviour, self.actor
        actions = actor.act(observations, behaviour.goal_numbers)
        if actor.policies and behaviour.topics.is_lone:
            behaviour.use_policy(actor.policies[0])
        is_usable = not (actor.unsound and behaviour.topics.is_lone)
        self._proposed = behaviour.propose(actions if is_usable else None)
        return actions

    def _after_acting(self, observations: Array | None, controls: Sequence[Control]) -> None:
        self.actor.forget([observations is None or each.mode == "stopped" for each in controls])
        self._out_of_range = {}
        if self._ranges is not None and observations is not None:
            is_watched = np.array(self.behaviour.in_training_range(controls))
            self._out_of_range = self._ranges.warnings(observations, is_watched)

    def _chosen_actions(self, actions: Array | None, controls: Sequence[Control]) -> Array:
        """What is learned from: the policy's own actions, and the operator's corrections."""
        chosen = np.full((len(controls), len(self.task.outputs)), math.nan, np.float32)
        for robot, control in enumerate(controls):
            if control.mode == "policy" and control.is_policys_action and actions is not None:
                chosen[robot] = actions[robot]
            elif control.teleop is not None and control.teleop != STOP:
                is_taught = not self.behaviour.arbiters[robot].is_repositioning
                if is_taught and (action := self.behaviour.action_of(control.teleop)) is not None:
                    chosen[robot] = action
        return chosen

    def _statuses(self, controls: Sequence[Control], commands: Any) -> list[Status]:
        behaviour, values_of = self.behaviour, self.behaviour.topics.command_values
        sent, numbers = values_of(commands), behaviour.goal_numbers
        proposed = [None] * len(sent) if self._proposed is None else values_of(self._proposed)
        return [
            Status(
                control.mode,
                control.reason,
                behaviour.arbiters[robot].is_started,
                goal_number=numbers[robot],
                policy_version=self.actor.policies[robot].version if self.actor.policies else 0,
                command=sent[robot],
                proposed=proposed[robot],
                human=control.teleop and behaviour.teleop.values_of(control.teleop),
            )
            for robot, control in enumerate(controls)
        ]

    def _judge(
        self, now: float, statuses: Sequence[Status], said: Mapping[int, OperatorInput]
    ) -> None:
        """Completes each status, and tells the practice how the goals go."""
        sensed = self.behaviour.report(now, statuses) or [_NO_SIGNS] * len(statuses)
        for robot, (status, signs) in enumerate(zip(statuses, sensed, strict=True)):
            arbiter, heard = self.behaviour.arbiters[robot], said.get(robot, _NOTHING_SAID)
            if heard is not _NOTHING_SAID or arbiter.is_repositioning:
                signs = signs._replace(
                    mark=heard.mark, estop=heard.estop, is_repositioning=arbiter.is_repositioning
                )
            news = self._referees[robot].watch(now, status, signs)
            if self._practice and (call := self._practice.take(now, robot, status, signs, news)):
                arbiter.wait_for_help(call)
            status.counts, status.help = self._referees[robot].counts, arbiter.call or status.help
            if warning := self._out_of_range.get(robot):
                status.warning = f"{status.warning}; {warning}" if status.warning else warning
        if self._practice is not None:  # A learner on another host knows only the recording.
            statuses[0].extra = {**statuses[0].extra, PRACTICE: self._practice.for_the_learner()}
