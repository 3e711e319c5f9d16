"""Following one robot's counts in a pilot's `status`, live or recorded."""

from dataclasses import replace

from alight.core.outcomes import NOTHING, Counts, Referee, Signs
from alight.core.status import Status
from alight.piloting import REPOSITIONING_MARK

_FLOWN_BACK = "out of bounds: flying back"  # As the recordings without counts have it.


class StatusCounts:
    """The pilot's counts are running totals, so a `status` that is missed loses nothing. Earlier
    recordings have none, and are put before a Referee here. In those, a group is of drones."""

    def __init__(self, is_in_group: bool) -> None:
        self._flies, self._referee, self._so_far = is_in_group, Referee(), NOTHING
        self._is_repositioned = self._is_at_fence = False

    def news(self, now: float, status: Status, heard: Signs = Signs()) -> Counts:
        """What has been added since the last `status`. `now` is in seconds, and `heard` has the
        mark, emergency stop, bumper's contact and speed that came to the pilot in that step."""
        if (told := status.counts) is None:
            return self._referee.watch(now, *self._as_seen_today(status, heard))
        before, self._so_far = self._so_far, Counts(*[int(told[x]) for x in Counts._fields])
        news = Counts(*[new - old for new, old in zip(self._so_far, before, strict=True)])
        return self._so_far if min(news) < 0 else news  # A pilot that restarts counts from zero.

    def _as_seen_today(self, status: Status, heard: Signs) -> tuple[Status, Signs]:
        is_marked = heard.mark == REPOSITIONING_MARK
        self._is_repositioned &= status.driver in ("operator", "stopped")
        self._is_repositioned |= is_marked
        # Their clearance is also zero from when a drone is beyond its geofence until it is back.
        is_flown_back = self._flies and status.reason == _FLOWN_BACK
        self._is_at_fence = status.clearance == 0 and (self._is_at_fence or is_flown_back)
        signs = heard._replace(
            is_repositioning=is_marked or (self._is_repositioned and status.driver == "operator"),
            may_touch=self._flies and status.driver == "stopped",
            asked=0.0 if self._flies else (status.command or [0])[0],
        )
        return replace(status, clearance=None) if self._is_at_fence else status, signs
