"""One robot's observations, period after period."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from alight.geometry import Array
from alight.ground.scan import Beams
from alight.readings import Command
from alight.tasks.nav.terms import REMEMBERED_COMMANDS

if TYPE_CHECKING:
    from alight.tasks.nav.task import NavTask


class Extras(NamedTuple):
    """What only some terms read."""

    arcs: Array
    """The nearest return in each of the task's arcs."""
    goal: Array
    """(2,) in base_link."""
    action: Array


class NavObserver:
    """It keeps what an observation has of the past: commands, the last action, and history."""

    def __init__(self, task: NavTask) -> None:
        self._task, self._selection = task, task.selection
        self.sent = deque([Command()] * REMEMBERED_COMMANDS, REMEMBERED_COMMANDS)
        """Newest first."""
        self._history = np.zeros((1, task.selection.layout.size), np.float32)
        self._is_first = True
        self._action: Array | None = np.zeros(2)

    def observe(self, beams: Beams, route: Array, goal: Array, velocity: Command) -> Array:
        """(inputs,), once a period. `route` (lookaheads, 2) and `goal` (2,) are in base_link."""
        task, selection = self._task, self._selection
        nearness = task.nearness(beams) if selection.reads_nearness else np.zeros(0)
        if not task.reads_extras:
            frame = task.observe(nearness, route, velocity, self.sent)
        else:
            action = task.action_of(self.sent[0]) if self._action is None else self._action
            extras = Extras(selection.arcs.nearest(beams), goal, action)
            frame = task.observe(nearness, route, velocity, self.sent, extras)
        is_first, self._is_first = self._is_first, False
        if not selection.layout.has_history:
            return frame
        selection.layout.advance(self._history, frame[None], np.array([is_first]))
        return self._history[0].copy()  # type: ignore[no-any-return]

    def note(self, command: Command, action: Array | None = None) -> None:
        """What was sent in this period. Without the policy's `action`, somebody else chose it."""
        self.sent.appendleft(command)
        if not self._is_first:
            self._action = action

    def forget(self) -> None:
        """The next observation is the first of an episode. The commands stay: they were sent."""
        self._is_first, self._action = True, np.zeros(2)
