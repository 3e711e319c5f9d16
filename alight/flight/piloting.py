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
from alight.piloting import Driver, GoalEvent, OperatorInput
from alight.readings import MAP_FRAME, Command

Request = Literal["takeoff", "land"]
INCUMBENT = "incumbent"
"""The key under which a drone's own `status` has the swarm's policy."""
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
    events: Mapping[int, GoalEvent]
    clearances: Array
    counts: Sequence[Mapping[str, int]]
    calls: Sequence[str]
    warnings: Mapping[int, str]
    versions: Sequence[int]
    policy_version: int
    """The incumbent's; a drone that tries a candidate has another in `versions`."""
    policy_digest: str
    observations: Array | None
    actions: Array | None
    """What the policy or the operator chose, in the policy's terms; NaN where neither did."""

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
            "event": self.events.get(drone),
            "clearance": round(float(self.clearances[drone]), 3),
            "counts": self.counts[drone],
            "help": self.calls[drone],
            "warning": self.warnings.get(drone, ""),
            "policy_version": self.versions[drone],
            "command": _listed(self.commands, drone),
            "proposed": _listed(self.proposed, drone),
            "human": human and [human.forward, human.left, human.up, human.turn],
        }

    @property
    def policy_status(self) -> dict[str, Any]:
        return {"policy_version": self.policy_version, "policy_digest": self.policy_digest}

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
        **{key: _first_of(drones, key) for key in ("help", "warning")},
        **policy,
        "drones": drones,
    }


def _first_of(drones: dict[str, dict[str, Any]], key: str) -> str:
    return next((f"{name}: {each[key]}" for name, each in drones.items() if each.get(key)), "")


def _listed(commands: Commands, drone: int) -> list[float] | None:
    values = commands.values[drone].tolist()
    is_there = commands.kinds[drone] != SILENT and math.isfinite(sum(values))
    return [round(value, 4) for value in values] if is_there else None


class FlightPilot(Protocol):
    """Has no clock and does no I/O, so that it runs alike in process and in a ROS 2 node."""

    @property
    def period(self) -> float: ...

    def start(self, drone: int | None = None) -> None: ...

    def go_to(self, goals: Array) -> None: ...

    def step(
        self, now: float, readings: SwarmReadings, operator: Mapping[int, OperatorInput]
    ) -> SwarmDecision: ...


class FlightOperator(Protocol):
    """A scripted stand-in for a person, who sees the truth and the pilot's last status."""

    def react(
        self, now: float, truth: SwarmTruth, status: dict[str, Any]
    ) -> Mapping[int, OperatorInput]: ...


class FlightMoment(NamedTuple):
    time: float
    readings: SwarmReadings
    operator: Mapping[int, OperatorInput]
    decision: SwarmDecision
    truth: SwarmTruth


def obey(simulator: SwarmSimulator, decision: SwarmDecision) -> None:
    for drone, request in decision.requests.items():
        with suppress(AlightError):  # The pilot notices a drone that does not take off.
            (simulator.takeoff if request == "takeoff" else simulator.land)(drone)
    simulator.send(decision.commands)


def fly(
    simulator: SwarmSimulator, pilot: FlightPilot, operator: FlightOperator | None = None
) -> Iterator[FlightMoment]:
    """One moment a control period, for as long as the caller iterates."""
    decision = None
    said: Mapping[int, OperatorInput]
    while True:
        readings, truth, now = simulator.advance(pilot.period), simulator.truth(), simulator.time
        said = operator.react(now, truth, decision.status()) if operator and decision else {}
        for drone in (drone for drone, each in said.items() if each.release):
            pilot.start(drone)
        decision = pilot.step(now, readings, said)
        obey(simulator, decision)
        yield FlightMoment(now, readings, said, decision, truth)
