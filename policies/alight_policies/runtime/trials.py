"""A candidate's trial on the robot. docs/promotion.md has the reasoning."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from alight_policies.runtime.betting import MARGIN, EProcess
from alight_policies.runtime.records import chance_that_worse

TRIAL_GOALS = 8
"""Of a lone robot, about a minute's worth. The lengths of trials are multiples of it."""
_PROOF = 20.0
_SURELY = 0.98  # To drop a version needs no proof, but this is asked again after every goal.
_MARGIN = 0.85 * MARGIN  # A streak that one version begins also fails goals of the other.
_HARMLESS = 0.8  # The loss of a goal that went wrong without a contact; one with a contact is 1.
_CLEAN_GOALS, _CAUTION = 3, 4.0  # With a caution below 3, a gain could fall below -1.
_MAKES_WAY_AFTER, _GIVES_UP_AFTER, _LONGEST = 2, 5, 14


class _Terms(NamedTuple):
    share: float
    """Of the goals, for the candidate."""
    stakes: tuple[float, ...]
    stake_on_pace: float
    safe_start: float
    """The wealth with which the bet on safety begins. The other begins with 1."""


# The simulator's model may be wrong, so its evidence counts for less than the 10 that it reaches.
_PROVEN = _Terms(0.75, (0.9,), 0.9, 4.0)
_UNPROVEN = _Terms(0.5, (0.45, 0.8), 0.6, 1.0)


class Goal(NamedTuple):
    """How one goal of a trial went."""

    by_candidate: bool
    unassisted: bool
    contact: bool = False
    pace: float | None = None
    """Metres a second towards a goal that was reached unassisted."""


class Ruling(NamedTuple):
    promotes: bool
    reason: str


class Trial(ABC):
    share: float
    """The chance that the candidate drives a goal."""

    def __init__(self, trial_goals: int, record: Sequence[bool]) -> None:
        """`record` is the incumbent's, and goes on changing."""
        self.goals: list[Goal] = []
        self._trial_goals, self._record = trial_goals, record

    def add(self, goal: Goal) -> None:
        self.goals.append(goal)

    @abstractmethod
    def ruling(self, has_successor: bool) -> Ruling | None:
        """None while it goes on. `has_successor` tells that a newer version is waiting."""

    @property
    @abstractmethod
    def standing(self) -> str:
        """How it has gone so far, in sentences."""

    @property
    def _outcomes(self) -> list[bool]:
        """The candidate's."""
        return [each.unassisted for each in self.goals if each.by_candidate]

    def _has_lasted(self, multiple: float) -> bool:
        return len(self.goals) >= multiple * self._trial_goals


class Comparison(Trial):
    """Chance decides which version drives each goal, and the bets are on that coin. So they are
    fair whatever else makes goals hard, such as a streak of failures or a pilot that speeds up.

    One bet is that the candidate is not ten points worse. The other is on graded outcomes. Without
    `is_proven`, a gain shown in the simulator, it must show the gain here.
    """

    def __init__(
        self, trial_goals: int, record: Sequence[bool], against: int, is_proven: bool
    ) -> None:
        super().__init__(trial_goals, record)
        self._against, self._is_proven = against, is_proven
        self._terms = terms = _PROVEN if is_proven else _UNPROVEN
        self.share = terms.share
        # Robots of a group share their fate, and their goals overlap, so each counts for less.
        scale = min(TRIAL_GOALS / trial_goals, 1.0)
        stakes = [scale * each for each in terms.stakes]
        self._safe, self._graded = EProcess(*stakes), EProcess(*stakes)
        self._quick = EProcess(0.0, scale * terms.stake_on_pace)

    def add(self, goal: Goal) -> None:
        # Weighted so, the two versions' goals cancel in expectation if they go alike.
        weight = 1.0 if goal.by_candidate else -self.share / (1 - self.share)
        # Where goals often go wrong whoever drives, failures say less, and bold bets would ruin it.
        usual = self._outcomes.count(False) / (len(self._outcomes) + _CLEAN_GOALS)
        caution, loss = 1 + _CAUTION * usual, float(not goal.unassisted)
        self._safe.bet(gain := (_MARGIN * self.share - weight * (loss - usual)) / caution)
        if not self._is_proven:
            gain = -weight * (loss * (1.0 if goal.contact else _HARMLESS) - usual) / caution
        self._graded.bet(gain)
        if goal.pace is not None:
            self._quick.bet(weight * (1 - self.share) / self.share * self._rank_of(goal.pace))
        super().add(goal)

    def ruling(self, has_successor: bool) -> Ruling | None:
        safe, graded = self._safe.value, self._graded.value * self._quick.value
        if min(self._terms.safe_start * safe, graded) >= _PROOF:
            how = "bore the simulator out" if self._is_proven else "showed a gain"
            return Ruling(True, f"It was taken, because the robot {how}. {self.standing}")
        is_behind = (safe if self._is_proven else graded) <= 1
        if chance_that_worse(self._outcomes, self._record) > _SURELY:
            why = "it did worse on the robot"
        elif is_behind and has_successor and self._has_lasted(_MAKES_WAY_AFTER):
            why = "it was not ahead, and a newer version was waiting"
        elif self._has_lasted(_GIVES_UP_AFTER if is_behind else _LONGEST):
            why = "the robot showed no clear gain"
        else:
            return None
        return Ruling(False, f"It was dropped, because {why}. {self.standing}")

    @property
    def standing(self) -> str:
        new, old = ([x for x in self.goals if x.by_candidate == side] for side in (True, False))
        text = (
            f"Taking turns, it reached {tally(new)} goals unassisted, "
            f"and version {self._against} reached {tally(old)}."
        )
        paces = [[x.pace for x in side if x.pace] for side in (new, old)]
        if not all(paces):
            return text
        return f"{text} Its pace was {fmean(paces[0]):.2f} m/s against {fmean(paces[1]):.2f} m/s."

    def _rank_of(self, pace: float) -> float:
        """Among the earlier goals, within (-1, 1). It needs no scale, and no outlier decides."""
        earlier = [x.pace for x in self.goals if x.pace is not None]
        return sum(math.copysign(1, pace - x) for x in earlier if x != pace) / (len(earlier) + 1)


def tally(goals: list[Goal]) -> str:
    return f"{sum(each.unassisted for each in goals)} of {len(goals)}"
