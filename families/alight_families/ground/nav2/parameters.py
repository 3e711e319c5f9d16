"""Which of Nav2's actions a pilot serves. Importing this needs no ROS."""

from typing import Literal

from alight_ros.parameters import Parameters
from alight_ros.systems.system import argument


class ActionChoice(Parameters):
    actions: Literal["auto", "follow_path", "none"] = argument(
        "auto", "Nav2's to serve: follow_path, none, or auto for all that no other node serves"
    )
