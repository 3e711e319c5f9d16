"""What every plant of a swarm must do. The checks use only commands, requests and readings, so
they serve for emulated hardware too. Of two drones, the second is flown and the first hovers."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from alight.core.checks import BreachError, Check, expect, run_checks
from alight.flight.plant import SwarmPlant, SwarmSetup, SwarmSimulator, make_swarm_simulator
from alight.flight.states import VELOCITY, Broadcast, Commands, States
from alight.geometry import Array, wrap_angle, yaw_of
from alight.plant import COMMAND_TIMEOUT
from alight.quadrotor.autopilot import HOLD_SECONDS, TAKEOFF_HEIGHT
from alight.robots.quadrotor import Quadrotor
from alight.worlds.room import load_room

_PERIOD, _SETTLING = 0.02, 1.5
_PADS = np.array([(-3.0, -3.0), (0.0, 0.0)])
_HOVER = 0.0, 0.0, 0.0, 0.0


def contract_simulator(plant: str, robot: Quadrotor) -> SwarmSimulator:
    """As `check_swarm_contract` wants it."""
    simulator = make_swarm_simulator(plant, SwarmSetup(robot, load_room("30x30x10", 0), len(_PADS)))
    simulator.reset(np.array([(x, y, robot.radius, 0) for x, y in _PADS]), 0)
    return simulator


class _Trial:
    def __init__(self, plant: SwarmPlant, robot: Quadrotor) -> None:
        self.plant, self.robot = plant, robot
        self.speed = 0.5 * min(robot.limits.speed, robot.limits.climb_speed, 1.0)
        self.stamps: list[float] = []
        self.broadcasts: list[Broadcast] = []
        self.own = States.at_rest(len(_PADS))

    @property
    def position(self) -> Array:
        return np.array(self.own.positions[1])

    @property
    def height(self) -> float:
        """Of its hull."""
        return float(self.position[2] - self.robot.radius)

    def fly(self, command: Sequence[float] | None, seconds: float) -> None:
        """Forward, left, up and the turn rate; None sends nothing to either drone."""
        for _ in range(round(seconds / _PERIOD)):
            if command is not None:
                self.plant.send(Commands(np.full(2, VELOCITY), np.array([_HOVER, command])))
            readings = self.plant.advance(_PERIOD)
            self.broadcasts += [readings.broadcast] if readings.broadcast else []
            for known, new in zip(self.own, readings.own, strict=True):
                known[readings.fresh] = new[readings.fresh]
            self.stamps += [readings.stamp] if readings.fresh[1] else []

    def take_off(self) -> None:
        for drone in range(len(_PADS)):
            self.plant.takeoff(drone)
        self.fly(_HOVER, 3.0)

    def expect_velocity(self, command: Sequence[float], wanted: Sequence[float]) -> None:
        """`wanted` is in the map frame."""
        self.fly(command, _SETTLING)
        before = self.position
        self.fly(command, 1.0)
        for what, measured in ("travel", self.position - before), ("speed", self.own.velocities[1]):
            for axis, value, expected in zip("xyz", measured, wanted, strict=True):
                expect(f"the {what} along {axis}", value, expected, 0.05 + 0.1 * abs(expected))


class _Contract(_Trial):
    """Each method is one check."""

    def ignores_commands_until_it_takes_off(self) -> None:
        self.fly((self.speed, 0, self.speed, 0), 1.0)
        rest = (*_PADS[1], self.robot.radius)
        expect("the distance from its pad", math.dist(self.position, rest), 0, 0.03)

    def takes_off_and_lands_on_its_pad(self) -> None:
        self.take_off()
        expect("the height after take-off", self.height, TAKEOFF_HEIGHT, 0.08)
        self.plant.land(1)
        self.fly(_HOVER, 4.0)
        expect("the height after landing", self.height, 0, 0.02)
        expect("the distance from its pad", math.dist(self.position[:2], _PADS[1]), 0, 0.15)
        expect("the other drone's height", self.own.positions[0, 2], TAKEOFF_HEIGHT, 0.15)

    def keeps_its_rates(self) -> None:
        self.fly(None, 2.0)
        for name, stamps in ("odom", self.stamps), ("states", [x.stamp for x in self.broadcasts]):
            if len(stamps) < 3 or np.diff(stamps[1:]).min() <= 0:
                raise BreachError(f"the stamps of {name} do not rise")
            expect(f"the age of the last {name}", self.plant.time - stamps[-1], 0, 0.4)
        expect("the longest gap in odom", float(np.diff(self.stamps).max()), 0, 0.1)
        rate = min(self.robot.radio.rate, 1 / _PERIOD)
        expect("the rate of states", len(self.broadcasts) / 2.0, rate, 0.2 * rate)

    def broadcasts_every_drone_where_it_is(self) -> None:
        self.take_off()
        if not self.broadcasts or set(self.broadcasts[-1].names) != set(self.plant.names):
            raise BreachError("states does not name every drone")
        _, names, states = self.broadcasts[-1]
        for name, position in zip(self.plant.names, self.own.positions, strict=True):
            heard = states.positions[names.index(name)]
            expect(f"the distance of {name} from its odom", math.dist(heard, position), 0, 0.06)

    def flies_in_metres_a_second(self) -> None:
        self.take_off()
        for wanted in self.speed * np.eye(3):
            self.expect_velocity((*wanted, 0), wanted)
        expect("the other drone's drift", math.dist(self.own.positions[0, :2], _PADS[0]), 0, 0.15)

    def turns_left_and_flies_by_its_heading(self) -> None:
        self.take_off()
        rate = min(self.robot.limits.turn_rate, 0.8)
        self.fly((0, 0, 0, rate), math.pi / 2 / rate)
        expect("the turn rate", self.own.rates[1, 2], rate, 0.2 * rate)
        self.fly(_HOVER, 1.0)
        yaw = yaw_of(tuple(self.own.orientations[1]))
        expect("the heading after a quarter turn", wrap_angle(yaw), math.pi / 2, 0.2)
        ahead = self.speed * math.cos(yaw), self.speed * math.sin(yaw), 0
        self.expect_velocity((self.speed, 0, 0, 0), ahead)

    def holds_and_then_lands_on_silence(self) -> None:
        self.take_off()
        self.fly((self.speed, 0, 0, 0), _SETTLING)
        self.fly(None, COMMAND_TIMEOUT - 0.1)
        expect("the speed before the timeout", self.own.velocities[1, 0], self.speed, 0.1)
        self.fly(None, HOLD_SECONDS - 0.2)
        expect("the speed after the timeout", math.hypot(*self.own.velocities[1]), 0, 0.08)
        expect("the height while it holds", self.height, TAKEOFF_HEIGHT, 0.1)
        self.fly(None, 4.0)
        expect("the height in the end", self.height, 0, 0.02)

    def keeps_its_limits(self) -> None:
        self.take_off()
        self.fly((100, 0, 0, 0), 3.0)
        top = self.robot.limits.speed
        expect("the top speed", self.own.velocities[1, 0], 0.85 * top, 0.25 * top)

    def holds_on_a_command_that_is_not_finite(self) -> None:
        self.take_off()
        self.fly((self.speed, 0, 0, 0), _SETTLING)
        self.expect_velocity((math.nan, 0, math.inf, 0), (0, 0, 0))

    def falls_in_an_emergency(self) -> None:
        self.take_off()
        self.plant.emergency(1)
        self.fly((0, 0, self.speed, 0), 0.8)
        expect("the height", self.height, 0, 0.05)
        expect("the other drone's height", self.own.positions[0, 2], TAKEOFF_HEIGHT, 0.15)


def check_swarm_contract(fresh_plant: Callable[[], SwarmPlant], robot: Quadrotor) -> list[Check]:
    """`fresh_plant` gives a plant with two drones that rest on an empty floor at (-3, -3) and the
    origin, facing x; each is closed after one check."""
    checks = [each for each in vars(_Contract).values() if callable(each)]
    return run_checks(checks, fresh_plant, lambda plant: _Contract(plant, robot))
