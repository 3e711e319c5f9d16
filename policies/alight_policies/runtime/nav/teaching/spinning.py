"""Against an obstacle, strong wheels spin instead of stalling, and only the scans tell of it."""

import math

from alight.geometry import Pose, wrap_angle
from alight_policies.runtime.nav.sensors import SensorMonitor
from alight_policies.runtime.nav.teaching.history import History, Snapshot
from alight_policies.runtime.nav.trust.flow import View, flow_between

_SECONDS, _LEAST_METRES = 0.35, 0.04
_SHARE = 0.4  # Of odometry's way, which the robot has surely not come.
_IN_A_ROW, _TRUSTED_WITHIN = 2, 2.0  # Steps; and seconds.


class Spinning:
    """It looks only when the scans have just come to contradict odometry. A robot whose scans
    never agreed has another fault."""

    def __init__(self, sensors: SensorMonitor) -> None:
        self._sensors, self._steps = sensors, 0
        self._trusted_at = self._began_at = -math.inf

    def onset(self, now: float, history: History) -> float | None:
        """Once a snapshot. When the wheels began to spin, in the one step that makes it sure."""
        if self._sensors.are_trusted:
            self._trusted_at = now
        if self._sensors.are_trusted or now - self._trusted_at > _TRUSTED_WITHIN:
            self._steps = 0
            return None
        lately = history.between(now - _SECONDS, now)
        self._steps = (self._steps + 1) * self._has_stood(lately[0], lately[-1])
        if self._steps == 1:
            self._began_at = lately[0].time
        return self._began_at if self._steps == _IN_A_ROW else None

    def _has_stood(self, earlier: Snapshot, later: Snapshot) -> bool:
        speed = (earlier.velocity.forward + later.velocity.forward) / 2
        metres = abs(speed) * (later.time - earlier.time)
        if metres < _LEAST_METRES or earlier.beams is later.beams:
            return False
        before, after = (View(each.beams, each.time).outline for each in (earlier, later))
        turn = Pose(yaw=wrap_angle(later.pose.yaw - earlier.pose.yaw))
        if (flow := flow_between(before, after, turn, self._sensors.robot.lidar.noise)) is None:
            return False
        move, covariance = flow
        return abs(move.x) + 2 * math.sqrt(covariance[0, 0]) < _SHARE * metres
