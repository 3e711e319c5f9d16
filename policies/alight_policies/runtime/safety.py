"""The last stage before the plant: limits, and braking for what the lidar sees."""

import math

import numpy as np

from alight.geometry import Array, seen_along_arc
from alight.readings import STOP, Command
from alight.robots import Robot

MARGIN = 0.03
"""Metres that the footprint keeps from every return."""
_ARC = np.linspace(0, 1, 11)
_TIGHT_SPEED, _SPEED_PER_METRE = 0.5, 5.0  # The top speed in a squeeze, and its rise with room.
_CRAWL = 0.15  # Below this share of a command, a part of it may do better.


class Safety:
    """Slows a command along its own arc, until the robot could stop short of the margin."""

    def __init__(self, robot: Robot, period: float) -> None:
        self._limits, self._footprint = robot.limits, robot.footprint
        self._reaction = period + robot.dynamics.delay + robot.dynamics.lag

    def within_limits(self, command: Command) -> Command:
        limits = self._limits
        return Command(
            min(max(command.forward, -limits.reverse_speed), limits.speed),
            min(max(command.turn, -limits.turn_rate), limits.turn_rate),
        )

    def reach(self, command: Command) -> float:
        """Only obstacles within this distance of the footprint can matter to a command."""
        sweep = abs(command.forward) + abs(command.turn) * self._footprint.outer_radius
        room = max(2 * MARGIN, (abs(command.forward) - _TIGHT_SPEED) / _SPEED_PER_METRE)
        return sweep * (self._reaction + self._braking_time(command) / 2) + room

    def restrain(self, command: Command, obstacles: Array) -> Command:
        """`obstacles` (n, 2) are in base_link. Motion away from them is always allowed."""
        command = self._slowed_where_tight(command, obstacles)
        share = self._safe_share(command, obstacles)
        if share < _CRAWL and command.forward and command.turn:
            for part in (Command(turn=command.turn), Command(forward=command.forward)):
                if (part_share := self._safe_share(part, obstacles)) >= _CRAWL:
                    command, share = part, part_share
                    break
        return Command(command.forward * share, command.turn * share) if share else STOP

    def _slowed_where_tight(self, command: Command, obstacles: Array) -> Command:
        """The faster a robot drives, the farther it strays from the arc that it is told."""
        if abs(command.forward) <= _TIGHT_SPEED or not len(obstacles):
            return command
        arc = seen_along_arc(obstacles, command.forward, command.turn, _ARC[::2] * self._reaction)
        room = max(float(self._footprint.clearance(*arc).min()), 0.0)
        top = _TIGHT_SPEED + _SPEED_PER_METRE * room
        return command._replace(forward=min(max(command.forward, -top), top))

    def _braking_time(self, command: Command) -> float:
        limits = self._limits
        return max(
            abs(command.forward) / limits.acceleration, abs(command.turn) / limits.turn_acceleration
        )

    def _safe_share(self, command: Command, obstacles: Array) -> float:
        if command == STOP or not len(obstacles):
            return 1.0
        braking = self._braking_time(command)
        times = _ARC * (self._reaction + braking / 2)
        arc = seen_along_arc(obstacles, command.forward, command.turn, times)
        clearances = self._footprint.clearance(*arc)
        # Inside the margin, the robot may come no nearer than it is. That must not excuse
        # running into something else.
        floor = min(MARGIN, clearances[0].min()) - 1e-6
        floors = np.maximum(floor, np.minimum(clearances[0] - MARGIN / 2, MARGIN / 2))
        too_near = (clearances < floors).any(axis=1)
        if not too_near.any():
            return 1.0
        # At a share s of the command, the robot covers s * reaction + s^2 * braking / 2 of
        # the arc's time before it stands.
        room = times[too_near.argmax() - 1]
        return 2 * room / (self._reaction + math.sqrt(self._reaction**2 + 2 * braking * room))
