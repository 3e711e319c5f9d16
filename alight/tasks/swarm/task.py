"""The swarm task's observation and action."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from alight.errors import AlightError
from alight.flight.states import Sight, States
from alight.geometry import Array
from alight.quadrotor.airspace import Surroundings
from alight.quadrotor.scalars import Real, clamp
from alight.quadrotor.vectors import Vector, components, dot, length
from alight.robots.loading import AnyRobot, of_family
from alight.robots.quadrotor import Quadrotor
from alight.tasks.observation import Column, ObservationLayout
from alight.tasks.swarm import features, terms
from alight.tasks.swarm.inputs import EFFORT_SECONDS, stock_terms
from alight.tasks.swarm.observing import drones_of, each_of, raw_values
from alight.tasks.swarm.settings import ACTIONS, SwarmSettings
from alight.tasks.task import Input, input_slices
from alight.tasks.terms import Term, TermSettings, own_term
from alight.util.settings import validate

_TELL_HEADWAY = "goal", "velocity", "speed_limit"


class SwarmTask:
    """A drone's own state, goal, nearest neighbours and obstacles in; four thrusts or a velocity
    out. Nothing depends on the number of drones."""

    name = "swarm"

    def __init__(self, robot: AnyRobot, settings: Mapping[str, Any] | None = None) -> None:
        self.robot = robot = of_family(robot, Quadrotor)
        limits = {"speed": robot.limits.speed, "climb_speed": robot.limits.climb_speed}
        self.settings = validate(SwarmSettings, limits | dict(settings or {}), "the swarm task")
        self.is_rotor, self.control_rate = self.settings.level == "rotor", self.settings.rate
        self._plan_action()
        self._plan_observation()

    @property
    def longest_hold(self) -> int:
        """Periods for which training may hold an action. A history has a frame for each period."""
        is_slow = self.control_rate < self.settings.usual_rate
        return 1 if self.layout.has_history or is_slow else 2

    def misfits(self, trained_on: AnyRobot) -> list[str]:
        there = of_family(trained_on, Quadrotor)
        return [
            f"its {name} is {value:.3g}{unit}, and the policy's {low:.3g} to {high:.3g}"
            for name, unit, value, (low, high) in _fit_measures(self.robot, there, self.is_rotor)
            if not 0.9 * low <= value <= 1.1 * high
        ]

    def observe(self, own: States, efforts: Array, sight: Sight) -> Array:
        """One period's observations (n, inputs), to which `layout` adds any history. `efforts`
        (n, any) is what `remember` keeps."""
        drones = drones_of(own, efforts, sight, self.robot.radius, self.settings)
        return self.layout.frame(raw_values(self.terms, drones))

    def remember(self, efforts: Array, actions: Array) -> Array:
        """The efforts after one more period: running means of the actions (n, outputs), which
        tell a policy without memory what its motors are doing, and what hovering takes."""
        if self.is_rotor:
            actions = np.column_stack([actions, actions.sum(axis=1) / 4])
        return efforts + self.effort_blends * (actions - efforts)

    def commands_of(self, actions: Array) -> Array:
        """Thrusts (n, 4), or velocities (n, 3) before any limit, in the order of Commands."""
        return (self.middles + self.halves * actions).take(self._in_order, 1)

    def velocities_of(self, actions: Array, speed_limit: float) -> Array:
        """Setpoints (n, 3) in the heading frame."""
        wanted, climb_speed = components(self.commands_of(actions)), self.settings.climb_speed
        return np.column_stack(features.within_limits(wanted, climb_speed, speed_limit))

    def actions_of(self, commands: Array) -> Array:
        """Those that come nearest to thrusts (..., 4) or velocities (..., 3)."""
        return clamp((commands.take(self.parts, -1) - self.middles) / self.halves, -1, 1)  # type: ignore[no-any-return]

    def headway(self, observation: Array) -> float:
        """0 unless it `tells_headway`. A pilot then records `headways` beside the observation."""
        if not self.tells_headway:
            return 0.0
        goal, velocity, (limit,) = (observation[self._slices[name]] for name in _TELL_HEADWAY)
        return float(_headway(components(goal), components(velocity), limit))

    def headways(self, own: States, sight: Sight) -> Array:
        drones = self._at_rest(own, sight)
        return np.asarray(_headway(drones.way, terms.velocity(drones), drones.speed_limit))

    def _plan_action(self) -> None:
        self.outputs, level = self.settings.outputs, self.settings.level
        for each in (x for x in self.outputs if x.low == x.high):
            raise AlightError(
                f"action {each.name} has {each.low:g} as both `low` and `high`. Give it a range"
            )
        self.parts = np.array([ACTIONS[level].index(each.name) for each in self.outputs])
        """Which value of a command each output gives: `middles + halves * action`."""
        low, high = np.array([(each.low, each.high) for each in self.outputs]).T
        self.middles, self.halves = (high + low) / 2, (high - low) / 2
        self._in_order, seconds = self.parts.argsort(), np.array(EFFORT_SECONDS[level])
        self.effort_blends = 1 - np.exp(-1 / (self.control_rate * seconds))
        hovering = np.full(len(self.outputs), self.is_rotor / self.robot.thrust_to_weight)
        resting = self.actions_of(hovering)
        self.resting_efforts = np.append(resting, resting.mean()) if self.is_rotor else resting

    def _plan_observation(self) -> None:
        stock, listed, start = stock_terms(self.settings), self.settings.observation, 0
        self.terms: list[Term] = []
        self.columns: list[Column] = []
        for entry in listed:
            term, raw = stock.get(entry.term) or self._own(entry.term, list(stock))
            self.terms.append(term)
            self.columns.append(Column(entry, raw, start))
            start += term.size
        self.layout = ObservationLayout(self.columns, self.settings.frame_stack)
        self.inputs, self._slices = self.layout.inputs, input_slices(self.layout.inputs)
        first = {each.term: each for each in reversed(listed)}
        are_plain = all(first.get(name) == TermSettings(term=name) for name in _TELL_HEADWAY)
        self.tells_headway = are_plain and self.settings.frame_stack == 1

    def _own(self, name: str, stock: list[str]) -> tuple[Term, Input]:
        one = np.ones((1, 3))
        own, near = States.at_rest(1), Surroundings(one, 0 * one, one, one[:, 0], one[:, 0])
        sight = Sight(one, one, one[None], one, near, self.settings.speed)
        term = own_term(name, stock, next(each_of(self._at_rest(own, sight))))
        about: dict[str, Any] = {"unit": "1", "frame": "", "meaning": "a user's own"}
        return term, Input(name=name, size=term.size, is_own=True, **about)

    def _at_rest(self, own: States, sight: Sight) -> terms.Drone:
        efforts = np.tile(self.resting_efforts, (len(own.positions), 1))
        return drones_of(own, efforts, sight, self.robot.radius, self.settings)


def _headway(goal: Vector, velocity: Vector, limit: Real) -> Real:
    """Far from the goal, the speed towards it over the limit; near it, how near."""
    return dot(goal, velocity) / limit + (1 - length(goal)) ** 2


def _fit_measures(
    here: Quadrotor, there: Quadrotor, is_rotor: bool
) -> list[tuple[str, str, float, tuple[float, float]]]:
    """What a policy relies on: name, unit, the value here, and the range that it was trained on."""

    def agility(robot: Quadrotor) -> float:
        return 4 * robot.motors.thrust * robot.arm / math.sqrt(2) / robot.inertia[0]

    spread = there.randomise
    lift, lag = there.thrust_to_weight, there.motors.lag
    (weakest, strongest), slowest = spread.thrust_to_weight, spread.motor_lag[1]
    measures = [
        ("radius", " m", here.radius, (0.0, 1.6 * there.radius)),
        ("motor lag", " s", here.motors.lag, (0.0, lag * slowest)),
    ]
    if not is_rotor:  # The controller on board makes up for the rest.
        return measures
    least = agility(there) * weakest / (spread.arm[1] * spread.inertia[1])
    most = agility(there) * strongest / (spread.arm[0] * spread.inertia[0])
    return [
        *measures,
        ("thrust over weight", "", here.thrust_to_weight, (lift * weakest, lift * strongest)),
        ("torque over inertia", " rad/s^2", agility(here), (least, most)),
    ]
