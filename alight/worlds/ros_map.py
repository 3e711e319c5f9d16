"""Reading and writing ROS map_server maps: a YAML file and the image that it names."""

import logging
import os
from pathlib import Path
from typing import Annotated, Literal

import cv2
import numpy as np
import yaml
from pydantic import ConfigDict, Field

from alight.core.grid import Grid
from alight.errors import AlightError
from alight.geometry import Array, Pose
from alight.robots.values import ANY_CASE, Angle, Number
from alight.util.files import read_yaml
from alight.util.outputs import write_outputs
from alight.util.paths import found_in, is_file
from alight.util.settings import Settings, validate
from alight.worlds.map_image import read_map_image

_UNKNOWN_GREY = 205
_COARSEST_PLAN = 0.075  # Metres a cell, of any robot's routes.
_log = logging.getLogger(__name__)
_Coordinate = Annotated[Number, Field(ge=-1e8, le=1e8)]  # Room for UTM.
_Threshold = Annotated[Number, Field(ge=0, le=1)]


class _MapFile(Settings):
    model_config = ConfigDict(extra="ignore")  # Other tools add keys of their own.

    image: str
    resolution: Annotated[Number, Field(ge=0.001, le=2)]
    origin: tuple[_Coordinate, _Coordinate, Angle]
    negate: bool = False
    occupied_thresh: _Threshold
    free_thresh: _Threshold
    mode: Annotated[Literal["trinary", "scale", "raw"], ANY_CASE] = "trinary"


def read_map(path: Path, planned_at: float = _COARSEST_PLAN) -> Grid:
    """Every cell that Nav2 would not load as free is solid: real maps' walls are often unknown.
    It is refused if it would be vast in cells of `planned_at` metres."""
    settings = validate(_MapFile, read_yaml(path, "map"), f"map {path}")
    levels, greys, opaque = read_map_image(_locate_image(path, settings.image))
    if settings.mode == "raw":
        is_free_level, opaque = np.round(greys) == 0, np.True_
    else:
        occupancy = greys / 255 if settings.negate else 1 - greys / 255
        is_free_level = (occupancy <= settings.free_thresh) & (occupancy < settings.occupied_thresh)
    free = is_free_level[levels] & opaque
    if not free.any():
        raise AlightError(
            f"map {path} has no free cell. Check `negate` and `free_thresh`, and that it is an "
            "obstacle map and not a mask"
        )
    is_unknown_level = np.round(greys) == _UNKNOWN_GREY
    if not settings.negate and (freed := np.count_nonzero(free & is_unknown_level[levels])):
        _log.warning(
            "map %s: free_thresh %g makes %d cells of unknown grey free; 0.196 keeps them unknown",
            path,
            settings.free_thresh,
            freed,
        )
    grid = Grid(~free[::-1], settings.resolution, Pose(*settings.origin))
    grid.check_splits(f"map {path}, at `resolution` {settings.resolution:g},", planned_at)
    return grid


def map_files(path: Path) -> list[Path]:
    """Those that `write_map` writes."""
    return [path, path.with_suffix(".pgm")]


def write_map(path: Path, grid: Grid, is_free: Array) -> None:
    """The YAML file and its image, as map_saver does. What is neither free nor solid is unknown."""
    _, image = map_files(path)
    grey = np.select([grid.solid, is_free], [0, 254], _UNKNOWN_GREY).astype(np.uint8)
    values = {"image": image.name, "resolution": grid.resolution, "origin": list(grid.origin)}
    values |= {"negate": 0, "occupied_thresh": 0.65, "free_thresh": 0.196}
    text = yaml.safe_dump(values, default_flow_style=None, allow_unicode=True)
    write_outputs({image: cv2.imencode(".pgm", grey[::-1])[1].tobytes(), path: text.encode()})


def _locate_image(map_file: Path, image: str) -> Path:
    # Another machine's user is no error here: the image usually travels with the YAML file.
    named = map_file.parent / os.path.expanduser(image)  # noqa: PTH111
    if is_file(named):
        return named
    if (beside := found_in(map_file.parent, image)) is None:
        raise AlightError(f"map {map_file}: its image {named} does not exist. Correct `image`")
    _log.warning("map %s: there is no %s, so %s is used", map_file, image, beside)
    return beside
