"""Plants of a swarm: whatever takes the drones' commands and gives their readings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, cast, runtime_checkable

from alight.flight.states import Commands, SwarmReadings, SwarmTruth
from alight.geometry import Array
from alight.plant import Plant, make_simulator
from alight.robots.quadrotor import Quadrotor
from alight.worlds.room import Room

FLIGHT_TICK = 0.01
"""Swarm plants advance by whole multiples of this many seconds."""
MOST_DRONES = 128


@dataclass(frozen=True)
class SwarmSetup:
    """The one argument of a swarm plant's constructor."""

    robot: Quadrotor
    room: Room
    drones: int
    randomise: bool = False
    """Each reset draws every drone, the radio and the wind from the ranges in the robot file."""
    window: bool = False
    has_autopilot: bool = True
    """Without, a simulator's motors follow thrusts and nothing else: for emulated firmware."""


class SwarmPlant(Plant[SwarmReadings, Commands], Protocol):
    """Drones ignore commands until they have taken off. One whose commands stop holds its
    position, and then lands. A refused request raises AlightError."""

    @property
    def names(self) -> Sequence[str]:
        """Each drone's namespace, in the order of all arrays."""

    def takeoff(self, drone: int) -> None: ...

    def land(self, drone: int) -> None: ...

    def emergency(self, drone: int) -> None:
        """Cuts its motors."""


@runtime_checkable
class SwarmSimulator(SwarmPlant, Protocol):
    def reset(self, starts: Array, seed: int) -> None:
        """Drones level and at rest at `starts` (n, 4) of x, y, z and yaw: hovering, or with their
        motors off if they are on the floor. Time at zero."""

    def truth(self) -> SwarmTruth: ...


def drone_names(count: int) -> tuple[str, ...]:
    return tuple(f"cf{number}" for number in range(count))


def make_swarm_simulator(name: str, setup: SwarmSetup) -> SwarmSimulator:
    return cast(SwarmSimulator, make_simulator(name, setup))
