"""Plants: whatever takes commands and gives readings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from alight import registry
from alight.geometry import Place, Pose
from alight.readings import Command, Readings, Truth
from alight.robots import Robot
from alight.worlds import World

COMMAND_TIMEOUT = 0.3
"""Seconds of silence after which every plant stops its robot."""
TICK = 0.02
"""Plants advance by whole multiples of this many seconds."""
MAT_RADIUS = 0.5


@dataclass(frozen=True)
class PlantSetup:
    """The one argument of every plant's constructor."""

    robot: Robot
    world: World
    pose_fixes: bool = False
    """Simulators also give a noisy `pose`, as a localiser would."""
    randomise: bool = False
    """Each reset draws a robot from the ranges in the robot file, instead of the nominal one."""
    window: bool = False
    isaac_python: str = ""
    """For Isaac Sim, in place of the variable ISAAC_PYTHON."""
    mats: tuple[Place, ...] = ()
    """Coloured discs on the floor, which only a camera sees."""


class Plant(Protocol):
    """One or several robots. Sequences hold one item a robot, in the order of `namespaces`."""

    @property
    def namespaces(self) -> Sequence[str]:
        """Where each robot's topics live; a lone robot has ""."""

    @property
    def time(self) -> float:
        """Seconds on the clock that stamps the readings."""

    def send(self, command: Command, robot: int = 0) -> None:
        """Holds until the next command, or for COMMAND_TIMEOUT."""

    def advance(self, seconds: float) -> Sequence[Readings]:
        """Lets time pass and returns the newest readings."""

    def close(self) -> None: ...


@runtime_checkable
class Simulator(Plant, Protocol):
    """A plant that can be put anywhere, and knows the truth."""

    def reset(self, starts: Sequence[Pose], seed: int) -> None:
        """Robots at rest at `starts`, where their odometry also begins; time at zero."""

    def truth(self) -> Sequence[Truth]: ...


def make_simulator(name: str, setup: PlantSetup) -> Simulator:
    simulator: Simulator = registry.load_simulator(name)(setup)
    return simulator
