"""Where odometry has lately put the robot, and where that was between its readings."""

import math
from collections import deque

from alight.geometry import Pose, wrap_angle


class Track:
    """It keeps no more than `most` poses, and none that is `seconds` older than the newest."""

    def __init__(self, seconds: float = math.inf, most: int | None = None) -> None:
        self._seconds = seconds
        self.rows: deque[tuple[float, float, float, float]] = deque(maxlen=most)
        """Stamp, x, y and yaw, oldest first. The yaw is unwrapped, so that it interpolates."""

    def add(self, stamp: float, pose: Pose) -> None:
        """A stamp that is no later than the last one begins the track anew."""
        rows = self.rows
        if rows and stamp <= rows[-1][0]:
            rows.clear()
        yaw = rows[-1][3] + wrap_angle(pose.yaw - rows[-1][3]) if rows else pose.yaw
        rows.append((stamp, pose.x, pose.y, yaw))
        while rows[0][0] < stamp - self._seconds:
            rows.popleft()

    def pose_at(self, stamp: float) -> Pose | None:
        """For a stamp before the newest; None if it is also before the oldest."""
        later = self.rows[-1]
        for earlier in reversed(self.rows):
            if earlier[0] <= stamp:
                share = (stamp - earlier[0]) / (later[0] - earlier[0])
                return Pose(*earlier[1:]).towards(Pose(*later[1:]), share)
            later = earlier
        return None
