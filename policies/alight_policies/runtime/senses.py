"""The newest sound readings, and whether they are fresh."""

import math

import numpy as np

from alight.geometry import Array, Pose
from alight.localisation import Localiser
from alight.readings import MAP_FRAME, STOP, Odometry, PoseFix, Readings, Scan
from alight.robots import Robot
from alight.scan import Beams, ScanAdapter

_STALE_AFTER = 0.35
_LEAST_VALID_SHARE = 0.05
_REMEMBERED_METRES, _REMEMBERED_SECONDS, _REMEMBERED_CELL = 1.0, 10.0, 0.02


class Senses:
    """Freshness goes by when a reading arrived, since a sensor's clock may be seconds off."""

    def __init__(self, robot: Robot) -> None:
        self.localiser = Localiser()
        self.beams: Beams | None = None
        self.scan_stamp = math.nan
        self.scan_interval = math.inf
        self.velocity = STOP
        self.contact = False
        self._robot, self._adapter = robot, ScanAdapter(robot)
        self._scan_timeout = max(_STALE_AFTER, 1.75 / robot.lidar.rate)
        self._scan_at = self._odom_at = -math.inf
        self._early_fix: PoseFix | None = None
        self._scan_pose = Pose()
        self._memory = np.empty((0, 3))  # Returns in the odom frame, and when each was seen.

    def take(self, now: float, readings: Readings) -> tuple[bool, bool]:
        """Returns whether a scan was accepted, and whether the pose jumped."""
        if readings.odom is not None:
            self._take_odometry(now, readings.odom)
        if readings.contact is not None:
            self.contact = readings.contact
        if (fix := readings.pose) and fix.frame == MAP_FRAME and np.isfinite(fix.pose).all():
            self._early_fix = fix
        if self.localiser.odometry is None:
            return False, False
        jumped = self._early_fix is not None and self.localiser.add_fix(self._early_fix)
        self._early_fix = None
        return readings.scan is not None and self._take_scan(now, readings.scan), jumped

    def objection(self, now: float) -> str:
        """Which reading is stale; empty if none is."""
        if now - self._odom_at > _STALE_AFTER:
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

    def _take_odometry(self, now: float, odometry: Odometry) -> None:
        last = self.localiser.odometry
        is_sound = all(map(math.isfinite, odometry.pose)) and odometry.velocity.is_finite
        if is_sound and not (last and _is_repeat(odometry.stamp, last.stamp)):
            self.localiser.add_odometry(odometry)
            self.velocity, self._odom_at = odometry.velocity, now

    def _take_scan(self, now: float, scan: Scan) -> bool:
        if _is_repeat(scan.stamp, self.scan_stamp):
            return False
        beams = self._adapter.adapt(scan)
        if beams.share_valid < _LEAST_VALID_SHARE:
            return False
        pose = self.localiser.odometry_at(scan.stamp)
        if self.beams is not None and not self._robot.lidar.sees_all_round:
            self._remember(now, self.beams, pose)
        self.scan_interval = now - self._scan_at
        self.beams, self.scan_stamp, self._scan_at, self._scan_pose = beams, scan.stamp, now, pose
        return True

    def _remember(self, now: float, previous: Beams, pose: Pose) -> None:
        """Keeps the nearby returns that the lidar cannot see from `pose`."""
        lidar = self._robot.lidar
        last = self._scan_pose.to_parent(previous.obstacles(_REMEMBERED_METRES))
        memory = np.vstack([np.column_stack([last, np.full(len(last), now)]), self._memory])
        points = pose.to_child(memory[:, :2])
        x, y = Pose(lidar.x, lidar.y, lidar.yaw).to_child(points).T
        clearances = self._robot.footprint.clearance(*points.T)
        memory = memory[
            (np.abs(np.arctan2(y, x)) > lidar.field_of_view / 2)
            & (clearances > 0)
            & (clearances < _REMEMBERED_METRES)
            & (now - memory[:, 2] < _REMEMBERED_SECONDS)
        ]
        cells = np.floor(memory[:, :2] / _REMEMBERED_CELL) @ (1, 1j)
        self._memory = memory[np.unique(cells, return_index=True)[1]]


def _is_repeat(stamp: float, last_stamp: float) -> bool:
    """A driver that sends the same reading again is frozen; one that never stamps is not."""
    return stamp == last_stamp and stamp != 0
