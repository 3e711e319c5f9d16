"""The last stage before the plant: a command passes only if the robot could still stop after it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from alight.geometry import Array, seen_along_arc
from alight.readings import Command
from alight.robots.ground import Robot
from alight_policies.runtime.nav.forecast import Forecast
from alight_policies.runtime.nav.hazards import MARGIN, Hazard, Movers, Points, WayBack
from alight_policies.runtime.nav.motion import CommandLog, Drivetrain, Motion

FOR_AN_OBSTACLE, FOR_THE_FENCE = "slowed for an obstacle", "slowed for the geofence"
_ARC = np.linspace(0, 1, 6)
_TIGHT_SPEED, _SPEED_PER_METRE = 0.5, 5.0  # The top speed in a squeeze, and its rise with room.
_CRAWL = 0.15  # Below this share of a command, a part of it may do better.
_HALVINGS = 5
_OVERSHOOT = 1.1  # Radians.


class Fence(NamedTuple):
    corners: Array
    posts: Array
    """Close together along its sides."""
    holds_robot: bool
    doubt: float
    """Metres by which it may be misplaced."""
    reach: float
    """Metres from the footprint, beyond which its posts cannot matter to the command."""


class Surroundings(NamedTuple):
    """In base_link as of the last `odom`."""

    returns: Array
    """(n, 2)."""
    movers: Array = np.empty((0, 5))
    """(n, 5): x, y, their rates, and a radius."""
    fence: Fence | None = None


class Braking:
    """It predicts from the measured motion and the commands in `sent`, with the drivetrains that
    stop soonest and latest, and takes as much of a command as is safe with both."""

    def __init__(self, robot: Robot, period: float, sent: CommandLog) -> None:
        self._period, self._sent = period, sent
        self.use_model(robot)

    def use_model(self, robot: Robot) -> None:
        self._footprint = robot.footprint
        self.drivetrains = Drivetrain.extremes(robot)
        """Practice widens them to what it has yet to rule out."""
        self._swing = robot.footprint.outer_radius - robot.footprint.inner_radius
        self._reaction = self._period + robot.dynamics.delay + robot.dynamics.lag

    def steadied(self, command: Command, motion: Motion) -> Command:
        """Slower on the same arc, if the robot would overshoot a turn so far that a policy which
        steers it swings from side to side."""
        top = self.drivetrains[1].turn_rate_within(_OVERSHOOT, motion.delays[1] + self._period)
        share = top / max(abs(command.turn), top)
        return Command(command.forward * share, command.turn * share)

    def reach(self, now: float, command: Command, motion: Motion) -> float:
        """Only what stands within this distance of the footprint can matter to a command."""
        since = motion.measured_at - motion.delays[1]
        commands = command, motion.velocity, *(each for _, each in self._sent.between(since, now))
        speed = max(abs(each.forward) for each in commands)
        latest = self.drivetrains[1]
        travel = speed * (now - since + self._period) + latest.stopping_distance(speed)
        travel *= max(latest.gearing.stride, 1.0)
        travel += motion.doubt.after(travel)
        return 1.2 * travel + self._swing + max(MARGIN, (speed - _TIGHT_SPEED) / _SPEED_PER_METRE)

    def restrain(
        self, now: float, command: Command, motion: Motion, around: Surroundings
    ) -> tuple[Command, str]:
        """The command to send, and why it differs; empty if it does not."""
        if not len(around.returns) and not len(around.movers) and around.fence is None:
            return command, ""
        forecast = Forecast(self.drivetrains, motion, self._sent, now, self._period)
        hazards = self._hazards(around, forecast)

        def hazard_of(candidate: Command) -> str:
            paths = forecast.paths(candidate)
            return next((each.reason for each in hazards if not each.allows(paths)), "")

        # Skidding tyres make a violent turn too hard to foresee.
        slowed = self.steadied(command, motion) if self.drivetrains[1].skid else command
        slowed = self._slowed_where_tight(slowed, around.returns)
        if reason := hazard_of(slowed):
            return _nearest_allowed(slowed, lambda each: not hazard_of(each)), reason
        return slowed, "" if slowed == command else FOR_AN_OBSTACLE

    def _hazards(self, around: Surroundings, forecast: Forecast) -> list[Hazard]:
        footprint, hazards = self._footprint, list[Hazard]()
        if len(around.returns):
            hazards.append(Points(footprint, around.returns, forecast, FOR_AN_OBSTACLE, doubt=0.0))
        if len(around.movers):
            hazards.append(Movers(footprint, around.movers))
        if (fence := around.fence) is not None:
            gaps = footprint.clearance(*fence.posts.T) - fence.doubt
            if not fence.holds_robot or gaps.min() < 0:
                deep_enough = footprint.outer_radius + MARGIN + fence.doubt
                hazards.append(WayBack(fence.corners, deep_enough, forecast.braking))
            elif len(posts := fence.posts[gaps < fence.reach]):
                hazards.append(Points(footprint, posts, forecast, FOR_THE_FENCE, fence.doubt))
        return hazards

    def _slowed_where_tight(self, command: Command, returns: Array) -> Command:
        """The faster a robot drives, the farther it strays from any path that is foreseen."""
        if abs(command.forward) <= _TIGHT_SPEED or not len(returns):
            return command
        arc = seen_along_arc(returns, command.forward, command.turn, _ARC * self._reaction)
        room = max(float(self._footprint.clearance(*arc).min()), 0.0)
        top = _TIGHT_SPEED + _SPEED_PER_METRE * room
        return command._replace(forward=min(max(command.forward, -top), top))


def _nearest_allowed(wanted: Command, allows: Callable[[Command], bool]) -> Command:
    """Slower with the same steering; or slower on the same arc; or straight on; or a stop, which
    was found safe a step ago."""
    forward, turn = wanted[:2]

    def most(command_at: Callable[[float], Command]) -> float:
        low, high = 0.0, 1.0
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            low, high = (middle, high) if allows(command_at(middle)) else (low, middle)
        return low

    if forward and turn and allows(Command(0.0, turn)):
        return Command(forward * most(lambda share: Command(forward * share, turn)), turn)
    share = most(lambda share: Command(forward * share, turn * share))
    if share < _CRAWL and forward and turn:
        straight = most(lambda share: Command(forward * share))
        if straight >= _CRAWL:
            return Command(forward * straight)
        if not share:
            return Command(0.0, turn * most(lambda share: Command(0.0, turn * share)))
    return Command(forward * share, turn * share)
