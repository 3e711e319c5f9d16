"""Which version of a policy drives. A candidate is tried against the incumbent, and one that was
promoted is rolled back if it turns out worse than the best one before it."""

import math
from collections import defaultdict, deque
from collections.abc import Sequence
from statistics import NormalDist
from typing import Literal

from alight_policies.runtime.policy import Policy

Verdict = Literal["in use", "on trial", "replaced", "rejected", "rolled back"]
_RECORD = 4  # A record holds the outcomes of so many trials' worth of goals.
_PRIOR_GOALS = 4.0
# Lenient, because failures come in runs: one leaves the robot in a tight spot, and draws the next
# goals there. Stricter trials mostly reject versions that are better.
_PROMOTE_BELOW, _REJECT_ABOVE = 0.85, 0.95


def chance_that_worse(newer: Sequence[bool], older: Sequence[bool]) -> float:
    """From Beta posteriors of their unassisted success. The newer begins as its parent's equal,
    so that a first failure does not condemn it."""
    older_mean, older_variance = _posterior(older, 0.5, 2.0)
    newer_mean, newer_variance = _posterior(newer, older_mean, _PRIOR_GOALS)
    return NormalDist(newer_mean - older_mean, math.sqrt(newer_variance + older_variance)).cdf(0)


def _posterior(outcomes: Sequence[bool], prior: float, weight: float) -> tuple[float, float]:
    count = len(outcomes) + weight
    mean = (sum(outcomes) + prior * weight) / count
    return mean, mean * (1 - mean) / (count + 1)


class Promotion:
    """Goals are few, so a trial can only tell a large loss. It promotes unless there are signs of
    one. Small losses would add up unseen, so a probation follows, against the best so far."""

    def __init__(self, incumbent: Policy, trial_goals: int) -> None:
        self.incumbent = incumbent
        self.candidate: Policy | None = None
        self.fallback: Policy | None = None
        self.records: dict[int, deque[bool]] = defaultdict(
            lambda: deque(maxlen=_RECORD * trial_goals)
        )
        """By version: whether each of its last goals was reached unassisted."""
        self.totals: dict[int, tuple[int, int]] = {}
        """By version: all of its goals, and the unassisted ones. Trials go by `records`."""
        self.verdicts: dict[int, Verdict] = {incumbent.version: "in use"}
        self._trial_goals = trial_goals
        self._waiting: Policy | None = None
        self._goals_to_wait = trial_goals // 2
        """Before any trial the incumbent drives, so that a lucky record does not stand for ever."""

    def offer(self, policy: Policy) -> None:
        """It waits for the trial under way, and makes way for any newer one."""
        if policy.version not in self.verdicts or self.verdicts[policy.version] == "on trial":
            self._waiting = policy

    def go_back(self, policy: Policy) -> None:
        """To any version, by the user's choice."""
        if self.candidate is not None:
            self.verdicts[self.candidate.version] = "rejected"
        self._install(policy, "replaced")
        self.candidate = self._waiting = self.fallback = None

    def choose(self) -> Policy:
        """For a goal that is about to begin."""
        if self.candidate is None and self._waiting is not None and self._goals_to_wait <= 0:
            self.candidate, self._waiting = self._waiting, None
            self.verdicts[self.candidate.version] = "on trial"
        return self.candidate or self.incumbent

    def report(self, policy: Policy, is_unassisted_success: bool) -> None:
        goals, unassisted = self.totals.get(policy.version, (0, 0))
        self.totals[policy.version] = goals + 1, unassisted + is_unassisted_success
        record = self.records[policy.version]
        record.append(is_unassisted_success)
        if policy is self.candidate:
            chance = chance_that_worse(record, self.records[self.incumbent.version])
            is_over = len(record) >= self._trial_goals
            self._goals_to_wait = self._trial_goals // 2
            if is_over and chance < _PROMOTE_BELOW:
                earlier = filter(None, (self.incumbent, self.fallback))
                self.candidate, self.fallback = None, max(earlier, key=self._merit)
                self._install(policy, "replaced")
            elif is_over or chance > _REJECT_ABOVE:
                self.candidate, self.verdicts[policy.version] = None, "rejected"
        elif policy is self.incumbent:
            self._goals_to_wait -= 1
            # The best of many short records is partly luck, so the more there are, the more proof.
            best, rivals = self.fallback, list(self.verdicts.values()).count("replaced")
            proof = 1 - (1 - _REJECT_ABOVE) / max(rivals, 1)
            if best and chance_that_worse(record, self.records[best.version]) > proof:
                self._install(best, "rolled back")
                # Its record won by being the luckiest, and from when practice was easier. Left
                # standing, it would reject every later version.
                self.records[best.version].clear()
                self.fallback, self._goals_to_wait = None, 2 * self._trial_goals

    def _merit(self, policy: Policy) -> float:
        return _posterior(self.records[policy.version], 0.5, 2.0)[0]

    def _install(self, policy: Policy, verdict_on_the_last: Verdict) -> None:
        self.verdicts[self.incumbent.version] = verdict_on_the_last
        self.incumbent, self.verdicts[policy.version] = policy, "in use"
