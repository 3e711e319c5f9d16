"""The newest sound readings, and how far they can be trusted."""

import math
from typing import NamedTuple

import numpy as np

from alight.geometry import Array, Pose
from alight.ground.localisation import Localiser
from alight.readings import STOP, Odometry, Readings
from alight.robots.ground import Robot
from alight_policies.runtime.nav.motion import CommandLog, Motion
from alight_policies.runtime.nav.trust import findings
from alight_policies.runtime.nav.trust.creeping import Creeping
from alight_policies.runtime.nav.trust.fixes import FixCheck
from alight_policies.runtime.nav.trust.odometry import ODOM_TIMEOUT, OdometryCheck
from alight_policies.runtime.nav.trust.response import GROWTH, LONGEST_FORESEEN, Response
from alight_policies.runtime.nav.trust.scans import ScanCheck

_NO_POINTS = np.empty((0, 2))
_STILL = 0.02  # Metres a second.


class Changes(NamedTuple):
    """What a step's readings brought."""

    scanned: bool = False
    jumped: bool = False
    """The pose leapt: what was built on the old one is outdated."""
    odometry_shift: Pose | None = None
    """Where odometry began anew: the transform from its old frame into the new one."""


class SensorMonitor:
    """`take` does what a command needs. `inspect` does the rest, and may wait until it is sent."""

    def __init__(self, robot: Robot) -> None:
        self.localiser, self.sent = Localiser(), CommandLog()
        self.velocity = STOP
        self.contact, self.charge = False, 1.0
        self.fault = ""
        """Why the policy may not drive, and the cure. An operator may still creep."""
        self.warning = ""
        """About what the robot copes with."""
        self._robot = robot
        self._odometry, self._response = OdometryCheck(robot, self.sent), Response(robot, self.sent)
        self.scans = ScanCheck(robot, self._odometry)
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
        latest = min(latest, self._robot.dynamics.delay + LONGEST_FORESEEN)
        return Motion(self.velocity, self._odometry.arrived_at, (soonest, latest))

    def use_model(self, robot: Robot) -> None:
        self._robot = self._robot.model_copy(update={"dynamics": robot.dynamics})
        self._response.use_model(robot)

    def look_again(self) -> None:
        """Somebody may have mended what was found wrong."""
        self.fixes.go_on()
        if self.fault or self._lateness:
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
        jumped = self.fixes.take(now, readings.pose, self.scans.clock_offset)
        return Changes(scanned, jumped or shift is not None, shift)

    def inspect(self) -> None:
        now, self._news_at = self._news_at, None
        if now is None:
            return
        if (odometry := self._unweighed) is not None:
            self._response.add(self._odometry.arrived_at, odometry)
            self._unweighed = None
        self.fixes.timing.inspect()
        self.scans.inspect(abs(self.velocity.forward))
        self._lateness = findings.lateness(self.scans, self._response)
        self._count_creeping(now)
        self.fault = findings.lidar_fault(self.scans, self._robot)
        if not self.fault and self._creeping.is_too_far:
            self.fault = findings.lasting_doubt(self._response)
        said = [] if self._lateness else findings.remarks(self.scans, self._response, self._robot)
        said += [self.fixes.warning, findings.speeds(self._odometry)]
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
        and earlier ones that have slipped out of the lidar's view."""
        scans, odometry = self.scans, self.localiser.odometry
        if scans.beams is None or odometry is None:
            return _NO_POINTS
        pose = odometry.pose
        since = pose.inverse().compose(scans.pose)
        moved = math.hypot(since.x, since.y) + abs(since.yaw) * self._robot.footprint.outer_radius
        seen = scans.beams.obstacles(within + moved)
        seen = since.to_parent(seen) if len(seen) else seen
        hidden = scans.hidden.points
        return np.vstack([seen, pose.to_child(hidden)]) if len(hidden) else seen

    def movers(self) -> Array:
        """(n, 5) in base_link as of the last `odom`: x, y, their rates, and a radius."""
        odometry = self.localiser.odometry
        assert odometry is not None
        return self.scans.movers.at(odometry.stamp, odometry.pose)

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
        else:
            self.localiser.add_odometry(odometry)
        if vetted.changed_clock:
            self.scans.forget()
        if waited > ODOM_TIMEOUT:
            self._response.doubt()  # A queue begins with a gap.
        self.fixes.add_odometry(odometry, vetted.began_anew)
        self.velocity, self._unweighed = odometry.velocity, odometry
        return shift
