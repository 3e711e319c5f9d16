"""What `alight finetune` learns from, and how. All is checked before torch is loaded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from alight.errors import AlightError
from alight.logs.bags import Bag, bags_at
from alight.logs.files import files_at
from alight.recording.bag import is_recording
from alight.robots.loading import load_robot
from alight.tasks.config import NO_CONFIG, read_config
from alight_policies.finetuning.recipes import CLONING_RECIPE, OFFLINE_RECIPE
from alight_policies.finetuning.settings import Recipe, recipe_for
from alight_policies.runtime.policy import Policy


@dataclass
class Lesson:
    base: Policy | None
    sources: Sequence[Path]
    recipe_name: str | None
    updates: int
    seed: int
    robot: str | None
    config: Path | None
    given: Mapping[str, str]

    def __post_init__(self) -> None:
        foreign = [x for x in self.sources if files_at(x) and not is_recording(x)]
        self._bags: list[Bag] = [bag for each in foreign for bag in bags_at(each)]
        self._recordings = [each for each in self.sources if each not in foreign]
        if (self.robot or self.given) and not foreign:
            raise AlightError("--robot and --use are for another tool's bag. Leave them out")
        if self.config and (self.base or self._recordings):
            raise AlightError("--config is for a first policy from bags alone. Leave it out")
        if self.robot and self._recordings and not self.base:
            raise AlightError(f"{self._recordings[0]} says which robot drove. Leave out --robot")
        if not (self.base or self._recordings or self.robot):
            raise AlightError(f"{foreign[0]} does not say which robot drove. Add --robot")
        if self.base is None and self.recipe.name not in (OFFLINE_RECIPE, CLONING_RECIPE):
            raise AlightError("--recipe is for fine-tuning a policy. Leave it out to clone one")
        if self.base and foreign and self.recipe.critics:
            raise AlightError(
                f"recipe {self.recipe.name} needs rewards, and {foreign[0]} holds only what its "
                f"driver did. Use --recipe {CLONING_RECIPE}"
            )

    @cached_property
    def recipe(self) -> Recipe:
        name = self.recipe_name or (CLONING_RECIPE if self._bags else OFFLINE_RECIPE)
        return recipe_for(name, self.base.training if self.base else None)

    def learn(self, base_name: str) -> Policy:
        base, robot = self.base, load_robot(self.robot) if self.robot else None
        config = read_config(self.config) if self.config else NO_CONFIG

        import torch

        from alight_policies.finetuning import offline

        torch.set_num_threads(1)  # On networks this small, more only wait for each other.
        if base is not None:
            task = base.task_on(robot := robot or base.metadata.robot)
        elif self._recordings or robot is None:
            robot, task = offline.recorded_task(self._recordings[0])
        else:
            task = config.task_on(robot)
        shown = offline.shown_in(self._bags, robot, task, self.given)
        how = self.updates, self.seed, self._command(base_name)
        if base is None:
            return offline.clone(self._recordings, *how, (robot, task), shown)
        return offline.finetune(base, self._recordings, self.recipe, *how, shown)

    def _command(self, base_name: str) -> str:
        words = ["alight finetune", base_name, "--from", *(each.name for each in self.sources)]
        words += [f"--recipe {self.recipe.name}"] if self.base else []
        words += [f"--robot {Path(self.robot).name}"] if self.robot else []
        words += [f"--config {self.config.name}"] if self.config else []
        words += [f"--use {part}={topic}" for part, topic in self.given.items()]
        return " ".join([*words, f"--updates {self.updates} --seed {self.seed}"])
