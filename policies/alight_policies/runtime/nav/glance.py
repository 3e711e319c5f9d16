"""Looking before a policy drives where the lidar has yet to see."""

import math

import numpy as np

from alight.geometry import Pose
from alight.readings import Command
from alight.robots.ground import Robot
from alight_policies.runtime.nav.sensors import SensorMonitor

LOOKING = "looking around"
_TURN_RATE, _DECIDED_TURN = 0.9, 0.3  # Radians a second.
_SWEPT, _LONGEST = 1.5, 8.0  # Seconds.
_BESIDE = 3  # Degrees.
_METRES_BEFORE_A_LOOK, _LEFT_BEHIND = 0.08, 0.2


class Glance:
    def __init__(self, robot: Robot, sensors: SensorMonitor) -> None:
        self._sensors, self._turn_rate = sensors, min(_TURN_RATE, robot.limits.turn_rate)
        self._seconds = self._metres = self._side = 0.0
        self._origin: Pose | None = None
        self._knows_behind = False

    def command(self, proposed: Command, period: float) -> Command | None:
        """Once a period: a turn in place of the policy's command, while silence ahead may be open
        floor or a lidar that is blind there. Sweeping any return across it will tell."""
        coverage = self._sensors.scans.coverage
        if (untried := coverage.untried) is None:
            self._seconds = self._metres = self._side = 0.0
            return None
        self._metres += abs(self._sensors.velocity.forward) * period
        is_due = coverage.is_untried_in_the_middle or self._metres > _METRES_BEFORE_A_LOOK
        returns = np.flatnonzero(np.isfinite(coverage.profile))
        if not is_due or not len(returns) or self._seconds > _LONGEST:
            return None
        leftwards = (returns - untried[len(untried) // 2] + 180) % 360 - 180
        nearest = leftwards[np.abs(leftwards).argmin()]
        if not self._side:
            is_decided = abs(proposed.turn) > _DECIDED_TURN
            self._side = math.copysign(1, proposed.turn if is_decided else nearest)
        elif self._seconds > _SWEPT and abs(nearest) < len(untried) / 2 + _BESIDE:
            # Returns keep coming out of the silence, and none goes in: turning back will tell.
            self._side = math.copysign(1, nearest)
        self._seconds += period
        return Command(0.0, self._side * self._turn_rate)

    def forwards(self, proposed: Command) -> Command:
        """A policy may back only over floor that the robot has driven on, or turned to see. A
        recovery may still creep there, as out of a parking place."""
        scans = self._sensors.scans
        if not self._knows_behind:
            self._origin = self._origin or scans.pose
            x, y, yaw = self._origin.inverse().compose(scans.pose)
            self._knows_behind = math.hypot(x, y) > _LEFT_BEHIND or abs(yaw) > math.pi / 2
        is_blind = scans.coverage.is_blind_behind and not self._knows_behind
        return proposed._replace(forward=0.0) if is_blind and proposed.forward < 0 else proposed
