"""The learner's picture of the robot, from a recording that grows."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from alight.core.family import family_of
from alight.core.fits import Identifier
from alight.core.outcomes import NOTHING
from alight.core.training import Surveyor
from alight.recording.reader import RecordedStep, RecordingReader
from alight.recording.robot_steps import RecordedCounts, robot_steps
from alight.robots.differences import differences
from alight.robots.loading import AnyRobot, changed
from alight.worlds.world import World
from alight_policies.finetuning.experience import STEPS_AT_A_TIME
from alight_policies.runtime.model_store import Fits, StoredFit
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.practice import PRACTICE

_LONGEST_STEP = 1.0
_SOONEST, _LATEST, _SHARE = 9.0, 60.0, 0.2
"""Seconds of recording between two fits, and their share of all so far, since fits settle."""


def can_identify(robot: AnyRobot) -> bool:
    return family_of(robot).tools().identifier(robot) is not None


class Modelling:
    """It fits the robot, and hears what the pilot has learned and judged."""

    def __init__(self, recording: Path, base: Policy, identifies: bool, explores: bool) -> None:
        self._reader, self._fits, self._base = RecordingReader(recording), Fits(recording), base
        self._identifies, self._explores = identifies, explores
        self.stated: AnyRobot = base.stated_robot
        """As the pilot's robot file has it."""
        self.fit = self._fits.newest() or StoredFit()
        self.learned: Mapping[str, Any] = {}
        self.in_use = self.judged = base.version
        """The pilot's version, and the newest one whose trial is over."""
        self.counts: Counter[str] = Counter()
        """Of the robots' `steps` and `human_steps`, and of the fields of Counts."""
        self._surveyor: Surveyor | None = None
        self._identifier: Identifier | None = None
        self._recorded = defaultdict[str, RecordedCounts](RecordedCounts)
        self._part, self._time = -1, 0.0
        self._fitted_at = self.seconds = 0.0

    @property
    def robot(self) -> AnyRobot:
        """With all that has been learned of it, as the pilot believes it to be."""
        fit = self.fit.on(prior := self._base.model_of(self.stated))
        return changed(prior, fit.changes if fit else {}, self.learned)

    def place(self) -> World | None:
        """Where the robot drives."""
        return self._surveyor.world() if self._surveyor else None

    def read(self) -> bool:
        """Returns whether more may be waiting."""
        steps = list(map(self._add, islice(self._reader.steps(), STEPS_AT_A_TIME)))
        return len(steps) == STEPS_AT_A_TIME

    def refit(self) -> None:
        """If it is time to. A learner that reads its recording anew keeps the later fit, and yet
        makes the earlier ones again: they found limits that the pilot has kept within since."""
        stored, seconds = self.fit.model_copy(update={"explores": self._explores}), self.seconds
        wait = min(max(_SHARE * self._fitted_at, _SOONEST), _LATEST)
        if self._identifier and seconds >= self._fitted_at + wait:
            self._fitted_at, prior = seconds, self._base.model_of(self.stated)
            if (fit := self._identifier.fit()) and seconds > stored.seconds:
                stored = StoredFit(
                    differences=differences(prior, changed(prior, fit.changes)),
                    seconds=seconds,
                    findings=fit.findings,
                    warnings=fit.warnings,
                    explores=self._explores,
                )
        if stored != self.fit:
            self._fits.add(stored)
            self.fit = stored
            if self._surveyor is not None:  # A lidar that is askew would smear its map.
                self._surveyor.use_robot(self.robot)

    def close(self) -> None:
        self._reader.close()

    def _add(self, step: RecordedStep) -> None:
        if step.part != self._part:
            self._begin_part(step)
        self.seconds += min(max(step.time - self._time, 0.0), _LONGEST_STEP)
        self._time = step.time
        if self._identifier is not None:
            self._identifier.add(step)
        if self._surveyor is not None:
            self._surveyor.add(step)
        robots = robot_steps(step)
        for name, each in robots.items():
            if (news := self._recorded[name].news(each)) != NOTHING:
                self.counts.update(news._asdict())
            if each.action is not None:
                self.counts["steps"] += 1
                self.counts["human_steps"] += each.status.driver == "operator"
        if said := next(iter(robots.values())).status.extra.get(PRACTICE):
            self.in_use, self.judged, self.learned = said["in_use"], said["judged"], said["learned"]

    def _begin_part(self, step: RecordedStep) -> None:
        robot, is_first = self._reader.robot(), self._part < 0
        self._part, self._time = step.part, step.time
        if self._identifies and (is_first or robot != self.stated):
            self._identifier = family_of(robot).tools().identifier(self._base.model_of(robot))
            self._surveyor = None if self._explores else self._base.training.surveyor(robot)
        self.stated = robot
