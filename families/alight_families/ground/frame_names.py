"""What a ground robot calls its frames. Importing this needs no ROS."""

from typing import Annotated

from pydantic import AfterValidator, model_validator

from alight.readings import BASE_FRAME, MAP_FRAME, ODOM_FRAME
from alight_ros.parameters import Parameters
from alight_ros.systems.system import argument

Frame = Annotated[str, AfterValidator(lambda name: name.strip().lstrip("/"))]


class FrameNames(Parameters):
    map_frame: Frame = argument("", "such as robot1/map; by default it is found")
    odom_frame: Frame = argument("", "by default the frame of odom's messages")
    base_frame: Frame = argument("", "such as base_footprint; by default odom's child frame")

    @model_validator(mode="after")
    def _names_three_frames(self) -> "FrameNames":
        if len(set(names := self._names().values())) < len(names):
            raise ValueError(
                f"map_frame, odom_frame and base_frame are {', '.join(names)}: they must differ"
            )
        return self

    def renamed_frames(self) -> dict[str, str]:
        """The names that are given in place of map, odom and base_link, by those."""
        return {usual: name for usual, name in self._names().items() if name != usual}

    def _names(self) -> dict[str, str]:
        given = {
            MAP_FRAME: self.map_frame,
            ODOM_FRAME: self.odom_frame,
            BASE_FRAME: self.base_frame,
        }
        return {usual: name or usual for usual, name in given.items()}
