"""Odometry without its spikes, and where it begins anew."""

import math
from dataclasses import replace
from statistics import median
from typing import NamedTuple

import numpy as np

from alight.geometry import Array, Pose
from alight.ground.track import Track
from alight.readings import STOP, Command, Odometry, hangs, is_plausible
from alight.robots.ground import Robot
from alight_policies.runtime.nav.motion import CommandLog

ODOM_TIMEOUT = 0.25
"""Seconds. Odometry is taken up at the step after it comes, which adds a period to its time."""
_LEAP = 0.1, 0.12  # Metres and radians beyond what its speeds account for.
_SHORTEST_INTERVAL, _LONGEST_SPIKE, _CLOCK_STEP = 0.01, 0.25, 0.3  # Seconds.
_STILL = 0.05  # Some drivers leave their speeds at zero.
_WRAP = math.tau / 0.08  # ROBOTIS's turn rate holds a full turn whenever the IMU's heading wraps.
_COASTING = 1.5  # Seconds for which a robot may roll on, unheard.
_TRACKED, _FORESEEN = 4.0, 0.6  # Seconds before and after the newest reading.


class Vetted(NamedTuple):
    odometry: Odometry
    began_anew: bool = False
    changed_clock: bool = False


class OdometryCheck:
    """A pose that leaps is replaced by dead reckoning, until it has stayed away too long to be a
    spike. A velocity that its poses belie is outvoted by them and by the command."""

    def __init__(self, robot: Robot, sent: CommandLog) -> None:
        self.arrived_at = -math.inf
        self.share_mended = 0.0
        """Of the velocities lately."""
        self._limits, self._sent = robot.limits, sent
        self._raw: Odometry | None = None
        self._velocity, self._leapt_at = STOP, math.inf
        self._track = Track(_TRACKED)

    def take(self, now: float, odometry: Odometry, delay: float) -> Vetted | None:
        """None for a reading that is of no use. A command takes `delay` seconds to show."""
        raw, values = self._raw, (odometry.stamp / 1e3, *odometry.pose, *odometry.velocity)
        if odometry is raw or not is_plausible(*values):
            return None
        if raw is not None and (is_repeat(odometry.stamp, raw.stamp) or _hangs(odometry, raw)):
            return None
        self._raw, waited, self.arrived_at = odometry, now - self.arrived_at, now
        odometry = odometry if odometry.stamp else replace(odometry, stamp=now)
        vetted = self._vet(now, waited, odometry, delay)
        self._velocity = vetted.odometry.velocity
        if vetted.began_anew or vetted.changed_clock:
            self._track.rows.clear()
        self._track.add(vetted.odometry.stamp, vetted.odometry.pose)
        return vetted

    def moves(self, stamps: Array) -> Array:
        """(3, n): x, y and yaw, from each of the first `stamps` (2, n) to the second."""
        ahead = [self._foreseen(share * _FORESEEN) for share in (1 / 6, 1 / 2, 1)]
        times, *axes = np.array([*self._track.rows, *ahead]).T
        x, y, yaw = (np.interp(stamps, times, axis) for axis in axes)
        shift = (x[1] - x[0] + 1j * (y[1] - y[0])) * np.exp(-1j * yaw[0])
        return np.array([shift.real, shift.imag, yaw[1] - yaw[0]])

    def pose_at(self, stamp: float) -> Pose:
        """A scan may be newer than the last `odom`."""
        rows = self._track.rows
        if stamp >= rows[-1][0]:
            return Pose(*self._foreseen(min(stamp - rows[-1][0], _FORESEEN))[1:])
        return self._track.pose_at(stamp) or Pose(*rows[0][1:])

    def _foreseen(self, seconds: float) -> tuple[float, float, float, float]:
        stamp, x, y, yaw = self._track.rows[-1]
        move = _arc(self._velocity, self._velocity, seconds)
        return stamp + seconds, *Pose(x, y, yaw).compose(move)[:2], yaw + move.yaw

    def _vet(self, now: float, waited: float, odometry: Odometry, delay: float) -> Vetted:
        pose, velocity = odometry.pose, self._possible(odometry.velocity)
        if not (rows := self._track.rows):
            return Vetted(_moving_at(odometry, pose, velocity))
        stamp, last = rows[-1][0], Pose(*rows[-1][1:])
        changed_clock = not 0 < odometry.stamp - stamp < waited + _CLOCK_STEP
        seconds = waited if changed_clock else odometry.stamp - stamp
        told = [each for _, each in self._sent.between(now - waited - delay - 0.1, now - delay)]
        move, reckoned = last.inverse().compose(pose), _arc(self._velocity, velocity, seconds)
        velocities, longest = (self._velocity, velocity, *told), max(seconds, waited)
        if waited > ODOM_TIMEOUT:
            is_leap = _is_leap(move, velocities, min(longest, _COASTING))
            # A driver that restarts counts from zero, which the robot might also have coasted to.
            is_leap |= not _is_leap(pose, (STOP,), 0.0) and _is_leap(move, (STOP,), 0.0)
            went_back = move.x < -_LEAP[0] and abs(move.yaw) < 1
            is_leap |= went_back and min(x.forward for x in velocities) >= 0
        elif is_leap := _is_leap(reckoned.inverse().compose(move), velocities, longest):
            self._leapt_at = min(now, self._leapt_at)
            if now - self._leapt_at < _LONGEST_SPIKE:
                pose = last.compose(reckoned)
                return Vetted(_moving_at(odometry, pose, velocity), False, changed_clock)
        elif self._leapt_at > now and seconds > _SHORTEST_INTERVAL:
            velocity = self._outvoted(velocity, move, seconds, told[-1])
        self._leapt_at = math.inf
        is_mended = velocity[:2] != odometry.velocity[:2] and abs(odometry.velocity.turn) < _WRAP
        self.share_mended += 0.05 * (is_mended - self.share_mended)
        return Vetted(_moving_at(odometry, pose, velocity), is_leap, changed_clock)

    def _possible(self, velocity: Command) -> Command:
        """A speed far beyond the robot's gives way to the last one."""
        limits, last = self._limits, self._velocity
        return Command(
            velocity.forward if abs(velocity.forward) < 2 * limits.speed + 0.3 else last.forward,
            velocity.turn if abs(velocity.turn) < 2 * limits.turn_rate + 1 else last.turn,
        )

    def _outvoted(self, velocity: Command, move: Pose, seconds: float, told: Command) -> Command:
        limits = self._limits
        rates = move.x / seconds, move.yaw / seconds
        slacks = 0.05 + limits.acceleration * seconds, 0.2 + limits.turn_acceleration * seconds
        return Command(*map(_vote, velocity[:2], rates, told[:2], slacks))


