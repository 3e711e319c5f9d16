"""The `model:` part of a settings file: what cannot be told from an ONNX file itself."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat, model_validator

from alight.util.settings import Settings, lower_keys

EPISODE_START = "episode_start"
"""What an input can be fed besides terms and a number: 1 in a first step, and then 0."""


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _as_feed(value: Any) -> Any:
    if isinstance(value, int | float):
        return float(value)
    return [each.strip().lower() if isinstance(each, str) else each for each in _as_list(value)]


# Exporters number the values that were given no name, and YAML reads such a name as a number.
Name = Annotated[str, BeforeValidator(lambda x: str(x) if type(x) in (int, float) else x)]
Places = Annotated[int, Field(ge=-(1 << 16), le=1 << 16)]
Feed = Annotated[float | tuple[str, ...], BeforeValidator(_as_feed)]
Form = Annotated[
    Literal["clip", "tanh", "physical"],
    BeforeValidator(lambda x: x.strip().lower() if isinstance(x, str) else x),
]


class Normaliser(Settings):
    """The model is given (observation - mean) / std, within -clip and clip."""

    mean: tuple[float, ...]
    std: tuple[NonNegativeFloat, ...] | None = None
    var: tuple[NonNegativeFloat, ...] | None = None
    clip: PositiveFloat | None = None

    @model_validator(mode="after")
    def _has_one_spread(self) -> "Normaliser":
        if (self.std is None) == (self.var is None):
            raise ValueError("give either `std` or `var`")
        if len(self.std or self.var or ()) != len(self.mean):
            raise ValueError("give as many values of `std` or `var` as of `mean`")
        return self


class ModelSettings(Settings):
    inputs: dict[Name, Feed] = Field(default_factory=dict)
    """By an input's name: its terms in order, a constant, or `episode_start`."""
    state: dict[Name, Name] = Field(default_factory=dict)
    """By a recurrent input's name: the output that is fed back to it."""
    output: Annotated[tuple[Name, ...], BeforeValidator(_as_list)] = ()
    """The output that holds the action, or several whose values are joined."""
    action: Form = "clip"
    """How that becomes an action within [-1, 1]. `physical` is in the action's units, as m/s."""
    log_std: bool = False
    """The output's first half is the mean, and its second half is passed over."""
    choices: tuple[tuple[float, ...], ...] = ()
    """Actions in their own units. The output has a score for each, or is the index of one."""
    reverse: Annotated[tuple[str, ...], BeforeValidator(_as_feed)] = ()
    """Terms whose values the model takes in the opposite order."""
    shift: Annotated[dict[str, Places], BeforeValidator(lower_keys)] = Field(default_factory=dict)
    """By term: by how many places its values are then moved on, the last ones coming first."""
    normaliser: Normaliser | None = None

    @model_validator(mode="after")
    def _has_one_form(self) -> "ModelSettings":
        if self.choices and (self.log_std or self.action == "tanh"):
            raise ValueError("`choices` are taken as they are: remove `log_std` and `action`")
        return self
