"""The newest sound readings, and how far they can be trusted."""

import math
from typing import NamedTuple

import numpy as np

from alight.geometry import Array, Pose
from alight.ground.localisation import Localiser
from alight.readings import STOP, Odometry, Readings
from alight.robots.ground import Robot
from alight_policies.runtime.nav.caution.pace import Caution
from alight_policies.runtime.nav.gearing import Gearing
from alight_policies.runtime.nav.motion import CommandLog, Doubt, Motion
from alight_policies.runtime.nav.trust import findings
from alight_policies.runtime.nav.trust.creeping import Creeping
from alight_policies.runtime.nav.trust.fixes import FixCheck
from alight_policies.runtime.nav.trust.odometry import ODOM_TIMEOUT, OdometryCheck
from alight_policies.runtime.nav.trust.response import GROWTH, LONGEST_FORESEEN, Response
from alight_policies.runtime.nav.trust.scans import ScanCheck

_NO_POINTS = np.empty((0, 2))
_STILL = 0.02  # Metres a second.
_CLEAR_DELAY = 0.12  # Seconds. Less may be the jitter of a sound robot.
_OTHER_WHEELS = 0.05  # Between two gearings. Refitting the same drive moves them less.


class Changes(NamedTuple):
    """What a step's readings brought."""

    scanned: bool = False
    jumped: bool = False
    """The pose leapt: what was built on the old one is outdated."""
    odometry_shift: Pose | None = None
    """Where odometry began anew: the transform from its old frame into the new one."""


