"""What a pilot keeps track of while it is being fine-tuned."""

import math
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from alight.core.fits import RobotFit
from alight.core.outcomes import Counts, Signs
from alight.core.status import Status
from alight.errors import AlightError
from alight.geometry import Array
from alight.robots.loading import AnyRobot, changed
from alight_policies.runtime.lessons import Lessons
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.promotion import Promotion
from alight_policies.runtime.trials import TRIAL_GOALS, Trial

_MOST_FAILURES, _MOST_FAILURE_SITES = 3, 50
_NOISE_SECONDS = 0.4
PRACTICE = "practice"
"""The key of `Practice.for_the_learner` in the first robot's status."""


def check_can_practise(policy: Policy | None) -> Policy:
    if policy is None:
        raise AlightError("only a learned policy can be fine-tuned. Give one")
    policy.training.check_can_finetune(policy)
    return policy


class Exploration:
    """Ornstein-Uhlenbeck noise on actions. Noise that is new in every period is smoothed away by
    the robot's inertia, and shows a critic nothing."""

    def __init__(self, sigma: float, control_rate: float) -> None:
        self._kept = math.exp(-1 / (control_rate * _NOISE_SECONDS))
        self._fresh = sigma * math.sqrt(1 - self._kept**2)
        self._noise: Array = np.zeros(())

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        """Once a period."""
        self._noise = self._kept * self._noise + rng.normal(0, self._fresh, shape)
        return self._noise


@dataclass
class _Attempt:
    goal_number: int
    policy: Policy
    trial: Trial | None = None
    """The one that drew the policy."""
    start: tuple[float, Sequence[float]] | None = None
    """When and where the policy began to drive."""
    has_failed: bool = False
    was_helped: bool = False
    is_over: bool = False

    def pace(self, now: float, position: Sequence[float] | None) -> float | None:
        """Metres a second, in a straight line."""
        if self.has_failed or self.start is None or position is None or now <= self.start[0]:
            return None
        pace = math.dist(self.start[1], position) / (now - self.start[0])
        return round(pace, 4) if math.isfinite(pace) else None


class Practice:
    """From how each robot's goals are judged follow the policy for its next goal, where to
    practise, and when to call for help."""

    def __init__(self, policy: Policy, robots: int = 1) -> None:
        sigma = check_can_practise(policy).training.exploration_noise
        self.promotion = Promotion(policy, round(TRIAL_GOALS * math.sqrt(robots)), self, seed=0)
        self.exploration = Exploration(sigma, policy.metadata.control_rate)
        self.explores = True
        self.base = policy
        """The first version. Fits amend what it knows of the robot."""
        self.failure_sites: dict[str, deque[list[float]]] = defaultdict(
            lambda: deque(maxlen=_MOST_FAILURE_SITES)
        )
        """By frame: where the last goals went wrong."""
        self.fence: list[list[float]] = []
        """The corners of the geofence, if it is in the map frame, which outlasts a reboot."""
        self.ceiling: float | None = None
        self.fit: RobotFit | None = None
        """The learner's newest."""
        self.learned: Mapping[str, Any] = {}
        """Keys of the robot file that the behaviour has learned from contacts, such as its outline.
        It is replaced, and never changed."""
        self.lessons = Lessons()
        self._attempts = [_Attempt(0, policy, is_over=True) for _ in range(robots)]
        self._failures = [0] * robots

    def model_of(self, robot: AnyRobot) -> AnyRobot:
        """That robot, with all that has been learned of it."""
        return changed(
            self.base.model_of(robot), self.fit.changes if self.fit else {}, self.learned
        )

    def findings(self) -> list[str]:
        """What has been learned of the robot and its place, in sentences."""
        fit, said = self.fit, []
        if fit is not None:
            found = "; ".join(fit.findings) or "nothing differs much from its file"
            said += [f"A fit to {fit.seconds:.0f} s of the robot's motion found: {found}"]
            said += [f"Warning: {each}" for each in fit.warnings]
        if self.learned:
            said += [f"Contacts or takeovers have corrected its {' and '.join(self.learned)}"]
        if self.lessons.obstacles:
            said += ["It keeps away from places where contacts or takeovers showed an obstacle"]
        if self.lessons.lanes:
            said += ["It keeps to the lanes on which the operator drove"]
        return [each.removesuffix(".") + "." for each in said]

    def for_the_learner(self) -> dict[str, Any]:
        """The version in use, the newest whose trial is over, and what contacts have taught."""
        verdicts = self.promotion.verdicts
        judged = max(version for version, each in verdicts.items() if each != "on trial")
        in_use = self.promotion.incumbent.version
        return {"in_use": in_use, "judged": judged, "learned": self.learned}

    def policy_for(self, robot: int, goal_number: int) -> Policy:
        """It changes only between goals."""
        if goal_number != self._attempts[robot].goal_number:
            policy = self.promotion.choose()
            self._attempts[robot] = _Attempt(goal_number, policy, self.promotion.trial)
        attempt = self._attempts[robot]
        return self.promotion.incumbent if attempt.is_over else attempt.policy

    def break_off(self, robot: int) -> None:
        """Its goal is given up for a reason that says nothing of the policy."""
        self._attempts[robot].is_over = True

    def places_in(self, frame: str) -> Array:
        return np.array(self.failure_sites[frame])

    def take(self, now: float, robot: int, status: Status, signs: Signs, news: Counts) -> str:
        """`news` is what the robot's Referee made of the other two. Returns a call for help, if
        there is one."""
        self.policy_for(robot, status.goal_number)  # A goal may come between two of its actions.
        attempt = self._attempts[robot]
        attempt.is_over |= signs.is_repositioning
        if attempt.is_over:
            return ""
        attempt.was_helped |= status.driver == "operator"
        if attempt.start is None and status.driver == "policy" and signs.position is not None:
            attempt.start = now, tuple(signs.position)
        if news.goals:
            attempt.has_failed = not news.unassisted
            outcome = not attempt.has_failed, news.collisions > 0, attempt.pace(now, signs.position)
            self.promotion.report(attempt.policy, *outcome, attempt.trial is self.promotion.trial)
            if attempt.has_failed and signs.position is not None:
                site = [round(float(x), 2) for x in signs.position]
                self.failure_sites[status.frame].append(site)
        if status.event is None:
            return ""
        attempt.is_over = True
        # An operator who has just driven it needs no calling.
        failed_alone = attempt.has_failed and not attempt.was_helped
        self._failures[robot] = (self._failures[robot] + 1) * failed_alone
        if self._failures[robot] < _MOST_FAILURES:
            return ""
        self._failures[robot] = 0
        return f"{_MOST_FAILURES} goals in a row went wrong: take over, or call start"
