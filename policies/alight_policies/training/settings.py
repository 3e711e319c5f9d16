"""What a training run is. Importing this needs no torch."""

import shlex
import zlib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from alight.robots import AnyRobot
from alight.util.settings import Settings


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
    trace_decay: float = 0.9
    clip: float = 0.2
    first_noise: float = 0.5
    """The standard deviation of exploration falls geometrically from this..."""
    last_noise: float = 0.1
    """...to this, so that the policy ends up trained as it will be run: nearly without."""
    overshoot_cost: float = 0.01
    """On mean actions beyond [-1, 1], where the clipped action would give no gradient."""


_SWARM = PpoSettings(robots=2048, epochs=1, minibatches=32, hidden=(80, 64), critic_hidden=(96, 64))
SWARM_RECIPES = {
    "rotor": _SWARM.model_copy(
        update={"discount": 0.99, "trace_decay": 0.92, "first_noise": 0.3, "last_noise": 0.08}
    ),
    "velocity": _SWARM.model_copy(
        update={"discount": 0.97, "trace_decay": 0.85, "first_noise": 0.3, "last_noise": 0.05}
    ),
}
"""By action level. A fresh sample costs far less than a pass over an old one, hence one epoch.
The widths keep the actor within the 15,000 multiply-adds that a Crazyflie has time for."""

ISAAC_LAB_RECIPE = PpoSettings(robots=256, horizon=8, epochs=4, minibatches=8)
"""There a sample costs far more than a pass over an old one, so updates come early and often."""


def continuing(recipe: PpoSettings) -> PpoSettings:
    """Gentler, so that what the policy knows is not lost first."""
    noise, rate = (recipe.first_noise + recipe.last_noise) / 2, recipe.learning_rate / 2
    return recipe.model_copy(update={"first_noise": noise, "learning_rate": rate})


class TrainingRun(Settings):
    """What to train. A run of so many `steps` repeats exactly; one of `minutes` gets as far as
    the machine allows."""

    task: str
    robot: AnyRobot
    world: str | None = None
    """For nav: where to train, in place of generated worlds of every kind."""
    parent: str | None = None
    """The policy to continue from."""
    adaptive: bool = False
    """Whether it learns to infer the robot's dynamics from recent history."""
    simulator: Literal["fast", "isaac-lab"] = "fast"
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
    def options(self) -> dict[str, Any]:
        """The value of each option of `alight train` that shapes the run."""
        plain = ("robot", "world", "adaptive", "simulator", "minutes", "steps", "seed")
        return {
            **{name: getattr(self, name) for name in plain},
            "parent": self.parent,
            "action": (self.task_settings or {}).get("action"),
            "encoder": self.ppo.encoder,
            "replay": self.environment.get("replay", True),
        }

    @property
    def fingerprint(self) -> int:
        """The same on hosts that keep its files in other folders."""
        values = self.model_dump_json(exclude={"world", "parent"})
        return zlib.crc32(f"{self.command} {values}".encode(errors="replace"))

    @property
    def command(self) -> str:
        options = self.options
        words = [f"alight train {self.task} --robot {self.robot.name}"]
        words += [f"--world {shlex.quote(Path(self.world).name)}"] if self.world else []
        words += [f"--from {shlex.quote(Path(self.parent).name)}"] if self.parent else []
        words += ["--adaptive"] * self.adaptive
        words += [f"--simulator {self.simulator}"] * (self.simulator != "fast")
        words += [f"--action {options['action']}"] * bool(options["action"])
        words += ["--encoder deep_sets"] * (options["encoder"] == "deep_sets")
        words += ["--no-replay"] * (not options["replay"])
        length = f"--steps {self.steps}" if self.steps else f"--minutes {self.minutes:g}"
        return " ".join([*words, length, f"--seed {self.seed}"])
