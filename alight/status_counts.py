"""Following one robot's counts in a pilot's `status`, live or recorded."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from alight.outcomes import NOTHING, Counts, Referee, Signs
from alight.piloting import REPOSITIONING_MARK

_FLOWN_BACK = "out of bounds: flying back"  # As the recordings without counts have it.


class Heard(NamedTuple):
    """What came to the pilot in a step, and is not in its `status`. See Signs."""

    mark: str | None = None
    estop: bool | None = None
    contact: bool = False
    speed: float | None = None


class StatusCounts:
    """The pilot's counts are running totals, so a `status` that is missed loses nothing. Earlier
    recordings have none, and are put before a Referee here."""

    def __init__(self, flies: bool) -> None:
        self._flies, self._referee, self._so_far = flies, Referee(), NOTHING
        self._is_repositioned = self._is_at_fence = False

    def news(self, now: float, status: Mapping[str, Any], heard: Heard) -> Counts:
        """What has been added since the last `status`. `now` is in seconds."""
        if (told := status.get("counts")) is None:
            return self._referee.watch(now, self._signs(status, heard))
        before, self._so_far = self._so_far, Counts(*[int(told[x]) for x in Counts._fields])
        news = Counts(*[new - old for new, old in zip(self._so_far, before, strict=True)])
        return self._so_far if min(news) < 0 else news  # A pilot that restarts counts from zero.

    def _signs(self, status: Mapping[str, Any], heard: Heard) -> Signs:
        driver, clearance = status["driver"], status.get("clearance")
        is_marked = heard.mark == REPOSITIONING_MARK
        self._is_repositioned &= driver in ("operator", "stopped")
        self._is_repositioned |= is_marked
        # Their clearance is also zero from when a drone is beyond its geofence until it is back.
        is_flown_back = self._flies and status.get("reason") == _FLOWN_BACK
        self._is_at_fence = clearance == 0 and (self._is_at_fence or is_flown_back)
        return Signs(
            driver,
            status.get("started", True),
            status.get("goal_number", 0),
            status.get("event"),
            None if self._is_at_fence else clearance,
            has_goal=status.get("goal", ()) is not None,
            is_repositioning=is_marked or (self._is_repositioned and driver == "operator"),
            flies=self._flies,
            asked=0.0 if self._flies else (status.get("command") or [0])[0],
            **heard._asdict(),
        )
