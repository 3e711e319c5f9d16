"""Maps and camera frames as pictures that a page can hold."""

import base64
from typing import Any

import cv2
import numpy as np

from alight.geometry import Array
from alight.grid import Grid
from alight.messages import Message

_WIDEST_MAP, _WIDEST_FRAME = 2048, 480
_SOLID = (150, 136, 124, 110)  # Blue, green, red and opacity.
_CHANNELS = {"mono8": [0], "rgb8": [2, 1, 0], "bgr8": [0, 1, 2]}


def map_picture(grid: Grid) -> dict[str, Any]:
    """Its first row is the grid's lowest."""
    grid = grid.rescaled(grid.resolution * -(-max(grid.solid.shape) // _WIDEST_MAP))
    picture = _url(grid.solid[..., None] * np.array(_SOLID, np.uint8), "png")
    return {"url": picture, "resolution": grid.resolution, "origin": list(grid.origin)}


def camera_picture(image: Message) -> str | None:
    """None for an encoding other than mono8, rgb8 and bgr8, or a wrong size."""
    channels, cells = _CHANNELS.get(image.encoding, []), np.frombuffer(image.data, np.uint8)
    width = image.width * len(channels)
    if not 0 < width <= image.step or not 0 < cells.size == image.step * image.height:
        return None
    pixels = cells.reshape(image.height, -1)[:, :width].reshape(image.height, image.width, -1)
    stride = -(-image.width // _WIDEST_FRAME)
    return _url(pixels[::stride, ::stride][..., channels], "jpeg")


def _url(pixels: Array, kind: str) -> str:
    content = cv2.imencode(f".{kind}", np.ascontiguousarray(pixels))[1].tobytes()
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
