"""Between whoever drives a ground robot and its plant: limits, creeping, and the safety stage."""

import math
from collections.abc import Sequence

import numpy as np

from alight.ground.routes.chart import Chart
from alight.readings import MAP_FRAME, STOP, Command
from alight.robots import Robot
from alight_policies.runtime.behaviour import Control
from alight_policies.runtime.nav.safety import Fence, Safety, Surroundings
from alight_policies.runtime.nav.senses import Senses
from alight_policies.runtime.nav.trust.bearings import RAYS
from alight_policies.runtime.nav.trust.creeping import CREEP

STARTING, UNSEEN = "starting slowly", "creeping where it cannot see"
_ROOM_TO_TURN = 0.08


class Restraint:
    def __init__(self, robot: Robot, period: float, senses: Senses, chart: Chart) -> None:
        self._senses, self._chart, self._lidar = senses, chart, robot.lidar
        self._safety = Safety(robot, period, senses.sent)
        self.use_model(robot)
        self._last_grounds = self._grounds

    @property
    def is_outdated(self) -> bool:
        """Whether the senses have since found what would have changed the last command."""
        return self._grounds != self._last_grounds

    def use_model(self, robot: Robot) -> None:
        self._safety.use_model(robot)
        self._radius = radius = robot.footprint.outer_radius
        self._is_round = radius - robot.footprint.inner_radius < 0.01
        self._creeping_turn = 1.2 * CREEP / radius

    def steadied(self, command: Command) -> Command:
        return self._safety.steadied(command, self._senses.motion)

    def stop(self, now: float) -> Command:
        return self.filter(now, STOP, ())

    def filter(self, now: float, wanted: Command, controls: Sequence[Control]) -> Command:
        command, reason = STOP, ""
        if wanted != STOP:
            command, reason = self._creep_if_unsure(self._safety.within_limits(wanted))
        if command != STOP:
            motion = self._senses.motion
            around = self._surroundings(self._safety.reach(now, command, motion), command)
            command, hazard = self._safety.restrain(now, command, motion, around)
            reason = hazard or reason
        self._senses.sent.add(now, command)
        self._last_grounds = self._grounds
        for control in controls:
            control.reason = control.reason or reason
        return command

    @property
    def _grounds(self) -> tuple[bool, ...]:
        scans = self._senses.scans
        is_blind = scans.coverage.is_blind_ahead, scans.coverage.is_blind_behind
        return self._senses.are_trusted, *is_blind, len(scans.hidden.points) > 0

    def _creep_if_unsure(self, command: Command) -> tuple[Command, str]:
        senses, coverage = self._senses, self._senses.scans.coverage
        is_blind = coverage.is_blind_ahead if command.forward > 0 else coverage.is_blind_behind
        if senses.are_trusted and not (is_blind and abs(command.forward) > CREEP):
            return command, ""
        reason = UNSEEN if senses.are_trusted or senses.fault else STARTING
        if senses.velocity.forward * math.copysign(1, command.forward) > 3 * CREEP:
            return STOP, reason  # Only braking straight on was found safe.
        forward, turn = min(max(command.forward, -CREEP), CREEP), command.turn
        if not senses.are_trusted and not self._has_room_to_turn():
            turn = min(max(turn, -self._creeping_turn), self._creeping_turn)
        return Command(forward, turn), "" if (forward, turn) == command[:2] else reason

    def _has_room_to_turn(self) -> bool:
        """However far a lidar is turned, it tells how near the nearest thing is."""
        scans = self._senses.scans
        if self._senses.fault or scans.coverage.is_blind_ahead:
            return self._is_round
        nearest = float(scans.coverage.profile.min()) - math.hypot(self._lidar.x, self._lidar.y)
        return self._is_round or nearest - self._radius > _ROOM_TO_TURN

    def _surroundings(self, reach: float, command: Command) -> Surroundings:
        senses = self._senses
        returns = senses.obstacles(reach)
        # Driving straight on cannot show that scans are mirrored, so until then both sides count.
        if not senses.scans.agreement.is_handedness_seen and abs(command.forward) > CREEP:
            returns = np.vstack([returns, returns * (1, -1) + (0, 2 * self._lidar.y)])
        if (
            reach + 2 * self._radius > (sight := senses.scans.coverage.sight)
            and abs(command.forward) > CREEP
        ):
            is_silent = np.isinf(senses.scans.coverage.profile) & ~senses.scans.coverage.unseen
            returns = np.vstack([returns, sight * RAYS[is_silent] + (self._lidar.x, self._lidar.y)])
        return Surroundings(returns, senses.movers(), self._fence(reach))

    def _fence(self, reach: float) -> Fence | None:
        if (fence := self._chart.fence_from_robot()) is None:
            return None
        doubt = self._senses.fixes.drift if self._chart.fence_frame == MAP_FRAME else 0.0
        return Fence(*fence, doubt, reach)
