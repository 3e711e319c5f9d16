"""Each node's parameters. Importing this needs no ROS."""

import json
import math
import re
from contextlib import suppress
from itertools import combinations
from typing import Annotated, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from alight.errors import AlightError
from alight.evaluation.courses import Floor
from alight.flight.plant import MOST_DRONES
from alight.geometry import Place, Pose
from alight.piloting import Judge
from alight.robots import AnyRobot, Robot, load_robot
from alight.robots.loading import robot_from
from alight.settings import Settings
from alight.worlds import World, load_world
from alight.worlds.gazebo import ForeignGeometryError
from alight.worlds.room import PUBLISHED_ROOM, parse_density
from alight_policies.finetuning.recipes import DEFAULT_RECIPE
from alight_policies.runtime.gamepad import LayoutName

NO_POLICY = "none"
LOOPBACK = "127.0.0.1"
GUARD, RELAY, BACKSTOP = "guard", "relay", "backstop"
"""The nodes that send zeros when the pilot falls silent."""
RELAYED = "cmd_vel_remote"
"""What the guard on a robot relays to its `cmd_vel`."""
GUARDED = "guarded"
"""The answer of the guard beside a pilot to each `status`: whether it could stop the robot."""
GUARD_CURE = (
    "run `alight up guard discovery:=network` on the robot, and give the pilot guard:=remote"
)
OBJECTION = "guard_objection"
"""Why the guard on a robot holds that it must not be driven, repeated while it does."""
DIVERTED = "_simulator_cmd_vel"
"""How commands reach a simulator while they are kept off `cmd_vel`."""
PLANT_KIND, SIMULATED, REAL = "ALIGHT_PLANT", "simulated", "real"
"""The variable that tells a system's nodes what they drive, and its two values."""
CONSOLE_TELEOP, CONSOLE_ESTOP = "cmd_vel_console", "estop_console"
"""The console's own topics: it must neither fix the type of `cmd_vel_teleop`, nor lift `estop`."""
_STATIONS_APART = 2.0  # Any nearer, and success at one could be taken for success at the next.


def _switch_or_auto(value: object) -> object:
    word = str(value).lower()
    return {"true": True, "false": False, "auto": "auto"}.get(word, value)


def _density_or_auto(value: object) -> object:
    return "auto" if str(value).lower() == "auto" else parse_density(str(value))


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
AutoSwitch = Annotated[Literal["auto", True, False], BeforeValidator(_switch_or_auto)]
Stamped = AutoSwitch
Pace = Literal["realtime", "lockstep"]
Seed = Annotated[int, Field(ge=0, lt=1 << 31)]
Port = Annotated[int, Field(ge=0, le=65535)]
"""0 is the first free one from the usual port up."""
Drones = Annotated[int, Field(ge=1, le=MOST_DRONES)]
Density = Annotated[Literal["auto"] | float, BeforeValidator(_density_or_auto)]


def share_of_pillars(density: Density) -> float | None:
    return None if density == "auto" else density


def robot_named(parameter: str) -> AnyRobot:
    """A preset, a YAML file, or the whole description as JSON."""
    if parameter.startswith('{"'):
        return robot_from(json.loads(parameter), "the parameter robot")
    return load_robot(parameter)


class Parameters(Settings):
    # A folder called 2026 arrives from ROS's command line as a number.
    model_config = ConfigDict(coerce_numbers_to_str=True)


class PacingParameters(Parameters):
    pace: Pace = "realtime"
    period: Annotated[float, Field(ge=0.01, le=0.3)] = 0.02
    """Seconds between two steps: of a swarm's plant, and of any in lockstep."""
    stamped: Stamped = "auto"


class DriverParameters(Parameters):
    robot: str
    """Its `drivers` name the devices."""
    stamped: Stamped = "auto"


class SwarmDriverParameters(DriverParameters):
    build: str = ""
    """For a policy on board: the two numbers that the drones' firmware must have."""


class PlantParameters(PacingParameters):
    plant: str = "pybullet"
    robot: str = "turtlebot3"
    world: str = "clutter"
    start: Start = "auto"
    seed: Seed = 0
    period: Annotated[float, Field(ge=0.02, le=0.3)] = 0.1
    pose: bool = False
    window: bool = False
    isaac_python: str = ""
    operator: Literal["none", "scripted"] = "none"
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


class PilotParameters(Parameters):
    policy: str
    robot: str = ""
    """Without one, the robot that the policy was trained for."""
    map: str = ""
    pace: Pace = "realtime"
    stamped: Stamped = "auto"
    autostart: bool = False
    needs_guard: bool = False
    picks_goals: bool = False
    record: str = ""
    finetune: bool = False
    gamepad: LayoutName = "auto"
    seed: Seed = 0
    judge: Judge = "pose"
    stations: Places = ""


class LookoutParameters(Parameters):
    classifier: str = ""


class LearnerParameters(Parameters):
    record: str
    recipe: str = DEFAULT_RECIPE
    prior: str = ""
    seed: Seed = 0


class CourierParameters(Parameters):
    record: str
    side: Literal["robot", "learner"]


class CameraParameters(Parameters):
    source: str
    calibration: str = ""
    robot: str = ""
    """Its `camera` gives the size, the rate and the field of view."""


class TrackerParameters(Parameters):
    arena: str


class GuardParameters(Parameters):
    stamped: Stamped = "auto"


class RelayParameters(GuardParameters):
    relays: bool = True


class _SwarmParameters(Parameters):
    """A plant and its pilots build the same room from these."""

    robot: str = "crazyflie"
    drones: Drones = 8
    world: str = PUBLISHED_ROOM
    density: Density = "auto"
    seed: Seed = 0
    pace: Pace = "realtime"
    stamped: Stamped = "auto"

    @property
    def share_of_pillars(self) -> float | None:
        return share_of_pillars(self.density)


class SwarmPlantParameters(_SwarmParameters, PacingParameters):
    plant: str = "pybullet"
    period: Annotated[float, Field(ge=0.01, le=0.2)] = 0.04
    randomise: bool = False
    operator: Literal["none", "scripted"] = "none"
    window: bool = False


class SwarmPilotParameters(_SwarmParameters):
    policy: str = "swarm-velocity"
    drone: str = ""
    """The one that it flies; without one, all."""
    on_board: bool = False
    """The policy runs on the drones, and the pilot sends them goals."""
    autostart: bool = False
    picks_goals: bool = False
    record: str = ""
    finetune: bool = False
    gamepad: LayoutName = "auto"


class SwarmHubParameters(Parameters):
    drones: Drones = 8


class ConsoleParameters(_SwarmParameters):
    """The room is for a swarm, and the map for a ground robot."""

    robot: str = "turtlebot3"
    map: str = ""
    versions: str = ""
    """The recording of a policy that is being fine-tuned."""
    host: str = LOOPBACK
    port: Port = 0
