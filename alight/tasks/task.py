"""How a task describes itself to trainers and to policy files."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from alight.core import registry
from alight.core.family import families
from alight.errors import AlightError
from alight.geometry import Array
from alight.robots.loading import DEFAULT_ROBOT, AnyRobot, load_robot, of_family
from alight.tasks.terms import TermSettings
from alight.util.settings import Settings


class Input(Settings):
    """A named stretch of the observation vector."""

    name: str
    size: PositiveInt
    unit: str
    frame: str
    meaning: str
    offset: float = 0.0
    """A network is fed (value - offset) / scale; that step is part of its ONNX graph."""
    scale: PositiveFloat = 1.0
    members: PositiveInt = 1
    """Above 1, it is a set of so many rows of equal length, whose order means nothing."""
    kind: Literal["vector", "ring", "ranges", "set", "image"] = Field(
        default="vector", exclude=True
    )
    """A ring is a scan's sectors in order, and `members` make a set. In both, greater values mean
    nearer things. Ranges are a scan's distances. Format 1 has no such key, so a policy gets it
    from its task at load. Only a task knows the next four."""
    span: float = Field(default=1.0, exclude=True)
    """The share of a round that a ring or ranges cover; negative if they run clockwise."""
    half_near: float = Field(default=0.0, exclude=True)
    """For ranges, in metres: alight's own networks are fed half_near / (half_near + range), brought
    to order one, in place of the plain offset and scale."""
    term: TermSettings | None = Field(default=None, exclude=True)
    """Where a settings file scales its raw values, or asks for their history."""
    is_own: bool = Field(default=False, exclude=True)
    """Whether it is a term of a user's package."""

    @model_validator(mode="before")
    @classmethod
    def _members_make_a_set(cls, values: Any) -> Any:
        has_members = isinstance(values, dict) and values.get("members", 1) != 1
        return values | {"kind": "set"} if has_members else values

    @model_validator(mode="after")
    def _has_whole_rows(self) -> "Input":
        if self.size % self.members:
            raise AlightError(
                f"input {self.name} has {self.size} values, which do not divide among its "
                f"{self.members} members. Correct `size`"
            )
        return self


class Output(Settings):
    """One element of the action: -1 means `low`, and +1 means `high`."""

    name: str
    unit: str
    frame: str
    low: float
    high: float


class Task(Protocol):
    """Built as `Task(robot, settings)`; without settings it derives them from the robot."""

    @property
    def name(self) -> str: ...

    @property
    def settings(self) -> Settings:
        """Stored in each policy, so that it keeps the observation that it was trained on."""

    @property
    def control_rate(self) -> float: ...

    @property
    def inputs(self) -> Sequence[Input]: ...

    @property
    def outputs(self) -> Sequence[Output]: ...

    def headway(self, observation: Array) -> float:
        """How fast the robot is getting on, by its own readings: 1 at best, negative if away."""

    def misfits(self, trained_on: AnyRobot) -> list[str]:
        """Each difference that rules out, on this task's robot, a policy trained on another."""


def make_task(name: str, robot: AnyRobot, settings: Mapping[str, Any] | None = None) -> Task:
    task: Task = registry.load("task", name)(robot, settings)
    return task


def robot_for_task(name: str, robot: str | None = None) -> AnyRobot:
    """That preset or file, or else the default of the task's family, which is the one whose first
    task it is or extends. Any other task is given the robot unchecked."""
    task = registry.load("task", name)
    for family in families():
        if registry.load("task", family.system) in task.__mro__:
            return of_family(load_robot(robot or family.default_robot), family.robot_model)
    return load_robot(robot or DEFAULT_ROBOT)  # type: ignore[no-any-return]


def input_slices(inputs: Sequence[Input]) -> dict[str, slice]:
    """Where each input lies in the observation vector."""
    slices, start = {}, 0
    for each in inputs:
        slices[each.name] = slice(start, start + each.size)
        start += each.size
    return slices
