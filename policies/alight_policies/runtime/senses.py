"""The newest sound readings, and whether they are fresh."""

import math
from typing import NamedTuple

import numpy as np

from alight.drift import Drift
from alight.geometry import Array, Pose
from alight.localisation import Localiser
from alight.readings import MAP_FRAME, STOP, Odometry, PoseFix, Readings, Scan, hangs
from alight.robots import Robot
from alight.scan import Beams, ScanAdapter

# Seconds. Odometry is taken up at the step after it comes, which adds a period to its time.
_ODOM_TIMEOUT, _SCAN_TIMEOUT = 0.25, 0.35
_LEAST_VALID_SHARE = 0.05
_SHARE_THAT_CANNOT_VANISH = 0.25
_LEAP = 0.3  # Metres.
_NOTICEABLE_MOTION = 0.01  # Metres or radians.
_REMEMBERED_METRES, _REMEMBERED_SECONDS, _REMEMBERED_CELL = 1.0, 10.0, 0.02


class Changes(NamedTuple):
    """What a step's readings brought."""

    scanned: bool = False
    jumped: bool = False
    """The pose leapt: what was built on the old one is outdated."""
    odometry_shift: Pose | None = None
    """Where odometry began anew: the transform from its old frame into the new one."""


class Senses:
    """Freshness goes by when a reading arrived, since a sensor's clock may be seconds off."""

    def __init__(self, robot: Robot) -> None:
        self.localiser = Localiser()
        self.beams: Beams | None = None
        self.scan_stamp = math.nan
        self.scan_interval = math.inf
        self.velocity = STOP
        self.contact, self.charge = False, 1.0
        self.warning = ""
        """About readings that do not stop the robot, and are not what they should be."""
        self.lidar_turn = 0.0
        """Radians from the robot's `lidar.yaw` to the one that scans are read with."""
        self._robot, self._adapter = robot, ScanAdapter(robot)
        self._drift = Drift(robot)
        self._scan_timeout = max(_SCAN_TIMEOUT, 1.75 / robot.lidar.rate)
        self._scan_at = self._odom_at = -math.inf
        self._fix: PoseFix | None = None
        self._scan_pose = Pose()
        self._ranges, self._ranges_pose = b"", Pose()  # The last scan's, and where they first came.
        self._memory = np.empty((0, 3))  # Returns in the odom frame, and when each was seen.

    @property
    def drift(self) -> float:
        """Metres by which odometry may have strayed; 0 where `pose` corrects it."""
        return 0.0 if self.localiser.is_localised else self._drift.metres

    def reset_drift(self) -> None:
        self._drift.reset()

    def turn_lidar(self, radians: float) -> None:
        """From the next scan on."""
        self.lidar_turn, self._adapter = radians, ScanAdapter(self._robot, radians)

    def take(self, now: float, readings: Readings) -> Changes:
        shift = None if readings.odom is None else self._take_odometry(now, readings.odom)
        if readings.contact is not None:
            self.contact = readings.contact
        if readings.charge is not None:
            self.charge = readings.charge
        if (fix := readings.pose) and fix.frame != MAP_FRAME:
            self.warning = f"pose is ignored: its frame is '{fix.frame}', and not map"
        elif fix and _is_plausible(*fix.pose):
            self._fix = fix
        if self.localiser.odometry is None:
            return Changes()
        jumped = self._fix is not None and self.localiser.add_fix(self._fix)
        self._fix = None
        scanned = readings.scan is not None and self._take_scan(now, readings.scan)
        return Changes(scanned, jumped or shift is not None, shift)

    def objection(self, now: float) -> str:
        """Which reading is stale; empty if none is."""
        if now - self._odom_at > _ODOM_TIMEOUT:
            return "no fresh odom"
        return "no fresh scan" if now - self._scan_at > self._scan_timeout else ""

    def obstacles(self, within: float) -> Array:
        """Points (n, 2) near the footprint, in base_link as it is now: the last scan's, and
        earlier ones that have slipped out of the lidar's view."""
        if self.beams is None or self.localiser.odometry is None:
            return np.empty((0, 2))
        pose = self.localiser.odometry.pose
        seen = pose.inverse().compose(self._scan_pose).to_parent(self.beams.obstacles(within))
        return np.vstack([seen, pose.to_child(self._memory[:, :2])]) if len(self._memory) else seen

    def _take_odometry(self, now: float, odometry: Odometry) -> Pose | None:
        last, shift = self.localiser.odometry, None
        if not _is_plausible(*odometry.pose, *odometry.velocity):
            return None
        if last is not None and (_is_repeat(odometry.stamp, last.stamp) or _hangs(odometry, last)):
            return None
        if last is not None and self._is_reset(last, odometry, now - self._odom_at):
            shift = self.localiser.restart_odometry(odometry)
            self._drift.reset()
            self.beams, self._scan_at, self._memory = None, -math.inf, np.empty((0, 3))
        else:
            self.localiser.add_odometry(odometry)
        if not self.localiser.is_localised:
            self._drift.add(odometry)
        self.velocity, self._odom_at = odometry.velocity, now
        return shift

    def _is_reset(self, last: Odometry, odometry: Odometry, waited: float) -> bool:
        """A driver that restarts counts from zero, or from farther than the robot could drive. A
        simulator that restarts also sets its clock back."""
        moved = math.dist(last.position[:2], odometry.position[:2])
        seconds = max(waited, odometry.stamp - last.stamp)
        speed = max(self._robot.limits.speed, abs(last.velocity.forward))
        is_anew = max(map(abs, odometry.pose)) < 0.01 or odometry.stamp < last.stamp
        return moved > _LEAP + (0 if is_anew and waited > _ODOM_TIMEOUT else 1.5 * speed * seconds)

    def _take_scan(self, now: float, scan: Scan) -> bool:
        if _is_repeat(scan.stamp, self.scan_stamp) or self._has_frozen(scan):
            return False
        beams = self._adapter.adapt(scan)
        if beams.share_valid < _LEAST_VALID_SHARE or self._has_gone_blind(beams):
            return False
        span, expected = (
            abs(scan.angle_increment) * len(scan.ranges),
            self._robot.lidar.field_of_view,
        )
        if span < expected - 0.5:
            self.warning = f"scan covers {span:.1f} rad, and the robot file says {expected:.1f}"
        pose = self.localiser.odometry_at(scan.stamp)
        if self.beams is not None:
            self._remember(now, self.beams, pose, scan)
        self.scan_interval = now - self._scan_at
        self.beams, self.scan_stamp, self._scan_at, self._scan_pose = beams, scan.stamp, now, pose
        return True

    def _has_frozen(self, scan: Scan) -> bool:
        """A driver may stamp its last ranges anew. Noisy ones never repeat from another place."""
        pose, ranges = self.localiser.odometry_at(scan.stamp), scan.ranges.tobytes()
        if ranges != self._ranges:
            self._ranges, self._ranges_pose = ranges, pose
            return False
        has_moved = max(map(abs, self._ranges_pose.inverse().compose(pose))) > _NOTICEABLE_MOTION
        has_returns = ((scan.ranges > scan.range_min) & (scan.ranges < scan.range_max)).any()
        return bool(has_moved and has_returns and self._robot.lidar.noise)

    def _has_gone_blind(self, beams: Beams) -> bool:
        """A covered or stalled lidar may report "no return" all round; walls do not vanish so."""
        if self.beams is None or np.isfinite(beams.ranges).any():
            return False
        return bool(np.isfinite(self.beams.ranges).mean() > _SHARE_THAT_CANNOT_VANISH)

    def _remember(self, now: float, previous: Beams, pose: Pose, scan: Scan) -> None:
        """Keeps the nearby returns that `scan`, taken at `pose`, cannot show."""
        motion = self._scan_pose.inverse().compose(pose)
        if not len(self._memory) and self._adapter.shows_all_of(previous, motion, scan):
            return
        last = self._scan_pose.to_parent(previous.obstacles(_REMEMBERED_METRES))
        memory = np.vstack([np.column_stack([last, np.full(len(last), now)]), self._memory])
        points = pose.to_child(memory[:, :2])
        memory = memory[self._adapter.is_hidden(points, scan)]
        if len(memory):
            clearances = self._robot.footprint.clearance(*pose.to_child(memory[:, :2]).T)
            is_near = (clearances > 0) & (clearances < _REMEMBERED_METRES)
            memory = memory[is_near & (now - memory[:, 2] < _REMEMBERED_SECONDS)]
            cells = np.floor(memory[:, :2] / _REMEMBERED_CELL) @ (1, 1j)
            memory = memory[np.unique(cells, return_index=True)[1]]
        self._memory = memory


def _is_plausible(*values: float) -> bool:
    return all(abs(value) < 1e8 for value in values)


def _is_repeat(stamp: float, last_stamp: float) -> bool:
    """A driver that sends the same reading again is frozen; one that never stamps is not."""
    return stamp == last_stamp and stamp != 0


def _hangs(odometry: Odometry, last: Odometry) -> bool:
    state, before = (np.array([*each.pose, *each.velocity]) for each in (odometry, last))
    return bool(hangs(state, before, np.array(odometry.velocity)))
