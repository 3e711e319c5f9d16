"""From a drone's view to its observation, and from its action to a proposed command."""

import numpy as np

from alight.errors import AlightError
from alight.flight.states import GOAL, ROTORS, VELOCITY, Sight, States
from alight.geometry import Array
from alight.quadrotor import avoidance
from alight.quadrotor.rotations import heading_of, to_heading
from alight.quadrotor.vectors import components
from alight.tasks.swarm.task import VELOCITY_RATE, SwarmTask


def as_command(own: States, velocities: Array) -> Array:
    """Values (n, 4) of velocity commands, from velocities (n, 3) in the map frame."""
    level = to_heading(heading_of(components(own.orientations)), components(velocities))
    return np.array([*level, np.zeros(len(velocities))]).T


class Proposer:
    """The classical baseline needs no observation, so one is made only if it `observes`: for a
    policy, or for a recording that a policy is to be cloned from. A policy that `is_on_board` is
    only told where to fly."""

    def __init__(
        self, task: SwarmTask, count: int = 1, observes: bool = True, is_on_board: bool = False
    ) -> None:
        if not isinstance(task, SwarmTask):
            raise AlightError(f"a policy for task {task.name} cannot fly. Give a swarm policy")
        self._task, self.period, self._observes = task, 1 / task.control_rate, observes
        self.kind = ROTORS if task.is_rotor else VELOCITY
        """Of its proposals."""
        if is_on_board:
            self.kind, self.period, self._observes = GOAL, 1 / VELOCITY_RATE, False
        self._efforts = np.tile(task.resting_efforts, (count, 1))

    def observe(self, own: States, sight: Sight) -> Array | None:
        return self._task.observe(own, self._efforts, sight) if self._observes else None

    def propose(self, own: States, sight: Sight, actions: Array | None) -> Array:
        """Values (n, 4), as in Commands. Without actions, those of the classical baseline."""
        if self.kind == GOAL:
            return np.pad(sight.goals, ((0, 0), (0, 1)))
        if actions is None:
            return as_command(own, avoidance.seek(self._task.robot, own, sight))
        if self.kind == ROTORS:
            return (actions + 1.0) / 2
        values = np.zeros((len(actions), 4))
        values[:, :3] = self._task.velocities_of(actions, sight.speed_limit)
        return values

    def note(self, kinds: Array, sent: Array) -> None:
        """Tells it what was really sent, once a period."""
        if not self._observes:
            return
        task = self._task
        actions = 2 * sent - 1 if task.is_rotor else task.actions_of(sent[:, :3])
        remembered = task.remember(self._efforts, actions)
        self._efforts = np.where((kinds == self.kind)[:, None], remembered, task.resting_efforts)
