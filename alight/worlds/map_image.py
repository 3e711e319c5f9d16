"""The image of a ROS map."""

import struct
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from alight.core.grid import MOST_CELLS
from alight.errors import AlightError
from alight.geometry import Array
from alight.util.files import MEBIBYTE, read_bytes

_JPEG_FRAMES = (0xC0, 0xC1, 0xC2)
# The OpenCV that goes with NumPy 1 has setLogLevel at its top, and no names for the levels.
_OPENCV_LOGGING, _SILENT = getattr(cv2.utils, "logging", cv2), 0


class MapImage(NamedTuple):
    """Whole numbers and a table, since a large map in floating point would take gigabytes."""

    levels: Array
    """(rows, columns) indices into `greys`, the top row first."""
    greys: Array
    """From 0 to 255: the mean of the colours."""
    opaque: Array | np.bool_


def read_map_image(path: Path) -> MapImage:
    content = read_bytes(path, "map image", 512 * MEBIBYTE)
    _check_size(path, _stated_pixels(content))
    # OpenCV would print its own account of a broken file beside ours.
    _OPENCV_LOGGING.setLogLevel(_SILENT)
    try:
        # The newline ends the last number of a text image that lacks one.
        pixels = cv2.imdecode(np.frombuffer(content + b"\n", np.uint8), cv2.IMREAD_UNCHANGED)
    except cv2.error:
        pixels = None
    if pixels is None or pixels.dtype not in (np.uint8, np.uint16):
        raise AlightError(f"map image {path} is damaged or no image. Save it again as PGM or PNG")
    _check_size(path, pixels.shape[0] * pixels.shape[1])
    most = white = 256**pixels.itemsize - 1
    # Binary PGM and PPM files state their own white, and OpenCV does not scale by it.
    if content[:2] in (b"P5", b"P6") or (content[:2] in (b"P2", b"P3") and pixels.itemsize > 1):
        with suppress(ValueError, IndexError):
            white = int(_netpbm_header(content)[3])
    if pixels.ndim == 2:
        return MapImage(pixels, np.arange(most + 1) * (255 / white), np.True_)
    sums = pixels[..., :3].sum(axis=2, dtype=np.min_scalar_type(3 * most))
    opaque = pixels[..., 3] == most if pixels.shape[2] == 4 else np.True_
    return MapImage(sums, np.arange(3 * most + 1) / 3 * (255 / white), opaque)


def _check_size(path: Path, pixels: int) -> None:
    if pixels > MOST_CELLS:
        raise AlightError(f"map image {path} has over {MOST_CELLS:,} pixels. Crop or coarsen it")


def _stated_pixels(content: bytes) -> int:
    """By a PNG, JPEG or PGM header, or else 0. OpenCV cannot tell without unpacking it all."""
    width = height = 0
    with suppress(struct.error, ValueError, IndexError):
        if content.startswith(b"\x89PNG"):
            width, height = struct.unpack_from(">II", content, 16)
        elif content.startswith(b"\xff\xd8"):
            offset = 2
            while content[offset] == 0xFF and content[offset + 1] not in _JPEG_FRAMES:
                offset += 2 + struct.unpack_from(">H", content, offset + 2)[0]
            if content[offset] == 0xFF:
                height, width = struct.unpack_from(">HH", content, offset + 5)
        elif content.startswith(b"P"):
            width, height = map(int, _netpbm_header(content)[1:3])
    return int(width * height)


def _netpbm_header(content: bytes) -> list[bytes]:
    """Its kind, width, height and white."""
    return b" ".join(line.partition(b"#")[0] for line in content[:4096].splitlines()).split()[:4]
