"""A version's unassisted success and its time to the goal, on worlds that it never practised in."""

import math
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from alight.evaluation.episodes import Episodes
from alight.evaluation.running import Runner
from alight.tasks.swarm.outcome import SUCCESS_RADIUS
from alight.tasks.swarm.scenarios import Flight
from alight_policies.runtime.policy import Policy

SCORING_SEED = 1000  # Practice has seeds from 0.
Goal = tuple[bool, float]
"""Whether it was reached, and after how many seconds."""


class Scoring:
    """Every version gets the same courses, and none is scored twice on one."""

    def __init__(self, practised: Episodes) -> None:
        self._episodes = replace(practised, seed=SCORING_SEED + practised.seed)
        self._known: dict[str, list[list[Goal]]] = {}

    def score(self, policy: Policy, goals: int) -> list[list[Goal]]:
        """By episode and robot. The pilot is told the robot that the policy's file holds."""
        episodes = self._episodes.varied(policy=policy, robot=policy.metadata.robot)
        count = math.ceil(goals / len(episodes.names))
        known = self._known.setdefault(policy.digest, [])
        with closing(Runner(episodes)) as runner:
            known += [_goals_of(runner, index) for index in range(len(known), count)]
        return known[:count]


def _goals_of(runner: Runner, index: int) -> list[Goal]:
    scenario, moments, result = runner.rollout(index, keeps_moments=True)
    seconds: Any = [result.seconds]
    if isinstance(scenario, Flight):  # A flight lasts a fixed time: a drone arrives when it stays.
        misses = [x.truth.states.positions - scenario.goals_at(x.time) for x in moments]
        times = np.array([[each.time] for each in moments])
        seconds = (times * (np.linalg.norm(misses, axis=2) > SUCCESS_RADIUS)).max(axis=0)
    return [(x == "success", float(t)) for x, t in zip(result.outcomes, seconds, strict=True)]


def time_ratio(these: Any, those: Any) -> float | None:
    """Of the time to the goal, where both arrive. Each is (episodes, robots, 2)."""
    count = min(len(these), len(those))
    first, second = np.array(these[:count]), np.array(those[:count])
    both = (first[..., 0] * second[..., 0]) > 0
    return float(first[both, 1].sum() / second[both, 1].sum()) if both.any() else None
