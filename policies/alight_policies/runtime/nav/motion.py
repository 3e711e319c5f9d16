"""How a ground robot moves: the commands on their way, and wheels that follow them."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from alight.geometry import Array
from alight.readings import STOP, Command
from alight.robots.ground import Robot
from alight_policies.runtime.nav.gearing import Gearing, Values

LOGGED_SECONDS = 4.0
_LEAST_SPREAD = 0.25  # Of accelerations, even where a robot file claims to know them exactly.
_AT_REST = 0.01  # Metres a second, of the outline's fastest point.
_LONGEST_STEP = 0.25
_PIVOTING = 0.1  # Metres a second, at which a robot that turns on the spot slides as if it drove.


class CommandLog:
    """What the plant was told lately. Each command holds until the next."""

    def __init__(self) -> None:
        self._entries: deque[tuple[float, Command]] = deque([(-math.inf, STOP)])

    def add(self, now: float, command: Command) -> None:
        if command != self._entries[-1][1]:
            self._entries.append((now, command))
        while len(self._entries) > 1 and self._entries[1][0] < now - LOGGED_SECONDS:
            self._entries.popleft()

    def between(self, start: float, end: float) -> list[tuple[float, Command]]:
        """Each command that held in that time, oldest first, after its seconds."""
        held = []
        for since, command in reversed(self._entries):
            if since < end:
                held.append((end - max(since, start), command))
                end = since
            if end <= start:
                break
        return held[::-1]

    def means(self, ends: Array, seconds: float) -> Array:
        """(2, n): the forward speed and the turn rate, over the `seconds` before each of `ends`."""
        first, last = float(ends.min()) - seconds, float(ends.max())
        held = [(0.0, STOP), *self.between(first, last)]
        times, *totals = np.cumsum([(t, t * each[0], t * each[1]) for t, each in held], axis=0).T
        sums = np.array([np.interp([ends - seconds, ends], first + times, each) for each in totals])
        return np.asarray((sums[:, 1] - sums[:, 0]) / seconds)


def within_reach(robot: Robot, told: Array) -> Array:
    """Forward speeds and turn rates (2, ...), slowed on their arcs to what the wheels can do."""
    rims = np.abs(told[0]) + np.abs(told[1]) * robot.drive.effective_track / 2
    return np.asarray(told / np.maximum(rims / robot.top_wheel_speed, 1.0))


class State(NamedTuple):
    """Seconds after an `odom`, with the pose in base_link as it was then, and the speeds that the
    wheels turn for."""

    time: float
    x: float
    y: float
    yaw: float
    speed: float
    turn_rate: float
    slid: float = 0.0
    """Metres that skidding may have added, in any direction."""


class Accelerations(NamedTuple):
    forward: float
    turn: float

    @classmethod
    def of(cls, robot: Robot, share: float = 1.0) -> "Accelerations":
        return cls(share * robot.limits.acceleration, share * robot.limits.turn_acceleration)


@dataclass(frozen=True)
class Drivetrain:
    """Wheels that follow a command with a first-order lag, and no faster than they accelerate."""

    robot: Robot
    lag: float
    speeding_up: Accelerations
    braking: Accelerations
    reversing: Accelerations
    """For a command that opposes the motion."""
    skid: float

    @classmethod
    def nominal(cls, robot: Robot) -> "Drivetrain":
        dynamics, limits = robot.dynamics, Accelerations.of(robot)
        return cls(robot, max(dynamics.lag, 1e-3), limits, limits, limits, dynamics.skid)

    @classmethod
    def extremes(cls, robot: Robot) -> tuple["Drivetrain", "Drivetrain"]:
        """Of those that the robot file allows, the ones that stop soonest and latest."""
        mean, by = robot.dynamics, robot.randomise
        spread = max(by.acceleration, _LEAST_SPREAD)
        weak, strong = (Accelerations.of(robot, 1 + sign * spread) for sign in (-1, 1))
        short, long = (max(mean.lag + sign * by.lag, 1e-3) for sign in (-1, 1))
        return (
            cls(robot, short, weak, strong, strong, max(mean.skid - by.skid, 0)),
            cls(robot, long, strong, weak, weak, mean.skid + by.skid),
        )

    @cached_property
    def gearing(self) -> Gearing:
        return Gearing.of(self.robot)

    def play(self, velocity: Command, held: Iterable[tuple[float, Command]]) -> list[State]:
        """From an `odom` with that velocity, through commands that each follow their seconds."""
        states = [State(0.0, 0.0, 0.0, 0.0, *self.gearing.of_wheels(velocity))]
        for seconds, command in held:
            states += self.follow(states[-1], command, seconds)
        return states

    def stopping_distance(self, speed: float) -> float:
        """At most, from the moment that the wheels are told to stop."""
        return speed * self.lag + speed**2 / (2 * self.braking.forward)

    def turn_rate_within(self, radians: float, seconds: float) -> float:
        """The fastest turn that ends within that angle, if it goes on for `seconds` first."""
        braking = self.braking.turn
        coasting = (seconds + self.lag) * braking
        return math.sqrt(coasting**2 + 2 * braking * radians) - coasting

    def is_strained_by_reversal(self, speeds: Iterable[Command]) -> bool:
        """Whether those go both ways, and lie far enough apart for `reversing` to matter."""
        forwards, turns, *_ = zip(*speeds, strict=True)
        return any(
            min(axis) < 0 < max(axis) and max(axis) - min(axis) > limit * self.lag
            for axis, limit in zip((forwards, turns), self.reversing, strict=True)
        )

    def follow(self, state: State, command: Command, seconds: float) -> Iterator[State]:
        """States close enough together for nothing to slip between them. It ends early at rest."""
        robot = self.robot
        rim = abs(command.forward) + abs(command.turn) * robot.drive.effective_track / 2
        excess = max(rim / robot.top_wheel_speed, 1.0)
        speed, turn_rate = command.forward / excess, command.turn / excess
        arm, spacing = robot.footprint.outer_radius, 0.25 * robot.footprint.outer_radius + 0.02
        told = abs(speed) + abs(turn_rate) * arm
        while seconds > 1e-6:
            sweep = abs(state.speed) + abs(state.turn_rate) * arm
            if not told and sweep < _AT_REST:
                if math.isfinite(seconds):
                    yield state._replace(time=state.time + seconds)
                return
            step = min(seconds, _LONGEST_STEP, spacing / max(sweep, told))
            state, seconds = self._step(state, speed, turn_rate, step), seconds - step
            yield state

    def _step(self, state: State, speed: float, turn_rate: float, seconds: float) -> State:
        # Skidding tyres let the body trail its wheels, and slide towards the outside of a bend.
        lag = self.lag + self.skid * abs(state.turn_rate)
        speed, metres = self._approach(state.speed, speed, 0, lag, seconds)
        turn_rate, turned = self._approach(state.turn_rate, turn_rate, 1, lag, seconds)
        metres, turned = self.gearing.of_body(metres, turned)
        slant = self.skid * (turned / seconds) ** 2
        course = state.yaw + turned / 2 - math.copysign(slant, turned)
        x, y = state.x + metres * math.cos(course), state.y + metres * math.sin(course)
        slid = state.slid + slant * (abs(metres) + _PIVOTING * seconds)
        return State(state.time + seconds, x, y, state.yaw + turned, speed, turn_rate, slid)

    def _approach(
        self, value: float, target: float, axis: int, lag: float, seconds: float
    ) -> tuple[float, float]:
        """The value after that long, and its integral: a ramp, and then the lag's exponential."""
        slowing = self.reversing if target * value < 0 else self.braking
        limit = (slowing if (target - value) * value < 0 else self.speeding_up)[axis]
        ramp = min(max(abs(target - value) / limit - lag, 0.0), seconds)
        left = value + math.copysign(limit * ramp, target - value) - target
        decay = math.exp((ramp - seconds) / lag)
        surplus = (value - target + left) / 2 * ramp + left * lag * (1 - decay)
        return target + left * decay, target * seconds + surplus


class Doubt(NamedTuple):
    """How far the robot may be from a path that is foreseen, because its model has been wrong."""

    metres: float = 0.0
    share: float = 0.0
    """Of the way."""
    veer: float = 0.0
    """Radians for each metre."""

    def after(self, way: Values) -> Values:
        """Metres, after that many."""
        return self.metres + (self.share + self.veer * way / 2) * way


class Motion(NamedTuple):
    """What is known of the robot's motion."""

    velocity: Command
    measured_at: float
    """When the `odom` came that tells of it."""
    delays: tuple[float, float]
    """The least and the most seconds that a command may take to show in the readings."""
    doubt: Doubt = Doubt()
