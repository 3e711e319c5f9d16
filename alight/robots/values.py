"""The kinds of value in robot and room files. The upper bounds lie beyond any such robot, and
catch millimetres and degrees."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field


def _not_a_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"give a number, not {str(value).lower()}")
    return value


def _lower_case(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


ANY_CASE = BeforeValidator(_lower_case)
Name = Annotated[str, Field(min_length=1, max_length=100, coerce_numbers_to_str=True)]
Number = Annotated[float, BeforeValidator(_not_a_switch)]
Length = Annotated[Number, Field(ge=0.005, le=3)]
Position = Annotated[Number, Field(ge=-3, le=3)]
Angle = Annotated[Number, Field(ge=-6.3, le=6.3)]
Share = Annotated[Number, Field(ge=0, le=0.5)]
Seconds = Annotated[Number, Field(ge=0, le=0.5)]
Factor = Annotated[Number, Field(ge=0.5, le=3)]
