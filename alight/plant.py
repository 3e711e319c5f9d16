"""Plants: whatever takes commands and gives readings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar, runtime_checkable

from alight.core.family import family_of
from alight.geometry import Place
from alight.worlds.world import World

COMMAND_TIMEOUT = 0.3
"""Seconds of silence after which every plant stops its robot."""
TICK = 0.02
"""Plants advance by whole multiples of this many seconds."""
MAT_RADIUS = 0.5

Model = TypeVar("Model")
Reading = TypeVar("Reading", covariant=True)
Commands = TypeVar("Commands", contravariant=True)


@dataclass(frozen=True)
class PlantSetup(Generic[Model]):
    """The one argument of a plant's constructor. A family may have a class of its own for it."""

    robot: Model
    world: World = World("floor", (-10, -10, 10, 10))  # noqa: RUF009
    pose_fixes: bool = False
    """Simulators also give a noisy `pose`, as a localiser would."""
    randomise: bool = False
    """Each reset draws a robot from the ranges in the robot file, instead of the nominal one."""
    window: bool = False
    isaac_python: str = ""
    """For Isaac Sim, in place of the variable ISAAC_PYTHON."""
    mats: tuple[Place, ...] = ()
    """Coloured discs on the floor, which only a camera sees."""


class Plant(Protocol[Reading, Commands]):
    """A family has its own types of readings and commands. A ground robot's plant takes a Command,
    and gives a list of one Readings."""

    @property
    def time(self) -> float:
        """Seconds on the clock that stamps the readings."""

    def send(self, commands: Commands, /) -> None:
        """They hold until the next, or for COMMAND_TIMEOUT."""

    def advance(self, seconds: float) -> Reading:
        """Lets time pass and returns the newest readings."""

    def close(self) -> None: ...


@runtime_checkable
class Simulator(Plant[Reading, Commands], Protocol):
    """A plant that can be put anywhere, and knows the truth."""

    def reset(self, starts: Any, seed: int) -> None:
        """Puts the robots at rest at `starts`, with the time at zero. For a ground robot that is a
        list of one Pose, where its odometry also begins. A family without episodes gets None."""

    def truth(self) -> Any:
        """For a ground robot, a list of one Truth."""


class Lone:
    """A plant that lists its one robot's readings and truth, seen without the lists. `look` may
    add to each of the readings."""

    def __init__(self, plant: Any, look: Callable[[Any], None] | None = None) -> None:
        self.plant, self._look = plant, look

    @property
    def time(self) -> float:
        return float(self.plant.time)

    def send(self, command: Any) -> None:
        self.plant.send(command)

    def advance(self, seconds: float) -> Any:
        (readings,) = self.plant.advance(seconds)
        if self._look is not None:
            self._look(readings)
        return readings

    def reset(self, starts: Sequence[Any], seed: int) -> None:
        self.plant.reset(starts, seed)

    def truth(self) -> Any:
        return self.plant.truth()[0]

    def close(self) -> None:
        self.plant.close()


def make_simulator(name: str, setup: Any) -> Simulator:
    """`setup` is a PlantSetup, or what the robot's family has in its place."""
    simulator: Simulator = family_of(setup.robot).simulator(name)(setup)
    return simulator
