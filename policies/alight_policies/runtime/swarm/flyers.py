"""What turns a drone's view into a proposal: a learned policy, or the classical baseline."""

from typing import NamedTuple, Protocol

import numpy as np

from alight.errors import AlightError
from alight.flight import avoidance
from alight.flight.states import ROTORS, VELOCITY, Sight, States
from alight.flight.vectors import components, heading_of, to_heading
from alight.geometry import Array
from alight.robots import Quadrotor, load_robot, of_family
from alight.tasks.swarm.task import VELOCITY_RATE, SwarmTask
from alight_policies.runtime.policy import Policy, load_policy

CLASSICAL = "classical"
"""In place of a policy's name."""


class Proposal(NamedTuple):
    values: Array
    """(n, 4), as in Commands."""
    observations: Array | None = None
    actions: Array | None = None


class Flyer(Protocol):
    kind: int
    """Of its proposals: VELOCITY or ROTORS."""
    period: float

    def propose(self, own: States, sight: Sight) -> Proposal: ...

    def note(self, kinds: Array, sent: Array) -> None:
        """Tells it what was really sent, once a period."""


def as_command(own: States, velocities: Array) -> Array:
    """Values (n, 4) of velocity commands, from velocities (n, 3) in the map frame."""
    level = to_heading(heading_of(components(own.orientations)), components(velocities))
    return np.array([*level, np.zeros(len(velocities))]).T


class ClassicalFlyer:
    kind, period = VELOCITY, 1 / VELOCITY_RATE

    def __init__(self, robot: Quadrotor) -> None:
        self._robot = robot

    def propose(self, own: States, sight: Sight) -> Proposal:
        return Proposal(as_command(own, avoidance.seek(self._robot, own, sight)))

    def note(self, kinds: Array, sent: Array) -> None:
        """It has no memory."""


class LearnedFlyer:
    def __init__(self, policy: Policy, robot: Quadrotor, count: int) -> None:
        task = policy.task_on(robot)
        if not isinstance(task, SwarmTask):
            raise AlightError(
                f"policy {policy.source} is for task {task.name}. Give a swarm policy"
            )
        self.kind, self.period = ROTORS if task.is_rotor else VELOCITY, 1 / task.control_rate
        self._policy, self._task = policy, task
        self._efforts = np.tile(task.resting_efforts, (count, 1))

    def propose(self, own: States, sight: Sight) -> Proposal:
        observations = self._task.observe(own, self._efforts, sight)
        actions = self._policy.act(observations)
        if self.kind == ROTORS:
            return Proposal((actions + 1.0) / 2, observations, actions)
        values = np.zeros((len(actions), 4))
        values[:, :3] = self._task.velocities_of(actions, sight.speed_limit)
        return Proposal(values, observations, actions)

    def note(self, kinds: Array, sent: Array) -> None:
        task = self._task
        actions = 2 * sent - 1 if task.is_rotor else task.actions_of(sent[:, :3])
        remembered = task.remember(self._efforts, actions)
        self._efforts = np.where((kinds == self.kind)[:, None], remembered, task.resting_efforts)


def load_swarm_policy(name: str) -> Policy | None:
    """None for the classical baseline."""
    return None if name.lower() == CLASSICAL else load_policy(name)


def robot_for(policy: Policy | None, name: str | None) -> Quadrotor:
    """The one named, or else the policy's, or else the Crazyflie."""
    robot = policy.metadata.robot if policy and not name else load_robot(name or "crazyflie")
    return of_family(robot, Quadrotor)


def make_flyer(policy: Policy | None, robot: Quadrotor, count: int) -> Flyer:
    return ClassicalFlyer(robot) if policy is None else LearnedFlyer(policy, robot, count)
