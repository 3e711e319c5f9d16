"""How long a command takes to show in `odom`: late readings and a late base do the same harm."""

import math

import numpy as np

from alight.readings import Command, Odometry
from alight.robots.ground import Robot
from alight_policies.runtime.nav.gearing import Gearing
from alight_policies.runtime.nav.motion import Accelerations, CommandLog, Drivetrain, within_reach
from alight_policies.runtime.nav.trust.backlog import Backlog
from alight_policies.runtime.nav.trust.evidence import Evidence, surprise

_STEP = 0.02
_DELAYS = np.arange(0.0, 3.0, _STEP)
LONGEST_FORESEEN = 1.2
"""Seconds beyond the robot file's delay."""
TOO_LATE = 0.52
"""Seconds, beyond which no reading is driven by."""
_TOO_LATE_TO_PRACTISE = 0.75  # The robot must move for its delay to be fitted.
_UNFITTED_VEER = np.array([[0.0], [0.4]])  # Radians a metre, of wheels that differ.
_VAGUE = 0.8
GROWTH = 0.6
"""The share by which a delay with no known cause may be greater: it may be a queue that grows."""
_WEAKEST, _STRONGEST = 0.25, 1.5  # Of the change of speed that the robot file expects.
_NOISE, _NOISE_SHARE = np.array([[0.006], [0.03]]), 0.03  # In m/s and rad/s.
SHORTEST_INTERVAL, LONGEST_INTERVAL = 0.075, 0.5
_JITTER = 0.15  # Seconds by which a reading's stamp and its arrival may part, and mean nothing.


class Response:
    """It asks only whether speeds change the way that each earlier command would have it, and not
    by how much, so that a heavy robot is not taken for a late one."""

    def __init__(self, robot: Robot, sent: CommandLog, is_practising: bool) -> None:
        self._robot, self._is_practising, self._may_look_again = robot, is_practising, True
        self.too_late = _TOO_LATE_TO_PRACTISE if is_practising else TOO_LATE
        self._sent, self._evidence = sent, Evidence(len(_DELAYS))
        self._last: tuple[float, Command] | None = None
        self._clock_offset, self._backlog = math.nan, Backlog()
        self._is_explained = False
        self.delays = 0.0, 0.0
        """The least and the most seconds that it may take."""
        self.excess = 0.0
        """The seconds by which it has been seen to take longer than the robot file says."""
        self.use_model(robot)

    def use_model(self, robot: Robot) -> None:
        if self.excess:
            self.excess = max(self.excess + self._robot.dynamics.delay - robot.dynamics.delay, 0.0)
        self._robot, self._lag = robot, robot.dynamics.lag
        self._accelerations, self._gearing = Accelerations.of(robot), Gearing.of(robot)
        self._conclude()

    def allow_for(self, slowest: Drivetrain) -> None:
        """One so far below the robot file's would otherwise seem late."""
        robot, share = self._robot, 2 * _WEAKEST
        self._lag = max(robot.dynamics.lag, share * slowest.lag)
        weak = (each / share for each in slowest.braking)
        self._accelerations = Accelerations(*map(min, Accelerations.of(robot), weak))

    @property
    def is_known(self) -> bool:
        # Practice goes on with delays so long that `delays` may be narrow only for being cut off.
        is_cut_off = self._is_practising and self._most > self.delays[1]
        return self.delays[1] - self.delays[0] < _VAGUE and not is_cut_off

    def forget(self) -> None:
        self._evidence.forget()
        self._last, self._is_explained, self.excess = None, False, 0.0
        self._conclude()

    def doubt(self) -> None:
        """As `forget`, but what is too late stays so: a robot that stands cannot show otherwise."""
        if self.excess <= self.too_late:
            self.forget()

    def add(self, now: float, odometry: Odometry) -> None:
        self._follow_clock(now - odometry.stamp)
        if growth := self._backlog.growth(odometry):
            self._may_have_changed(growth)
        velocity = odometry.velocity
        then, before = self._last = self._last or (now, velocity)
        if now - then >= SHORTEST_INTERVAL:
            self._last = now, velocity
            if now - then <= LONGEST_INTERVAL and self.excess <= self.too_late:
                self._weigh(now, now - then, before, velocity)
                self._look_again()

    def _look_again(self) -> None:
        """A stall, or a policy that swings, can feign a long delay, and practice brings both. So
        can the loss of the first commands, while DDS discovers the base. There the robot stands
        only if it finds one twice running. It creeps in between."""
        if self.excess > self.too_late and self._may_look_again:
            self._may_look_again = False
            self.forget()
        elif self._is_explained and self.is_known and self.excess < TOO_LATE:
            self._may_look_again = self._is_practising

    def _follow_clock(self, offset: float) -> None:
        """Stamps that fall behind tell of a queue, or of a clock that is slow, as a simulator's may
        be. Both stay plausible until the robot's motion decides."""
        if math.isnan(self._clock_offset):
            self._clock_offset = offset
        elif abs(change := offset - self._clock_offset) > _JITTER:
            self._clock_offset = offset
            self._may_have_changed(change)

    def _may_have_changed(self, change: float) -> None:
        """The delay may have changed by that many seconds, or not at all."""
        costs = self._evidence.costs
        self._evidence.costs = np.minimum(costs, np.interp(_DELAYS - change, _DELAYS, costs))
        self.excess = max(self.excess + min(change, 0.0), 0.0)
        self._conclude()

    def _weigh(self, now: float, seconds: float, before: Command, after: Command) -> None:
        old, new = np.array([self._gearing.of_wheels(x) for x in (before, after)])[..., None]
        most = seconds * np.array(self._accelerations)[:, None]
        told = within_reach(self._robot, self._sent.means(now - _DELAYS, seconds))
        # Wheels of another size, or that skid, settle at a speed of their own.
        veering = _UNFITTED_VEER * abs(before.forward) * self._is_practising
        slack = 0.15 * np.abs(old) + veering
        gaps = np.sign(told - old) * np.maximum(np.abs(told - old) - slack, 0.0)
        gain = -math.expm1(-seconds / (self._lag + 1e-3))
        least, utmost = _WEAKEST * np.clip(gain * gaps, -most, most), _STRONGEST * (told - old)
        errors = np.maximum(np.minimum(least, utmost) - (new - old), 0.0)
        errors += np.maximum(new - old - np.maximum(least, utmost), 0.0)
        noise = _NOISE + _NOISE_SHARE * (np.abs(old) + np.abs(new))
        costs = surprise((errors / noise) ** 2).sum(axis=0)
        self._evidence.add(costs)
        # A robot that is held fast suggests any delay at all. One that moves must bear it out.
        if (np.abs(new - old) > 3 * noise).any():
            self._is_explained = bool(costs[self._evidence.costs.argmin()] < 1.5)
        elif (np.abs(new) < 3 * noise).all():
            self._is_explained = False
        self._conclude()

    def _conclude(self) -> None:
        stated, plausible = self._robot.dynamics.delay, _DELAYS[self._evidence.plausible]
        least, most = float(plausible[0]), float(plausible[-1])
        self._most = most
        if self._is_explained:
            self.excess = max(least - stated, 0.0)
        soonest = stated + min(self.excess, self.too_late) - self._robot.randomise.delay
        latest = max(most, stated + self.excess) + GROWTH * self.excess
        # A few readings may fit a short delay by chance, which must not hide a queue that grows.
        latest = max(latest, self._backlog.lately * (1 + GROWTH))
        self.delays = max(soonest, 0.0), min(latest, stated + LONGEST_FORESEEN)
