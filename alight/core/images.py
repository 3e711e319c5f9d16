"""Camera frames, and their messages; see alight.core.messages."""

import math
from typing import NamedTuple, Protocol, runtime_checkable

import cv2
import numpy as np

from alight.core.messages import Fields, Message, header, stamp_of
from alight.geometry import Array
from alight.readings import Thumbnail

IMAGE, CAMERA_INFO = "sensor_msgs/msg/Image", "sensor_msgs/msg/CameraInfo"
IMAGE_TOPIC, CAMERA_FRAME = "camera/image_raw", "camera_optical"
COMPRESSED_IMAGE, THUMBNAIL_TOPIC = "sensor_msgs/msg/CompressedImage", "camera/thumbnail/compressed"
THUMBNAIL_SHAPE = (96, 128, 3)
_JPEG_QUALITY = 85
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


def shrink(stamp: float, pixels: Array) -> Thumbnail:
    """The whole frame, squeezed if it has another shape."""
    small = cv2.resize(pixels, THUMBNAIL_SHAPE[1::-1], interpolation=cv2.INTER_AREA)
    jpeg = cv2.imencode(".jpg", small[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1]
    return Thumbnail(stamp, jpeg.tobytes())


def decode(thumbnail: Thumbnail) -> Array | None:
    """RGB in THUMBNAIL_SHAPE, or None if it is damaged or of another size."""
    cells = np.frombuffer(thumbnail.jpeg, np.uint8)
    pixels = cv2.imdecode(cells, cv2.IMREAD_COLOR) if cells.size else None
    return pixels[..., ::-1] if pixels is not None and pixels.shape == THUMBNAIL_SHAPE else None


def thumbnail_fields(thumbnail: Thumbnail) -> Fields:
    data = np.frombuffer(thumbnail.jpeg, np.uint8)
    return {"header": header(thumbnail.stamp, CAMERA_FRAME), "format": "jpeg", "data": data}


def thumbnail_of(message: Message) -> Thumbnail:
    return Thumbnail(stamp_of(message), bytes(message.data))
