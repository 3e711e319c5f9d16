"""What a policy is shown on a drone that is slower or larger than the one that it trained on."""

import math
from collections.abc import Sequence

import numpy as np

from alight.flight.states import Sight, States
from alight.geometry import Array
from alight.quadrotor.airspace import Surroundings
from alight.quadrotor.motion import Course, Motion
from alight.quadrotor.vectors import lengths
from alight.robots.loading import load_robot, of_family
from alight.robots.quadrotor import Quadrotor
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.swarm.sensors import SwarmSensorMonitor

_TOLERATED_SECONDS = 0.05
_FORESEEN_METRES = 0.42  # A way that is foreseen any further is off by more than the margins.
_BRAKING_METRES = 0.5  # A policy turns and brakes for things when they are about so near.
_NEAREST = 2.5  # In radii. No policy has learned what to do inside another drone.


class Views:
    """It sees each drone where that will be after the delay that it never learned of, and is given
    a speed limit from which the drone stops as soon as it expects. Things seem as near as they are
    to the hull."""

    def __init__(
        self, policy: Policy | None, stated: Quadrotor, sensors: SwarmSensorMonitor
    ) -> None:
        """Observations are made for the `stated` drone."""
        self._sensors, self._stated_radius = sensors, stated.radius
        self._policies: Sequence[Policy] = ()
        if policy is None:
            self._know([load_robot("crazyflie").model_copy(update={"radius": stated.radius})])
        else:
            self.use_policies([policy])

    def use_policies(self, policies: Sequence[Policy]) -> None:
        """One for all, or one a drone."""
        if policies != self._policies:
            self._policies, described = policies, (each.metadata for each in policies)
            self._know([of_family(each.trained_on or each.robot, Quadrotor) for each in described])

    def _know(self, trained_on: Sequence[Quadrotor]) -> None:
        distinct = {id(each): each for each in trained_on}
        motions = {key: Motion.of(each) for key, each in distinct.items()}
        self._known, self._radii = motions.values(), np.array([[x.radius] for x in trained_on])
        self._delays = np.array([motions[id(each)].delay for each in trained_on])

    def slowed(self, speed_limit: float) -> float:
        motion = self._sensors.foresight.motion
        for known in self._known:
            if motion.braking[0] < known.braking[0]:
                speed_limit = min(speed_limit, math.sqrt(2 * motion.braking[0] * _BRAKING_METRES))
            slower = motion.delay - known.delay + 1 / motion.gains[0] - 1 / known.gains[0]
            speed_limit = min(speed_limit, _FORESEEN_METRES / max(slower, 1e-9))
        return float(speed_limit)

    def of(self, now: float, course: Course, is_led: Array) -> tuple[States, Array]:
        """The drones' states, and the offsets (n, all, 3) of the others. Only a drone that `is_led`
        by velocities is shown ahead."""
        sensors, own, delays = self._sensors, self._sensors.own, self._sensors.foresight.delays
        leads = np.maximum(delays - self._delays - _TOLERATED_SECONDS, 0) * is_led
        if not leads.any():
            return own, sensors.neighbours.offsets(now, own.positions)
        shares = (leads / delays)[:, None]
        own = own._replace(
            positions=own.positions + shares * (course.positions - own.positions),
            velocities=own.velocities + shares * (course.velocities - own.velocities),
        )
        drifts = leads[:, None, None] * sensors.neighbours.steady_velocities
        return own, sensors.neighbours.offsets(now, own.positions) + drifts

    def from_hull(self, sight: Sight, radius: float) -> Sight:
        """For drones of that radius."""
        leeway, near = self._sensors.foresight.motion.leeway, sight.surroundings
        if leeway.any():
            # The safety filter would hold up a policy that passed closely on the windward side.
            blown = np.minimum(near.away_x * leeway[0] + near.away_y * leeway[1], 0)
            near = near._replace(distances=near.distances + blown - math.hypot(*leeway) / 2)
        if (grown := max(radius - self._stated_radius, 0)) or leeway.any():
            gaps = (np.maximum(x - grown, self._stated_radius) for x in near[2:])
            sight = sight._replace(surroundings=Surroundings(*near[:2], *gaps))
        if radius > self._radii.min():
            apart = lengths(sight.offsets) + 1e-9
            shown = np.maximum(apart - 2 * (radius - self._radii), _NEAREST * self._radii)
            sight = sight._replace(offsets=sight.offsets * np.minimum(shown / apart, 1)[..., None])
        return sight
