"""The file that describes an overhead camera and its markers. Metres, in the map frame."""

from typing import Annotated, Literal

import numpy as np
from pydantic import ConfigDict, Field, model_validator

from alight.robots.camera import FieldOfView, Pixels
from alight.robots.values import Angle, Number, Position
from alight.util.files import check_format, read_yaml
from alight.util.paths import user_path
from alight.util.settings import Settings, validate

FORMAT = 1
MarkerId = Annotated[int, Field(ge=0, lt=50)]
_Metres = Annotated[Number, Field(ge=-1000, le=1000)]
_LEAST_SPREAD = 0.2


class CarriedMarker(Settings):
    """It lies flat on the robot, with its top edge forward at a yaw of zero."""

    marker: MarkerId = 0
    height: Annotated[Number, Field(ge=0, le=2)]
    x: Position = 0.0
    y: Position = 0.0
    yaw: Angle = 0.0


class Arena(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    format: Literal[1] = 1
    camera: str = "/dev/video0"
    width: Pixels = 1280
    height: Pixels = 720
    field_of_view: FieldOfView = 1.2
    calibration: str = ""
    floor: Annotated[dict[MarkerId, tuple[_Metres, _Metres]], Field(min_length=4)]
    """The centre of each marker on the floor."""
    robot: CarriedMarker

    @model_validator(mode="after")
    def _is_usable(self) -> "Arena":
        if self.robot.marker in self.floor:
            raise ValueError(f"marker {self.robot.marker} is on both the robot and the floor")
        if not is_spread(np.array(list(self.floor.values()))):
            raise ValueError("the floor's markers lie nearly in a line: put them in the corners")
        return self


def is_spread(points: np.ndarray) -> bool:
    """Whether points (n, 2) fix a perspective: no line passes near all of them but one."""
    others = (np.delete(points, index, axis=0) for index in range(len(points)))
    return len(points) >= 4 and all(
        np.linalg.svd(each - each.mean(axis=0), compute_uv=False)[1] > _LEAST_SPREAD
        for each in others
    )


def load_arena(name: str) -> Arena:
    """The files that it names are looked for beside it."""
    path = user_path(name)
    values = check_format(read_yaml(path, "arena"), FORMAT, f"arena {path}")
    arena = validate(Arena, values, f"arena {path}")
    named = {key: getattr(arena, key) for key in ("camera", "calibration")}
    beside = {
        key: str(path.parent / user_path(file))
        for key, file in named.items()
        if file and not file.isdecimal()
    }
    return arena.model_copy(update=beside)
