"""What turns a drone's view into a proposal: a learned policy, or the classical baseline."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alight.errors import AlightError
from alight.flight import avoidance
from alight.flight.states import GOAL, ROTORS, VELOCITY, Sight, States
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


def as_command(own: States, velocities: Array) -> Array:
    """Values (n, 4) of velocity commands, from velocities (n, 3) in the map frame."""
    level = to_heading(heading_of(components(own.orientations)), components(velocities))
    return np.array([*level, np.zeros(len(velocities))]).T


class Flyer:
    """Without a policy, the classical baseline. That needs no observation, and makes one only if
    it `observes`: for a recording that a policy is to be cloned from. A policy that `is_on_board`
    is only told where to fly."""

    def __init__(
        self,
        policy: Policy | None,
        robot: Quadrotor,
        count: int = 1,
        observes: bool = False,
        is_on_board: bool = False,
    ) -> None:
        task = policy.task_on(robot) if policy else SwarmTask(robot)
        if not isinstance(task, SwarmTask):
            raise AlightError(f"a policy for task {task.name} cannot fly. Give a swarm policy")
        self.task, self.period = task, 1 / task.control_rate
        self.kind = ROTORS if task.is_rotor else VELOCITY
        """Of its proposals."""
        self._observes = observes or policy is not None
        if is_on_board:
            self.kind, self.period, self._observes = GOAL, 1 / VELOCITY_RATE, False
        self._efforts = np.tile(task.resting_efforts, (count, 1))
        self._state = policy.first_state(count) if policy else np.zeros((count, 0))

    def propose(
        self, own: States, sight: Sight, policies: Sequence[Policy], noise: Array | None = None
    ) -> Proposal:
        """`policies` has each drone's version, or none at all; `noise` is added to the actions."""
        if self.kind == GOAL:
            return Proposal(np.pad(sight.goals, ((0, 0), (0, 1))))
        observations = self.task.observe(own, self._efforts, sight) if self._observes else None
        if observations is None or not policies:
            velocities = avoidance.seek(self.task.robot, own, sight)
            return Proposal(as_command(own, velocities), observations)
        before = self._state.copy()  # All versions move it on alike.
        actions = policies[0].act(observations, self._state)
        for other in set(policies) - {policies[0]}:
            rows = [policy is other for policy in policies]
            actions[rows] = other.act(observations[rows], before[rows])
        if noise is not None:
            actions = np.clip(actions + noise, -1, 1, dtype=np.float32)
        if self.kind == ROTORS:
            return Proposal((actions + 1.0) / 2, observations, actions)
        values = np.zeros((len(actions), 4))
        values[:, :3] = self.task.velocities_of(actions, sight.speed_limit)
        return Proposal(values, observations, actions)

    def forget(self, drones: Array) -> None:
        """Their policy's state begins again."""
        self._state[drones] = 0

    def note(self, kinds: Array, sent: Array) -> None:
        """Tells it what was really sent, once a period."""
        if not self._observes:
            return
        task = self.task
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
