"""How a scripted operator falls short, as a person would."""

import math

from numpy.random import Generator

REACTION_SECONDS = 0.3
MISSED_SHARE = 0.2
NOISE = 0.1
"""The standard deviation of each command, as a share of the greatest that it gives."""
ANSWER_SECONDS = 12.0
"""So long a call for help waits."""
_SAME_DANGER_SECONDS = 1.0


class Attention:
    """To one robot."""

    def __init__(self, rng: Generator) -> None:
        self._random = rng
        self._endangered_at, self._reacts_at = -math.inf, math.inf
        self._called_at = math.inf

    def reacts(self, now: float, is_in_danger: bool) -> bool:
        """True once for each danger that it does not miss, a reaction time after that began."""
        if is_in_danger:
            is_new = now - self._endangered_at > _SAME_DANGER_SECONDS
            if is_new and self._random.random() >= MISSED_SHARE:
                self._reacts_at = now + REACTION_SECONDS
            self._endangered_at = now
        if is_due := now >= self._reacts_at - 1e-6:
            self._reacts_at = math.inf
        return is_due

    def look_anew(self) -> None:
        """After handing back, any danger is a new one."""
        self._endangered_at, self._reacts_at = -math.inf, math.inf

    def answers(self, now: float, call: str) -> bool:
        self._called_at = min(self._called_at, now) if call else math.inf
        if is_due := now - self._called_at >= ANSWER_SECONDS:
            self._called_at = math.inf
        return is_due
