"""What a family tells `alight train`, `alight import` and fine-tuning. The defaults need no help
from it. A robot's pilot loads this facet too, so a subclass imports torch or a simulator late."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from alight.core import registry

if TYPE_CHECKING:
    from alight.environment import BatchEnvironment
    from alight.geometry import Array
    from alight.recording.reader import RecordedStep
    from alight.robots.model import RobotModel
    from alight.tasks.task import Task
    from alight.worlds.world import World
    from alight_policies.runtime.metadata import Metadata
    from alight_policies.runtime.policy import Policy
    from alight_policies.training.settings import TrainingRun


class Option(NamedTuple):
    """A family's own option of `alight train`. `alight import` takes those of `task_settings`."""

    name: str
    part: Literal["run", "task_settings", "environment", "network", "ppo"]
    """The TrainingRun itself, or the part of it that gets the value under that name."""
    default: Any
    help: str
    choices: tuple[str, ...] = ()


class Suspect(NamedTuple):
    """A mistake that may keep an imported model from its goals."""

    cause: str
    changes: Mapping[str, Any]
    """The keys of a settings file that undo it."""
    remedy: str = ""
    """What to do, if not to write those."""


TURNED_SCANS = (
    ("the scan is turned by half a circle", 0.5),
    *(("the scan is turned by a quarter of a circle", share) for share in (0.25, -0.25)),
)
"""Causes of suspects, each with the share of a round that undoes it."""


class Calibrator(Protocol):
    """Finds from a lone robot's recording where the robot differs from its file."""

    def use_robot(self, robot: Any) -> None:
        """As each part of the recording begins: its file may have been changed."""

    def correct(self, step: RecordedStep, observation: Array | None) -> Array | None:
        """Is shown every step. Returns the step's observation as it should have been."""

    def findings(self) -> Mapping[str, Any]:
        """Keys of the next version's metadata."""


class Surveyor(Protocol):
    """Maps where a robot works. Its memory and time are bounded, however long the recording is."""

    def use_robot(self, robot: Any) -> None:
        """Is told of a newer fit, which may have moved a sensor."""

    def add(self, step: RecordedStep) -> None:
        """Is shown every step, in order."""

    def world(self) -> World | None:
        """None while it has seen too little, or nothing that holds together."""


class Training:
    minutes = 3.0
    options: Sequence[Option] = ()
    robots_in_a_row = 1
    """Its environment takes only multiples of so many robots."""
    exploration_noise = 0.1
    """The standard deviation on actions within [-1, 1], while a policy practises."""
    recipe: Mapping[str, Any] = {}
    """Changes to the defaults of the fine-tuning Recipe."""
    retraining_ppo: Mapping[str, Any] = {}
    """Changes to the PpoSettings of `alight train --from`, for a minute or two of one core."""

    def options_of(self, task: Task) -> Mapping[str, Any]:
        """The values of options that a task has in another form than its settings' key of that
        name, and whatever else `network` and `ppo` need to know of it."""
        return {}

    def network(self, options: Mapping[str, Any]) -> Mapping[str, Any]:
        """Changes to the defaults of NetworkSettings, given the value of each of its `options`."""
        return {}

    def ppo(self, options: Mapping[str, Any]) -> Mapping[str, Any]:
        """Changes to the defaults of PpoSettings, likewise."""
        return {}

    def environment(self, run: TrainingRun, device: str) -> Callable[..., BatchEnvironment]:
        return registry.load("environment", run.task)  # type: ignore[no-any-return]

    def environment_options(self, run: TrainingRun, robots: int, seed: int) -> Mapping[str, Any]:
        """The keyword arguments of one worker's environment."""
        return run.environment

    def retraining_rewards(self, task: Task, robot: Any) -> Mapping[str, float]:
        """Weights in place of those under `reward` in the task's settings, where these would teach
        the fitted `robot` something wrong."""
        return {}

    def retraining_options(
        self, run: TrainingRun, task: Task, seed: int, place: World | None
    ) -> Mapping[str, Any]:
        """Further ones for retraining during practice, which makes a new environment every few
        seconds. One that does not take them goes without. `place` is from the `surveyor`."""
        return {}

    def surveyor(self, robot: Any) -> Surveyor | None:
        return None

    def robot_importers(self) -> Mapping[str, Callable[[Path, Path, dict[str, str]], Any]]:
        """By a model's suffix, which is empty for a folder: what writes a robot file from it and
        xacro's arguments, and returns figures to print."""
        return {}

    def suspects(self, task: Task) -> Iterable[Suspect]:
        """What `alight import` tries on a model that gets nowhere, beside what any family's may
        suffer from."""
        return ()

    def check_can_finetune(self, policy: Policy) -> None:
        """Refuses a policy whose actions no operator can correct."""

    def calibrator(self, base: Policy) -> Calibrator | None:
        return None

    def calibrated_robots(self, metadata: Metadata) -> Sequence[RobotModel]:
        """The robots that a policy knows: last, the one that its calibrator believes in."""
        return [metadata.robot]
