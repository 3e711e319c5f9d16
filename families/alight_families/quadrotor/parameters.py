"""The parameters that a swarm adds to those of the nodes. Importing this needs no ROS."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from alight.flight.plant import MOST_DRONES
from alight.worlds.room import PUBLISHED_ROOM, Room, load_room, parse_density
from alight_ros.parameters import (
    ConsoleParameters,
    DriverParameters,
    Parameters,
    PilotParameters,
    PlantParameters,
    Seed,
)


def _density_or_auto(value: object) -> object:
    return "auto" if str(value).lower() == "auto" else parse_density(str(value))


Drones = Annotated[int, Field(ge=1, le=MOST_DRONES)]
Density = Annotated[Literal["auto"] | float, BeforeValidator(_density_or_auto)]


class SwarmHubParameters(Parameters):
    drones: Drones = 8


class RoomParameters(SwarmHubParameters):
    """A plant, its pilots and the console build the same room from these."""

    robot: str = "crazyflie"
    world: str = PUBLISHED_ROOM
    density: Density = "auto"
    seed: Seed = 0

    def room(self) -> Room:
        return load_room(self.world, None if self.density == "auto" else self.density, self.seed)


class SwarmPlantParameters(RoomParameters, PlantParameters):
    period: Annotated[float, Field(ge=0.01, le=0.2)] = 0.04
    """Seconds between two steps, in real time too."""
    randomise: bool = False


class SwarmPilotParameters(RoomParameters, PilotParameters):
    policy: str = "swarm-velocity"
    drone: str = ""
    """The one that it flies; without one, all."""
    on_board: bool = False
    """The policy runs on the drones, and the pilot sends them goals."""


class SwarmDriverParameters(DriverParameters):
    build: str = ""
    """For a policy on board: the two numbers that the drones' firmware must have."""


class SwarmConsoleParameters(RoomParameters, ConsoleParameters):
    pass
