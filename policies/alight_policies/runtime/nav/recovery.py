"""Noticing that the policy is stuck, and backing out."""

import math

import numpy as np

from alight.geometry import Array, Pose, seen_along_arc
from alight.readings import Command
from alight.robots.ground import Robot
from alight_policies.runtime.nav.hazards import MARGIN

_PATIENCE = 4.0
_HEADWAY = 0.15
_DURATION = 1.2
_ESCAPED = 1.0  # Metres from where it got stuck.
_TIMES = np.linspace(0.2, 1, 5) * _DURATION


class Recovery:
    def __init__(self, robot: Robot) -> None:
        self.attempts = 0
        """In a row, at about the same place."""
        self.footprint = robot.footprint
        speed, turn = min(robot.limits.speed, 0.2), min(robot.limits.turn_rate, 0.7)
        speeds = (-min(speed, robot.limits.reverse_speed), 0.0, speed)
        self._moves = [Command(v, w) for v in speeds for w in (-turn, 0.0, turn) if v or w]
        self._moved_at, self._moved_from = math.nan, Pose()
        self._stuck_at = Pose()
        self._move, self._until = self._moves[0], -math.inf

    def command(self, now: float) -> Command | None:
        return self._move if now < self._until else None

    def rest(self) -> None:
        """While the policy is not driving, the robot is not stuck."""
        self._moved_at, self._until = math.nan, -math.inf

    def is_needed(self, now: float, pose: Pose, touching: bool) -> bool:
        if math.isnan(self._moved_at) or math.dist(pose[:2], self._moved_from[:2]) > _HEADWAY:
            self._moved_at, self._moved_from = now, pose
        if math.dist(pose[:2], self._stuck_at[:2]) > _ESCAPED:
            self.attempts = 0
        return now >= self._until and (touching or now - self._moved_at > _PATIENCE)

    def begin(self, now: float, pose: Pose, obstacles: Array, rank: int) -> None:
        """Takes a short move that the safety filter will let it begin: with a `rank` of 0 the one
        that leaves the most room, with 1 the next best."""
        rooms, least = {}, min(MARGIN, self.footprint.clearance(*obstacles.T).min(initial=1.0))
        for move in self._moves:
            arc = seen_along_arc(obstacles, move.forward, move.turn, _TIMES)
            rooms[move] = self.footprint.clearance(*arc).min(axis=1, initial=0.5)
        moves = [move for move, room in rooms.items() if room[0] >= least] or self._moves
        moves = sorted(moves, key=lambda x: rooms[x].min() + rooms[x][-1], reverse=True)
        self._move = moves[rank % len(moves)]
        self._until = self._moved_at = now + _DURATION
        self._stuck_at = pose
        self.attempts += 1
