"""Versions that differ only in their model of the robot. During practice the safety filter goes by
the newest fit, so they drive alike, and only later fits can tell which is right."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from alight.core.fits import RobotFit
from alight.robots.differences import differences
from alight.robots.loading import AnyRobot
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.records import CLEARLY, chance_that_worse
from alight_policies.runtime.trials import Ruling, Trial, tally

IDENTIFY = "identify"
"""The method of a stage that changes the robot in a policy, and not its network."""
_SMALL = 0.1  # In SI units. Below it, a difference counts by its size and not by its ratio.
_SHORTEST, _MAKES_WAY_AFTER, _LONGEST = 0.5, 2, 4


class Knowledge(Protocol):
    """What a pilot has learned of its robot."""

    fit: RobotFit | None

    def model_of(self, robot: AnyRobot) -> AnyRobot: ...


def drives_alike(newer: Policy, older: Policy) -> bool:
    """A policy's samples are checked when it is loaded, so they vouch for its network."""
    is_refitted = newer.metadata.lineage[-1].method == IDENTIFY
    return is_refitted and newer.metadata.samples == older.metadata.samples


def misfits(newer: Policy, older: Policy, knowledge: Knowledge) -> tuple[float, float]:
    """How far each one's model of the robot is from the newest."""
    stated = newer.stated_robot
    newest = knowledge.model_of(stated)
    return _distance(newer.metadata.robot, newest), _distance(older.model_of(stated), newest)


def _distance(first: AnyRobot, second: AnyRobot) -> float:
    """The width of a randomised range only says how sure a fit is, so its middle counts."""
    gaps = []
    for key, values in differences(first, second).items():
        ours, theirs = (list(_numbers(each)) for each in values)
        if key.startswith("randomise."):
            ours, theirs = ([sum(x) / 2] * (len(x) == 2) for x in (ours, theirs))
        if len(ours) != len(theirs):
            gaps.append(1.0)
            continue
        pairs = zip(ours, theirs, strict=True)
        gaps.append(max((abs(x - y) / (abs(x) + abs(y) + _SMALL) for x, y in pairs), default=0.0))
    return math.hypot(*gaps)


def _numbers(value: Any) -> Iterator[float]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _numbers(each)
    elif isinstance(value, int | float):
        yield value


class Confirmation(Trial):
    """The simulator has shown that the candidate does well if its model is right. A fit to more of
    the robot's motion must favour that model, and goals must go no worse than in `record`."""

    share = 1.0

    def __init__(
        self,
        trial_goals: int,
        record: Sequence[bool],
        candidate: Policy,
        incumbent: Policy,
        knowledge: Knowledge,
    ) -> None:
        super().__init__(trial_goals, record)
        self._versions, self._knowledge = (candidate, incumbent), knowledge
        self._first_fit = knowledge.fit

    def ruling(self, has_successor: bool) -> Ruling | None:
        if not self._has_lasted(_SHORTEST):
            return None
        why = "no later fit came to confirm its model of the robot"
        if self._knowledge.fit not in (None, self._first_fit):
            new, old = misfits(*self._versions, self._knowledge)
            if new > old:
                return Ruling(False, "It was dropped, because a later fit contradicted its model.")
            if chance_that_worse(self._outcomes, self._record) <= CLEARLY:
                reason = "It was taken, because a later fit confirmed its model of the robot."
                return Ruling(True, f"{reason} {self.standing}")
            why = "goals went worse with its model of the robot"
        if self._has_lasted(_MAKES_WAY_AFTER if has_successor else _LONGEST):
            return Ruling(False, f"It was dropped, because {why}. {self.standing}")
        return None

    @property
    def standing(self) -> str:
        return (
            f"It has the network of version {self._versions[1].version}, "
            f"and reached {tally(self.goals)} goals unassisted in its trial."
        )
