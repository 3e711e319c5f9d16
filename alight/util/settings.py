"""Validated, frozen settings whose errors read as sentences."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from alight.errors import USE_A_POINT, AlightError, mistyped, suggest

_MOST_PROBLEMS_SHOWN = 5
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+")
_A_LIST, _A_MAPPING = "it should be a list, as in [a, b]", "it should hold keys, as in {key: value}"
_IN_OUR_WORDS = {
    "tuple_type": _A_LIST,
    "list_type": _A_LIST,
    "model_type": _A_MAPPING,
    "dict_type": _A_MAPPING,
}
Model = TypeVar("Model", bound=BaseModel)


def lower_keys(values: Any) -> Any:
    """A mapping with its own keys in lower case. Anything else is returned as it is."""
    if not isinstance(values, dict):
        return values
    return {key.lower() if isinstance(key, str) else key: each for key, each in values.items()}


class Settings(BaseModel):
    """Frozen, finite, and strict about unknown keys. A field's name may be given in any letter
    case; the keys within a field that is a dict, such as the names of joints, keep theirs."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
    _in_any_case = model_validator(mode="before")(lower_keys)


def validate(model: type[Model], values: Any, source: str) -> Model:
    """`values` as a `model`, or one error that names `source` and each wrong key."""
    if model.model_config.get("extra") == "ignore" and isinstance(values, Mapping):
        _refuse_mistyped(model, lower_keys(values), source)
    try:
        return model.model_validate(values)
    except ValidationError as error:
        # A mistyped key also makes the right one missing: name the cause first.
        problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        # A list is also counted too short once its wrong items are left out.
        holders = {x["loc"][:length] for x in problems for length in range(len(x["loc"]))}
        problems = [x for x in problems if x["type"] != "too_short" or x["loc"] not in holders]
        described = [_describe(model, problem) for problem in problems[:_MOST_PROBLEMS_SHOWN]]
        raise AlightError(f"{source}: {'; '.join(described)}") from error


def _refuse_mistyped(model: type[BaseModel], values: Mapping[Any, Any], source: str) -> None:
    """Of a file that other tools add keys to, where a slip would pass for one of theirs."""
    absent = tuple(name for name in model.model_fields if name not in values)
    for key in values.keys() - model.model_fields.keys():
        if meant := mistyped(str(key), absent):
            raise AlightError(f"{source}: unknown key '{key}': did you mean '{meant}'?")


def _describe(model: type[BaseModel], problem: Mapping[str, Any]) -> str:
    location = tuple(part for part in problem["loc"] if part != "[key]")
    is_key = location != problem["loc"] or problem["type"] in ("extra_forbidden", "invalid_key")
    key = ".".join(str(part) for part in location)
    if is_key and str(location[-1]).isdecimal():
        return f"unknown key '{key}': {USE_A_POINT}"  # Within braces, a comma ends the value.
    if is_key and ":" in str(location[-1]):
        return f"unknown key '{key}': put a space after the colon"
    if problem["type"] in ("extra_forbidden", "invalid_key"):
        return f"unknown key '{key}': {suggest(str(location[-1]), _keys_at(model, location[:-1]))}"
    if problem["type"] == "missing":
        return f"'{key}' is missing: add it"
    if problem["type"] == "value_error":
        return f"{key}: {problem['ctx']['error']}" if key else str(problem["ctx"]["error"])
    value = problem["input"]
    if value is None and key:
        return f"'{key}' has no value: give one, or remove it"
    if isinstance(value, str) and _DECIMAL_COMMA.fullmatch(value):
        return f"'{key}' is {value[:60]!r}: {USE_A_POINT}"
    shown = f"a {type(value).__name__}" if isinstance(value, list | dict) else repr(value)[:60]
    named = f"'{key}'" if key else "it"
    said = re.sub(
        "^(Input|Tuple|List)| after validation", lambda x: "it" * bool(x[1]), problem["msg"]
    )
    return f"{named} is {shown}: {_IN_OUR_WORDS.get(problem['type'], said)}"


def _keys_at(model: Any, location: tuple[int | str, ...]) -> list[str]:
    for part in location:
        if isinstance(part, str):
            if part not in model.model_fields:
                continue  # The tag of a union.
            annotation = model.model_fields[part].annotation
            candidates = (annotation, *get_args(annotation))
            model = next((each for each in candidates if hasattr(each, "model_fields")), model)
    return [each.alias or name for name, each in model.model_fields.items()]
