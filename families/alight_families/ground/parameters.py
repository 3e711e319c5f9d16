"""The parameters that a ground robot adds to those of the nodes. Importing this needs no ROS."""

import math
import re
from contextlib import suppress
from itertools import combinations
from typing import Annotated

from pydantic import BeforeValidator, Field

from alight.errors import AlightError
from alight.geometry import Place, Pose
from alight.ground.courses import Floor
from alight.piloting import Judge
from alight.robots.ground import Robot
from alight.worlds.gazebo import ForeignGeometryError
from alight.worlds.loading import load_world
from alight.worlds.world import World
from alight_families.ground.frame_names import FrameNames
from alight_families.ground.nav2.parameters import ActionChoice
from alight_ros.parameters import (
    ConsoleParameters,
    DriverParameters,
    PilotParameters,
    PlantParameters,
)

_STATIONS_APART = 2.0  # Any nearer, and success at one could be taken for success at the next.


def _start_or_auto(value: object) -> str:
    text = str(value).lower().strip("[]() ")
    if text != "auto":
        _pose_from(text)
    return text


def _pose_from(text: str) -> Pose:
    with suppress(ValueError):
        numbers = [float(word) for word in text.split(",")]
        if len(numbers) in (2, 3) and all(abs(each) < 1e4 for each in numbers):
            return Pose(*numbers)
    raise ValueError("give x,y,yaw in metres and radians, as in -2,0.5,1.57")


def places_in(text: str) -> tuple[Place, ...]:
    pairs = re.sub(r"\s*,\s*", ",", text).replace(";", " ").split()
    with suppress(ValueError):
        places = tuple((float(x), float(y)) for x, y in (pair.split(",") for pair in pairs))
        gaps = [math.dist(*pair) for pair in combinations(places, 2)]
        if not text.strip() or (gaps and all(_STATIONS_APART <= gap < 1e4 for gap in gaps)):
            return places
    raise ValueError(f"give places x,y at least {_STATIONS_APART:g} m apart, as in '0,0; 2.5,-1'")


def _checked_places(value: object) -> str:
    places_in(str(value))
    return str(value).strip()


Places = Annotated[str, BeforeValidator(_checked_places)]
Start = Annotated[str, BeforeValidator(_start_or_auto)]


class GroundDriverParameters(FrameNames, DriverParameters):
    pass


class GroundPlantParameters(FrameNames, PlantParameters):
    period: Annotated[float, Field(ge=0.02, le=0.3)] = 0.1
    world: str = "clutter"
    start: Start = "auto"
    pose: bool = False
    isaac_python: str = ""
    stations: Places = ""
    """Each gets a mat."""

    def place(self, robot: Robot) -> tuple[World, Pose]:
        """The world, and where the robot starts in it."""
        start = None if self.start == "auto" else _pose_from(self.start)
        try:
            world = load_world(self.world, robot, self.seed)
        except ForeignGeometryError as error:
            # Gazebo reads the file itself. Only the scripted operator needs to know what it holds.
            if self.plant != "gazebo" or self.operator != "none":
                raise
            return error.unread, start or Pose()
        floor = Floor(world, robot)
        if start is not None and not floor.has_room_at(start):
            raise AlightError(
                f"start:={self.start} is too near an obstacle of {world.name} for {robot.name}. "
                "Choose another place, or leave it out"
            )
        return world, start or floor.central_start()


class GroundPilotParameters(ActionChoice, FrameNames, PilotParameters):
    config: str = ""
    """Without a policy, a settings file that says what to observe."""
    goal_heading: bool = False
    map: str = ""
    needs_guard: bool = False
    judge: Judge = "pose"
    stations: Places = ""


class GroundConsoleParameters(FrameNames, ConsoleParameters):
    map: str = ""
