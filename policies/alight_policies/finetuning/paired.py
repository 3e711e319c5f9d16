"""Paired runs: two versions on the same courses, in the simulator of the fitted robot."""

import math
import time
from statistics import fmean
from typing import Any, Literal, NamedTuple

from alight.core.family import family_of
from alight.evaluation.results import Outcome
from alight.evaluation.running import Runner
from alight.loop import Moment
from alight.robots.loading import AnyRobot
from alight_policies.runtime.betting import MARGIN, EProcess
from alight_policies.runtime.metadata import Evidence
from alight_policies.runtime.policy import Policy

_FIRST_SEED = 1 << 31  # `--seed` ends below it.
_PROOF = 10.0
_STAKES = 0.6, 0.9
_GRADES: dict[Outcome, float] = {"success": 1.0, "timeout": 0.2, "collision": 0.0}
_LEAST_QUICKER, _MUCH_QUICKER = 0.03, 0.2  # Logarithms of the ratio of two times.
_LEAST_PAIRS, _MOST_PAIRS = 30, 200
Needs = Literal["a gain", "to be as safe", "no sign of a loss"]


class _Run(NamedTuple):
    """Of one robot in one episode."""

    outcome: Outcome
    seconds: float


class PairedRuns:
    """The candidate shows a gain if it fails less, or is clearly quicker, and in either case is not
    ten points worse. Each of these is a sequential test, so a clear case ends early.

    Each `seed` has its own courses. `options` go to the family's Episodes, such as `world`.
    """

    def __init__(
        self,
        candidate: Policy,
        incumbent: Policy,
        simulated: AnyRobot,
        seed: int,
        needs: Needs = "a gain",
        **options: Any,
    ) -> None:
        self._needs = needs
        # The pilot adds to the user's file what its own version knows, as it does when deployed.
        is_fitted = bool(candidate.metadata.differences)
        told = candidate.stated_robot if is_fitted else incumbent.metadata.robot
        episodes = family_of(simulated).episodes()(
            candidate, candidate.metadata.robot, simulated, seed=_FIRST_SEED + seed, **options
        )
        self._runners = Runner(episodes), Runner(episodes.varied(policy=incumbent, robot=told))
        self._against, self._episodes = incumbent.version, 0
        self._pairs: list[tuple[_Run, _Run]] = []
        self._half: list[_Run] = []
        """The candidate's runs in an episode that the incumbent has yet to play."""
        # Robots of one episode share their fate: one collision fails two.
        stakes = [each / min(len(episodes.names), 2) for each in _STAKES]
        self._safer, self._as_safe = EProcess(*stakes), EProcess(*stakes)
        self._quicker, self._worse = EProcess(*stakes), EProcess(*stakes)

    def work(self, seconds: float) -> bool:
        """For about that long, or one episode. Returns whether there is more to do."""
        deadline = time.monotonic() + seconds
        while not self._is_over:
            self._play()
            if time.monotonic() >= deadline:
                break
        if self._is_over:
            for runner in self._runners:
                runner.close()
        return not self._is_over

    @property
    def passes(self) -> bool:
        """Whether the candidate has what it needs."""
        if self._needs == "no sign of a loss":
            return not self.shows_loss
        return self.shows_gain if self._needs == "a gain" else self._is_as_safe

    @property
    def shows_gain(self) -> bool:
        return self._gain >= _PROOF and self._is_as_safe

    @property
    def shows_loss(self) -> bool:
        """Whether the candidate fails more often. To be slower is no loss."""
        return self._worse.value >= _PROOF

    @property
    def evidence(self) -> Evidence:
        """Of the episodes so far."""
        both = [pair for pair in self._pairs if {x.outcome for x in pair} == {"success"}]
        after, before = (
            _figures([pair[side] for pair in self._pairs], [pair[side] for pair in both])
            for side in (0, 1)
        )
        return Evidence(
            against=self._against,
            episodes=self._episodes,
            shows_gain=self.shows_gain,
            is_as_safe=self._is_as_safe,
            **after._asdict(),
            **{f"{key}_before": value for key, value in before._asdict().items()},
        )

    @property
    def _is_as_safe(self) -> bool:
        return self._as_safe.value >= _PROOF

    @property
    def _gain(self) -> float:
        """A slower version may still be safer, and a second way to win needs more proof."""
        return self._safer.value * max(1.0, self._quicker.value / 2)

    @property
    def _is_over(self) -> bool:
        """It gives up once the gain grows too slowly to be shown by the last pair."""
        needed = _PROOF ** ((len(self._pairs) - _LEAST_PAIRS) / (_MOST_PAIRS - _LEAST_PAIRS))
        is_hopeless = len(self._pairs) >= _LEAST_PAIRS and self._gain <= needed
        is_settled = self._is_as_safe if self._needs == "to be as safe" else is_hopeless
        is_settled |= self._as_safe.value < _PROOF**-2
        return self.shows_gain or self.shows_loss or is_settled or needed >= _PROOF

    def _play(self) -> None:
        runs = _runs_of(self._runners[bool(self._half)], self._episodes)
        if not self._half:
            self._half = runs
            return
        for new, old in zip(self._half, runs, strict=True):
            self._bet(new, old)
        self._half, self._episodes = [], self._episodes + 1

    def _bet(self, new: _Run, old: _Run) -> None:
        self._pairs.append((new, old))
        graded = _GRADES[new.outcome] - _GRADES[old.outcome]
        self._safer.bet(graded)
        self._worse.bet(-graded)
        self._as_safe.bet((new.outcome == "success") - (old.outcome == "success") + MARGIN)
        if new.outcome == old.outcome == "success" and new.seconds and old.seconds:
            saved = math.log(old.seconds / new.seconds) - _LEAST_QUICKER
            self._quicker.bet(min(max(saved / _MUCH_QUICKER, -1.0), 1.0))


def _runs_of(runner: Runner, index: int) -> list[_Run]:
    """An episode may go on after a robot has arrived."""
    arrivals: dict[int, float] = {}

    def watch(moment: Moment) -> None:
        for robot, status in enumerate(moment.decision.statuses):
            if status.event == "reached":
                arrivals.setdefault(robot, moment.time)

    result = runner.rollout(index, watch=watch).result
    return [_Run(x, arrivals.get(robot, result.seconds)) for robot, x in enumerate(result.outcomes)]


class _Figures(NamedTuple):
    success: float
    collision: float
    seconds: float | None


def _figures(runs: list[_Run], timed: list[_Run]) -> _Figures:
    def share(outcome: Outcome) -> float:
        return round(sum(x.outcome == outcome for x in runs) / max(len(runs), 1), 4)

    seconds = round(fmean(x.seconds for x in timed), 2) if timed else None
    return _Figures(share("success"), share("collision"), seconds)
