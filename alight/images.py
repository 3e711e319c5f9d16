"""Camera frames, and their messages; see alight.messages."""

import math
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from alight.geometry import Array
from alight.messages import Fields, Message, header

IMAGE, CAMERA_INFO = "sensor_msgs/msg/Image", "sensor_msgs/msg/CameraInfo"
IMAGE_TOPIC, CAMERA_FRAME = "camera/image_raw", "camera_optical"
_CHANNELS = {"mono8": [0, 0, 0], "rgb8": [0, 1, 2], "bgr8": [2, 1, 0]}


class Lens(NamedTuple):
    """In OpenCV's terms: x right, y down, and the first pixel's centre at zero."""

    width: int
    height: int
    matrix: Array
    distortion: Array

    @classmethod
    def pinhole(cls, width: int, height: int, field_of_view: float) -> "Lens":
        focal = width / 2 / math.tan(field_of_view / 2)
        matrix = [[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]]
        return cls(width, height, np.array(matrix), np.zeros(5))


@runtime_checkable
class Filming(Protocol):
    """A simulator that renders the camera of its robot file."""

    def film(self, robot: int) -> Array:
        """(height, width, 3) uint8 in RGB."""


def image_fields(pixels: Array, stamp: float, frame: str) -> Fields:
    height, width, _ = pixels.shape
    layout = {"height": height, "width": width, "step": 3 * width, "encoding": "rgb8"}
    return {"header": header(stamp, frame), "data": np.ravel(pixels), **layout}


def lens_fields(lens: Lens, stamp: float, frame: str) -> Fields:
    return {
        "header": header(stamp, frame),
        "width": lens.width,
        "height": lens.height,
        "distortion_model": "plumb_bob" if len(lens.distortion) == 5 else "rational_polynomial",
        "d": lens.distortion,
        "k": lens.matrix.ravel(),
        "r": np.eye(3).ravel(),
        "p": np.column_stack([lens.matrix, np.zeros(3)]).ravel(),
    }


def pixels_of(image: Message) -> Array | None:
    """As `film` gives them. None for an encoding but mono8, rgb8 and bgr8, or a wrong size."""
    channels, cells = _CHANNELS.get(image.encoding, []), np.frombuffer(image.data, np.uint8)
    width = image.width * len(set(channels))
    if not 0 < width <= image.step or not 0 < cells.size == image.step * image.height:
        return None
    pixels = cells.reshape(image.height, -1)[:, :width].reshape(image.height, image.width, -1)
    return pixels[..., channels]
