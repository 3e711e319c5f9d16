"""A queue that grows behind fresh stamps: odometry's poses then fall short of its own speeds."""

import math

from alight.readings import Odometry

_SLOWEST = 0.08, 0.4  # In m/s and rad/s. A slower motion is too noisy to serve as a clock.
_LONGEST_INTERVAL = 0.5  # Seconds.
_BIAS = 0.04  # The share by which sound speeds may overstate the motion.
_TELLING, _REMEMBERED = 0.075, 3.0  # Seconds.


class Backlog:
    """Wrong speeds look the same, so this is grounds for doubt, and no finding."""

    def __init__(self) -> None:
        self._last: Odometry | None = None
        self._seconds = 0.0
        self.lately = 0.0
        """Seconds of growth. They fade, or speeds that are merely wrong would add up for ever."""

    def growth(self, odometry: Odometry) -> float:
        """Seconds by which readings may have fallen further behind; 0 until that is telling."""
        last, self._last = self._last, odometry
        if last is None or not 0 < (seconds := odometry.stamp - last.stamp) < _LONGEST_INTERVAL:
            return 0.0
        self.lately *= math.exp(-seconds / _REMEMBERED)
        move = last.pose.inverse().compose(odometry.pose)
        speed = (last.velocity.forward + odometry.velocity.forward) / 2 / _SLOWEST[0]
        turn_rate = (last.velocity.turn + odometry.velocity.turn) / 2 / _SLOWEST[1]
        if (weight := speed**2 + turn_rate**2) < 1:
            return 0.0
        # The time that those speeds need for that move, by least squares.
        needed = (speed * move.x / _SLOWEST[0] + turn_rate * move.yaw / _SLOWEST[1]) / weight
        self._seconds = max(self._seconds + (1 - _BIAS) * seconds - max(needed, 0.0), 0.0)
        if self._seconds < _TELLING:
            return 0.0
        growth, self._seconds = self._seconds, 0.0
        self.lately += growth
        return growth
