"""Scans without their phantoms, on odometry's clock, and what comparing them has shown."""

import math

import numpy as np

from alight.geometry import Pose, wrap_angle
from alight.ground.scan import Beams, ScanAdapter
from alight.readings import Odometry, Scan
from alight.robots.ground import Robot
from alight_policies.runtime.nav.memory import HiddenReturns
from alight_policies.runtime.nav.movers import MoverTracker
from alight_policies.runtime.nav.trust.agreement import Agreement
from alight_policies.runtime.nav.trust.comparing import Comparer
from alight_policies.runtime.nav.trust.coverage import Coverage
from alight_policies.runtime.nav.trust.frozen import FrozenRanges
from alight_policies.runtime.nav.trust.odometry import OdometryCheck, is_repeat
from alight_policies.runtime.nav.trust.phantoms import OwnBody, Specks

_LEAST_VALID_SHARE, _SHARE_THAT_CANNOT_VANISH = 0.05, 0.25
_SAME_CLOCK, _OTHER_CLOCK = 0.25, 0.5  # Seconds between a scan's stamp and odometry's.
_SHORTEST_LOOK = 0.07  # Seconds between two scans that are compared.
_LONGEST_PERIOD = 0.25  # Of a pilot, which in process is given at most one scan in each.
_OVERDUE, _LATELY = 0.8, 2.0  # A share of the timeout; and seconds.
_REMOUNTED = 0.03  # Metres or radians, from which earlier scans no longer lie on new ones.


