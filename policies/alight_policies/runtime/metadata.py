"""The JSON document inside a policy file."""

import math
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, field_serializer, model_validator

from alight.robots.differences import Differences
from alight.robots.loading import AnyRobot
from alight.tasks.task import Input, Output
from alight.util.settings import Settings

FORMAT = 1
METADATA_KEY = "alight"
MOST_LIDAR_TURN = math.pi / 4


class Stage(Settings):
    """One step of a policy's lineage."""

    method: str
    steps: int
    """How much experience it used, in control steps."""
    command: str = ""
    parent: str | None = None
    """The digest of the policy file that it began from."""


class Range(Settings):
    """The least and greatest value of each element of an input."""

    low: tuple[float, ...]
    high: tuple[float, ...]


class State(Settings):
    """A named stretch of the state."""

    name: str
    size: Annotated[int, Field(ge=1, le=1 << 16)]
    meaning: str


class Sample(Settings):
    observation: tuple[float, ...]
    action: tuple[float, ...]


class LidarTurn(Settings):
    """Fine-tuning found a lidar turned by `radians` from the `stated_yaw` of its robot file."""

    stated_yaw: float
    radians: Annotated[float, Field(ge=-MOST_LIDAR_TURN, le=MOST_LIDAR_TURN)]


class Evidence(Settings):
    """Of paired runs of a version and an earlier one, in the simulator of the fitted robot."""

    against: int
    """The earlier version."""
    episodes: int
    success: float
    success_before: float
    collision: float = 0.0
    collision_before: float = 0.0
    seconds: float | None = None
    """The mean time to the goals that both versions reached."""
    seconds_before: float | None = None
    shows_gain: bool = False
    is_as_safe: bool = False
    """Whether a success that is ten points lower was ruled out."""

    def __str__(self) -> str:
        text = (
            f"In {self.episodes} paired runs in the fitted simulator it reached "
            f"{self.success:.0%} of its goals, and version {self.against} "
            f"reached {self.success_before:.0%}."
        )
        if self.seconds is None or self.seconds_before is None:
            return text
        return f"{text} A goal took {self.seconds:.1f} s against {self.seconds_before:.1f} s."


class Metadata(Settings):
    format: Literal[1] = 1
    task: str
    task_settings: dict[str, Any]
    network: dict[str, Any] = Field(default_factory=dict)
    ppo: dict[str, Any] = Field(default_factory=dict)
    model: dict[str, Any] = Field(default_factory=dict)
    """Those parts of its settings file, if it has them. They are a record: nothing is imported."""
    robot: AnyRobot
    control_rate: PositiveFloat
    inputs: tuple[Input, ...]
    training_ranges: dict[str, Range]
    state: tuple[State, ...] = ()
    """It begins as zeros, and begins again whenever the robot is stopped or has no goal."""
    outputs: tuple[Output, ...]
    samples: tuple[Sample, ...] = Field(min_length=1)
    """What the network gave before export, as one robot's first steps. Loading checks them."""
    lineage: tuple[Stage, ...] = Field(min_length=1)
    """Oldest first."""
    lidar_turn: LidarTurn | None = None
    """Only the ground family's calibrator writes it, and only that family reads it."""
    differences: Differences = Field(default_factory=dict)
    """Of `robot`, as it was fitted during practice, from its file."""
    findings: tuple[str, ...] = ()
    """The large ones of them, in words."""
    evidence: Evidence | None = None
    trained_on: AnyRobot | None = None
    """The robot that the network was last trained on, if `robot` has been fitted since."""

    @field_serializer("robot", "trained_on", mode="wrap", when_used="unless-none")
    def _without_asset(self, robot: AnyRobot, dump: Callable[[AnyRobot], Any]) -> Any:
        """A policy travels, and an asset is a path on one machine."""
        return {key: value for key, value in dump(robot).items() if key != "asset"}

    @model_validator(mode="after")
    def _samples_fit(self) -> "Metadata":
        sizes = (sum(each.size for each in self.inputs), len(self.outputs))
        if any((len(each.observation), len(each.action)) != sizes for each in self.samples):
            raise ValueError("its samples do not have the sizes of its inputs and outputs")
        return self
