"""What a swarm's pilot decides, and the in-process loop that flies by it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

from alight.errors import AlightError
from alight.flight.plant import SwarmSimulator
from alight.flight.states import SILENT, Commands, SwarmReadings, SwarmTruth
from alight.geometry import Array
from alight.piloting import Driver, OperatorInput
from alight.readings import MAP_FRAME, Command

Request = Literal["takeoff", "land"]
POLICY_KEYS = ("policy_version", "policy_digest")
_MOST_NOTABLE_FIRST = ("operator", "recovery", "policy", "stopped")


@dataclass(frozen=True)
class SwarmDecision:
    """Sequences and arrays have one row a drone, and mappings are by row. See Decision."""

    names: Sequence[str]
    commands: Commands
    requests: Mapping[int, Request]
    """The plant's services to call."""
    drivers: Sequence[Driver]
    reasons: Sequence[str]
    started: Sequence[bool]
    proposed: Commands
    humans: Mapping[int, Command | None]
    goals: Array
    """NaN where there is none."""
    goal_numbers: Array
    arrivals: Array
    policy_version: int
    policy_digest: str
    observations: Array | None
    actions: Array | None
    """The policy's, whoever flies."""

    def status_of(self, drone: int) -> dict[str, Any]:
        """The JSON document of one drone's `status`."""
        goal, human = self.goals[drone].round(3).tolist(), self.humans.get(drone)
        return {
            "driver": self.drivers[drone],
            "reason": self.reasons[drone],
            "started": self.started[drone],
            "goal": None if math.isnan(goal[0]) else goal,
            "frame": MAP_FRAME,
            "goal_number": int(self.goal_numbers[drone]),
            "event": "reached" if self.arrivals[drone] else None,
            "command": _listed(self.commands, drone),
            "proposed": _listed(self.proposed, drone),
            "human": human and [human.forward, human.left, human.up, human.turn],
        }

    @property
    def policy_status(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in POLICY_KEYS}

    def status(self) -> dict[str, Any]:
        drones = {name: self.status_of(drone) for drone, name in enumerate(self.names)}
        return swarm_status(drones, self.policy_status)


def swarm_status(drones: dict[str, dict[str, Any]], policy: dict[str, Any]) -> dict[str, Any]:
    """The JSON document of the swarm's `status`. Its driver is the most notable of any."""
    notable = min(drones.values(), key=lambda each: _MOST_NOTABLE_FIRST.index(each["driver"]))
    return {
        "driver": notable["driver"],
        "reason": notable["reason"],
        "started": any(each["started"] for each in drones.values()),
        **policy,
        "drones": drones,
    }


def _listed(commands: Commands, drone: int) -> list[float] | None:
    values = commands.values[drone].tolist()
    is_there = commands.kinds[drone] != SILENT and math.isfinite(sum(values))
    return [round(value, 4) for value in values] if is_there else None


class FlightPilot(Protocol):
    """Has no clock and does no I/O, so that it runs alike in process and in a ROS 2 node."""

    @property
    def period(self) -> float: ...

    def start(self) -> None: ...

    def go_to(self, goals: Array) -> None: ...

    def step(
        self, now: float, readings: SwarmReadings, operator: Mapping[int, OperatorInput]
    ) -> SwarmDecision: ...


class FlightMoment(NamedTuple):
    time: float
    readings: SwarmReadings
    decision: SwarmDecision
    truth: SwarmTruth


def obey(simulator: SwarmSimulator, decision: SwarmDecision) -> None:
    for drone, request in decision.requests.items():
        with suppress(AlightError):  # The pilot notices a drone that does not take off.
            (simulator.takeoff if request == "takeoff" else simulator.land)(drone)
    simulator.send(decision.commands)


def fly(simulator: SwarmSimulator, pilot: FlightPilot) -> Iterator[FlightMoment]:
    """One moment a control period, for as long as the caller iterates."""
    while True:
        readings = simulator.advance(pilot.period)
        decision = pilot.step(simulator.time, readings, {})
        obey(simulator, decision)
        yield FlightMoment(simulator.time, readings, decision, simulator.truth())
