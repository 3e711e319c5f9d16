"""What a family gives `alight export`, `identify`, `finetune` and `emulate`, and RViz."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from alight.core.family import families, family_of
from alight.export.parts import Links
from alight.geometry import Array, Pose
from alight.robots.loading import DEFAULT_ROBOT
from alight.worlds.world import World

if TYPE_CHECKING:
    from alight.core.fits import Identifier
    from alight.logs.bags import Bag
    from alight.tasks.task import Task
    from alight_hardware.emulators.faults import Faults
    from alight_sim.fitting import Identified


class ExportOptions(NamedTuple):
    source: str | None
    out: Path
    robot: str | None
    world: str | None
    density: str | None
    seed: int
    given: dict[str, str]
    force: bool


class EmulateOptions(NamedTuple):
    devices: dict[str, Any]
    """Keys of the robot file's `drivers`. Those that are empty stay as they are."""
    faults: Faults
    ports: Path | None
    drones: int | None
    udp_port: int
    namespace: str
    firmware: Path | None
    plant: str
    world: str | None
    window: bool
    seed: int


class Emulated(NamedTuple):
    step: Callable[[], object]
    tick: float
    """The seconds that each `step` lets pass."""
    system: str
    arguments: Mapping[str, Any]
    """With these, `alight up SYSTEM` runs on the emulated devices."""


class Demonstration(NamedTuple):
    """An unbroken stretch of a bag, period by period."""

    observations: Array
    actions: Array
    is_shown: Array
    """(n,): whether the action is one to learn from."""


class Tools:
    """A plant's node also asks for `links`, so each method imports what only it needs."""

    def claims(self, options: Mapping[str, Any]) -> bool:
        """Whether a command that names no robot is, by its options, for this family."""
        return False

    def links(self, robot: Any) -> Links | None:
        """For URDF, SDF, USD and RViz. Without any, no `robot_description` is published."""
        return None

    def world(self, robot: Any, options: ExportOptions) -> World:
        """The one that `options.world` names."""
        raise family_of(robot).lacks("worlds to export")

    def start(self, robot: Any, world: World, options: ExportOptions) -> Pose:
        """Where the robot is put in that world."""
        return Pose()

    def exporters(self) -> Mapping[str, Callable[[ExportOptions], dict[str, Any]]]:
        """The formats of `--to` that are its own. Each returns the figures to print."""
        return {}

    def identify(
        self, robot: Any, log: Path, test: Path | None, given: Mapping[str, str]
    ) -> Identified:
        """System identification. `given` names the logs' topics or columns."""
        raise family_of(robot).lacks("system identification")

    def identifier(self, robot: Any) -> Identifier | None:
        """Live system identification. Without any, practice learns a residual policy instead."""
        return None

    def demonstrations(
        self, bag: Bag, robot: Any, task: Task, given: Mapping[str, str]
    ) -> Iterator[Demonstration]:
        """What a person did in a bag that no pilot recorded, in the task's terms."""
        raise family_of(robot).lacks("cloning from another tool's bag")

    def emulate(self, robot: Any, options: EmulateOptions, stack: ExitStack) -> Emulated:
        """`stack` is unwound when the emulation ends."""
        raise family_of(robot).lacks("emulated devices")


def links_of(robot: Any) -> Links:
    if (links := family_of(robot).tools().links(robot)) is None:
        raise family_of(robot).lacks("links to export")
    return links


def implied_robot(options: Mapping[str, Any]) -> str:
    """For a command that names none."""
    claims = (each.default_robot for each in families() if each.tools().claims(options))
    return next(claims, DEFAULT_ROBOT)
