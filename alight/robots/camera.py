"""A camera that a robot carries."""

from typing import Annotated

from pydantic import Field

from alight.robots.values import Angle, Number, Position
from alight.util.settings import Settings

Pixels = Annotated[int, Field(ge=16, le=4096)]
FieldOfView = Annotated[Number, Field(ge=0.1, le=2.8)]


class Camera(Settings):
    x: Position = 0.0
    y: Position = 0.0
    z: Position | None = None
    """By default, 2 cm above the robot."""
    yaw: Angle = 0.0
    pitch: Angle = 0.0
    """Positive looks down."""
    width: Pixels = 320
    height: Pixels = 240
    field_of_view: FieldOfView = 1.1
    """From left to right."""
    rate: Annotated[Number, Field(ge=0.1, le=60)] = 10.0