def _vote(stated: float, moved: float, told: float, slack: float) -> float:
    is_borne_out = abs(stated - moved) < (slack if stated else _STILL)
    return stated if is_borne_out else median((stated, moved, told))


def _is_leap(error: Pose, velocities: tuple[Command, ...], seconds: float) -> bool:
    """Whether it is more than the speeds that were measured or told can account for."""
    speed, turn_rate = (max(abs(each[axis]) for each in velocities) for axis in (0, 1))
    is_far = math.hypot(error.x, error.y) > _LEAP[0] + speed * seconds
    return is_far or abs(error.yaw) > _LEAP[1] + turn_rate * seconds


def _arc(before: Command, after: Command, seconds: float) -> Pose:
    metres = (before.forward + after.forward) / 2 * seconds
    turned = (before.turn + after.turn) / 2 * seconds
    return Pose(metres * math.cos(turned / 2), metres * math.sin(turned / 2), turned)


def _moving_at(odometry: Odometry, pose: Pose, velocity: Command) -> Odometry:
    return Odometry.planar(odometry.stamp, pose, velocity.forward, velocity.turn, odometry.frame)


def is_repeat(stamp: float, last_stamp: float) -> bool:
    """A driver that sends the same reading again is frozen; one that never stamps is not."""
    return stamp == last_stamp and stamp != 0


def _hangs(odometry: Odometry, last: Odometry) -> bool:
    if odometry.position != last.position:
        return False
    state, before = (np.array([*each.pose, *each.velocity]) for each in (odometry, last))
    return bool(hangs(state, before, np.array(odometry.velocity)))