class ScanCheck:
    """`take` does what a command needs. `inspect` does the rest, and may wait until it is sent."""

    def __init__(self, robot: Robot, odometry: OdometryCheck, is_practising: bool) -> None:
        self._robot, self.remounts = robot, 0
        """How often scans have come to be read from another mount, which outdates a map of them."""
        self.beams: Beams | None = None
        self.stamp, self.pose = math.nan, Pose()
        """When that scan was taken by odometry's clock, and where."""
        self.arrived_at, self.interval, self.age = -math.inf, math.inf, 0.0
        """`age` is in seconds, beyond what the lidar's sweep explains."""
        self.slowness = 1.0
        """The mean time between scans lately, over what is usual for this lidar and this pilot."""
        self._overdue_at, self._least_interval = -math.inf, _LONGEST_PERIOD
        self.is_blank = False
        """Whether the scans that come show nothing, where the last good one did."""
        self.widest_span = 0.0
        self.agreement, self.movers = Agreement(robot, is_practising), MoverTracker(robot)
        self.hidden, self.specks = HiddenReturns(robot), Specks()
        self._odometry, self._frozen = odometry, FrozenRanges(robot.lidar)
        self._scan: Scan | None = None
        self._skew: float | None = None
        self._raw_stamp = math.nan
        self._stamp = self._looked_at = -math.inf
        self._use_turn(0.0)

    @property
    def timeout(self) -> float:
        return max(0.35, 1.75 / self._robot.lidar.rate)

    @property
    def clock_offset(self) -> float | None:
        """Seconds from a scan's stamp to its time on odometry's clock; None if that is unknown."""
        return None if self._skew is None else self._skew - self.agreement.lateness

    @property
    def come_seldom(self) -> bool:
        """Whether a scan has lately been all but missed."""
        return self.arrived_at - self._overdue_at < _LATELY

    def use_model(self, robot: Robot) -> None:
        """From the next scan on. All that is known of the lidar's health is kept. So is the stated
        footprint: a post inside one that has grown would be taken for a part of the robot."""
        robot = robot.model_copy(update={"footprint": self._robot.footprint})
        old, new, self._robot = self._robot.lidar, robot.lidar, robot
        self.agreement.use_model(robot)
        turned = wrap_angle(new.yaw - old.yaw + self.agreement.turn - self.turn)
        self._read_with(self.agreement.turn)
        self.coverage.use_lidar(new, self.turn)
        self.movers.use_model(robot)
        self.hidden.use_model(robot)
        self.body.use_model(robot)
        self.body.turn(turned)
        if max(abs(turned), math.hypot(new.x - old.x, new.y - old.y)) > _REMOUNTED:
            self.remounts += 1
            self.movers.forget()
            self.specks.forget()

    def forget(self) -> None:
        """All that was concluded from motion: it must be seen anew."""
        self.agreement.begin_anew()
        self._skew, self.age = None, 0.0
        self._use_turn(self.turn)

    def lose_places(self) -> None:
        """Odometry has begun anew."""
        self.forget()
        self.hidden.forget()
        self.beams, self.arrived_at = None, -math.inf

    def take(self, now: float, scan: Scan, odometry: Odometry) -> bool:
        """Whether the scan is of use."""
        if is_repeat(scan.stamp, self._raw_stamp) or not len(scan.ranges):
            return False
        present = odometry.stamp + now - self._odometry.arrived_at
        stamp = self._on_odometrys_clock(scan.stamp or now, present)
        pose, self._raw_stamp = self._odometry.pose_at(stamp - self.agreement.lateness), scan.stamp
        beams = self._adapter.adapt(self._frozen.thawed(scan, pose))
        self.is_blank = beams.share_valid < _LEAST_VALID_SHARE or self._has_gone_blind(beams)
        if self.is_blank:
            return False
        if now - self.arrived_at > self.timeout:
            self.agreement.forget()  # A queue begins with a gap.
        self.beams = self.specks.removed_from(self.body.removed_from(beams, pose), pose)
        self.stamp, self.pose = stamp - self.agreement.lateness, pose
        self.interval, self.arrived_at = now - self.arrived_at, now
        if _OVERDUE * self.timeout < self.interval < math.inf:
            self._overdue_at = now
        if self.interval < math.inf:
            self._least_interval = min(self._least_interval, self.interval)
            slowest = self._robot.lidar.rate * (1 - self._robot.randomise.lidar_rate)
            usual = max(self._least_interval, 1 / slowest)
            self.slowness += 0.05 * (min(self.interval / usual, 2.0) - self.slowness)
        sweep = 0.75 / self._robot.lidar.rate
        self.age, self._scan, self._stamp = present - self.stamp - sweep, scan, stamp
        self.widest_span = max(self.widest_span, abs(scan.angle_increment) * len(scan.ranges))
        return True

    def inspect(self, speed: float) -> None:
        """Of the last scan, once. The robot drives at `speed`."""
        scan, beams, self._scan = self._scan, self.beams, None
        if scan is None or beams is None:
            return
        self.specks.catch_up()
        if self._stamp - self._looked_at >= _SHORTEST_LOOK:
            self._looked_at = self._stamp
            self.coverage.add(beams, scan, self.body.shadows)
            self._comparer.add(beams, self._stamp)
            self.movers.add(
                self.stamp, self.pose, beams, self.coverage.profile, self.coverage.unseen
            )
            too_near = max(scan.range_min, self._robot.lidar.range_min)
            self.hidden.update(beams, self.pose, self.coverage.unseen, too_near, speed)
        if self.agreement.turn != self.turn:
            self.remounts += 1
            self._use_turn(self.agreement.turn)
            self.hidden.forget()
            self.beams, self._scan = self._adapter.adapt(scan), scan
            self.inspect(speed)

    def _use_turn(self, turn: float) -> None:
        self.coverage, self.body = Coverage(self._robot.lidar, turn), OwnBody(self._robot)
        self._read_with(turn)
        self._looked_at = self._stamp = -math.inf
        self.specks.forget()
        self.movers.forget()

    def _read_with(self, turn: float) -> None:
        self.turn = turn
        """Radians from the robot's `lidar.yaw` to the one that scans are read with."""
        self._adapter, noise = ScanAdapter(self._robot, turn), self._robot.lidar.noise
        self._comparer = Comparer(self._odometry, self.agreement, self.coverage, noise)

    def _on_odometrys_clock(self, stamp: float, odometrys: float) -> float:
        """Stamps that lie far apart are taken for two clocks, until motion shows them late."""
        if self._skew is not None:
            has_stepped = stamp + self._skew < self._stamp
            is_ahead = stamp + self._skew - self.agreement.lateness > odometrys + _OTHER_CLOCK
            if has_stepped or is_ahead or self.agreement.lateness < -_OTHER_CLOCK:
                self.forget()
        if self._skew is None:
            self._skew = odometrys - stamp if abs(odometrys - stamp) > _SAME_CLOCK else 0.0
        return stamp + self._skew

    def _has_gone_blind(self, beams: Beams) -> bool:
        """A covered or stalled lidar may report "no return" all round; walls do not vanish so."""
        if self.beams is None or np.count_nonzero(beams.ranges < np.inf):
            return False
        return bool(np.isfinite(self.beams.ranges).mean() > _SHARE_THAT_CANNOT_VANISH)
