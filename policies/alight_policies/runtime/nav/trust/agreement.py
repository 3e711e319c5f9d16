"""Whether scans move as odometry says that the robot does, and if not, why."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from alight.geometry import Array, Pose, wrap_angle
from alight.robots.ground import Robot
from alight_policies.runtime.metadata import MOST_LIDAR_TURN, LidarTurn
from alight_policies.runtime.nav.gearing import Gearing
from alight_policies.runtime.nav.trust.evidence import RULED_OUT, Evidence, surprise
from alight_policies.runtime.nav.trust.response import TOO_LATE

LATENESSES = np.concatenate([np.arange(-30, 30) * 0.02, np.arange(12, 60) * 0.05])
"""Seconds by which scans may be older than their stamps say."""
_PUNCTUAL = int(np.abs(LATENESSES).argmin())
_TURNS = np.radians(np.arange(-180, 180, 1.0))
_UNTURNED = np.exp(-1j * _TURNS)
_ALIGNED = 0.7  # Radians: any greater turn of the lidar is ruled out before the robot speeds up.
_SHARP = 0.45
_ENOUGH_METRES = 0.25  # Of agreement, where the surroundings are too plain to show everything.
_MISFIT, _TELLING = 25.0, 9.0  # Squared standard deviations.
_DISPUTE = 0.05  # The most metres that one move counts against the scans.
_VAGUE = 1.2  # Seconds between latenesses that are both plausible, if neither is to be used.
_STANDING, _MEASURED_METRES = 0.005, 1.5
_GOOD_FIT = 3.0
_HINT_LEAD, _OWN_LEAD = 1.5, 8.0  # By which an expected turn, or any other, must fit better.
_SAME_TURN = 0.15  # Radians between a turn that was found here and a fit's, which is finer.


def turn_on(robot: Robot, found: LidarTurn | None) -> float:
    """Radians. A robot file whose yaw has been changed since knows better."""
    return found.radians if found and found.stated_yaw == robot.lidar.yaw else 0.0


class Move(NamedTuple):
    """Of base_link between two scans, as they show it with the lidar taken as in use."""

    pose: Pose
    covariance: Array
    """(3, 3)."""
    driven: Array
    """(3, latenesses): the same by odometry and the model's wheels, for each of LATENESSES."""


