"""What a training run is. Importing this needs no torch."""

import shlex
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, Field, PositiveFloat, PositiveInt, model_validator

from alight.core.family import family_of
from alight.core.training import Training
from alight.errors import AlightError
from alight.robots.loading import AnyRobot
from alight.util.paths import user_path
from alight.util.settings import Settings, validate
from alight_policies.runtime.policy import Policy

_LAMBDA = AliasChoices("gae_lambda", "trace_decay")  # The second is its key in checkpoints.


class PpoSettings(Settings):
    robots: int = 1024
    """Stepped side by side."""
    horizon: int = 32
    """Steps of each robot between updates."""
    epochs: int = 2
    minibatches: int = 16
    hidden: tuple[int, ...] = (64, 64)
    critic_hidden: tuple[int, ...] = (64, 64)
    encoder: Literal["attention", "deep_sets"] = "attention"
    """Of inputs that are sets..."""
    encoding: int = 24
    """...and its width."""
    learning_rate: float = 2e-3
    """At the start; it falls linearly to zero."""
    discount: float = 0.98
    gae_lambda: float = Field(
        default=0.9, validation_alias=_LAMBDA, serialization_alias="trace_decay"
    )
    clip: float = 0.2
    first_noise: float = 0.5
    """The standard deviation of exploration falls geometrically from this..."""
    last_noise: float = 0.1
    """...to this, so that the policy ends up trained as it will be run: nearly without."""
    overshoot_cost: float = 0.01
    """On mean actions beyond [-1, 1], where the clipped action would give no gradient."""


class TrainingRun(Settings):
    """What to train. A run of so many `steps` repeats exactly; one of `minutes` gets as far as
    the machine allows."""

    task: str
    robot: AnyRobot
    world: str | None = None
    """Where to train, for a family that has a choice."""
    parent: str | None = None
    """The policy to continue from."""
    adaptive: bool = False
    """Whether it learns to infer the robot's dynamics from recent history."""
    simulator: str = "fast"
    task_settings: dict[str, Any] | None = None
    environment: dict[str, Any] = Field(default_factory=dict)
    """Options of the task's batch environment."""
    seed: Annotated[int, Field(ge=0, lt=1 << 63)] = 0
    minutes: PositiveFloat | None = None
    steps: PositiveInt | None = None
    ppo: PpoSettings = PpoSettings()
    checkpoint_seconds: float = 20.0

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

    @property
    def fingerprint(self) -> int:
        """The same on hosts that keep its files in other folders."""
        values = self.model_dump_json(exclude={"world", "parent"})
        return zlib.crc32(f"{self.command} {values}".encode(errors="replace"))

    @property
    def command(self) -> str:
        words, options = [f"alight train {self.task} --robot {self.robot.name}"], self.options
        words += [f"--from {shlex.quote(Path(self.parent).name)}"] if self.parent else []
        words += ["--adaptive"] * self.adaptive
        for option in self.training.options:
            flag, value = option.name.replace("_", "-"), options[option.name]
            if value == option.default and option.part != "task_settings":
                continue
            if isinstance(value, bool):
                words.append(f"--{flag}" if value else f"--no-{flag}")
            else:
                words.append(f"--{flag} {shlex.quote(Path(str(value)).name)}")
        length = f"--steps {self.steps}" if self.steps else f"--minutes {self.minutes:g}"
        return " ".join([*words, length, f"--seed {self.seed}"])


def plan_run(
    task: str, robot: AnyRobot, typed: Mapping[str, Any], parent: Policy | None, **values: Any
) -> TrainingRun:
    """With the family's defaults. `typed` are its own options, and `values` keys of the run."""
    training = family_of(robot).training()
    inherited = parent.metadata.task_settings if parent else {}
    parts: dict[str, Any] = {"run": values, "task_settings": {}, "environment": {}, "ppo": {}}
    chosen = {}
    for name, part, default, *_ in training.options:
        fixed = inherited.get(name) if part == "task_settings" else None
        parts[part][name] = chosen[name] = typed.get(name, default if fixed is None else fixed)
        if fixed not in (None, chosen[name]):
            raise AlightError(f"the policy of --from has another --{name}. Leave it out")
    ppo = validate(PpoSettings, {**training.ppo(chosen), **parts["ppo"]}, "alight train")
    if parent:  # Gentler, so that what the policy knows is not lost first.
        noise, rate = (ppo.first_noise + ppo.last_noise) / 2, ppo.learning_rate / 2
        ppo = ppo.model_copy(update={"first_noise": noise, "learning_rate": rate})
        values["parent"] = parent.source
    for key in ("world", "parent"):  # A run may be resumed from another folder.
        if Path(values.get(key) or "").suffix:
            values[key] = str(user_path(values[key]).absolute())
    if values.get("minutes") is None and values.get("steps") is None:
        values["minutes"] = training.minutes
    values |= {"task": task, "robot": robot, "ppo": ppo, "environment": parts["environment"]}
    values["task_settings"] = inherited or parts["task_settings"] or None
    return validate(TrainingRun, values, "alight train")
