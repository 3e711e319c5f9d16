"""Where the robot is: odometry, corrected by a localiser's fixes when there are any."""

import math

from alight.errors import AlightError
from alight.geometry import Pose, wrap_angle
from alight.ground.track import Track
from alight.readings import BASE_FRAME, MAP_FRAME, ODOM_FRAME, Odometry, PoseFix

FOOTPRINT_FRAME = "base_footprint"
_HISTORY = 500
_LATEST_SCAN, _LATEST_FIX = 0.8, 3.5  # Seconds. An older stamp must be from another clock.
JUMP_METRES, _JUMP_RADIANS = 0.5, 0.5
# How fast odometry's error grows, as variance for each metre, radian and second.
_POSITION_DRIFT = (1e-3, 1e-4, 1e-4)
_YAW_DRIFT = (3e-3, 1e-3, 1e-4)
# AMCL reports the spread of its particles, which is far wider than the noise of their mean.
_LARGEST_SIGMA = 0.05


class Localiser:
    """Poses are in `frame`: the map's once a fix has come, and odometry's until then."""

    def __init__(self) -> None:
        self.odometry: Odometry | None = None
        self.is_localised = False
        self.innovation = 0.0
        """Metres from the last fix to where the robot was believed to be then."""
        self._track = Track(most=_HISTORY)
        self._map_from_odom = self._odom_pose = Pose()
        self._position_variance = self._yaw_variance = 0.0

    @property
    def frame(self) -> str:
        return MAP_FRAME if self.is_localised else ODOM_FRAME

    @property
    def pose(self) -> Pose:
        return self._map_from_odom.compose(self._odom_pose)

    def pose_at(self, stamp: float) -> Pose:
        return self._map_from_odom.compose(self.odometry_at(stamp))

    def odometry_at(self, stamp: float, oldest: float = _LATEST_SCAN) -> Pose:
        """The newest pose stands in for a stamp that is not recent, as from another clock."""
        is_recent = 0 < self._track.rows[-1][0] - stamp < oldest
        return (self._track.pose_at(stamp) if is_recent else None) or self._odom_pose

    def anchor(self, frame: str) -> tuple[str, Pose]:
        """The fixed frame (map or odom) for things given in `frame`, and the transform into it."""
        name = frame.lstrip("/")
        own_odom_frame = self.odometry.frame.lstrip("/") if self.odometry else ODOM_FRAME
        if name and name in (ODOM_FRAME, own_odom_frame):
            return ODOM_FRAME, Pose()
        if name == MAP_FRAME:
            return MAP_FRAME, Pose()
        if name in (BASE_FRAME, FOOTPRINT_FRAME) and self.odometry is not None:
            return ODOM_FRAME, self._odom_pose
        raise AlightError(f"unknown frame '{frame}': use map, odom or base_link")

    def from_fixed(self, frame: str) -> Pose | None:
        """The transform from map or odom into `self.frame`; None for the map before any fix."""
        if frame == ODOM_FRAME:
            return self._map_from_odom
        return Pose() if self.is_localised else None

    def add_odometry(self, odometry: Odometry) -> None:
        pose = odometry.pose
        if self._track.rows:
            stamp, last = self._track.rows[-1][0], self._odom_pose
            moved = math.dist(last[:2], pose[:2]), abs(wrap_angle(pose.yaw - last.yaw))
            amounts = (*moved, max(odometry.stamp - stamp, 0.0))
            self._position_variance += sum(map(float.__mul__, _POSITION_DRIFT, amounts))
            self._yaw_variance += sum(map(float.__mul__, _YAW_DRIFT, amounts))
        self._track.add(odometry.stamp, pose)
        self.odometry, self._odom_pose = odometry, pose

    def restart_odometry(self, odometry: Odometry) -> Pose:
        """For odometry that has begun anew while the robot stood. Returns new_from_old."""
        shift = odometry.pose.compose(self._odom_pose.inverse())
        if self.is_localised:
            self._map_from_odom = self._map_from_odom.compose(shift.inverse())
        self._track.rows.clear()
        self.add_odometry(odometry)
        return shift

    def add_fix(self, fix: PoseFix) -> bool:
        """Needs odometry. Returns whether the pose jumped, which outdates what was built on it."""
        odom_pose = self.odometry_at(fix.stamp, _LATEST_FIX)
        believed = self._map_from_odom.compose(odom_pose)
        position_noise = min(fix.position_sigma, _LARGEST_SIGMA) ** 2 + 1e-9
        yaw_noise = min(fix.yaw_sigma, _LARGEST_SIGMA) ** 2 + 1e-9
        self.innovation = math.dist(believed[:2], fix.pose[:2]) * self.is_localised
        jumped = (
            not self.is_localised
            or self.innovation > JUMP_METRES
            or abs(wrap_angle(believed.yaw - fix.pose.yaw)) > _JUMP_RADIANS
        )
        gain = yaw_gain = 1.0
        if not jumped:
            gain = self._position_variance / (self._position_variance + position_noise)
            yaw_gain = self._yaw_variance / (self._yaw_variance + yaw_noise)
        self._position_variance, self._yaw_variance = gain * position_noise, yaw_gain * yaw_noise
        yaw = believed.towards(fix.pose, yaw_gain).yaw
        corrected = believed.towards(fix.pose, gain)._replace(yaw=yaw)
        self._map_from_odom = corrected.compose(odom_pose.inverse())
        self.is_localised = True
        return jumped
