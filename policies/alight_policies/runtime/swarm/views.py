"""What a policy is shown on a drone that is slower than the one that it was trained on."""

import math

import numpy as np

from alight.flight.states import States
from alight.geometry import Array
from alight.quadrotor.motion import Course, Motion
from alight.robots.quadrotor import Quadrotor
from alight_policies.runtime.swarm.sensors import SwarmSensorMonitor

_TOLERATED_SECONDS = 0.05
_FORESEEN_METRES = 0.42  # A way that is foreseen any further is off by more than the margins.
_BRAKING_METRES = 0.5  # A policy turns and brakes for things when they are about so near.


class Views:
    """It sees each drone where that will be after the delay that it never learned of, and is given
    a speed limit from which the drone stops as soon as it expects."""

    def __init__(self, trained_on: Quadrotor, sensors: SwarmSensorMonitor) -> None:
        self._known, self._sensors = Motion.of(trained_on), sensors

    def slowed(self, speed_limit: float) -> float:
        motion, known = self._sensors.foresight.motion, self._known
        if motion.braking[0] < known.braking[0]:
            speed_limit = min(speed_limit, math.sqrt(2 * motion.braking[0] * _BRAKING_METRES))
        slower = motion.delay - known.delay + 1 / motion.gains[0] - 1 / known.gains[0]
        return float(min(speed_limit, _FORESEEN_METRES / max(slower, 1e-9)))

    def of(self, now: float, course: Course, is_led: Array) -> tuple[States, Array]:
        """The drones' states, and the offsets (n, all, 3) of the others. Only a drone that `is_led`
        by velocities is shown ahead."""
        sensors, own, delays = self._sensors, self._sensors.own, self._sensors.foresight.delays
        leads = np.maximum(delays - self._known.delay - _TOLERATED_SECONDS, 0) * is_led
        if not leads.any():
            return own, sensors.neighbours.offsets(now, own.positions)
        shares = (leads / delays)[:, None]
        own = own._replace(
            positions=own.positions + shares * (course.positions - own.positions),
            velocities=own.velocities + shares * (course.velocities - own.velocities),
        )
        drifts = leads[:, None, None] * sensors.neighbours.steady_velocities
        return own, sensors.neighbours.offsets(now, own.positions) + drifts