class Agreement:
    """Each move is evidence on how late the scans are, whether they are mirrored, and how far the
    lidar is turned from the robot file's yaw."""

    def __init__(self, robot: Robot, is_practising: bool) -> None:
        self._is_practising = is_practising
        self._mount, self.gearing = complex(robot.lidar.x, robot.lidar.y), Gearing.of(robot)
        self._yaw = robot.lidar.yaw
        self.newest: tuple[Pose, Pose] | None = None
        """The last move, by the scans and by odometry, for whoever takes it."""
        # Sideways slip in a radian's turn: metres, and a share of the way.
        self._pivot, self._slant = (0.04, 0.6) if robot.drive.kind == "skid_steer" else (0.012, 0.1)
        self._timing, self._turns = Evidence((2, len(LATENESSES))), Evidence(len(_TURNS))
        self.lateness = self.turn = self.hint = 0.0
        """Seconds and radians, as in use; and the turn that the policy expects."""
        self.is_contradicted = False
        """Whether the last move that the scans showed was not odometry's."""
        self.begin_anew()

    @property
    def scale(self) -> float:
        """The lengths that scans have lately shown, over odometry's; 1 until enough is seen."""
        total, weight = self._lengths.tolist()
        return float(total / weight) if weight > 0.5 else 1.0

    def use_model(self, robot: Robot) -> None:
        """What has been seen so far is kept, and counted from that robot's lidar and wheels."""
        lidar, before, self.gearing = robot.lidar, self.gearing, Gearing.of(robot)
        self._lengths[0] *= before.stride / self.gearing.stride
        self._mount = complex(lidar.x, lidar.y)
        if by := wrap_angle(lidar.yaw - self._yaw):
            self._turns.costs = np.interp(_TURNS + by, _TURNS, self._turns.costs, period=math.tau)
            self.turn = self.turn - by if self.turn and abs(self.turn - by) > _SAME_TURN else 0.0
            self._yaw, self.hint = lidar.yaw, 0.0

    def begin_anew(self) -> None:
        self.lateness, self._lengths = 0.0, np.zeros(2)
        self.forget()

    def forget(self) -> None:
        self._timing.forget()
        self._turns.forget()
        self.is_seen = self._is_explained = self.is_handedness_seen = self.is_mirrored = False
        self.far_turn: float | None = None
        """Radians, of a lidar that is certainly turned farther than can be made up for."""
        self.most_lateness = float(LATENESSES[-1])
        self.agreed_metres = self.disputed_metres = self.unchecked_metres = 0.0

    def pass_over(self, metres: float) -> None:
        """The scans show too little to tell anything of that distance."""
        unchecked = self.unchecked_metres + min(metres, _DISPUTE)
        self.unchecked_metres = 0.0 if self.is_seen else unchecked

    def dispute(self, metres: float) -> None:
        """The scans contradict odometry over that distance."""
        if self.is_seen:
            self.forget()
        self.is_contradicted = True
        self.agreed_metres, self.disputed_metres = 0.0, self.disputed_metres + min(metres, _DISPUTE)

    def fits(self, move: Move) -> bool:
        """With odometry, by the lateness and the turn in use."""
        driven = move.driven[:, self._in_use]
        covariance, yaw_variance = self._spread(move)
        error = self._stretch * self._of_lidar(*driven) - self._of_lidar(*move.pose)
        yaw_error = (driven[2] - move.pose.yaw) ** 2 / yaw_variance
        return bool(yaw_error + _squared(error, np.linalg.inv(covariance)) <= _MISFIT)

    def add(self, move: Move, fits: bool) -> None:
        seen, yaw = complex(self._of_lidar(*move.pose)), move.pose.yaw
        driven, yaws = self._of_lidar(*move.driven), move.driven[2]
        metres, (covariance, yaw_variance) = float(abs(driven[self._in_use])), self._spread(move)
        if fits:
            self.is_contradicted = False
            self.agreed_metres += metres
            self.disputed_metres = max(self.disputed_metres - metres, 0.0)
        else:
            self.dispute(metres)
        if self.is_seen:
            self.newest = move.pose, Pose(*move.driven[:, self._in_use].tolist())
        if self.is_seen and metres**2 > 100 * np.trace(move.covariance[:2, :2]):
            blend = min(metres, 1.0) / _MEASURED_METRES
            self._lengths += blend * (np.array([abs(seen) / metres, 1.0]) - self._lengths)
        yaw_errors = (np.array([yaws, -yaws]) - yaw) ** 2 / yaw_variance

        # Lengths do not depend on the lidar's yaw, so timing can be weighed by itself.
        variance = 2 * float(_squared(np.array(seen / abs(seen) if seen else 1.0), covariance))
        driven = self._stretch * driven
        costs = surprise(yaw_errors) + surprise((np.abs(driven) - abs(seen)) ** 2 / variance)
        self._timing.add(costs)
        best = np.unravel_index(self._timing.costs.argmin(), costs.shape)
        if abs(seen) ** 2 > _TELLING * variance or yaw**2 > _TELLING * yaw_variance:
            self._is_explained = bool(costs[best] < _GOOD_FIT)
        errors = driven[best[1]] * _UNTURNED * cmath.exp(1j * self.turn) - seen
        # A slight bias, as from skidding, must not add up to a turn.
        kept_share = 1.0 if metres < _STANDING else 0.85 if self.is_seen else 0.97
        self._turns.add(surprise(_squared(errors, np.linalg.inv(covariance))), kept_share)
        self._conclude_timing()
        self._conclude_turn()

    @property
    def _stretch(self) -> float:
        """Wheels that have yet to be fitted must not make the scans seem late."""
        return self.scale if self._is_practising else 1.0

    @property
    def _in_use(self) -> int:
        return int(np.abs(LATENESSES - self.lateness).argmin())

    def _spread(self, move: Move) -> tuple[Array, float]:
        """The covariance (2, 2) of a move's displacement and the variance of its turn, with what
        worn or skidding wheels add."""
        both = move.pose, move.driven[:, self._in_use]
        metres, turned = max(math.hypot(x, y) for x, y, _ in both), max(abs(x[2]) for x in both)
        slack = math.hypot(0.001, 0.07 * metres, (self._pivot + self._slant * metres) * turned)
        yaw_slack = math.hypot(0.008, 0.15 * turned, 0.1 * metres)
        return move.covariance[:2, :2] + slack**2 * np.eye(2), move.covariance[2, 2] + yaw_slack**2

    def _of_lidar(self, x: Array | float, y: Array | float, yaw: Array | float) -> Array:
        """The lidar's own displacement, as x + iy: a wrong yaw turns this, and not base_link's."""
        return np.asarray(x + 1j * y + self._mount * (np.exp(1j * yaw) - 1))

    def _conclude_timing(self) -> None:
        upright, mirrored = self._timing.costs
        self.is_handedness_seen = bool(mirrored.min() >= RULED_OUT)
        self.is_mirrored = bool(upright.min() >= _OWN_LEAD) and self._is_explained
        plausible = LATENESSES[self._timing.plausible.any(axis=0)]
        self.most_lateness = float(plausible[-1])
        is_telling = self._is_explained and np.ptp(plausible) < _VAGUE
        if self.lateness > TOO_LATE and not is_telling:
            return  # A robot that stands finds every lateness plausible, which clears nothing.
        if upright[_PUNCTUAL] < RULED_OUT:
            self.lateness = 0.0
        elif is_telling and upright.min() < RULED_OUT:
            self.lateness = float(np.average(LATENESSES, weights=np.exp(-upright)))

    def _conclude_turn(self) -> None:
        costs, plausible = self._turns.costs, _TURNS[self._turns.plausible]
        best = float(_TURNS[costs.argmin()])
        straight, hinted, in_use = np.interp((0.0, self.hint, self.turn), _TURNS, costs)
        is_sharp = bool(np.cos(plausible - best).min() > math.cos(_SHARP))
        is_far = is_sharp and in_use >= _OWN_LEAD and abs(best) > MOST_LIDAR_TURN
        self.far_turn = best if is_far and self._is_explained else None
        if straight < 1 and straight + _HINT_LEAD < in_use:
            self.turn = 0.0
        elif hinted < 1 and hinted + _HINT_LEAD < in_use:
            self.turn = self.hint
        elif is_sharp and in_use >= _OWN_LEAD and not is_far and self._is_explained:
            self.turn = best
        is_aligned = max(abs(wrap_angle(each - self.turn)) for each in plausible) <= _ALIGNED
        has_agreed = self.agreed_metres > (0.0 if is_aligned else _ENOUGH_METRES)
        is_possible = np.interp(self.turn, _TURNS, costs) < RULED_OUT
        is_disputed = self.is_mirrored or self.disputed_metres > 0
        self.is_seen |= has_agreed and bool(is_possible) and not is_disputed


def _squared(errors: Array, weights: Array) -> Array:
    """The quadratic form of each x + iy."""
    x, y = errors.real, errors.imag
    return np.asarray(weights[0, 0] * x * x + 2 * weights[0, 1] * x * y + weights[1, 1] * y * y)
