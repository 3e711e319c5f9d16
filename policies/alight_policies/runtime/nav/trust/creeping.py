"""How far the robot has crept on readings that were not seen to agree."""

import math

from alight_policies.runtime.nav.motion import CommandLog

CREEP = 0.125
"""Metres a second, at which a touch does no harm."""
_TOO_FAR, _MOST = 0.6, 0.8  # Metres.
_RELAPSE = 0.3  # Metres that a relapse counts for.
_SELDOM = 3.0  # Times that a metre counts while scans come too seldom, and so may be ever older.


class Creeping:
    """The checks forget their evidence at each gap or dispute, so a fault that keeps coming back
    may never add up in them. This outlasts that. It goes by commands, as `odom` may be wrong."""

    def __init__(self, sent: CommandLog) -> None:
        self._sent, self._at, self._metres = sent, math.inf, 0.0

    @property
    def is_too_far(self) -> bool:
        return self._metres > _TOO_FAR

    def forget(self) -> None:
        self._metres = 0.0

    def relapse(self) -> None:
        """For scans that contradict odometry while they come too seldom, as from a queue that
        grows. Late scans of a steady drive soon agree again, so creeping alone would not add up."""
        self._metres = min(self._metres + _RELAPSE, _MOST)

    def add(self, now: float, is_unsure: bool, has_moved: bool, come_seldom: bool) -> None:
        """Each sure second of driving makes up for one that was not, so a moment clears nothing.
        A robot that is held fast gets nowhere, and is left to its recovery."""
        then, self._at = self._at, now
        if has_moved and then < now and (is_unsure or self._metres):
            held = self._sent.between(then, now)
            metres = sum(seconds * min(abs(each.forward), CREEP) for seconds, each in held)
            weight = (_SELDOM if come_seldom else 1.0) if is_unsure else -1.0
            self._metres = min(max(self._metres + weight * metres, 0.0), _MOST)
