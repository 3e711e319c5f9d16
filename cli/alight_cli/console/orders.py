"""What a page may ask for. `robot` is a drone's name, or empty for the robot or the whole swarm."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter, ValidationError

from alight.util.settings import Settings

_Share = Annotated[float, Field(ge=-1, le=1)]
_Metres = Annotated[float, Field(ge=-1e6, le=1e6)]


class _Timed(Settings):
    seen: float = 0.0
    """The `time` of the last frame that the page had had."""


class Drive(_Timed):
    do: Literal["drive"]
    robot: str = ""
    sticks: tuple[_Share, _Share, _Share, _Share]
    """Forward, turn, left and up, as shares of the fastest."""


class Leave(_Timed):
    """The page stops driving, and with `release` hands back to the policy."""

    do: Literal["leave", "release"]


class Call(_Timed):
    do: Literal["start", "lift"]
    robot: str = ""


class Halt(_Timed):
    """It is obeyed however late it comes. `cut` cuts a drone's motors."""

    do: Literal["stop", "estop", "cut"]
    robot: str = ""
    id: Annotated[str, Field(max_length=64)] = ""
    """The same in each repetition of one press."""
    run: str = ""
    """That of the console that the page last heard before the press."""
    pressed: float | None = None
    """When that was, by that console's `time`."""


class Pick(_Timed):
    do: Literal["pick"]
    robot: str


class Mark(_Timed):
    do: Literal["mark"]
    robot: str = ""
    mark: Literal["success", "failure", "collision", "repositioning"]


class Goal(_Timed):
    do: Literal["goal"]
    robot: str = ""
    point: tuple[_Metres, _Metres]
    frame: Annotated[str, Field(pattern=r"^[\w/]{1,100}$")]


class Fence(_Timed):
    do: Literal["fence"]
    corners: Annotated[list[tuple[_Metres, _Metres]], Field(max_length=64)]
    frame: Annotated[str, Field(pattern=r"^[\w/]{1,100}$")]


class Form(_Timed):
    do: Literal["form"]
    shape: str


class Use(_Timed):
    do: Literal["use"]
    version: Annotated[int, Field(ge=0, lt=10**9)]


Order = Drive | Leave | Call | Halt | Pick | Mark | Goal | Fence | Form | Use
_ORDERS: TypeAdapter[Order] = TypeAdapter(Annotated[Order, Field(discriminator="do")])


def read_order(text: str | bytes) -> Order | None:
    try:
        return _ORDERS.validate_json(text)
    except ValidationError:
        return None
