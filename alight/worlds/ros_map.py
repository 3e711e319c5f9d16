"""Reading and writing ROS map_server maps: a YAML file and the image that it names."""

import logging
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal

import cv2
import numpy as np
import yaml
from pydantic import BeforeValidator, ConfigDict, Field

from alight.errors import AlightError
from alight.files import MEBIBYTE, read_bytes, read_yaml, write_whole
from alight.geometry import Array, Pose
from alight.grid import Grid
from alight.settings import Settings, validate

MOST_CELLS = 100_000_000
_UNKNOWN_GREY = 205
_log = logging.getLogger(__name__)


def _lower_case(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


class _MapFile(Settings):
    model_config = ConfigDict(extra="ignore")  # Other tools add keys of their own.

    image: str
    resolution: Annotated[float, Field(ge=0.001, le=2)]
    origin: tuple[float, float, float]
    negate: bool = False
    occupied_thresh: Annotated[float, Field(ge=0, le=1)]
    free_thresh: Annotated[float, Field(ge=0, le=1)]
    mode: Annotated[Literal["trinary", "scale", "raw"], BeforeValidator(_lower_case)] = "trinary"


def read_map(path: Path) -> Grid:
    """Every cell that Nav2 would not load as free is solid: real maps' walls are often unknown."""
    values = {str(key).lower(): value for key, value in read_yaml(path, "map").items()}
    settings = validate(_MapFile, values, f"map {path}")
    grey, opaque = _read_image(_locate_image(path, settings.image))
    if settings.mode == "raw":
        free = np.round(grey) == 0
    else:
        occupancy = grey / 255 if settings.negate else 1 - grey / 255
        free = (occupancy <= settings.free_thresh) & (occupancy < settings.occupied_thresh) & opaque
    if not free.any():
        raise AlightError(
            f"map {path} has no free cell. Check `negate` and `free_thresh`, and that it is an "
            "obstacle map and not a mask"
        )
    if not settings.negate and (freed := np.count_nonzero(free & (grey == _UNKNOWN_GREY))):
        _log.warning(
            "map %s: free_thresh %g makes %d cells of unknown grey free; 0.196 keeps them unknown",
            path,
            settings.free_thresh,
            freed,
        )
    return Grid(~free[::-1], settings.resolution, Pose(*settings.origin))


def write_map(path: Path, grid: Grid, is_free: Array) -> list[Path]:
    """The YAML file and its image, as map_saver does. What is neither free nor solid is unknown."""
    image = path.with_suffix(".pgm")
    grey = np.select([grid.solid, is_free], [0, 254], _UNKNOWN_GREY).astype(np.uint8)
    values = {"image": image.name, "resolution": grid.resolution, "origin": list(grid.origin)}
    values |= {"negate": 0, "occupied_thresh": 0.65, "free_thresh": 0.196}
    write_whole(image, cv2.imencode(".pgm", grey[::-1])[1].tobytes())
    write_whole(path, yaml.safe_dump(values, default_flow_style=None, allow_unicode=True).encode())
    return [path, image]


def _locate_image(map_file: Path, image: str) -> Path:
    named = map_file.parent / image
    if named.is_file():
        return named
    # A map from another machine names a folder there; the image usually travels beside it.
    name = PureWindowsPath(image).name.lower()
    for beside in sorted(map_file.parent.iterdir()):
        if beside.name.lower() == name:
            _log.warning("map %s: there is no %s, so %s is used", map_file, image, beside)
            return beside
    raise AlightError(f"map {map_file}: its image {named} does not exist. Correct `image`")


def _read_image(path: Path) -> tuple[Array, Array]:
    """Grey levels from 0 to 255, and which pixels are opaque."""
    content = read_bytes(path, "map image", 512 * MEBIBYTE)
    # OpenCV would print its own account of a broken file beside ours.
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        # The newline ends the last number of a text image that lacks one.
        pixels = cv2.imdecode(np.frombuffer(content + b"\n", np.uint8), cv2.IMREAD_UNCHANGED)
    except cv2.error:
        pixels = None
    if pixels is None or pixels.dtype.kind != "u":
        raise AlightError(f"map image {path} is damaged or no image. Save it again as PGM or PNG")
    if pixels.shape[0] * pixels.shape[1] > MOST_CELLS:
        raise AlightError(f"map image {path} has over {MOST_CELLS:,} pixels. Crop or coarsen it")
    channels = np.atleast_3d(pixels)
    white = 256**pixels.itemsize - 1
    opaque = channels[..., 3] == white if channels.shape[2] == 4 else np.True_
    grey = channels[..., :3].mean(axis=2) * (255 / _white_level(content, pixels))
    return grey, np.broadcast_to(opaque, grey.shape)


def _white_level(content: bytes, pixels: Array) -> int:
    """Binary PGM and PPM files state their own, and OpenCV does not scale by it."""
    if content[:2] in (b"P5", b"P6") or (content[:2] in (b"P2", b"P3") and pixels.itemsize > 1):
        lines = (line.partition(b"#")[0] for line in content[:4096].splitlines())
        return int(b" ".join(lines).split()[3])
    return int(np.iinfo(pixels.dtype).max)
