"""How recent episodes have ended, and how far the curriculum has come."""

import numpy as np

from alight.geometry import Array

_RECENT_EPISODES = 4000
_OUTCOMES = ("success", "collision", "timeout")
RUNNING, SUCCESS, COLLISION, TIMEOUT = range(4)


class EpisodeStats:
    def __init__(self, first_level: float, steps_to_last_level: float) -> None:
        self.level = np.array([first_level])
        self._recent = np.zeros(1 + len(_OUTCOMES))
        self._steps_to_last_level = steps_to_last_level

    def count(self, outcomes: Array) -> None:
        """One a robot: RUNNING while its episode goes on, then how it ended."""
        ended = np.bincount(outcomes, minlength=len(self._recent))
        ended[RUNNING] = 0
        self._recent *= (1 - 1 / _RECENT_EPISODES) ** ended.sum()
        self._recent += ended

    def advance(self, steps: int) -> None:
        self.level[0] = min(self.level[0] + steps / self._steps_to_last_level, 1.0)

    def figures(self) -> dict[str, float]:
        shares = self._recent[1:] / max(self._recent.sum(), 1.0)
        return dict(zip(_OUTCOMES, shares.tolist(), strict=True)) | {"level": float(self.level[0])}

    def state(self) -> dict[str, Array]:
        return {"level": self.level, "recent": self._recent}
