"""What a training run is. Importing this needs no torch."""

from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from alight.robots import Robot
from alight.settings import Settings


class PpoSettings(Settings):
    robots: int = 1024
    """Stepped side by side."""
    horizon: int = 32
    """Steps of each robot between updates."""
    epochs: int = 2
    minibatches: int = 16
    hidden: tuple[int, ...] = (64, 64)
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


class TrainingRun(Settings):
    """What to train. A run of so many `steps` repeats exactly; one of `minutes` gets as far as
    the machine allows."""

    task: str
    robot: Robot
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
    def command(self) -> str:
        length = f"--steps {self.steps}" if self.steps else f"--minutes {self.minutes:g}"
        return f"alight train {self.task} --robot {self.robot.name} {length} --seed {self.seed}"
