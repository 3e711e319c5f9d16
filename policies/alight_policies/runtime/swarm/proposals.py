"""From a drone's view to its observation, and from its action to a proposed command."""

import numpy as np

from alight.errors import AlightError
from alight.flight.states import GOAL, ROTORS, VELOCITY, Sight, States
from alight.geometry import Array
from alight.quadrotor import avoidance
from alight.quadrotor.rotations import heading_of, to_heading
from alight.quadrotor.vectors import components
from alight.tasks.swarm.settings import VELOCITY_RATE
from alight.tasks.swarm.task import SwarmTask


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
        self._actions, self._is_new = np.zeros((count, len(task.outputs))), np.ones(count, bool)
        self._proposed, self._history = self._actions, np.zeros((count, task.layout.size), "f4")
        self._has_own = any(each.is_own for each in task.terms)
        self.failures: dict[int, str] = {}
        """By drone, why its last observation cannot be flown by."""

    def observe(self, own: States, sight: Sight) -> Array | None:
        if not self._observes:
            return None
        task = self._task
        frame = task.observe(own, self._efforts, sight._replace(actions=self._actions))
        if self._has_own:
            self._find_failures(frame)
        if not task.layout.has_history:
            return frame
        task.layout.advance(self._history, frame, self._is_new)
        return self._history.copy()

    def headways(self, own: States, sight: Sight) -> list[float]:
        """For the recording, where the observations do not tell them; otherwise none."""
        if not self._observes or self._task.tells_headway:
            return []
        return np.nan_to_num(self._task.headways(own, sight)).round(4).tolist()  # type: ignore[no-any-return]

    def propose(self, own: States, sight: Sight, actions: Array | None) -> Array:
        """Values (n, 4), as in Commands. Without actions, those of the classical baseline."""
        if self.kind == GOAL:
            return np.pad(sight.goals, ((0, 0), (0, 1)))
        if actions is None:
            return as_command(own, avoidance.seek(self._task.robot, own, sight))
        self._proposed = actions
        if self.kind == ROTORS:
            return self._task.commands_of(actions)
        values = np.zeros((len(actions), 4))
        values[:, :3] = self._task.velocities_of(actions, sight.speed_limit)
        return values

    def note(self, kinds: Array, sent: Array, others: list[int] | None = None) -> None:
        """Tells it what was really sent, once a period. The last action is the policy's own, as
        in training, whatever a limit has made of it; but not of the drones that `others` flew."""
        if not self._observes:
            return
        task, self._is_new = self._task, kinds != self.kind
        actions, self._actions = task.actions_of(sent), self._proposed.copy()
        self._efforts = task.remember(self._efforts, actions)
        if others:
            self._actions[others] = actions[others]
        if self._is_new.any():
            self._efforts = np.where(self._is_new[:, None], task.resting_efforts, self._efforts)
            self._actions[self._is_new] = 0

    def _find_failures(self, frame: Array) -> None:
        """A network may turn a NaN into a number, and a learner would be ruined by it."""
        self.failures = {}
        for drone, index in np.argwhere(~np.isfinite(frame)).tolist():
            name = next(x.raw.name for x in reversed(self._task.columns) if x.start <= index)
            self.failures[drone] = f"term {name} fails, or is not finite: mend it"
            frame[drone, index] = 0
