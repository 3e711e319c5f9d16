"""Which version of a policy drives. A candidate replaces the incumbent only on evidence of a gain,
and is rolled back if it then turns out worse than the best one before it."""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import Literal

import numpy as np

from alight_policies.runtime.model_trials import Confirmation, Knowledge, drives_alike, misfits
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.records import CLEARLY, chance_that_worse, merit
from alight_policies.runtime.trials import Comparison, Goal, Ruling, Trial

Verdict = Literal["in use", "on trial", "replaced", "rejected", "rolled back"]
CHOSEN = "It was chosen by the user."
_RECORD = 4  # A record holds so many times `trial_goals`.
_MUCH_FURTHER = 2.0


class Promotion:
    """`trial_goals` is the unit of a trial's length. Without `knowledge` of the robot, a version's
    metadata is not believed, and only its goals count. `seed` draws the turns."""

    def __init__(
        self,
        incumbent: Policy,
        trial_goals: int,
        knowledge: Knowledge | None = None,
        seed: int | None = None,
    ) -> None:
        self.incumbent = incumbent
        self.candidate: Policy | None = None
        self.trial: Trial | None = None
        self.fallback: Policy | None = None
        self.records: dict[int, deque[bool]] = defaultdict(
            lambda: deque(maxlen=_RECORD * trial_goals)
        )
        """By version: whether each of its last goals was reached unassisted."""
        self.totals: dict[int, tuple[int, int]] = {}
        """By version: all of its goals, and the unassisted ones."""
        self.verdicts: dict[int, Verdict] = {incumbent.version: "in use"}
        self.reasons: dict[int, str] = {}
        """By version: why it was taken or dropped, or how its trial stands, in sentences."""
        self._trial_goals, self._knowledge = trial_goals, knowledge
        self._random = np.random.default_rng(seed)
        self._waiting: Policy | None = None

    def offer(self, policy: Policy) -> None:
        """It waits for the trial under way, and makes way for any newer one."""
        is_trying = self.candidate is not None and self.candidate.version == policy.version
        if self.verdicts.get(policy.version, "on trial") == "on trial" and not is_trying:
            self._waiting = policy

    def begin_trial(self, candidate: Policy, goals: Iterable[Goal] = ()) -> None:
        """With `goals`, it carries on after a restart, which must not give a second chance."""
        incumbent, knowledge = self.incumbent, self._knowledge
        evidence = candidate.metadata.evidence if knowledge else None
        evidence = evidence if evidence and evidence.against == incumbent.version else None
        is_proven = bool(evidence and evidence.shows_gain)
        record = self.records[incumbent.version]
        trial: Trial = Comparison(self._trial_goals, record, incumbent.version, is_proven)
        if knowledge and drives_alike(candidate, incumbent):
            # A filter that goes by a wrong model is unsafe long before a few runs show it.
            if not (
                is_proven or (evidence and evidence.is_as_safe and candidate.metadata.findings)
            ):
                reason = f"no paired runs show a gain over version {incumbent.version}"
                self._drop(candidate, "rejected", f"It was dropped, because {reason}.")
                return
            trial = Confirmation(self._trial_goals, record, candidate, incumbent, knowledge)
        for goal in goals:
            trial.add(goal)
        self.candidate, self.trial = candidate, trial
        self.verdicts[candidate.version] = "on trial"

    def go_back(self, policy: Policy) -> None:
        """To any version, by the user's choice."""
        if self.candidate is not None:
            reason = f"Its trial was ended by the choice of version {policy.version}."
            self._drop(self.candidate, "rejected", reason)
        self._install(policy)
        self.reasons[policy.version] = CHOSEN
        self._waiting = self.fallback = None

    def choose(self) -> Policy:
        """For a goal that is about to begin."""
        if self.candidate is None and self._waiting is not None:
            self.begin_trial(self._waiting)
            self._waiting = None
        draw = self._random.random()
        if self.candidate is not None and self.trial is not None and draw < self.trial.share:
            return self.candidate
        return self.incumbent

    def report(
        self,
        policy: Policy,
        is_unassisted: bool,
        has_contact: bool = False,
        pace: float | None = None,
        was_drawn: bool = True,
    ) -> None:
        """`was_drawn` tells that the goal began during the trial that is under way."""
        goals, unassisted = self.totals.get(policy.version, (0, 0))
        self.totals[policy.version] = goals + 1, unassisted + is_unassisted
        self.records[policy.version].append(is_unassisted)
        if self.candidate is not None and self.trial is not None and was_drawn:
            self.trial.add(Goal(policy is self.candidate, is_unassisted, has_contact, pace))
            self.reasons[self.candidate.version] = self.trial.standing
            if ruling := self.trial.ruling(self._waiting is not None):
                self._end_trial(self.candidate, ruling)
        if policy is self.incumbent and self.fallback and (why := self._why_worse(self.fallback)):
            self._roll_back(self.fallback, why)

    def _end_trial(self, candidate: Policy, ruling: Ruling) -> None:
        if not ruling.promotes:
            self._drop(candidate, "rejected", ruling.reason)
            return
        last, best = self.incumbent, self.fallback
        # Records cannot tell apart two versions that drive alike, and the later has the better fit.
        if self._drive_alike(candidate, last):
            self.fallback = best or last
        elif best is None or self._drive_alike(last, best):
            self.fallback = last
        else:
            self.fallback = max(last, best, key=lambda each: merit(self.records[each.version]))
        self.candidate = self.trial = None
        self.reasons[candidate.version] = ruling.reason
        self._install(candidate)

    def _why_worse(self, best: Policy) -> str:
        """Than that earlier version; empty unless the incumbent clearly is."""
        if self._knowledge and self._drive_alike(self.incumbent, best):
            new, old = misfits(self.incumbent, best, self._knowledge)
            is_outdated = self._knowledge.fit is not None and new > _MUCH_FURTHER * old
            return f"the robot is now more like the model in version {best.version}" * is_outdated
        # The best of many short records is partly luck, so the more there are, the more proof.
        rivals = list(self.verdicts.values()).count("replaced")
        record, rival = self.records[self.incumbent.version], self.records[best.version]
        if chance_that_worse(record, rival) <= 1 - (1 - CLEARLY) / max(rivals, 1):
            return ""
        return (
            f"it reached {sum(record)} of its last {len(record)} goals unassisted, "
            f"and version {best.version} had reached {sum(rival)} of {len(rival)}"
        )

    def _roll_back(self, best: Policy, why: str) -> None:
        worse, self.fallback = self.incumbent, None
        if self.candidate is not None:
            reason = f"Its trial ended when version {worse.version} was rolled back."
            self._drop(self.candidate, "rejected", reason)
        self._install(best)
        self._drop(worse, "rolled back", f"It was rolled back, because {why}.")
        # Its record won by being the luckiest. Left standing, it would undo every later version.
        self.records[best.version].clear()

    def _drive_alike(self, newer: Policy, older: Policy) -> bool:
        return self._knowledge is not None and drives_alike(newer, older)

    def _drop(self, policy: Policy, verdict: Verdict, reason: str) -> None:
        self.candidate = self.trial = None
        self.verdicts[policy.version], self.reasons[policy.version] = verdict, reason

    def _install(self, policy: Policy) -> None:
        self.verdicts[self.incumbent.version] = "replaced"
        self.incumbent, self.verdicts[policy.version] = policy, "in use"
