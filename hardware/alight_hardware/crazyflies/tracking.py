"""Which of motion capture's poses a drone may be given. One that flew by a wrong pose would fly
away, or into the drone whose pose it is."""

import math
from collections.abc import Sequence

_LEAP, _TOP_SPEED, _RECENT_SECONDS = 0.15, 3.0, 0.1  # Metres, and m/s.
_NEAR_ESTIMATE = 0.25


class Tracking:
    """Of one drone. Trackers that lose a body repeat its last pose, send the origin, or take
    another body's markers for its own."""

    def __init__(self) -> None:
        self.located_at = -math.inf
        self.has_leapt = False
        """In flight. Its poses count again once they agree with its own estimate."""
        self._position: Sequence[float] = ()
        self._has_moved = False

    def accepts(
        self, now: float, position: Sequence[float], estimate: Sequence[float], is_aloft: bool
    ) -> bool:
        if not math.isfinite(sum(position)):
            return False
        last, seconds = self._position, now - self.located_at
        # Only a simulated tracker has no noise, and so repeats the pose of a drone that stands.
        is_repeat = list(position) == list(last)
        self._has_moved = is_aloft and (self._has_moved or not is_repeat)
        if is_repeat and self._has_moved:
            return False
        if (is_aloft or self.has_leapt) and math.dist(position, estimate) > _NEAR_ESTIMATE:
            if self.has_leapt or seconds > _RECENT_SECONDS:
                return False
            if math.dist(position, last) > _LEAP + _TOP_SPEED * seconds:
                self.has_leapt = True
                return False
        self._position, self.located_at, self.has_leapt = position, now, False
        return True