class SensorMonitor:
    """`take` does what a command needs. `inspect` does the rest, and may wait until it is sent."""

    def __init__(self, robot: Robot, is_practising: bool = False) -> None:
        self.localiser, self.sent = Localiser(), CommandLog()
        self.velocity = STOP
        self.contact, self.charge = False, 1.0
        self.fault = ""
        """Why the policy may not drive, and the cure. An operator may still creep."""
        self.warning = ""
        """About what the robot copes with."""
        self.taught = _NO_POINTS
        """Points (n, 2) in base_link, on obstacles that the lidar misses."""
        self.robot = robot
        """The model in use."""
        self._stated, self.growth = robot.footprint, 0.0
        """Metres by which its footprint stands out from the one that scans are read by."""
        self.caution, self._is_practising = Caution(robot, self.sent, is_practising), is_practising
        self._response = Response(robot, self.sent, is_practising)
        self._odometry = OdometryCheck(robot, self.sent)
        self.scans = ScanCheck(robot, self._odometry, is_practising)
        self.fixes = FixCheck(robot, self.localiser, self._odometry)
        self._lateness, self._creeping = "", Creeping(self.sent)
        self._scans_agreed = False
        self._unweighed: Odometry | None = None
        self._news_at: float | None = None

    @property
    def are_trusted(self) -> bool:
        """Whether commands, odometry, scans and `pose` have been seen to agree."""
        return self._have_agreed and self.fixes.is_settled and not self.fault

    @property
    def _have_agreed(self) -> bool:
        return self.scans.agreement.is_seen and self._response.is_known

    @property
    def motion(self) -> Motion:
        agreement, (soonest, latest) = self.scans.agreement, self._response.delays
        latest += max(agreement.most_lateness - agreement.lateness - 0.04, 0.0)
        latest += GROWTH * max(agreement.lateness, 0.0)
        latest = min(latest, self.robot.dynamics.delay + LONGEST_FORESEEN)
        doubt = self.caution.trends.doubt if self._is_practising else Doubt()
        return Motion(self.velocity, self._odometry.arrived_at, (soonest, latest), doubt)

    @property
    def unstated_delay(self) -> float:
        """Seconds that a command has clearly been seen to take, beyond the model's delay."""
        return excess if (excess := self._response.excess) > _CLEAR_DELAY else 0.0

    @property
    def pace(self) -> float:
        """The share of its top speed that the robot is allowed."""
        return self.caution.top_speed / self.robot.limits.speed

    def use_model(self, robot: Robot) -> None:
        """A fault that another model may explain is looked into again."""
        self.inspect()
        remounts, gearing, self.robot = self.scans.remounts, Gearing.of(self.robot), robot
        beyond = float(self._stated.clearance(*robot.footprint.outline().T).max())
        self.growth = 0.0 if robot.footprint == self._stated else max(beyond, 0.0)
        self._response.use_model(robot)
        self.scans.use_model(robot)
        self.fixes.use_model(robot)
        self.caution.use_model(robot)
        self.caution.conclude(self.motion)
        has_other_wheels = math.dist(gearing, Gearing.of(robot)) > _OTHER_WHEELS
        if self.fault and (has_other_wheels or self.scans.remounts > remounts):
            self._check_anew()

    def look_again(self) -> None:
        """Somebody may have mended what was found wrong."""
        self.fixes.go_on()
        if self.fault or self._lateness:
            self._check_anew()

    def _check_anew(self) -> None:
        self.scans.forget()
        self._response.forget()
        self._creeping.forget()
        self.fault = self._lateness = ""

    def take(self, now: float, readings: Readings) -> Changes:
        self._news_at = now
        shift = None if readings.odom is None else self._take_odometry(now, readings.odom)
        if readings.contact is not None:
            self.contact = readings.contact
        if readings.charge is not None:
            self.charge = readings.charge
        scan, odometry = readings.scan, self.localiser.odometry
        scanned = scan is not None and odometry is not None and self.scans.take(now, scan, odometry)
        fix = self.fixes.timing.held_back(now, readings.pose, self.unstated_delay)
        jumped = self.fixes.take(now, fix, self.scans.clock_offset)
        return Changes(scanned, jumped or shift is not None, shift)

    def inspect(self) -> None:
        now, self._news_at = self._news_at, None
        if now is None:
            return
        odometry, self._unweighed = self._unweighed, None
        if odometry is not None and not (self._is_practising and self.contact):
            self._response.add(self._odometry.arrived_at, odometry)
        self.fixes.timing.inspect()
        self.scans.inspect(abs(self.velocity.forward))
        self._measure_errors(odometry)
        self._lateness = findings.lateness(self.scans, self._response)
        self._count_creeping(now)
        self.fault = findings.lidar_fault(self.scans, self.robot, self._is_practising)
        if not self.fault and self._creeping.is_too_far:
            self.fault = findings.lasting_doubt(self._response)
        self._blame_late_odometry()
        said = [] if self._lateness else findings.remarks(self.scans, self._response, self.robot)
        said += [self.fixes.warning, findings.speeds(self._odometry)]
        said += [findings.SLUGGISH] * self.caution.is_sluggish
        self.warning = "; ".join(filter(None, said))

    def stop_reason(self, now: float) -> str:
        """Which reading is stale or late, so that nobody may drive; empty if none is."""
        if now - self._odometry.arrived_at > ODOM_TIMEOUT:
            return "no fresh odom"
        is_stale = now - self.scans.arrived_at > self.scans.timeout
        return "no fresh scan" if is_stale else self._lateness

    @property
    def call(self) -> str:
        """For help; empty if it needs none."""
        return self._lateness or self.fault

    def obstacles(self, within: float) -> Array:
        """Points (n, 2) near the footprint, in base_link as of the last `odom`: the last scan's,
        and earlier ones that have slipped out of the lidar's view, and the `taught` ones."""
        scans, odometry = self.scans, self.localiser.odometry
        if scans.beams is None or odometry is None:
            return _NO_POINTS
        pose = odometry.pose
        since = pose.inverse().compose(scans.pose)
        moved = math.hypot(since.x, since.y) + abs(since.yaw) * self.robot.footprint.outer_radius
        seen = scans.beams.obstacles(within + moved + self.growth)
        seen = since.to_parent(seen) if len(seen) else seen
        if len(taught := self.taught):
            seen = np.vstack([seen, taught[self.robot.footprint.clearance(*taught.T) <= within]])
        hidden = scans.hidden.points
        return np.vstack([seen, pose.to_child(hidden)]) if len(hidden) else seen

    def movers(self) -> Array:
        """(n, 5) in base_link as of the last `odom`: x, y, their rates, and a radius."""
        odometry = self.localiser.odometry
        assert odometry is not None
        return self.scans.movers.at(odometry.stamp, odometry.pose)

    def _blame_late_odometry(self) -> None:
        """Scans that are ahead of odometry fit none of it, and may seem to be anything."""
        if self.unstated_delay and self._response.excess <= self._response.too_late:
            cause = findings.out_of_step(self._response)
            self._lateness = self._lateness and cause
            self.fault = cause if findings.is_of_motion(self.fault) else self.fault

    def _measure_errors(self, odometry: Odometry | None) -> None:
        agreement, caution = self.scans.agreement, self.caution
        move, agreement.newest = agreement.newest, None
        if move is not None and self._is_practising:
            caution.trends.add_move(*move, self.robot.lidar.yaw + self.scans.turn)
        if self.contact:  # A robot that is held tells nothing of its drivetrain.
            caution.break_off()
        elif odometry is not None:
            caution.add(self._odometry.arrived_at, odometry)
        caution.conclude(self.motion)
        self._response.allow_for(caution.drivetrains[1])

    def _count_creeping(self, now: float) -> None:
        scans, agreement = self.scans, self.scans.agreement
        had_agreed, self._scans_agreed = self._scans_agreed, agreement.is_seen
        if had_agreed and agreement.is_contradicted and scans.come_seldom and not agreement.is_seen:
            self._creeping.relapse()
        self._creeping.add(
            now,
            is_unsure=not self._have_agreed and not findings.shows_too_little(scans),
            has_moved=abs(self.velocity.forward) > _STILL or agreement.is_contradicted,
            come_seldom=scans.come_seldom,
        )

    def _take_odometry(self, now: float, odometry: Odometry) -> Pose | None:
        waited = now - self._odometry.arrived_at
        vetted = self._odometry.take(now, odometry, self._response.delays[0])
        if vetted is None:
            return None
        odometry, shift = vetted.odometry, None
        if vetted.began_anew:
            shift = self.localiser.restart_odometry(odometry)
            self.scans.lose_places()
            self.caution.break_off()
            self.fixes.timing.held.clear()
        else:
            self.localiser.add_odometry(odometry)
        if vetted.changed_clock:
            self.scans.forget()
            self.fixes.timing.held.clear()
        if waited > ODOM_TIMEOUT:
            self._response.doubt()  # A queue begins with a gap.
        self.fixes.add_odometry(odometry, vetted.began_anew)
        self.velocity, self._unweighed = odometry.velocity, odometry
        return shift
