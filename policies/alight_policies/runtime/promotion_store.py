"""Keeps a pilot's practice in step with its folder: new versions and choices in, its state out."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from alight.core.fits import RobotFit
from alight.errors import AlightError
from alight.readings import MAP_FRAME
from alight.robots.loading import AnyRobot
from alight_policies.runtime.lesson_store import LessonStore, lessons_beside
from alight_policies.runtime.model_store import Model, ModelStore
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.practice import Practice
from alight_policies.runtime.versions import PracticeState, Versions


class News(NamedTuple):
    candidate: Policy | None = None
    chosen: tuple[Policy, int] | None = None
    """With the choice's serial."""
    fit: tuple[RobotFit | None, bool] | None = None
    """With whether to explore."""


class PromotionStore:
    """`exchange` does all of the I/O, and may run in another thread than the rest."""

    def __init__(
        self, recording: Path, policy: Policy, robots: int = 1, robot: AnyRobot | None = None
    ) -> None:
        """`robot` is the one that the pilot is given; by default the policy's."""
        self._versions = versions = Versions(recording)
        inherited = lessons_beside(None if versions.numbers() else policy)
        self._base = versions.begin_with(policy)
        stated = policy.as_stated(robot or policy.metadata.robot)
        self._models = ModelStore(recording, self._base.model_of(stated))
        state = versions.read_state() or PracticeState(incumbent=policy.version)
        self.practice = practice = Practice(versions.load(state.incumbent), robots)
        promotion, practice.base = practice.promotion, self._base
        promotion.verdicts |= state.verdicts
        promotion.reasons |= state.reasons
        for version, record in state.records.items():
            promotion.records[version].extend(record)
        promotion.totals = {x: state.totals_of(x) for x in (*state.totals, *state.records)}
        if state.fallback is not None:
            promotion.fallback = versions.load(state.fallback)
        practice.failure_sites[MAP_FRAME].extend(state.troubles)
        practice.fence, practice.ceiling = state.fence, state.ceiling
        self._lessons = LessonStore(recording, practice, inherited)
        self._obeyed = self._read_serial = state.obeyed
        self._newest = self._base.version
        self._tried: dict[int, tuple[int, int]] = {}
        self._written: tuple[PracticeState, Policy] | None = None
        practice.learned, practice.explores = self._models.learned(), False
        self.take(News(fit=self._models.news()))
        self._resume_trial(state)
        self.take(News(chosen=self._new_choice()))

    def snapshot(self) -> tuple[PracticeState, Policy]:
        practice, promotion = self.practice, self.practice.promotion
        candidate, trial = promotion.candidate, promotion.trial
        state = PracticeState(
            incumbent=promotion.incumbent.version,
            fallback=promotion.fallback.version if promotion.fallback else None,
            verdicts=promotion.verdicts,
            records={version: list(each) for version, each in promotion.records.items() if each},
            totals=promotion.totals,
            reasons=promotion.reasons,
            trial=(candidate.version, trial.goals) if candidate and trial else None,
            findings=practice.findings(),
            troubles=list(practice.failure_sites[MAP_FRAME]),
            fence=practice.fence,
            ceiling=practice.ceiling,
            obeyed=self._obeyed,
        )
        return state, promotion.incumbent

    def exchange(self, state: PracticeState, incumbent: Policy) -> News:
        """A bad candidate raises AlightError, once. A failed write does, and is tried again."""
        try:
            if self._written is None or self._written[1] is not incumbent:
                self._versions.put_in_use(incumbent)
            if self._written is None or self._written[0] != state:
                self._versions.write_state(state)
            self._models.write(Model(self.practice.fit, self.practice.learned))
            self._lessons.exchange()
        except OSError as error:
            raise AlightError(
                f"cannot write in {self._versions.recording}: {error.strerror}"
            ) from error
        self._written = state, incumbent
        if chosen := self._new_choice():
            return News(chosen=chosen)
        candidate = self._new_candidate()
        return News(candidate, fit=self._models.news())

    def take(self, news: News) -> None:
        if news.fit is not None:
            self.practice.fit, self.practice.explores = news.fit
        if news.candidate is not None:
            self.practice.promotion.offer(news.candidate)
        if news.chosen is not None:
            policy, self._obeyed = news.chosen
            self.practice.promotion.go_back(policy)

    def keep_up(self) -> None:
        """All in one, where time can wait."""
        self.take(self.exchange(*self.snapshot()))

    def _resume_trial(self, state: PracticeState) -> None:
        if state.trial is not None:
            version, goals = state.trial
            with suppress(AlightError):  # Its file may be gone. The incumbent can still drive.
                candidate = self._versions.load_tuned(version, self._base)
                self.practice.promotion.begin_trial(candidate, goals)

    def _new_choice(self) -> tuple[Policy, int] | None:
        if (choice := self._versions.read_choice()) is None:
            return None
        self._newest = max(self._newest, choice.newest)
        if choice.serial == self._read_serial:
            return None
        self._read_serial = choice.serial
        return self._versions.load_tuned(choice.version, self._base), choice.serial

    def _new_candidate(self) -> Policy | None:
        """A refused file neither hides lower versions, nor one that later takes its place."""
        for version in reversed(self._versions.numbers()):
            if version <= self._newest:
                break
            with suppress(FileNotFoundError):
                file = self._versions.path(version).stat()
                if self._tried.get(version) != (mark := (file.st_size, file.st_mtime_ns)):
                    self._tried[version] = mark
                    candidate = self._versions.load_tuned(version, self._base)
                    self._newest, self._tried = version, {}
                    return candidate
        return None
