"""How practice goes, from a pilot's `status` alone."""

from collections import Counter, deque
from typing import Any

from alight.core.outcomes import NOTHING
from alight.core.status import Status
from alight.core.status_counts import StatusCounts

_GOALS, _SECONDS, _MOST_TAKEOVERS = 20, 120.0, 100
_SAMPLE_SECONDS, _MOST_SAMPLES = 5.0, 240


class RollingMetrics:
    """Of the last 20 goals, and the last two minutes. Times are the robot's, in seconds."""

    def __init__(self) -> None:
        self.history: list[tuple[float, float | None, float]] = []
        """Minutes, unassisted success and takeovers a minute: thinned so as to span the run."""
        self.totals = Counter(NOTHING._asdict())
        """Of all robots, and of all that their pilots have told."""
        self._outcomes: deque[bool] = deque(maxlen=_GOALS)
        self._takeovers: deque[float] = deque()
        self._robots: dict[str, StatusCounts] = {}
        self._seconds = self._sampled_at = 0.0
        self._heard_at: float | None = None
        self._sample_seconds = _SAMPLE_SECONDS

    def hear(self, now: float, robots: dict[str, Status]) -> None:
        # The clock may jump, and a pilot may be away for long.
        self._seconds += min(max(now - (self._heard_at or now), 0.0), 1.0)
        self._heard_at = now
        for name, status in robots.items():
            self._add(name, status)
        while self._takeovers and self._takeovers[0] < self._seconds - _SECONDS:
            self._takeovers.popleft()
        if self._seconds - self._sampled_at >= self._sample_seconds:
            self._sampled_at, recent = self._seconds, self.recent()
            self.history.append((round(self._seconds / 60, 2), recent["success"], recent["rate"]))
            if len(self.history) > _MOST_SAMPLES:
                self.history, self._sample_seconds = self.history[::2], 2 * self._sample_seconds

    def recent(self) -> dict[str, Any]:
        """`success` is the unassisted share of `goals`, and `rate` is takeovers a minute."""
        goals, minutes = len(self._outcomes), min(max(self._seconds, 60.0), _SECONDS) / 60
        share = round(sum(self._outcomes) / goals, 3) if goals else None
        return {"goals": goals, "success": share, "rate": round(len(self._takeovers) / minutes, 1)}

    def _add(self, name: str, status: Status) -> None:
        if name not in self._robots:
            self._robots[name] = StatusCounts(bool(name))
        if (news := self._robots[name].news(self._seconds, status)) == NOTHING:
            return
        self.totals.update(news._asdict())
        # Of goals that it hears of all at once, it knows no request: they are spread evenly.
        goals, won = news.goals, news.unassisted
        last = range(max(goals - _GOALS, 0), goals)
        self._outcomes.extend((each + 1) * won // goals > each * won // goals for each in last)
        self._takeovers.extend([self._seconds] * min(news.takeovers, _MOST_TAKEOVERS))
