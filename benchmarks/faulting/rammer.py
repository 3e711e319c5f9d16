"""A scripted operator who does its best to crash a ground robot."""

import math
from typing import Any

import numpy as np

from alight.piloting import OperatorInput
from alight.readings import Command, Truth
from alight.robots import Robot
from alight.worlds import World

_CANDIDATES, _GAIN = 20, 3.0
_LONGEST_CHARGE, _PUSHING, _BACKING = 60, 12, 10  # Steps.
_HALTED = 0.03  # Metres a second.


class Rammer:
    """It steers at one of the nearest obstacles at full speed, and keeps pushing for a while once
    it is held. Then it backs off, and takes another."""

    def __init__(self, world: World, robot: Robot, seed: int) -> None:
        self._targets = np.array([(each.x, each.y) for each in world.obstacles])
        self._robot, self._random = robot, np.random.default_rng(seed)
        self._target, self._steps_left, self._held = self._targets[0], 0, 0

    def react(self, truth: Truth, status: dict[str, Any]) -> OperatorInput:
        pose, velocity, limits = truth.state.pose, truth.state.velocity, self._robot.limits
        sweep = abs(velocity.forward) + abs(velocity.turn) * self._robot.footprint.outer_radius
        self._held += sweep < _HALTED or self._held >= _PUSHING
        if _PUSHING <= self._held < _PUSHING + _BACKING:
            self._steps_left = 0
            return OperatorInput(teleop=Command(-limits.reverse_speed))
        if not self._steps_left:
            nearest = np.hypot(*(self._targets - pose.position).T).argsort()[:_CANDIDATES]
            self._target = self._targets[self._random.choice(nearest)]
            self._steps_left, self._held = _LONGEST_CHARGE, 0
        self._steps_left -= 1
        x, y = pose.to_child(self._target)
        turn = min(max(_GAIN * math.atan2(y, x), -limits.turn_rate), limits.turn_rate)
        return OperatorInput(teleop=Command(limits.speed, turn))
