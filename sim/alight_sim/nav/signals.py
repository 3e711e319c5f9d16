"""What the kernels tell of each robot, and the task's terms and rewards compiled over that."""

from typing import Any, NamedTuple

import numpy as np

from alight.geometry import Array
from alight.readings import Command
from alight.tasks.nav.observer import Extras
from alight.tasks.nav.rewards import REWARDS, TRANSITION, Transition
from alight.tasks.nav.task import NavTask
from alight.tasks.nav.terms import REMEMBERED_COMMANDS, NavState
from alight.tasks.terms import reward_terms
from alight_sim.terms import CompiledTerms


class Signals(NamedTuple):
    """The parts of a NavState, with a row a robot. The first two last until the next scan."""

    nearness: Array
    arcs: Array
    route: Array
    goal: Array
    velocity: Array
    commands: Array
    action: Array
    transitions: Array


def blank_signals(task: NavTask, robots: int) -> Signals:
    selection = task.selection
    scans = task.settings.sectors * selection.reads_nearness, len(selection.arcs.tops)
    others = (len(task.lookaheads), 2), (2,), (2,), (REMEMBERED_COMMANDS, 2), (2,)
    return Signals._make(
        [
            *(np.zeros((robots, size), np.float32) for size in scans),
            *(np.zeros((robots, *shape)) for shape in others),
            np.zeros(robots, TRANSITION),
        ]
    )


def _state_of(batch: tuple[Signals, Array, int], i: int) -> NavState:
    signals, lookaheads, picked = batch
    return NavState(
        signals.nearness[i],
        signals.arcs[i, picked:],
        signals.route[i],
        lookaheads,
        signals.goal[i, 0],
        signals.goal[i, 1],
        signals.velocity[i, 0],
        signals.velocity[i, 1],
        signals.commands[i],
        signals.action[i],
        signals.arcs[i, :picked],
    )


def _transition_of(transitions: Array, i: int) -> Transition:
    return transitions[i]


def arguments_of(task: NavTask, signals: Signals, i: int) -> tuple[Any, ...]:
    """Those of NavTask.observe, for robot i."""
    sent = [Command(*each) for each in signals.commands[i].tolist()]
    velocity = Command(*signals.velocity[i].tolist())
    seen = signals.nearness[i].astype(float), signals.route[i].copy(), velocity, sent
    if not task.reads_extras:
        return seen
    return *seen, Extras(signals.arcs[i].astype(float), signals.goal[i], signals.action[i].copy())


class BatchTerms:
    def __init__(self, task: NavTask, signals: Signals) -> None:
        selection, robots = task.selection, len(signals.goal)
        self._layout, self._transitions = selection.layout, signals.transitions
        self._batch = signals, np.array(task.lookaheads, float), selection.picked
        self._observe = CompiledTerms(selection.terms, _state_of)
        self._raw = np.zeros((robots, self._observe.size), np.float32)
        # All of alight's own are computed, so that a change of weights compiles nothing.
        weights = {k: x for k, x in task.settings.reward.items() if x or k in REWARDS}
        self._reward = CompiledTerms(reward_terms(REWARDS, list(weights)), _transition_of)
        self._weights = np.array(list(weights.values()), np.float32)
        self._rewards = np.zeros((robots, len(weights)), np.float32)

    def observe(self, observation: Array, episodes: Array) -> None:
        """Moves the first values of `observation` (robots, any) on by a period."""
        if self._layout.is_raw:
            self._observe(self._batch, observation)
            return
        self._observe(self._batch, self._raw)
        written = observation[:, : self._layout.size]
        self._layout.advance(written, self._layout.frame(self._raw), episodes["steps"] == 0)

    def reward(self, rewards: Array) -> None:
        self._reward(self._transitions, self._rewards)
        np.einsum("ij,j->i", self._rewards, self._weights, out=rewards, casting="same_kind")
