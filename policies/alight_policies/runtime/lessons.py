"""What contacts and takeovers have taught of a place, which no model of the robot explains."""

import math
from typing import Annotated, Literal

from pydantic import Field, model_validator

from alight.util.settings import Settings

MOST_OBSTACLES, MOST_LANES = 400, 200
"""Beyond these, the oldest are forgotten."""
_LONGEST = 100.0  # Metres.
_Metres = Annotated[float, Field(ge=-1e8, le=1e8)]


class Obstacle(Settings):
    """One that the sensors miss: a ball in metres, or a disc if its `centre` has no height."""

    centre: Annotated[tuple[_Metres, ...], Field(min_length=2, max_length=3)]
    radius: Annotated[float, Field(gt=0, le=_LONGEST / 10)]
    guessed: bool = False
    """From takeovers, and not from a contact. A ground robot tries it if it closes the only way."""


class Lane(Settings):
    """A straight stretch on which the operator prefers a ground robot to drive, in that sense."""

    start: tuple[_Metres, _Metres]
    end: tuple[_Metres, _Metres]

    @model_validator(mode="after")
    def _has_a_direction(self) -> "Lane":
        if not 0.01 <= math.dist(self.start, self.end) <= _LONGEST:
            raise ValueError(f"put its end 0.01 to {_LONGEST:g} m from its start")
        return self


class Lessons(Settings):
    """In the map frame, oldest first. It is replaced, and never changed, so another thread may
    write it."""

    format: Literal[1] = 1
    obstacles: tuple[Obstacle, ...] = ()
    lanes: tuple[Lane, ...] = ()

    def with_obstacles(self, *obstacles: Obstacle) -> "Lessons":
        """In place of those that it has."""
        return self.model_copy(update={"obstacles": obstacles[-MOST_OBSTACLES:]})

    def with_lanes(self, *lanes: Lane) -> "Lessons":
        """In place of those that it has."""
        return self.model_copy(update={"lanes": lanes[-MOST_LANES:]})
