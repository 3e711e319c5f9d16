"""How practice goes, from a pilot's `status` alone."""

from collections import deque
from dataclasses import dataclass
from typing import Any

from alight_policies.runtime.authority import REPOSITIONING

_GOALS, _SECONDS = 20, 120.0
_SAMPLE_SECONDS, _MOST_SAMPLES = 5.0, 240


@dataclass
class _Attempt:
    goal_number: int
    is_judged: bool = False


class Tally:
    """Of the last 20 goals, and the last two minutes. A goal is judged at its first mishap, or
    else at its end. Times are the robot's, in seconds."""

    def __init__(self) -> None:
        self.history: list[tuple[float, float | None, float]] = []
        """Minutes, unassisted success and takeovers a minute: thinned so as to span the run."""
        self._outcomes: deque[bool] = deque(maxlen=_GOALS)
        self._takeovers: deque[float] = deque()
        self._attempts: dict[str, _Attempt] = {}
        self._drivers: dict[str, str] = {}
        self._seconds = self._sampled_at = 0.0
        self._heard_at: float | None = None
        self._sample_seconds = _SAMPLE_SECONDS

    def hear(self, now: float, robots: dict[str, dict[str, Any]]) -> None:
        # The clock may jump, and a pilot may be away for long.
        self._seconds += min(max(now - (self._heard_at or now), 0.0), 1.0)
        self._heard_at = now
        for name, status in robots.items():
            driver, before = status["driver"], self._drivers.get(name)
            self._drivers[name] = driver
            if driver == "operator" and before in ("policy", "recovery"):
                self._takeovers.append(self._seconds)
            self._judge(name, status)
        while self._takeovers and self._takeovers[0] < self._seconds - _SECONDS:
            self._takeovers.popleft()
        if self._seconds - self._sampled_at >= self._sample_seconds:
            self._sampled_at = self._seconds
            self.history.append((round(self._seconds / 60, 2), self.success, self.takeover_rate))
            if len(self.history) > _MOST_SAMPLES:
                self.history, self._sample_seconds = self.history[::2], 2 * self._sample_seconds

    @property
    def goals(self) -> int:
        return len(self._outcomes)

    @property
    def success(self) -> float | None:
        return round(sum(self._outcomes) / self.goals, 3) if self._outcomes else None

    @property
    def takeover_rate(self) -> float:
        return round(60 * len(self._takeovers) / min(max(self._seconds, 60.0), _SECONDS), 1)

    def _judge(self, name: str, status: dict[str, Any]) -> None:
        event, number = status.get("event"), status.get("goal_number", 0)
        if name not in self._attempts or self._attempts[name].goal_number != number:
            self._attempts[name] = _Attempt(number)
        attempt = self._attempts[name]
        attempt.is_judged |= status["reason"] == REPOSITIONING
        fails = status["driver"] in ("operator", "recovery") or event == "abandoned"
        fails |= status["driver"] == "policy" and status.get("clearance") == 0
        if not attempt.is_judged and (event or (fails and status.get("goal"))):
            attempt.is_judged = True
            self._outcomes.append(not fails)
