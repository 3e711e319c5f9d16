"""Where each drone would be if its commands were right, and its estimate wrong.

An estimate that runs off slowly looks like a gust, until it is decimetres out. So the safety filter
does not wait for a verdict: it keeps both places clear. A gust fades, and has cost a little room.
"""

import numpy as np

from alight.geometry import Array
from alight.quadrotor.motion import Motion
from alight.quadrotor.vectors import lengths

_MEMORY_SECONDS, _SMOOTHING_SECONDS, _CALMING_SECONDS = 2.5, 0.25, 1.0
# An estimate is out by what it has gained, some of which is forgotten, and by what it will gain
# before the drone has stopped. A gust may hide the first, and then only its speed tells of it.
_GAIN_SHARES, _SURPLUS_SECONDS = np.array([1.4, 0.0]), np.array([1.0, 1.6])
_MOST_OFFSET, _DOUBTED_SHARE, _GAINED_SHARE = 1.0, 0.3, 1.25
_GUSTED, _ALARMING, _CREEP = 0.22, 0.48, 0.2  # Metres of offset, and m/s.
_QUICK_GAIN = 4.8  # In 1/s. A softer controller lets a gust take a drone further.


class Shadows:
    """Arrays have one row a drone, in the map frame."""

    def __init__(self, count: int) -> None:
        self._gained, self._surplus = np.zeros((2, count, 3))
        self._sizes = np.zeros(count)
        self.excused = 0.0
        """Metres that a strong wind or a doubtful model accounts for. To keep clear of them would
        leave a drone that is being blown away no room to fly back in."""

    @property
    def offsets(self) -> Array:
        """(n, 3, 2) metres: two guesses at the way from each drone to its estimate."""
        gained, surplus = self._gained[..., None], self._surplus[..., None]
        offsets = gained * _GAIN_SHARES + surplus * _SURPLUS_SECONDS
        if self.excused:
            sizes = np.linalg.norm(offsets, axis=1, keepdims=True)
            offsets *= 1 - self.excused / np.maximum(sizes, self.excused)
        return np.asarray(np.minimum(np.maximum(offsets, -_MOST_OFFSET), _MOST_OFFSET))

    @property
    def ways(self) -> Array:
        """(n, 3) metres from each drone to its estimate by now, if that is running off."""
        return _GAINED_SHARE * self._gained

    @property
    def doubts(self) -> Array:
        """(n,) metres by which those guesses may be out."""
        return _DOUBTED_SHARE * np.maximum(self._sizes - _GUSTED, 0)

    def slowed(self, velocities: Array, top_speed: float) -> Array:
        """The further off its estimate may be, the slower a drone flies, down to a creep."""
        if self._sizes.max() < _GUSTED:
            return velocities
        tops = np.interp(self._sizes, (_GUSTED, _ALARMING), (top_speed, min(_CREEP, top_speed)))
        return velocities / np.maximum(lengths(velocities) / tops, 1)[:, None]

    def watch(self, motion: Motion, surplus: Array, seconds: Array) -> None:
        """`surplus` (n, 3) is the velocity that no command explains, for `seconds` (n, 1)."""
        self._gained += seconds * (surplus - self._gained / _MEMORY_SECONDS)
        self._surplus += seconds / _SMOOTHING_SECONDS * (surplus - self._surplus)
        sizes = lengths(self._gained + self._surplus) - self.excused
        # They fall slowly, or the speed limit would rock the drone.
        kept = self._sizes * (1 - seconds[:, 0] / _CALMING_SECONDS)
        self._sizes = np.maximum(kept, sizes * min(motion.gains[0] / _QUICK_GAIN, 1))

    def forget(self, axes: Array) -> None:
        """`axes` (n, 3) bool."""
        self._gained[axes] = self._surplus[axes] = self._sizes[axes.all(axis=1)] = 0
