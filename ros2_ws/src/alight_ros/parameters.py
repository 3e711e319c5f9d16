"""Each node's parameters. Importing this needs no ROS."""

import json
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from alight.core.family import Family, family_of
from alight.robots.loading import DEFAULT_ROBOT, load_robot, of_family, robot_from
from alight.util.settings import Settings
from alight_policies.finetuning.recipes import DEFAULT_RECIPE
from alight_policies.runtime.gamepad import LayoutName
from alight_policies.runtime.policy import Policy, load_policy

LOOPBACK = "127.0.0.1"
GUARD, RELAY, BACKSTOP = "guard", "relay", "backstop"
"""The nodes that send zeros when the pilot falls silent."""
RELAYED = "cmd_vel_remote"
"""What the guard on a robot relays to its `cmd_vel`."""
GUARDED = "guarded"
"""The answer of the guard beside a pilot to each `status`: whether it could stop the robot."""
OBJECTION = "guard_objection"
"""Why the guard on a robot holds that it must not be driven, repeated while it does."""
GAMEPAD_NEWS = "guard_gamepad"
"""What that guard hears of the robot's own gamepad, as JSON: a command, or null for a release."""
DIVERTED = "_simulator_"
"""Before a topic's name: how commands reach a simulator while they are kept off that topic."""
PLANT_KIND, SIMULATED, REAL = "ALIGHT_PLANT", "simulated", "real"
"""The variable that tells a system's nodes what they drive, and its two values."""
CONSOLE_TELEOP, CONSOLE_ESTOP = "cmd_vel_console", "estop_console"
"""The console's own topics: it must neither fix the type of `cmd_vel_teleop`, nor lift `estop`."""


def _switch_or_auto(value: object) -> object:
    word = str(value).lower()
    return {"true": True, "false": False, "auto": "auto"}.get(word, value)


AutoSwitch = Annotated[Literal["auto", True, False], BeforeValidator(_switch_or_auto)]
Stamped = AutoSwitch
Pace = Literal["realtime", "lockstep"]
Seed = Annotated[int, Field(ge=0, lt=1 << 31)]
Port = Annotated[int, Field(ge=0, le=65535)]
"""0 is the first free one from the usual port up."""


def robot_named(parameter: str) -> Any:
    """A preset, a YAML file, or the whole description as JSON."""
    if parameter.startswith('{"'):
        return robot_from(json.loads(parameter), "the parameter robot")
    return load_robot(parameter)


def policy_and_robot(
    policy_name: str, robot_name: str, family: Family | None = None
) -> tuple[Policy | None, Any]:
    """The robot is the one named, or else the policy's, or else the family's default. Refuses a
    policy that does not fit it."""
    named = robot_named(robot_name) if robot_name else None
    family = family or (named and family_of(named))
    is_none = policy_name.lower() == (family or Family).no_policy
    policy = None if is_none else load_policy(policy_name)
    robot = named or (policy and policy.metadata.robot)
    robot = robot or load_robot(family.default_robot if family else DEFAULT_ROBOT)
    of_family(robot, (family or family_of(robot)).robot_model)
    if policy is not None:
        policy.task_on(robot)
    return policy, robot


class Parameters(Settings):
    # A folder called 2026 arrives from ROS's command line as a number.
    model_config = ConfigDict(coerce_numbers_to_str=True)


class DriverParameters(Parameters):
    robot: str
    """Its `drivers` name the devices."""
    stamped: Stamped = "auto"


class PlantParameters(Parameters):
    """Of a simulator. A family's subclass adds its own."""

    plant: str = "pybullet"
    robot: str = DEFAULT_ROBOT
    pace: Pace = "realtime"
    period: Annotated[float, Field(ge=0.01, le=0.3)] = 0.1
    """Seconds between two steps in lockstep."""
    stamped: Stamped = "auto"
    seed: Seed = 0
    window: bool = False
    operator: Literal["none", "scripted"] = "none"


class PilotParameters(Parameters):
    """A family's subclass adds its own."""

    policy: str
    robot: str = ""
    """Without one, the robot that the policy was trained for."""
    pace: Pace = "realtime"
    stamped: Stamped = "auto"
    autostart: bool = False
    picks_goals: bool = False
    record: str = ""
    finetune: bool = False
    gamepad: LayoutName = "auto"
    seed: Seed = 0


class SuccessDetectorParameters(Parameters):
    classifier: str = ""


class LearnerParameters(Parameters):
    record: str
    recipe: str = DEFAULT_RECIPE
    prior: str = ""
    seed: Seed = 0


class RecordingSyncParameters(Parameters):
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


class ConsoleParameters(Parameters):
    """A family's subclass adds what its view shows."""

    robot: str = DEFAULT_ROBOT
    pace: Pace = "realtime"
    stamped: Stamped = "auto"
    seed: Seed = 0
    versions: str = ""
    """The recording of a policy that is being fine-tuned."""
    host: str = LOOPBACK
    port: Port = 0
