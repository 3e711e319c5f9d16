"""A family's part in an evaluation: how its episodes are set up and judged."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from copy import copy
from dataclasses import dataclass, field
from operator import attrgetter
from statistics import fmean
from typing import Any, NamedTuple

from alight.core.family import family_of
from alight.core.topics import LONE
from alight.evaluation.results import Outcome, Scene
from alight.geometry import Array
from alight.loop import Moment
from alight.plant import PlantSetup, make_simulator

Run = Callable[..., Iterator[Moment]]
"""`run(setup, starts, pilot)` starts a pilot in the simulator of a PlantSetup. Given `world=` too,
it keeps that simulator for the next episode in the same world."""
Panel = Callable[[int], tuple[Array, str]]
"""From a moment's index to its picture, and a few words for the caption."""


class Result(NamedTuple):
    outcomes: list[Outcome]
    """One a robot."""
    seconds: float
    extra: Any = None
    """What the family's own figures need."""


class Rollout(NamedTuple):
    scenario: Any
    moments: list[Moment]
    """Without their decisions. Empty unless the episode is traced or filmed."""
    result: Result


class Paths(NamedTuple):
    """Where the robots truly went, in metres in the world's frame."""

    world: Any
    scene: Callable[[], Scene]
    """Draws that world up, once for all episodes in it."""
    positions: Array
    """(1 + moments, robots, 2 or 3), from the starts."""
    touched: Array
    """(moments, robots) bool."""
    goals: Array
    """(robots, 2 or 3), at the end."""


class Factor(NamedTuple):
    """One respect in which a sweep changes the simulated robot."""

    unit: str
    levels: tuple[float, ...]
    changes: Callable[[Any, float], dict[str, Any]]
    """From the robot and a level, to the keys that differ, as in "dynamics.delay"."""


def added(key: str, unit: str, *levels: float) -> Factor:
    return Factor(f"{unit} more", levels, lambda robot, x: {key: attrgetter(key)(robot) + x})


def option(default: Any, text: str) -> Any:
    """A field of a subclass of Episodes that is an option of `alight eval`, with its help."""
    return field(default=default, metadata={"help": text})


@dataclass
class Episodes(ABC):
    """`count` episodes of a policy in a simulator. Worker processes get a pickled copy."""

    policy: Any
    """None for the family's classical baseline."""
    robot: Any
    """The one that the pilot is told of."""
    simulated: Any
    plant: str = "fast"
    count: int = 200
    seed: int = 0
    window: bool = False

    def __post_init__(self) -> None:
        """A subclass refuses here what cannot be set up, before any work starts."""
        self.family = family_of(self.robot)
        self.names: Sequence[str] = LONE
        self.title = self.family.system
        """The episodes in words, for the report."""

    @staticmethod  # noqa: B027
    def check_options(given: Set[str]) -> None:
        """Refuses options of `alight eval` that do not go together."""

    @abstractmethod
    def draw(self, index: int) -> Any:
        """That episode's scenario: its world, starts and goals, by `seed` and `index`."""

    @abstractmethod
    def play(self, scenario: Any, run: Run) -> Result:
        """Gives a new pilot its goals, and judges the moments of `run` by their truth."""

    def simulator(self, setup: Any) -> Any:
        return make_simulator(self.plant, setup)

    def figures(self, results: Sequence[Result], shares: dict[str, Any]) -> dict[str, Any]:
        """What `alight eval` prints: the `shares` of the outcomes, and the family's own."""
        seconds = [each.seconds for each in results if set(each.outcomes) == {"success"}]
        return shares | {"seconds_to_goal": round(fmean(seconds), 2) if seconds else None}

    def factors(self) -> Mapping[str, Factor]:
        raise self.family.lacks("factors for --sweep")

    def paths(self, rollout: Rollout) -> Paths | None:
        """For the maps of `alight report`."""
        return None

    def panel(self, rollout: Rollout) -> Panel:
        """For `--video`. alight.evaluation.video has what it is drawn with."""
        raise self.family.lacks("picture for --video")

    def practice(self) -> tuple[Any, Any, dict[str, Any]]:
        """For practice in process: the PlantSetup, the starts, and the behaviour's options."""
        return PlantSetup(self.simulated), None, {}

    def varied(self, **changes: Any) -> "Episodes":
        """The same scenarios, with another `policy`, `plant` or `simulated` robot."""
        vars(other := copy(self)).update(changes)
        return other
