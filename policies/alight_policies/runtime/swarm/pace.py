"""Practice begins slowly and with wide margins, and speeds up as the model is seen to be right."""

import numpy as np

from alight.geometry import Array
from alight.quadrotor.motion import Motion

_SLOWEST = 0.4  # In m/s. Any slower, and a low limit on the tilt would not show.
_RISE = 0.06  # In m/s^2. A limit shows only once a drone runs into it, and then it must be slow.
_FIRST_ERROR, _MOST_ERROR = 0.18, 0.24  # Metres.
_COVERED, _TOLERATED = 0.07, 0.1  # Errors that cost no room, and no speed.
_ASSURANCE = 1.3  # The next error may be greater than any so far.
# A wrong model is out only now and then, so its errors are long remembered. Those of an earlier
# model fade sooner.
_MEMORY_SECONDS, _NEW_MEMORY_SECONDS, _NEW_SECONDS = 45.0, 8.0, 8.0
_ALIKE, _LONGEST_STEP = 0.1, 0.1  # A share of each figure of a model, and seconds.
_LIVELY = 0.3  # In m/s: a drone that hovers shows nothing of its model.
_SHARE = 0.75  # Of the drones. The errors of a few are their own, and their sensors' affair.


class Pace:
    """Of all drones, which share one model."""

    def __init__(self, motion: Motion, count: int) -> None:
        self.speed = _SLOWEST
        """In m/s."""
        self.error = _FIRST_ERROR
        """Metres by which forecasts have lately been out."""
        self._peaks, self._at = np.full(count, _FIRST_ERROR), 0.0
        self._model, self._new_for = np.zeros(3), _NEW_SECONDS
        self.use_model(motion)

    @property
    def margin(self) -> float:
        """Metres to add to the radius."""
        return max(self.error - _COVERED, 0.0) * _ASSURANCE

    def use_model(self, motion: Motion) -> None:
        model = np.array([motion.delay, motion.gains[0], motion.braking[0]])
        if not np.allclose(model, self._model, _ALIKE):
            self._model, self._new_for = model, _NEW_SECONDS

    def watch(self, now: float, errors: Array, speeds: Array, is_flying: Array, top: float) -> None:
        """Once a step. `errors` (n,) are as Forecasts gives them, and `top` is the full speed."""
        seconds, self._at = min(now - self._at, _LONGEST_STEP), now
        if not is_flying.any():
            return
        shown = seconds * np.minimum(speeds / min(_LIVELY, top / 2), 1) * ~np.isnan(errors)
        kept = self._peaks * (
            1 - shown / (_NEW_MEMORY_SECONDS if self._new_for > 0 else _MEMORY_SECONDS)
        )
        self._new_for -= (lively := float(shown[is_flying].mean()))
        self._peaks = np.minimum(np.fmax(kept, errors), _MOST_ERROR)
        peaks = np.sort(self._peaks[is_flying])
        self.error = self._peaks[~is_flying] = float(peaks[round(_SHARE * (len(peaks) - 1))])
        earned = top * (_TOLERATED / max(self.error, _TOLERATED)) ** 2
        self.speed = max(min(earned, self.speed + _RISE * lively), _SLOWEST)
