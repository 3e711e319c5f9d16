"""Between whoever drives a ground robot and its plant: limits, creeping, and the safety filter."""

import math
from collections.abc import Sequence

import numpy as np

from alight.ground.routes.costmap import Costmap
from alight.readings import MAP_FRAME, STOP, Command
from alight.robots.ground import Limits, Robot
from alight_policies.runtime.behaviour import Control
from alight_policies.runtime.nav.braking import Braking, Fence, Surroundings
from alight_policies.runtime.nav.sensors import SensorMonitor
from alight_policies.runtime.nav.trust.bearings import RAYS
from alight_policies.runtime.nav.trust.creeping import CREEP
from alight_policies.runtime.nav.trust.findings import LATE

STARTING, UNSEEN = "starting slowly", "creeping where it cannot see"
FOR_LATE_SCANS = "slowed, since its scans are late"
CAUTIOUS = "slowed until its motion is foreseen better"
_ROOM_TO_TURN = 0.08
_LATE_SPEED = 0.5  # Odometry carries a late scan forward, and errs in a fast turn.
# Against an obstacle, skidding wheels grip and slip, and jerk a robot to over twice its speed.
_BLIND_SKIDDING_SHARE = 0.4


def _within(command: Command, limits: Limits) -> Command:
    return Command(
        min(max(command.forward, -limits.reverse_speed), limits.speed),
        min(max(command.turn, -limits.turn_rate), limits.turn_rate),
    )


def _slowed(command: Command, speed: float) -> Command:
    """On the same arc."""
    share = speed / abs(command.forward)
    return Command(share * command.forward, share * command.turn)


class NavSafetyFilter:
    def __init__(
        self, robot: Robot, period: float, sensors: SensorMonitor, costmap: Costmap
    ) -> None:
        self._sensors, self._costmap, self._stated = sensors, costmap, robot.limits
        self._braking = Braking(robot, period, sensors.sent)
        self.use_model(robot)
        self._last_grounds = self._grounds

    @property
    def is_outdated(self) -> bool:
        """Whether the sensors have since found what would have changed the last command."""
        return self._grounds != self._last_grounds

    def use_model(self, robot: Robot) -> None:
        self._braking.use_model(robot)
        self._lidar = robot.lidar
        self._radius = radius = robot.footprint.outer_radius
        self._is_round = radius - robot.footprint.inner_radius < 0.01
        self._creeping_turn = 1.2 * CREEP / radius
        self._blind_share = _BLIND_SKIDDING_SHARE if robot.drive.kind == "skid_steer" else 1.0

    def steadied(self, command: Command) -> Command:
        self._heed_caution()
        return self._braking.steadied(command, self._sensors.motion)

    def stop(self, now: float) -> Command:
        return self.filter(now, STOP, ())

    def filter(self, now: float, wanted: Command, controls: Sequence[Control]) -> Command:
        command, reason = STOP, ""
        if any(control.is_direct for control in controls):
            command = wanted  # The base has had it, so the robot's motion is judged by it.
        elif wanted != STOP:
            command, reason = self._restrained(now, wanted)
        self._sensors.sent.add(now, command)
        self._last_grounds = self._grounds
        for control in controls:
            control.reason = control.reason or reason
        return command

    def _restrained(self, now: float, wanted: Command) -> tuple[Command, str]:
        self._heed_caution()
        sensors = self._sensors
        command = _within(_within(wanted, self._stated), sensors.robot.limits)
        command, reason = self._creep_if_unsure(command)
        if sensors.caution.is_in_force and abs(command.forward) > sensors.caution.top_speed:
            command, reason = _slowed(command, sensors.caution.top_speed), CAUTIOUS
        if abs(command.forward) > _LATE_SPEED and sensors.scans.age > LATE:
            command, reason = _slowed(command, _LATE_SPEED), FOR_LATE_SCANS
        if command == STOP:
            return command, reason
        motion = self._sensors.motion
        around = self._surroundings(self._braking.reach(now, command, motion), command)
        command, hazard = self._braking.restrain(now, command, motion, around)
        return command, hazard or reason

    def _heed_caution(self) -> None:
        self._braking.drivetrains = self._sensors.caution.drivetrains

    @property
    def _grounds(self) -> tuple[bool, ...]:
        scans = self._sensors.scans
        is_blind = scans.coverage.is_blind_ahead, scans.coverage.is_blind_behind
        return self._sensors.are_trusted, *is_blind, len(scans.hidden.points) > 0

    def _creep_if_unsure(self, command: Command) -> tuple[Command, str]:
        sensors, coverage = self._sensors, self._sensors.scans.coverage
        is_blind = coverage.is_blind_ahead if command.forward > 0 else coverage.is_blind_behind
        if sensors.are_trusted and not (is_blind and abs(command.forward) > CREEP):
            return command, ""
        reason = UNSEEN if sensors.are_trusted or sensors.fault else STARTING
        if sensors.velocity.forward * math.copysign(1, command.forward) > 3 * CREEP:
            return STOP, reason  # Only braking straight on was found safe.
        share = self._blind_share if coverage.has_seen_nothing else 1.0
        forward, turn = min(max(command.forward, -share * CREEP), share * CREEP), command.turn
        if not sensors.are_trusted and not self._has_room_to_turn():
            turn = min(max(turn, -share * self._creeping_turn), share * self._creeping_turn)
        return Command(forward, turn), "" if (forward, turn) == command[:2] else reason

    def _has_room_to_turn(self) -> bool:
        """However far a lidar is turned, it tells how near the nearest thing is."""
        scans = self._sensors.scans
        if self._sensors.fault or scans.coverage.is_blind_ahead:
            return self._is_round
        nearest = float(scans.coverage.profile.min()) - math.hypot(self._lidar.x, self._lidar.y)
        return self._is_round or nearest - self._radius > _ROOM_TO_TURN

    def _surroundings(self, reach: float, command: Command) -> Surroundings:
        sensors, coverage = self._sensors, self._sensors.scans.coverage
        returns, is_fast = sensors.obstacles(reach), abs(command.forward) > CREEP
        # Driving straight on cannot show that scans are mirrored, so until then both sides count.
        if is_fast and not sensors.scans.agreement.is_handedness_seen:
            returns = np.vstack([returns, returns * (1, -1) + (0, 2 * self._lidar.y)])
        if is_fast and reach + 2 * self._radius > coverage.sight:
            ends_of_sight = coverage.sight * RAYS[np.isinf(coverage.profile) & ~coverage.unseen]
            returns = np.vstack([returns, ends_of_sight + np.array([self._lidar.x, self._lidar.y])])
        return Surroundings(returns, sensors.movers(), self._fence(reach))

    def _fence(self, reach: float) -> Fence | None:
        if (fence := self._costmap.fence_from_robot()) is None:
            return None
        doubt = self._sensors.fixes.drift if self._costmap.fence_frame == MAP_FRAME else 0.0
        return Fence(*fence, doubt, reach)
