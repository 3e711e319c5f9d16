"""What a training run is. Importing this needs no torch."""

import shlex
import zlib
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from alight.core.family import family_of
from alight.core.training import Training
from alight.robots.loading import AnyRobot
from alight.tasks.learning import NetworkSettings, PpoSettings
from alight.tasks.task import Task
from alight.util.settings import Settings

IMITATION_ROLLOUTS = 24
_KEYS_OF_FORMAT_1 = {
    "network": {
        "hidden": "hidden",
        "critic_hidden": "critic_hidden",
        "encoder": "encoder",
        "encoding": "encoder_width",
    },
    "ppo": {
        "robots": "n_envs",
        "horizon": "n_steps",
        "epochs": "n_epochs",
        "minibatches": "num_mini_batches",
        "learning_rate": "learning_rate",
        "discount": "gamma",
        "trace_decay": "gae_lambda",
        "clip": "clip_range",
        "first_noise": "init_noise_std",
        "last_noise": "final_noise_std",
        "overshoot_cost": "bounds_loss_coef",
    },
}
"""The first checkpoints have all of these under `ppo`, and no `network`."""


class TrainingRun(Settings):
    """What to train. A run of so many `steps` repeats exactly; one of `minutes` gets as far as
    the machine allows."""

    task: str
    robot: AnyRobot
    world: str | None = None
    """Where to train, for a family that has a choice."""
    parent: str | None = None
    """The policy to continue from..."""
    imitation_rollouts: PositiveInt = IMITATION_ROLLOUTS
    """...and how long the new network imitates it first."""
    config: str | None = None
    """The name of the settings file, if that changed anything. Its content is in the other keys."""
    adaptive: bool = False
    """Whether it learns to infer the robot's dynamics from recent history."""
    simulator: str = "fast"
    task_settings: dict[str, Any] | None = None
    environment: dict[str, Any] = Field(default_factory=dict)
    """Options of the task's batch environment."""
    seed: Annotated[int, Field(ge=0, lt=1 << 63)] = 0
    minutes: PositiveFloat | None = None
    steps: PositiveInt | None = None
    network: NetworkSettings = NetworkSettings()
    ppo: PpoSettings = PpoSettings()
    checkpoint_seconds: float = 20.0

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, values: Any) -> Any:
        old = values.get("ppo") if isinstance(values, dict) else None
        if not isinstance(old, dict) or "trace_decay" not in old:
            return values
        return values | {
            part: {new: old[key] for key, new in keys.items() if key in old}
            for part, keys in _KEYS_OF_FORMAT_1.items()
        }

    @model_validator(mode="after")
    def _has_one_length(self) -> "TrainingRun":
        if (self.minutes is None) == (self.steps is None):
            raise ValueError("give either minutes or steps")
        return self

    @property
    def training(self) -> Training:
        return family_of(self.robot).training()

    @property
    def options(self) -> dict[str, Any]:
        """The value of each option of `alight train` that shapes the run."""
        parts, options = dict(self) | {"run": self}, self.training.options
        own = {x.name: dict(parts[x.part] or {}).get(x.name, x.default) for x in options}
        return dict(self) | own

    def learning(self, task: Task) -> dict[str, Any]:
        """The `network` and `ppo` of a settings file that asks for this run."""
        return {"network": self.network.used(task.inputs), "ppo": self.ppo.model_dump()}

    @property
    def fingerprint(self) -> int:
        """The same on hosts that keep its files in other folders."""
        unnamed = self.model_copy(update={"config": None})
        values = unnamed.model_dump_json(exclude={"world", "parent"})
        return zlib.crc32(f"{unnamed.command} {values}".encode(errors="replace"))

    @property
    def command(self) -> str:
        words, options = [f"alight train {self.task} --robot {self.robot.name}"], self.options
        words += [f"--from {shlex.quote(Path(self.parent).name)}"] if self.parent else []
        words += [f"--config {shlex.quote(self.config)}"] if self.config else []
        words += ["--adaptive"] * self.adaptive
        for option in self.training.options:
            flag, value = option.name.replace("_", "-"), options[option.name]
            if value == option.default and option.part != "task_settings":
                continue
            if isinstance(value, list):  # Only a settings file can give it.
                continue
            if isinstance(value, bool):
                words.append(f"--{flag}" if value else f"--no-{flag}")
            else:
                words.append(f"--{flag} {shlex.quote(Path(str(value)).name)}")
        length = f"--steps {self.steps}" if self.steps else f"--minutes {self.minutes:g}"
        return " ".join([*words, length, f"--seed {self.seed}"])
