"""Terms: the pieces of an observation, an action and a reward, as a settings file lists them.

An observation term is one plain function of a family's state, which returns a number or several.
A pilot calls it as it is, and alight_sim.terms compiles it for training.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import BeforeValidator, Field, model_serializer, model_validator

from alight.core import registry
from alight.errors import AlightError, suggest
from alight.geometry import Array
from alight.util.settings import Settings, lower_keys

MOST_TERMS = 64
Bounded = Annotated[float, Field(ge=-1e6, le=1e6)]
History = Annotated[int, Field(ge=1, le=64)]
Weights = Annotated[dict[str, Bounded], BeforeValidator(lower_keys), Field(max_length=MOST_TERMS)]
"""Of rewards, by name."""
Factors = Annotated[
    tuple[Bounded, ...], BeforeValidator(lambda x: x if isinstance(x, list | tuple) else [x])
]
"""One number for all of a term's values, or one for each."""


class Entry(Settings):
    """An item of a list of terms. One with nothing but its name may be written as that name."""

    term: Annotated[str, BeforeValidator(lambda x: x.strip().lower() if isinstance(x, str) else x)]

    @model_validator(mode="before")
    @classmethod
    def _from_a_name(cls, values: Any) -> Any:
        return {"term": values} if isinstance(values, str) else values

    @model_serializer
    def _without_defaults(self) -> dict[str, Any]:
        fields = type(self).model_fields.items()
        given = {x.alias or k: getattr(self, k) for k, x in fields if getattr(self, k) != x.default}
        return {k: x[0] if isinstance(x, tuple) and len(x) == 1 else x for k, x in given.items()}


class TermSettings(Entry):
    """A policy is given clip(value) * scale + offset, of the last `history` periods, oldest
    first."""

    clip: tuple[Bounded, Bounded] | None = None
    scale: Factors = (1.0,)
    offset: Factors = (0.0,)
    history: History = 1

    @model_validator(mode="after")
    def _keeps_something(self) -> "TermSettings":
        if self.clip and self.clip[0] >= self.clip[1]:
            raise ValueError(
                f"`clip` is {list(self.clip)}: give the least value, then the greatest"
            )
        return self


class ActionSettings(Entry):
    """An action of -1 means `low`, and one of +1 `high`. So a `low` above `high` turns its sign."""

    low: Bounded | None = None
    high: Bounded | None = None


class TaskSettings(Settings):
    def spelt_out(self) -> dict[str, Any]:
        """As a settings file shows them: each value once, and nothing left to be derived."""
        return self.model_dump(mode="json")


class Term(NamedTuple):
    function: Callable[..., Any]
    size: int = 1
    """How many values it gives in all."""
    members: int = 0
    """If not 0, it is called as `function(state, k)` for each k below this."""
    is_own: bool = False
    """Whether it comes from a user's package."""


class TermError(AlightError):
    """A user's term gave no usable values."""


def values_of(terms: Sequence[Term], state: Any) -> Array:
    """(values,) float32: those of each term, one after another."""
    parts = [
        _checked(term, state)
        if term.is_own
        else [term.function(state, k) for k in range(term.members)] or term.function(state)
        for term in terms
    ]
    return np.concatenate(parts, axis=None, dtype=np.float32)


def own_values(function: Callable[..., Any], state: Any) -> Array:
    """(values,) float32 of a user's term, which is called as training compiles it: the arrays of
    the named tuple `state` are read-only, and a division by zero gives infinity."""
    with np.errstate(all="ignore"):
        given = function(state._make(map(_as_compiled, state)))
        parts = given if isinstance(given, tuple) else [given]
        return np.concatenate(parts, axis=None, dtype=np.float32)


def _as_compiled(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        (value := value.view()).flags.writeable = False
    return np.float64(value) if isinstance(value, int | float) else value


def _checked(term: Term, state: Any) -> Array:
    name = term.function.__name__
    try:
        values = own_values(term.function, state)
    except Exception as error:  # It is anybody's code.
        raise TermError(f"term {name} failed: {error!r}. Mend it") from error
    if values.size != term.size or not np.isfinite(values).all():
        raise TermError(f"term {name} gave other than its {term.size} finite values. Mend it")
    return values


def own_function(kind: Literal["term", "reward"], name: str, stock: Sequence[str]) -> Any:
    """That of a package's entry point. A file never names a module, so it cannot run one."""
    known = {each.lower(): each for each in registry.names(kind)}
    if name not in known:
        raise AlightError(
            f"unknown {kind} '{name}': {suggest(name, [*stock, *known])}. For a {kind} of your "
            f"own, install the package that names it under `alight.{kind}s`"
        )
    try:
        function = registry.load(kind, known[name])
    except Exception as error:  # It is anybody's code.
        raise AlightError(f"{kind} {name} cannot be loaded: {error!r}. Mend it") from error
    if not inspect.isfunction(function):  # Nothing else can be compiled with checks of bounds.
        raise AlightError(
            f"{kind} {name} is a {type(function).__name__}. Write it as a plain function, with no "
            "decorator: training compiles it"
        )
    return function


def own_term(name: str, stock: Sequence[str], example: Any) -> Term:
    """It is tried on the state `example`, which tells how many values it gives."""
    function = own_function("term", name, stock)
    try:
        size = len(own_values(function, example))
    except Exception as error:
        raise AlightError(
            f"term {name} fails on a {type(example).__name__}: {error!r}. It must take that alone, "
            "leave it unchanged, and return a number, or a tuple or an array of numbers"
        ) from error
    if not size:
        raise AlightError(f"term {name} gives no values. Return at least one")
    return Term(function, size, is_own=True)


def reward_terms(stock: Mapping[str, Callable[..., Any]], names: Sequence[str]) -> list[Term]:
    return [
        Term(stock[x]) if x in stock else Term(own_function("reward", x, list(stock)), is_own=True)
        for x in names
    ]
