"""The end of a drive to a goal that has a heading. A policy is trained to come near a goal, and
neither to stop on it nor to turn there. An imported one may not even come near enough."""

import math
from typing import Literal

from alight.geometry import Pose
from alight.readings import STOP, Command
from alight.robots.ground import Limits
from alight.tasks.nav.outcome import ARRIVAL_RADIUS
from alight_policies.runtime.nav.arrival import NEARLY_THERE
from alight_policies.runtime.nav.sensors import SensorMonitor

ALIGNING, CLOSING = "turning to the goal's heading", "closing in on the goal"
_ON_IT, _OFF_IT = 0.04, 0.11  # Metres from the goal.
_TOLERANCE, _AIMED = 0.07, 0.5  # Radians.
_STILL = Command(0.03, 0.1)
_SLOWEST, _FASTEST = Command(0.03, 0.12), Command(0.15, 1.2)  # Real motors ignore much less.
_HELD_SECONDS, _MOST_SECONDS, _MOST_RETURNS = 1.5, 40.0, 2
_LONGEST_LAST_METRE = 8.0  # Seconds. A policy shies from a goal that has little room about it.
_ALL_BUT_THERE, _HASTE = 0.35, 4  # So near, an import's time is up before a recovery backs away.


class Alignment:
    """It closes the last centimetres, and then turns on the spot. Where something is in the way
    it stays as near as it has come, and turns the other way round."""

    def __init__(self, sensors: SensorMonitor, is_imported: bool = False) -> None:
        self._sensors, self._haste = sensors, _HASTE if is_imported else 1
        self.forget()

    def forget(self) -> None:
        self.command: Command | None = None
        """In place of the policy's."""
        self.is_done = False
        self._phase: Literal["approaching", "closing", "turning"] = "approaching"
        self._top_speed = math.inf
        self._seconds = self._held_seconds = self._near_seconds = self._detour = 0.0
        self._returns = 0

    @property
    def has_failed(self) -> bool:
        return self._seconds > _MOST_SECONDS

    @property
    def _limits(self) -> Limits:
        return self._sensors.robot.limits

    def slowed(self, proposed: Command) -> Command:
        """The policy's command, so slow that the robot can stop on the goal."""
        return proposed._replace(forward=min(proposed.forward, self._top_speed))

    def give_way(self) -> None:
        """To a recovery. It begins again from wherever that leaves the robot."""
        self._phase, self.command, self.is_done = "approaching", None, False

    def update(self, goal: Pose, route_left: float, period: float, is_on_its_own: bool) -> None:
        """Once a control period, with the goal in base_link, and the metres of route to it."""
        velocity, distance = self._sensors.velocity, math.hypot(goal.x, goal.y)
        reaction = period + self._sensors.motion.delays[1] + self._sensors.robot.dynamics.lag
        left = max(distance, route_left)
        self._top_speed = max(_pace(left, self._limits.acceleration, reaction), _FASTEST.forward)
        is_still = abs(velocity.forward) < _STILL.forward and abs(velocity.turn) < _STILL.turn
        if is_on_its_own:
            self._change_phase(distance, left, period, is_still)
        else:
            self._phase, self._seconds, self._detour = "approaching", 0.0, 0.0
        is_settled = self._phase == "turning" or not is_on_its_own
        self.is_done = is_settled and is_still and abs(goal.yaw) < _TOLERANCE
        if self._phase == "approaching":
            self.command = None
        elif self._phase == "closing":
            self.command = self._closing(goal, reaction)
        else:
            self.command = self._turning(goal.yaw, reaction)

    def _change_phase(self, distance: float, left: float, period: float, is_still: bool) -> None:
        self._seconds += period * (self._phase != "approaching")
        is_held = is_still and self.command not in (None, STOP)
        self._held_seconds = self._held_seconds + period if is_held else 0.0
        if is_blocked := self._held_seconds > _HELD_SECONDS:
            self._held_seconds = 0.0
        if left > NEARLY_THERE:
            self._phase = "approaching"
        elif self._phase == "approaching":
            self._near_seconds += period * (self._haste if distance < _ALL_BUT_THERE else 1)
            if distance < ARRIVAL_RADIUS or self._near_seconds > _LONGEST_LAST_METRE:
                self._phase, self._near_seconds = "closing", 0.0
        elif self._phase == "closing":
            if distance < _ON_IT or is_blocked:
                self._phase = "turning" if distance < ARRIVAL_RADIUS else "approaching"
        elif distance > (_OFF_IT if self._returns < _MOST_RETURNS else ARRIVAL_RADIUS):
            self._phase, self._returns = "closing", self._returns + 1  # Skidding wheels wander.
        elif is_blocked and self.command is not None:
            self._detour = -math.copysign(1, self.command.turn)

    def _closing(self, goal: Pose, reaction: float) -> Command:
        way = -1 if goal.x < 0 and self._limits.reverse_speed else 1
        bearing = math.atan2(way * goal.y, way * goal.x)
        speed = _pace(abs(goal.x), self._limits.acceleration, reaction)
        speed = min(max(speed, _SLOWEST.forward), _FASTEST.forward) * (abs(bearing) < _AIMED)
        return Command(way * speed, self._turn_rate(bearing, reaction))

    def _turning(self, angle: float, reaction: float) -> Command:
        if abs(angle) < _TOLERANCE / 2:
            return STOP
        if angle * self._detour < 0:
            angle += self._detour * math.tau
        elif abs(angle) < _AIMED:
            self._detour = 0.0  # An overshoot must not cost another round.
        rate = self._turn_rate(angle, reaction)
        return Command(0.0, math.copysign(max(abs(rate), _SLOWEST.turn), rate))

    def _turn_rate(self, angle: float, reaction: float) -> float:
        rate = _pace(abs(angle), self._limits.turn_acceleration, reaction)
        return math.copysign(min(rate, _FASTEST.turn), angle)


def _pace(left: float, acceleration: float, reaction: float) -> float:
    """The speed from which half the braking, begun after twice the reaction time, ends in time."""
    coasting = acceleration * reaction
    return math.sqrt(coasting**2 + acceleration * left) - coasting
