"""Maps and camera frames as pictures that a page can hold."""

import base64
from typing import Any

import cv2
import numpy as np

from alight.core.grid import Grid
from alight.core.images import pixels_of
from alight.core.messages import Message
from alight.geometry import Array

_WIDEST_MAP, _WIDEST_FRAME = 2048, 480
_SOLID = (150, 136, 124, 110)  # Blue, green, red and opacity.


def map_picture(grid: Grid) -> dict[str, Any]:
    """Its first row is the grid's lowest."""
    grid = grid.rescaled(grid.resolution * -(-max(grid.solid.shape) // _WIDEST_MAP))
    picture = _url(grid.solid[..., None] * np.array(_SOLID, np.uint8), "png")
    return {"url": picture, "resolution": grid.resolution, "origin": list(grid.origin)}


def camera_picture(image: Message) -> str | None:
    if (pixels := pixels_of(image)) is None:
        return None
    stride = -(-image.width // _WIDEST_FRAME)
    return _url(pixels[::stride, ::stride, ::-1], "jpeg")


def _url(pixels: Array, kind: str) -> str:
    content = cv2.imencode(f".{kind}", np.ascontiguousarray(pixels))[1].tobytes()
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
