"""Each scan against an earlier one, as evidence for its agreement and its coverage."""

import math

import numpy as np

from alight.geometry import Array, Pose
from alight.ground.scan import Beams
from alight_policies.runtime.nav.trust.agreement import LATENESSES, Agreement, Move
from alight_policies.runtime.nav.trust.coverage import Coverage
from alight_policies.runtime.nav.trust.flow import View, flow_between, has_leapt
from alight_policies.runtime.nav.trust.odometry import OdometryCheck

_TELLING_METRES, _TELLING_RADIANS, _LONGEST_WAIT = 0.03, 0.08, 0.45
_FEW_POINTS = 70  # Of an outline: a handful of people, and no thicket of posts.


class Comparer:
    def __init__(
        self, odometry: OdometryCheck, agreement: Agreement, coverage: Coverage, noise: float
    ) -> None:
        """`noise` is that of a range."""
        self._odometry, self._agreement, self._coverage = odometry, agreement, coverage
        self._noise = noise
        self._key: View | None = None
        self._last: View | None = None

    def add(self, beams: Beams, stamp: float) -> None:
        """`stamp` is on odometry's clock, with no allowance for lateness."""
        view, key, last = View(beams, stamp), self._key, self._last
        self._key, self._last = key or view, view
        if key is None or last is None:
            return
        guess, seconds = self._driven(key, view), stamp - key.stamp
        metres = math.hypot(guess.x, guess.y)
        has_moved = metres >= _TELLING_METRES or abs(guess.yaw) >= _TELLING_RADIANS
        is_due = has_moved or seconds >= _LONGEST_WAIT
        if is_due:
            self._key = view
            self._agreement.pass_over(metres)
            self._coverage.compare(key, view, self._weigh(key, view, guess), counts=True)
        if not is_due or last is not key:
            self._coverage.compare(last, view, self._driven(last, view), counts=False)

    def _weigh(self, before: View, after: View, guess: Pose) -> Pose:
        """Returns the move that the scans should be compared by."""
        agreement = self._agreement
        driven = self._odometry.moves(np.array([[before.stamp], [after.stamp]]) - LATENESSES)
        driven = np.array(agreement.gearing.true_move(*driven))
        flow = flow_between(before.outline, after.outline, guess, self._noise)
        if flow is not None and agreement.fits(move := Move(*flow, driven)):
            agreement.add(move, fits=True)
            return guess
        if self._may_be_people(before, after, guess, driven):
            agreement.agreed_metres = 0.0
            return guess
        if flow is None:
            agreement.dispute(math.hypot(guess.x, guess.y))
            return guess
        agreement.add(move, fits=False)
        return move.pose

    def _may_be_people(self, before: View, after: View, guess: Pose, driven: Array) -> bool:
        """Whether only what is small enough to walk contradicts odometry."""
        if has_leapt(before, after, guess):
            return False
        flow = flow_between(before.walls, after.walls, guess, self._noise)
        if flow is None:
            return not len(after.walls) and len(after.outline) <= _FEW_POINTS
        return self._agreement.fits(Move(*flow, driven))

    def _driven(self, before: View, after: View) -> Pose:
        lateness = self._agreement.lateness
        start, end = (self._odometry.pose_at(each.stamp - lateness) for each in (before, after))
        return Pose(*self._agreement.gearing.true_move(*start.inverse().compose(end)))
