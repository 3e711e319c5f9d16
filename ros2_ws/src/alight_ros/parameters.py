"""Each node's parameters. Importing this needs no ROS."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from alight.settings import Settings


def _switch_or_auto(value: object) -> object:
    word = str(value).lower()
    return {"true": True, "false": False, "auto": "auto"}.get(word, value)


AutoSwitch = Annotated[Literal["auto", True, False], BeforeValidator(_switch_or_auto)]
Stamped = AutoSwitch
Pace = Literal["realtime", "lockstep"]
Seed = Annotated[int, Field(ge=0, lt=1 << 31)]


class Parameters(Settings):
    # A folder called 2026 arrives from ROS's command line as a number.
    model_config = ConfigDict(coerce_numbers_to_str=True)


class PlantParameters(Parameters):
    plant: str = "pybullet"
    robot: str = "turtlebot3"
    """A preset, a YAML file, or the whole description as JSON."""
    world: str = "clutter"
    seed: Seed = 0
    pace: Pace = "realtime"
    period: Annotated[float, Field(ge=0.02, le=0.3)] = 0.1
    """Simulated seconds between two steps in lockstep."""
    stamped: Stamped = "auto"
    pose: bool = False
    window: bool = False
    operator: Literal["none", "scripted"] = "none"


class PilotParameters(Parameters):
    policy: str
    robot: str = ""
    """Without one, the robot that the policy was trained for."""
    map: str = ""
    pace: Pace = "realtime"
    stamped: Stamped = "auto"
    autostart: bool = False
    picks_goals: bool = False
    record: str = ""
    finetune: bool = False
    seed: Seed = 0


class LearnerParameters(Parameters):
    policy: str
    record: str
    seed: Seed = 0


class GuardParameters(Parameters):
    stamped: Stamped = "auto"
