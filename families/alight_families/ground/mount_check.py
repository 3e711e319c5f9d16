"""Keeping a ground robot still while its robot file and TF disagree on where its lidar is."""

import math
import time

from alight.errors import AlightError
from alight.ground.frames import RobotFrames
from alight.ground.mount import lidar_mount, wheels_ahead
from alight.robots.ground import Lidar
from alight_ros.gate import is_in_a_simulation
from alight_ros.tf import HAS_TF
from alight_ros.tf_listener import TransformListener

# Seconds from the first scan: for any sign of TF, and then for the lidar's transform.
_SIGN_SECONDS, _TRANSFORM_SECONDS = 2.0, 5.0


class MountCheck:
    """A simulation is not checked: `simulated_robot` is for gaps unknown to the pilot."""

    def __init__(self, lidar: Lidar, frames: RobotFrames, listener: TransformListener) -> None:
        self.fault = ""
        """With the values to write; empty if the two agree, or TF has no word on it."""
        self._lidar, self._frames, self._listener = lidar, frames, listener
        self._is_known = not (is_wanted := HAS_TF and not is_in_a_simulation())
        self._is_wanted, self._scan_frame, self._scanned_at = is_wanted, "", math.inf
        self._axle: float | None = None

    @property
    def is_awaited(self) -> bool:
        """Whether the transform may yet come: a robot's nodes do not all start at once."""
        return not self._is_known and (self._waited < _SIGN_SECONDS or self._is_expected)

    @property
    def _waited(self) -> float:
        return time.monotonic() - self._scanned_at

    @property
    def _is_expected(self) -> bool:
        return self._waited < _TRANSFORM_SECONDS and self._listener.has_senders

    def admits_scan(self, now: float, frame: str) -> bool:
        """Without scans nobody can drive, so a robot that is started meanwhile waits too."""
        self._scan_frame, self._scanned_at = frame, min(self._scanned_at, now)
        return not self.is_awaited

    def look(self) -> None:
        """A verdict stands when the transform expires."""
        if not (self._is_wanted and (mount := lidar_mount(self._frames, self._scan_frame))):
            return
        if mount.fault(self._lidar) and (axle := wheels_ahead(self._frames)) is not None:
            self._axle = axle
        mount = mount._replace(axle=self._axle)
        # The wheels' frames come later than the lidar's static one.
        if self._is_known or self._waited >= _SIGN_SECONDS or not mount.needs_axle(self._lidar):
            self._is_known, self.fault = True, mount.fault(self._lidar)

    def check_start(self) -> None:
        if self.fault:
            raise AlightError(self.fault)
        if not self._is_known and self._scan_frame and self._is_expected:
            raise AlightError(
                f"TF has not yet said where {self._scan_frame} is: call start again in "
                f"{math.ceil(_TRANSFORM_SECONDS - self._waited)} s"
            )
