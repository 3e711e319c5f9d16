"""What contacts and takeovers have taught of a place, which no model of the robot explains."""

from typing import Literal

from pydantic import PositiveFloat

from alight.util.settings import Settings


class Obstacle(Settings):
    """One that the sensors miss: a ball in metres, or a disc if its `centre` has no height."""

    centre: tuple[float, ...]
    radius: PositiveFloat


class Lessons(Settings):
    """In the map frame. It is replaced, and never changed, so another thread may write it."""

    format: Literal[1] = 1
    obstacles: tuple[Obstacle, ...] = ()
