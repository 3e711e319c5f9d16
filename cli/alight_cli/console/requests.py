"""What a page may ask for."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter, ValidationError

from alight.util.settings import Settings

_Share = Annotated[float, Field(ge=-1, le=1)]
_Metres = Annotated[float, Field(ge=-1e6, le=1e6)]


class _Request(Settings):
    robot: str = ""
    """Empty for a lone robot, or for a whole group."""
    seen: float = 0.0
    """The `time` of the last frame that the page had had."""


class Drive(_Request):
    do: Literal["drive"]
    sticks: tuple[_Share, _Share, _Share, _Share]
    """Forward, turn, left and up, as shares of the fastest."""


class Call(_Request):
    """With `leave` the page stops driving, and with `release` it also hands back to the policy."""

    do: Literal["start", "lift", "leave", "release", "pick"]


class Stop(_Request):
    """It is obeyed however late it comes. `cut` cuts a robot's motors."""

    do: Literal["stop", "estop", "cut"]
    id: Annotated[str, Field(max_length=64)] = ""
    """The same in each repetition of one press."""
    run: str = ""
    """That of the console that the page last heard before the press."""
    pressed: float | None = None
    """When that was, by that console's `time`."""


class Mark(_Request):
    do: Literal["mark"]
    mark: Literal["success", "failure", "collision", "repositioning"]


class Click(_Request):
    do: Literal["goal", "fence"]
    points: Annotated[list[tuple[_Metres, _Metres]], Field(max_length=64)]
    frame: Annotated[str, Field(pattern=r"^[\w/]{1,100}$")]


class Choose(_Request):
    do: Literal["choose"]
    menu: str
    choice: str


class Use(_Request):
    do: Literal["use"]
    version: Annotated[int, Field(ge=0, lt=10**9)]


ClientRequest = Drive | Call | Stop | Mark | Click | Choose | Use
_ANY: TypeAdapter[ClientRequest] = TypeAdapter(Annotated[ClientRequest, Field(discriminator="do")])


def read_request(text: str | bytes) -> ClientRequest | None:
    try:
        return _ANY.validate_json(text)
    except ValidationError:
        return None
