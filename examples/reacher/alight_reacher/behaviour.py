"""The task at run time, and the safety filter."""

from collections.abc import Sequence

import numpy as np

from alight.core.status import GoalEvent, Status
from alight.errors import AlightError
from alight.geometry import Array
from alight.readings import BASE_FRAME, Command
from alight_policies.runtime.behaviour import Behaviour, Control
from alight_reacher.robot import Joints
from alight_reacher.task import SECONDS, TOLERANCE


class ReachBehaviour(Behaviour):
    joints = Joints(np.empty(0), np.empty(0))
    goal: Array | None = None
    _event: GoalEvent | None = None
    _seconds_left, _is_given = SECONDS, False

    def set_goal(self, topic: str, robot: int, value: Array) -> None:
        if not np.hypot(*value) < sum(self.robot.links):
            raise AlightError("it is out of reach")
        self._aim(value)
        self._is_given = True

    def sense(self, now: float, readings: dict[str, Joints]) -> None:
        joints = readings.get("joint_states")
        if joints and all(x.shape == (2,) and np.isfinite(x).all() for x in joints):
            self.joints, self.sensed_at = joints, now

    def observe(self, now: float, controls: Sequence[Control]) -> Array | None:
        if controls[0].mode == "stopped":
            return None
        if self.goal is None and self.setup.picks_goals and not self._is_given:
            self._aim(self.robot.tip(self.robot.draw_angles(self.random, 1)[0]))
        if self.goal is None:
            return None
        observation = self.task.observe(self.joints, self.goal)
        self._seconds_left -= self.period
        if (is_there := np.hypot(*observation[-2:]) < TOLERANCE) or self._seconds_left < 0:
            self.goal, self._event = None, "reached" if is_there else "abandoned"
        return None if self.goal is None else observation[None]

    def propose(self, actions: Array | None) -> Array | None:
        return None if actions is None else self.task.targets(self.joints.angles, actions[0])

    def from_teleop(self, teleop: Command) -> Array:
        return self.task.targets(self.joints.angles, self.action_of(teleop))

    def action_of(self, teleop: Command) -> Array:
        return np.clip(np.array([teleop.turn, teleop.forward]) / self.robot.joint_speed, -1, 1)

    def report(self, now: float, statuses: Sequence[Status]) -> None:
        (status,), event, self._event = statuses, self._event, None
        status.goal = None if self.goal is None else self.goal.round(3).tolist()
        status.frame, status.event = BASE_FRAME, event

    def _aim(self, goal: Array) -> None:
        self.goal, self._seconds_left, self.goal_number = goal, SECONDS, self.goal_number + 1


class JointLimits:
    def __init__(self, behaviour: ReachBehaviour) -> None:
        self._behaviour, self._limit = behaviour, behaviour.robot.joint_limit

    def filter(self, now: float, wanted: Array, controls: Sequence[Control]) -> Array:
        if np.abs(wanted).max() > self._limit:
            controls[0].reason = "at a joint's limit"
        return np.clip(wanted, -self._limit, self._limit)

    def stop(self, now: float) -> Array:
        """Zeros would swing the arm straight. Before any reading, there are no targets."""
        return self._behaviour.joints.angles
